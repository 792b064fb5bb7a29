package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
)

// Replay takes home whatever waits in the journal, as far as it can without waiting for a lock.
func (d Disk) Replay() {
	d.LockWait = 0
	index, _ := d.Journal().Index() // A login that needs the journal says why it cannot be read.
	for key := range index {
		if uid, ok := parseID(key); ok {
			keeper := Keeper{Home: d, Who: account.Owner{UID: uid}}
			_, _ = keeper.Apply(account.Replay{}) // Check reports whatever still waits.
		}
	}
}

// Sweep deletes what a killed process has left behind.
func (d Disk) Sweep() error {
	top, err := d.openDir()
	if err != nil {
		return nil // Whoever needs the store reports that.
	}
	defer top.Close()
	if unix.Flock(int(top.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil // Another process is making a folder.
	}
	names, err := top.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, draftPrefix) || strings.HasPrefix(name, scrapPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(d.Dir, name)))
		}
	}
	return err
}

// sweepJournal deletes the entries of accounts that are gone, and those that a
// process was killed while writing.
func (d Disk) sweepJournal() {
	const longestWrite = time.Hour
	index, _ := d.Journal().Index()
	for key, paths := range index {
		uid, _ := parseID(key)
		waiting, err := index.Waiting(key)
		for _, path := range paths {
			info, absent := os.Lstat(path)
			whole := err != nil || slices.Contains(waiting.paths, path)
			abandoned := !whole && absent == nil && time.Since(info.ModTime()) > longestWrite
			if abandoned || !d.hasFolder(uid) {
				_ = os.Remove(path) // If it stays, it harms nothing.
			}
		}
	}
}

// Tidy converts the files of earlier releases, replays the journal, sweeps, and
// publishes every account again.
func (d Disk) Tidy() error {
	if !exists(d.Dir) {
		return nil
	}
	uids, err := numbersIn(d.Dir)
	if len(uids) > 0 { // An empty store may only be unmounted.
		d.sweepJournal()
	}
	err = errors.Join(err, d.convertGroups())
	for _, uid := range uids {
		_ = d.saveHistory(uid) // If this fails, it stays in the folder until the store can be written.
		f, unreadable := d.open(uid, true)
		if unreadable != nil {
			continue // Both status and doctor report it.
		}
		err = errors.Join(err, f.convert())
		f.publish(f.Account)
		f.close()
	}
	d.Replay()
	return errors.Join(err, removeIfThere(filepath.Join(d.rosterDir(), "complete")), d.Sweep())
}

// Check returns the faults of the store as a whole.
func (d Disk) Check() (faults []error) {
	dir, err := d.openDir()
	if errors.Is(err, account.ErrNotEnrolled) {
		return nil
	} else if err != nil {
		return []error{err}
	}
	defer dir.Close()
	if info, err := dir.Stat(); err == nil && info.Mode().Perm()&0o077 != 0 {
		faults = append(faults, fmt.Errorf("%s is open to other users: chmod 700 it", d.Dir))
	}
	var space unix.Statfs_t
	const roomForAProfile = 128 << 10
	switch {
	case unix.Fstatfs(int(dir.Fd()), &space) != nil:
	case space.Flags&unix.ST_RDONLY != 0:
		faults = append(faults, fmt.Errorf("%s is read-only, so nothing is learned: mount it read-write", d.Dir))
	case space.Blocks > 0 && space.Bfree*uint64(space.Bsize) < roomForAProfile || space.Files > 0 && space.Ffree == 0:
		faults = append(faults, fmt.Errorf("%s is full, so little is learned: make room in it", d.Dir))
	}
	d.Replay()
	if inMemory, _ := namesIn(d.Journal()[1]); len(inMemory) > 0 {
		faults = append(faults, fmt.Errorf(
			"used codes and refusals wait in %s, and a reboot would forget them: make %s writable", d.Run, d.Dir))
	}
	return faults
}
