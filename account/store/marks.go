package store

// The module is C, and reads no record. It learns whether a user is enforced from
// the names of files, and pam/module/user.c is the other half of this one.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/trusted"
)

// Marks are empty files in a folder. Each says that the account demands no more
// than something, so a mark that is missing lets no one off.
var marks = []struct {
	name   string
	atMost account.Demand
}{
	{"exempt", account.PasswordOnly},
	{"unenrolled", account.IfRequired},
	{"unenforced", account.WhileRequired},
	{"unlocked", account.UnlessAudited},
}

// tighten takes away the marks that an account with this demand must not have.
func (f *folder) tighten(demand account.Demand) error {
	for _, mark := range marks {
		if demand > mark.atMost && f.has(mark.name) {
			if err := unix.Unlinkat(int(f.dir.Fd()), mark.name, 0); err != nil {
				return &fs.PathError{Op: "remove", Path: f.path(mark.name), Err: err}
			}
			if err := f.dir.Sync(); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish brings the marks and the roster in line with the account. If it fails,
// logins work as long as the worker and the store do.
func (f *folder) publish(earlier account.Account) {
	if f.draft {
		return
	}
	for _, mark := range marks {
		if f.Account.Demand() <= mark.atMost && !f.has(mark.name) {
			_ = touch(f.path(mark.name)) // Tidy tries again.
		}
	}
	var err error
	ours, names := rosterLine{f.uid, f.Account.Demand() >= account.UnlessAudited}, f.Account.Names()
	for _, name := range names {
		listed, found := f.disk.lookUp(name)
		free := !found || listed.uid == f.uid || !f.disk.hasFolder(listed.uid)
		// A name that two accounts have goes to the last to be enforced under it, or to be moved.
		justChanged := earlier.Demand() < account.UnlessAudited || earlier.Owner().UID != f.Account.Owner().UID
		takes := free || ours.enforced && justChanged && name == names[0]
		// A writer that was killed may have left the name in both of its forms.
		inLine := found && listed == ours && !exists(f.disk.rosterPath(name, !ours.enforced))
		if takes && !inLine {
			err = errors.Join(err, f.disk.list(name, ours))
		}
	}
	for _, name := range earlier.Names() {
		listed, found := f.disk.lookUp(name)
		if found && !slices.Contains(names, name) && (listed.uid == f.uid || !f.disk.hasFolder(listed.uid)) {
			err = errors.Join(err, f.disk.unlist(name))
		}
	}
	if err != nil {
		f.disk.warn(fmt.Errorf("the list of enforced users is out of date: %w", err))
	}
}

// Published returns the most that the marks, the roster and the journal allow a user's account to demand.
func (d Disk) Published(who account.Owner) account.Demand {
	listed, _ := d.lookUp(who.Name)
	switch {
	case d.Journal().Tightened(decimal(who.UID)):
		return account.FallbackAlways
	case exists(d.folderPath(who.UID)):
	case listed.enforced || !exists(d.rosterDir()):
		return account.UnlessAudited
	default:
		return account.IfRequired
	}
	for _, mark := range marks {
		if exists(filepath.Join(d.folderPath(who.UID), mark.name)) &&
			(!listed.enforced || mark.atMost >= account.UnlessAudited) {
			return mark.atMost
		}
	}
	return account.FallbackAlways
}

// The roster has a file for each name, which holds the uid that its account is
// filed under. So it finds a profile whose user has a new uid, and the name of
// an enforced user's file says that they are, even if the store is missing.
const enforcedSuffix, knownSuffix = ".uid", ".known"

type rosterLine struct {
	uid      uint32
	enforced bool
}

func (d Disk) rosterDir() string { return filepath.Join(d.Etc, "enforced") }

func (d Disk) rosterPath(name string, enforced bool) string {
	if enforced {
		return filepath.Join(d.rosterDir(), FileName(name)+enforcedSuffix)
	}
	return filepath.Join(d.rosterDir(), FileName(name)+knownSuffix)
}

func (d Disk) makeRoster() error {
	return errors.Join(os.MkdirAll(d.Etc, 0o755), os.MkdirAll(d.rosterDir(), 0o700))
}

func (d Disk) lookUp(name string) (line rosterLine, found bool) {
	for _, enforced := range []bool{true, false} {
		if text, err := os.ReadFile(d.rosterPath(name, enforced)); name != "" && !isAbsent(err) {
			uid, _ := parseID(strings.TrimSpace(string(text))) // A damaged file still lists its name.
			return rosterLine{uid, enforced}, true
		}
	}
	return rosterLine{}, false
}

func (d Disk) list(name string, line rosterLine) error {
	if err := d.makeRoster(); err != nil {
		return err
	}
	written := os.WriteFile(d.rosterPath(name, line.enforced), []byte(decimal(line.uid)+"\n"), 0o600)
	return errors.Join(written, removeIfThere(d.rosterPath(name, !line.enforced)))
}

func (d Disk) unlist(name string) error {
	return errors.Join(removeIfThere(d.rosterPath(name, true)), removeIfThere(d.rosterPath(name, false)))
}

// Rostered returns those of the enforced users who are wanted, as the roster has them.
func (d Disk) Rostered(wanted func(name string) bool) ([]account.Owner, error) {
	files, err := namesIn(d.rosterDir())
	var owners []account.Owner
	for _, file := range files {
		if name, found := strings.CutSuffix(file, enforcedSuffix); found && wanted(name) {
			line, _ := d.lookUp(name)
			owners = append(owners, account.Owner{UID: line.uid, Name: name})
		}
	}
	return owners, err
}

// Guard has a name's logins refused until root enrols or removes the user.
func (d Disk) Guard(name string) error { return d.list(name, rosterLine{NoUID, true}) }

// Unguard undoes [Disk.Guard]. It leaves a name that has a profile as it is.
func (d Disk) Unguard(name string) error {
	if line, _ := d.lookUp(name); line.uid != NoUID {
		return nil
	}
	return d.unlist(name)
}

// Unlisted reports an enforced user whom the roster lacks.
func (d Disk) Unlisted(a account.Account) bool {
	return a.Demand() >= account.UnlessAudited && !exists(d.rosterPath(a.Names()[0], true))
}

// Markers is a directory in which a fleet publishes what its accounts demand, as
// one empty file for each key. A key is a name, or [UIDKey] for a user who was
// known here under another name.
type Markers string

// markerSuffixes go by the demand.
var markerSuffixes = [...]string{".exempt", ".unenrolled", ".required", ".enforced", ".locked"}

// UIDKey is the key of whoever has a uid.
func UIDKey(uid uint32) string { return "#" + decimal(uid) }

func (m Markers) path(key string, d account.Demand) string {
	return filepath.Join(string(m), FileName(key)+markerSuffixes[d])
}

// Publish makes the new marker before it removes the old, and the stricter of two
// holds. The caller syncs the directory, with [Markers.Sync].
func (m Markers) Publish(key string, d account.Demand) error {
	if err := touch(m.path(key, d)); err != nil {
		return err
	}
	return m.withdraw(key, func(other account.Demand) bool { return other != d })
}

// Withdraw makes a key a stranger's.
func (m Markers) Withdraw(key string) error {
	return m.withdraw(key, func(account.Demand) bool { return true })
}

func (m Markers) withdraw(key string, chosen func(account.Demand) bool) (err error) {
	for d := range account.Demand(len(markerSuffixes)) {
		if chosen(d) {
			err = errors.Join(err, removeIfThere(m.path(key, d)))
		}
	}
	return err
}

// Sync makes what has been published survive a power cut.
func (m Markers) Sync() error { return trusted.SyncDir(string(m)) }

// Names returns the names that have a marker.
func (m Markers) Names() (names []string, err error) {
	files, err := namesIn(string(m))
	for _, file := range files {
		if suffix := filepath.Ext(file); slices.Contains(markerSuffixes[:], suffix) && !strings.HasPrefix(file, "#") {
			names = append(names, strings.TrimSuffix(file, suffix))
		}
	}
	return names, err
}

// Demand returns the most that is published under a user's name or uid.
func (m Markers) Demand(who account.Owner) (d account.Demand, known bool) {
	for d = account.FallbackAlways; d >= account.PasswordOnly; d-- {
		if exists(m.path(who.Name, d)) || exists(m.path(UIDKey(who.UID), d)) {
			return d, true
		}
	}
	return account.IfRequired, false
}
