package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// folder is one user's directory, open.
type folder struct {
	// record is the profile as it stands, but for the models' data.
	record
	version version

	disk Disk
	uid  uint32
	dir  *os.File
	// draft says that the directory is not yet in place.
	draft bool
}

// lock locks the directory, which works on a read-only file system too. Whoever
// starts su can freeze its worker while that holds the lock, so the wait is bounded.
func (f *folder) lock() error {
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		if err := unix.Flock(int(f.dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		if time.Since(start) >= f.disk.LockWait {
			return fmt.Errorf("%w on %s: find it with lslocks, and end it", ErrBusy, f.path(""))
		}
	}
}

// close unlocks the folder.
func (f *folder) close() {
	if f != nil {
		_ = f.dir.Close()
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.disk.folderPath(f.uid), name) }

func (f *folder) has(name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(int(f.dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
}

func (f *folder) inPlace() bool {
	held, err := f.dir.Stat()
	named, absent := os.Lstat(f.path(""))
	return err != nil || absent == nil && os.SameFile(held, named)
}

func (f *folder) load() (err error) {
	f.record, f.version, err = readRecordIn(f.dir, recordName)
	if err == nil && f.version.format < Format {
		return f.loadOverflow()
	}
	return err
}

func (f *folder) profile() Profile {
	p := Profile{Account: f.Account, Key: decimal(f.uid), Serial: int64(f.version.serial)}
	p.Timings = seal.Timings{Salt: f.Salt}
	for _, file := range f.Models {
		p.Timings.Models = append(p.Timings.Models, f.readModel(file, nil))
	}
	return p
}

// save makes p the folder's profile. Writing the record commits it all at once.
func (f *folder) save(p Profile) error {
	earlier, next := f.record, record{Account: p.Account, Salt: p.Timings.Salt}
	if err := f.writeModels(p.Timings.Models, &next); err != nil {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	// The module must not go on letting off a user who is about to be enforced.
	if err := f.tighten(next.Account.Demand()); err != nil {
		return err
	}
	f.unshare(recordName)
	version := f.version.next()
	if err := writeRecord(f.dir, next, version); err != nil {
		return err
	}
	f.record, f.version = next, version
	// A model that is gone must not stay behind for an earlier password to open.
	for _, name := range slices.DeleteFunc(slices.Clone(modelNames[:]), next.uses) {
		_ = unix.Unlinkat(int(f.dir.Fd()), name, 0) // Most of these files are not there.
	}
	f.follow()
	f.publish(earlier.Account)
	return nil
}

// follow files the folder under its owner's new uid, if that is free.
func (f *folder) follow() {
	if uid := f.Account.Owner().UID; uid != f.uid && os.Rename(f.path(""), f.disk.folderPath(uid)) == nil {
		f.uid = uid
		f.disk.warn(trusted.SyncDir(f.disk.Dir))
	}
}

// unshare gives a file that a backup has hard-linked a copy of its own, so that
// writing in place leaves the backup as it was. On a full disk it stays shared.
func (f *folder) unshare(name string) {
	var stat unix.Stat_t
	if unix.Fstatat(int(f.dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Nlink < 2 {
		return
	}
	if data, err := readIn(f.dir, name, nil); err == nil {
		trusted.RemovePending(f.path(""))
		_ = trusted.Replace(f.path(name), data, 0o600) // If the disk is failing, writeRecord reports it.
	}
}
