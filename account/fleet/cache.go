package fleet

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/store"
)

// Cache is what a machine keeps of its fleet. It has a row for every account, and
// the models of those who have typed their password here and got in. The agent
// owns the directories, and a login writes only to the journal and the history.
type Cache struct {
	Dir string
	// Run is in memory. It has the agent's socket, and what Dir cannot take or has yet to.
	Run     string
	Markers store.Markers
}

// System is the machine's own cache. pam/module/user.c reads its markers and its journal.
var System = Cache{Dir: "/var/lib/keyprint-fleet", Run: "/run/keyprint-fleet", Markers: "/etc/keyprint/fleet"}

// These are the folders of a cache.
const (
	Accounts = "accounts"
	Holders  = "users"
	History  = "history"
	Journal  = "journal"
)

// maxRow is a size that has room for the largest models and their document.
const maxRow = (account.MaxRhythms + 1) * seal.MaxModel

// Paths returns where a folder or a file in it may be: on the disk, and in memory.
func (c Cache) Paths(parts ...string) []string {
	path := filepath.Join(parts...)
	return []string{filepath.Join(c.Dir, path), filepath.Join(c.Run, path)}
}

// Socket is where the agent listens.
func (c Cache) Socket() string { return filepath.Join(c.Run, "agent") }

// ContactPath is the file that has the [Contact].
func (c Cache) ContactPath() string { return filepath.Join(c.Run, "contact") }

// Journal returns where changes wait during an outage.
func (c Cache) Journal() store.Journal { return c.Paths(Journal) }

// RowFile returns the name of a row's file.
func RowFile(name string) string { return store.FileName(name) + ".row" }

// Row returns the cached row of a name. Its serial is 0 if the cache has none.
func (c Cache) Row(name string) (Row, error) {
	row := Row{Name: name}
	err := readNewest(c.Paths(Accounts, RowFile(name)), func(in *bufio.Reader) error { return Receive(in, &row) })
	return row, err
}

// Holder is the local user whom this machine has known as an account's owner. The
// uid leads to the account when the name no longer does.
type Holder struct {
	Account string        `json:"account"`
	Owner   account.Owner `json:"owner"`
	// Gone says that the user has been deleted, or seems to be someone else now.
	Gone bool `json:"gone,omitempty"`
	// Vacated says that nobody had the uid for a while, so that its next user is a stranger.
	Vacated bool `json:"vacated,omitempty"`
}

// HolderFile returns the name of a holder's file.
func HolderFile(uid uint32) string { return strconv.FormatUint(uint64(uid), 10) }

// Holder returns the holder who has a uid. It is zero if no account has been known under that uid.
func (c Cache) Holder(uid uint32) (h Holder, err error) {
	err = readNewest(c.Paths(Holders, HolderFile(uid)), asJSON(&h))
	return h, err
}

// Contact is what the agent last heard from the database, since this machine started.
type Contact struct {
	// At has the database's wall clock, and this machine's uptime.
	At                account.Moment `json:"at"`
	EnforcedElsewhere bool           `json:"enforced_elsewhere"`
}

// Contact returns the agent's last contact with the database. If there has been none, it assumes the
// strictest fleet, in which another machine enforces.
func (c Cache) Contact() Contact {
	var contact Contact
	if readNewest([]string{c.ContactPath()}, asJSON(&contact)) != nil || contact.At.Wall.IsZero() {
		return Contact{EnforcedElsewhere: true}
	}
	return contact
}

// Correct sets a moment's wall clock to the database's.
func (c Contact) Correct(now account.Moment) account.Moment {
	if !c.At.Wall.IsZero() && c.At.Boot == now.Boot {
		now.Wall = c.At.Wall.Add(now.Uptime - c.At.Uptime)
	}
	return now
}

// readNewest decodes the last of the files that exists. The agent writes a file to
// the disk before it deletes the one in memory, so this order misses neither.
func readNewest(paths []string, decode func(*bufio.Reader) error) error {
	for i := len(paths) - 1; i >= 0; i-- {
		file, err := os.OpenFile(paths[i], os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err = errors.Join(decode(bufio.NewReader(io.LimitReader(file, maxRow))), file.Close()); err != nil {
			return fmt.Errorf("%s %w: %w", paths[i], seal.ErrDamaged, err)
		}
		return nil
	}
	return nil
}

func asJSON[T any](value *T) func(*bufio.Reader) error {
	return func(in *bufio.Reader) error { return json.NewDecoder(in).Decode(value) }
}

// HistoryFile names the file that takes the records of one hour. Nothing is added
// to an earlier hour's, so the agent can delete it without a lock.
func HistoryFile(now account.Moment) string {
	return fmt.Sprintf("%s-%d", now.Boot, now.Uptime/time.Hour)
}

// Append keeps records until the agent has sent them to the database.
func (c Cache) Append(now account.Moment, records []account.Record) (err error) {
	lines := []byte{'\n'} // This ends a line that a crash has cut short.
	for _, r := range records {
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	for _, path := range c.Paths(History, HistoryFile(now)) {
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW, 0o644); err == nil {
			_ = file.Chmod(0o644) // A login may not, but has a umask that allows it.
			_, err = file.Write(lines)
			err = errors.Join(err, file.Close())
		}
		if err == nil {
			break
		}
	}
	return err
}
