package store

import (
	"cmp"
	"encoding/json"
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

// Journal holds the changes that a home could not take, until it can. It is a
// list of directories, of which the first that works takes an entry. The first
// is on the disk, and the last is in memory, for when the disk cannot be written.
//
// Each entry is a file named KEY@NAME. No lock guards them, so a process that is
// frozen holds no one up. Only the directories keep others out, so that a fleet's
// agent can read what a login has written.
type Journal []string

const (
	keyEnd = "@"
	// lockedSuffix marks a key whose entries may demand more than its home has
	// published. pam/module/user.c reads it.
	lockedSuffix = ".locked"
	// floodLimit is how many entries may wait for one account before mere alarms are dropped.
	floodLimit = 200
	maxEntry   = 64 << 10
)

// journalFile is the content of an entry's file.
type journalFile struct {
	// Order is greater than that of every entry which its writer had seen.
	Order int           `json:"order"`
	Entry account.Entry `json:"entry"`
	path  string
}

// Waiting is what a journal held for one account, at one moment.
type Waiting struct {
	files []journalFile
	// paths are those of any marker, and then of the entries in their order.
	paths []string
}

// Empty reports whether nothing waits.
func (w Waiting) Empty() bool { return len(w.paths) == 0 }

// Over returns an account as it stands after the entries. Those that are local
// to one machine count only if local is set.
func (w Waiting) Over(a account.Account, local bool) account.Account {
	var replay account.Replay
	var latest account.Moment
	for _, file := range w.files {
		if local || !file.Entry.Local {
			replay.Entries, latest = append(replay.Entries, file.Entry), file.Entry.When
		}
	}
	if len(replay.Entries) > 0 {
		a, _ = account.Apply(a, account.Event{When: latest, Action: replay}, account.Policy{})
	}
	return a
}

// MadeOn returns the entries with their tries in one machine's name. A login that
// could not read that name has used another, which the database would refuse for ever.
func (w Waiting) MadeOn(machine string) Waiting {
	w.files = slices.Clone(w.files)
	for i, file := range w.files {
		if file.Entry.Try != nil {
			try := *file.Entry.Try
			try.Alarm.Machine = machine
			w.files[i].Entry.Try = &try
		}
	}
	return w
}

// Drop deletes the entries, which the home has taken, oldest first. Any that stay are harmless.
func (w Waiting) Drop() {
	for _, path := range w.paths {
		_ = os.Remove(path)
	}
}

// Index lists the files of a journal by key.
type Index map[string][]string

// Index fails if a directory is there and cannot be read, since it may hold charges.
func (j Journal) Index() (Index, error) {
	index := Index{}
	for _, dir := range j {
		names, err := namesIn(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if end := strings.LastIndex(name, keyEnd); end > 0 {
				index[name[:end]] = append(index[name[:end]], filepath.Join(dir, name))
			}
		}
	}
	return index, nil
}

// Waiting reads a key's entries. It fails with fs.ErrNotExist if one has been
// dropped since the index was made.
func (index Index) Waiting(key string) (w Waiting, err error) {
	for _, path := range index[FileName(key)] {
		name := path[strings.LastIndex(path, keyEnd)+len(keyEnd):]
		if name == lockedSuffix {
			w.paths = append(w.paths, path)
			continue
		}
		text, err := readEntry(path)
		if err != nil {
			return Waiting{}, err
		}
		if file, usable := decodeJournalFile(name, text); usable {
			file.path = path
			w.files = append(w.files, file)
		}
	}
	slices.SortFunc(w.files, func(x, y journalFile) int {
		return cmp.Or(cmp.Compare(x.Order, y.Order), cmp.Compare(x.Entry.ID, y.Entry.ID))
	})
	for _, file := range w.files {
		w.paths = append(w.paths, file.path)
	}
	return w, nil
}

// decodeJournalFile goes by the name alone for a file that is not whole. Either it
// is still being written, or its writer has acted on nothing but its name.
func decodeJournalFile(name string, text []byte) (file journalFile, usable bool) {
	if json.Unmarshal(text, &file) == nil {
		return file, true
	}
	entry, named := account.EntryNamed(name)
	return journalFile{Entry: entry}, named
}

func readEntry(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return trusted.ReadAll(file, maxEntry, nil)
}

// ReadWithJournal returns a user's profile, and the entries that wait for it. It
// lists the journal first, so that an entry on its way home is in one or both.
func ReadWithJournal(home Home, who account.Owner) (Profile, Waiting, error) {
	for {
		index, err := home.Journal().Index()
		if err != nil {
			return Profile{}, Waiting{}, err
		}
		p, err := home.Read(who)
		if err != nil {
			return Profile{}, Waiting{}, err
		}
		if w, err := index.Waiting(p.Key); !errors.Is(err, fs.ErrNotExist) {
			return p, w, err
		}
	}
}

var errNoJournal = errors.New("there is no journal")

// Append adds an entry after those that were seen, and makes it durable. It
// returns ErrStale if another process has just used the same code.
func (j Journal) Append(key string, seen Waiting, e account.Entry) error {
	if len(seen.files) >= floodLimit && !e.Binding() && e.Admission == nil {
		return nil
	}
	file := journalFile{Order: 1, Entry: e}
	if len(seen.files) > 0 {
		file.Order += seen.files[len(seen.files)-1].Order
	}
	text, err := json.Marshal(file)
	if err != nil || key == "" || len(j) == 0 {
		return errors.Join(errNoJournal, err)
	}
	var failures error
	for _, dir := range j {
		err := appendIn(dir, FileName(key)+keyEnd, e, text)
		if err == nil || errors.Is(err, ErrStale) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func appendIn(dir, prefix string, e account.Entry, text []byte) error {
	if !exists(dir) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), trusted.SyncDir(filepath.Dir(dir))); err != nil {
			return err
		}
	}
	if e.Tightens() {
		if err := touch(filepath.Join(dir, prefix+lockedSuffix)); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, prefix+e.Name()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %w", ErrStale, err)
	} else if err != nil {
		return err
	}
	defer file.Close()
	_ = file.Chmod(0o644) // The cage forbids this to a login, whose umask gives the same mode.
	_, err = file.Write(text)
	if _, named := account.EntryNamed(e.Name()); named {
		err = nil
	}
	if err = errors.Join(err, file.Sync(), trusted.SyncDir(dir)); err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Tightened reports whether a key's entries may demand more than its home has published.
func (j Journal) Tightened(key string) bool {
	return slices.ContainsFunc(j, func(dir string) bool {
		return exists(filepath.Join(dir, FileName(key)+keyEnd+lockedSuffix))
	})
}
