package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/clock"
	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// Disk is the home of a machine that stands alone. It has a folder for each enrolled uid.
type Disk struct {
	Dir string
	// Run is in memory, and takes the journal when Dir cannot.
	Run string
	// Etc has the roster and the groups. It is apart from Dir, so that they still
	// say who is guarded when Dir is not mounted.
	Etc string
	// LockWait is how long a write waits for another.
	LockWait time.Duration
	// Warn, if set, hears of faults that the store has worked around.
	Warn func(error)
}

// System is the machine's own store.
var System = Disk{Dir: "/var/lib/keyprint", Run: "/run/keyprint", Etc: "/etc/keyprint", LockWait: time.Second}

// Folders are built and taken apart under these names, since one that exists
// guards its user, whole or not.
const (
	draftPrefix = ".new-"
	scrapPrefix = ".old-"
)

// Journal returns where changes wait during an outage: in Dir, or else in Run.
func (d Disk) Journal() Journal {
	return Journal{filepath.Join(d.Dir, "journal"), filepath.Join(d.Run, "journal")}
}

// Now returns the present by this machine's clock.
func (d Disk) Now() account.Moment { return clock.Now() }

// Fleet is zero, since no other machine shares a disk.
func (d Disk) Fleet() Fleet { return Fleet{} }

// Prepare makes the directories that a login may have to write to, and returns
// them all. If one is needed and missing, the write that needs it says why.
func (d Disk) Prepare() []string {
	_, _, _ = os.Mkdir(d.Dir, 0o700), os.Mkdir(d.Run, 0o700), d.makeRoster()
	return []string{d.Dir, d.Run, d.rosterDir()}
}

func (d Disk) folderPath(uid uint32) string { return filepath.Join(d.Dir, decimal(uid)) }

func (d Disk) hasFolder(uid uint32) bool {
	_, err := os.Lstat(d.folderPath(uid))
	return !errors.Is(err, fs.ErrNotExist)
}

func (d Disk) warn(err error) {
	if err != nil && d.Warn != nil {
		d.Warn(err)
	}
}

// Read takes no lock, so a stranger who freezes a login holds no one up.
func (d Disk) Read(who account.Owner) (p Profile, err error) {
	torn := func(m seal.Model) bool { return errors.Is(m.Fault, seal.ErrDamaged) }
	// A writer may pass through both copies of the record, or reuse a model's file, so damage is read again.
	for range 3 {
		var f *folder
		if f, err = d.find(who, false); err == nil {
			p = f.profile()
			f.close()
		}
		if !errors.Is(err, seal.ErrDamaged) && !slices.ContainsFunc(p.Timings.Models, torn) {
			break
		}
	}
	if errors.Is(err, account.ErrNotEnrolled) {
		return Profile{}, nil
	}
	return p, err
}

// find opens the folder of a uid or, if that is not of this name, the one that
// the roster has for the name.
func (d Disk) find(who account.Owner, locked bool) (*folder, error) {
	f, err := d.open(who.UID, locked)
	absent := errors.Is(err, account.ErrNotEnrolled)
	if err != nil && !absent || err == nil && f.Account.Named(who.Name) {
		return f, err
	}
	listed, found := d.lookUp(who.Name)
	if !found || listed.uid == who.UID && !absent {
		return f, err
	}
	f.close() // Holding two locks at once could end in a deadlock.
	named, err := d.open(listed.uid, locked)
	if err == nil && named.Account.Named(who.Name) {
		return named, nil
	}
	named.close()
	switch {
	case !listed.enforced:
		return d.open(who.UID, locked)
	case err != nil && !errors.Is(err, account.ErrNotEnrolled):
		return nil, err
	}
	return nil, fmt.Errorf("%w from %s", ErrLost, d.folderPath(listed.uid))
}

func (d Disk) open(uid uint32, locked bool) (*folder, error) {
	for {
		dir, err := d.openFolder(uid)
		if err != nil {
			return nil, err
		}
		f := &folder{disk: d, uid: uid, dir: dir}
		if locked {
			if err = f.lock(); err == nil && !f.inPlace() {
				f.close() // The folder was removed, moved or replaced during the wait.
				continue
			}
		}
		if err == nil {
			err = f.load()
		}
		if err != nil {
			f.close()
			return nil, err
		}
		return f, nil
	}
}

// openDir opens the store's directory.
func (d Disk) openDir() (*os.File, error) {
	dir, err := trusted.Open(d.Dir, unix.O_DIRECTORY)
	if err != nil {
		if _, absent := os.Lstat(d.Dir); errors.Is(absent, fs.ErrNotExist) {
			return nil, account.ErrNotEnrolled
		}
	}
	return dir, err
}

func (d Disk) openFolder(uid uint32) (*os.File, error) {
	top, err := d.openDir()
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return openFolderIn(top, uid)
}

