package rig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A shelf is a directory of builds that processes share. A process holds a
// shared lock on each one that it uses, and the build's date says when it was last
// borrowed.
type shelf string

// shelfRoom is how many builds a shelf keeps, besides those in use.
const shelfRoom = 12

// borrow returns a build, which stays until this process ends.
func (s shelf) borrow(name string) (string, error) {
	dir := filepath.Join(string(s), name)
	// This is a bare descriptor, because the garbage collector would close an os.File.
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	if err := syscall.Flock(fd, syscall.LOCK_SH); err != nil {
		return "", err
	}
	// This fails if the build was thrown out while we waited for the lock.
	return dir, os.Chtimes(dir, time.Time{}, time.Now())
}

// draft borrows a new, empty directory.
func (s shelf) draft() (string, error) {
	dir, err := os.MkdirTemp(string(s), "draft-")
	if err != nil {
		return "", err
	}
	return s.borrow(filepath.Base(dir))
}

// publish gives a draft its name, and makes room for it.
func (s shelf) publish(draft, name string) (string, error) {
	err := os.Rename(draft, filepath.Join(string(s), name))
	if errors.Is(err, fs.ErrExist) { // Another source tree with the same content has published this build.
		err = os.RemoveAll(draft)
	}
	if err != nil {
		return "", err
	}
	dir, err := s.borrow(name)
	return dir, errors.Join(err, s.makeRoom())
}

func (s shelf) makeRoom() error {
	entries, err := os.ReadDir(string(s))
	if err != nil {
		return err
	}
	var builds []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			builds = append(builds, info)
		}
	}
	slices.SortFunc(builds, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range builds[min(shelfRoom, len(builds)):] {
		err = errors.Join(err, discardUnused(filepath.Join(string(s), old.Name())))
	}
	return err
}

func discardUnused(dir string) error {
	held, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Close()
	// Renaming first means that no one borrows a build that is half deleted.
	if syscall.Flock(int(held.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil || os.Rename(dir, dir+"~") != nil {
		return nil
	}
	return os.RemoveAll(dir + "~")
}
