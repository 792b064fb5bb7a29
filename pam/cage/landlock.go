package cage

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	storeWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR
	allWrites = storeWrites | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK

	// The Landlock versions that can allow a move between directories, and forbid truncation.
	referSince, truncateSince = 2, 3
)

// confineWrites uses Landlock, where the kernel has it.
func confineWrites(dirs []string) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil
	}
	var newer uint64
	if version >= referSince {
		newer |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if version >= truncateSince {
		newer |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	handled := allWrites | newer
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(rules)) }()
	for _, dir := range dirs {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue // The store reports a directory that it cannot use.
		}
		rule := unix.LandlockPathBeneathAttr{Allowed_access: storeWrites | newer, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH,
			uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		_ = unix.Close(fd)
		if errno != 0 {
			return errno
		}
	}
	return onAllThreads(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0)
}