func openFolderIn(top *os.File, uid uint32) (*os.File, error) {
	dir, err := trusted.OpenIn(top, decimal(uid), unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, account.ErrNotEnrolled
	}
	return dir, err
}

// Write holds the folder's lock only while it compares and writes.
func (d Disk) Write(who account.Owner, was Profile, next *Profile) error {
	if next == nil {
		return d.writable(was)
	}
	if was.Unreadable != nil {
		return d.create(*next, true)
	}
	f, err := d.find(who, true)
	defer func() { f.close() }()
	switch absent := errors.Is(err, account.ErrNotEnrolled); {
	case absent && !was.Account.Exists():
		return d.create(*next, false)
	case absent || err == nil && (f.Account.ID() != was.Account.ID() || int64(f.version.serial) != was.Serial):
		return ErrStale
	case err != nil:
		return err
	case !next.Account.Exists():
		return d.discard(f.uid, append(f.Account.Names(), who.Name))
	case f.Account.ID() == next.Account.ID():
		return f.save(*next)
	case f.uid == next.Account.Owner().UID:
		if err := d.saveHistory(f.uid); err != nil { // The folder's history is the earlier user's.
			return err
		}
		return f.save(*next)
	}
	return d.create(*next, true) // A folder that was found by name alone stays its own user's.
}

func (d Disk) writable(p Profile) error {
	if err := unix.Access(filepath.Join(d.Dir, p.Key), unix.W_OK); err != nil && p.Account.Exists() {
		return &fs.PathError{Op: "write to", Path: d.Dir, Err: err}
	}
	return nil
}

// create makes a new folder, whole or not at all.
func (d Disk) create(p Profile, replace bool) error {
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	top, err := d.openDir()
	if err != nil {
		return err
	}
	defer top.Close()
	if err := unix.Flock(int(top.Fd()), unix.LOCK_SH); err != nil { // This lock keeps Sweep off the draft.
		return os.NewSyscallError("flock", err)
	}
	draft, err := os.MkdirTemp(d.Dir, draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	f := &folder{disk: d, uid: p.Account.Owner().UID, draft: true}
	if f.dir, err = trusted.Open(draft, unix.O_DIRECTORY); err != nil {
		return err
	}
	defer f.close()
	if err = errors.Join(f.lock(), reserveRecord(f.dir)); err == nil {
		err = errors.Join(f.save(p), f.dir.Sync())
	}
	if err == nil && replace {
		err = d.saveHistory(f.uid)
	}
	if err == nil {
		err = d.place(draft, f.uid, replace)
	}
	if err = errors.Join(err, top.Sync()); err != nil {
		return err
	}
	f.draft = false
	f.publish(account.Account{})
	return nil
}

// place renames a draft into place. What it replaces ends up under the draft's name.
func (d Disk) place(draft string, uid uint32, replace bool) error {
	path := d.folderPath(uid)
	if replace && d.hasFolder(uid) {
		if err := unix.Renameat2(unix.AT_FDCWD, draft, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE); err != nil {
			return fmt.Errorf(`replacing %s: %w; run "keyprint remove" first`, path, err)
		}
		return nil
	}
	err := os.Rename(draft, path) // This fails if there is a folder already, since none is empty.
	if errors.Is(err, fs.ErrExist) {
		return ErrStale
	}
	return err
}

// Discard deletes the folder of who's uid, even if it cannot be read, and takes
// who's name off the roster. It is for a profile that [account.Remove] cannot reach.
func (d Disk) Discard(who account.Owner) error {
	names := []string{who.Name}
	if f, err := d.open(who.UID, true); err == nil {
		defer f.close()
		names = append(names, f.Account.Names()...)
	}
	if d.hasFolder(who.UID) {
		return d.discard(who.UID, names)
	}
	if _, listed := d.lookUp(who.Name); !listed {
		return account.ErrNotEnrolled
	}
	return d.unlist(who.Name)
}

func (d Disk) discard(uid uint32, names []string) error {
	if err := unix.Access(d.Dir, unix.W_OK); err != nil {
		return &fs.PathError{Op: "write to", Path: d.Dir, Err: err}
	}
	if err := d.saveHistory(uid); err != nil {
		return err
	}
	// A name without a folder would lock its user out, so the names go first.
	for _, name := range names {
		if listed, found := d.lookUp(name); found && listed.uid == uid {
			if err := d.unlist(name); err != nil {
				return err
			}
		}
	}
	_ = trusted.SyncDir(d.rosterDir()) // There may be no roster.
	scrap := filepath.Join(d.Dir, fmt.Sprint(scrapPrefix, uid, "-", time.Now().UnixNano()))
	if err := os.Rename(d.folderPath(uid), scrap); err != nil {
		return err
	}
	d.warn(errors.Join(trusted.SyncDir(d.Dir), os.RemoveAll(scrap)))
	return nil
}
