package site

import (
	"os"

	"golang.org/x/sys/unix"

	"keyprint/test/rig"
)

// OnDisk moves a system's directory to this machine's disk, for benchmarks: a
// sync costs nothing in the rig's memory.
func OnDisk(t rig.T, s *rig.System, path string) {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "keyprint-bench-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s.Sh(`cp -a "$1" "$1.old"`, path)
	bind(t, dir, s, path)
	s.Sh(`cp -a "$1.old/." "$1"; rm -r "$1.old"`, path)
}

// bind mounts a directory of this machine on one in a system.
func bind(t rig.T, outside string, s *rig.System, inside string) {
	t.Helper()
	tree, err := unix.OpenTree(unix.AT_FDCWD, outside, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	check(t, err)
	defer unix.Close(tree)
	check(t, s.Do(func() error {
		return unix.MoveMount(tree, "", unix.AT_FDCWD, inside, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}))
}

// ToDisk restarts the server with its data on this machine's disk.
func (db *Database) ToDisk() {
	db.t.Helper()
	db.Down()
	OnDisk(db.t, db.System, DataDir)
	db.Up()
	db.t.Cleanup(db.Down)
}
