// Package cage takes from the worker every power that a login does not need.
// It acts on all threads, so it works only in a program built without cgo.
package cage

import (
	"errors"
	"fmt"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Detach keeps the user who started the host from signalling or tracing the
// process. It stays in the host's cgroup, where that user may be able to freeze
// or kill it. pam/module/launcher.c sets limits and scheduling, before the start.
func Detach() error {
	// Job signals reach the whole process group; the host acts on them.
	signal.Ignore(unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTOU, unix.SIGTTIN, unix.SIGHUP, unix.SIGTERM)
	// A write past the caller's limit then fails like any other.
	signal.Ignore(unix.SIGXFSZ)
	// Every file is made with its own mode, and a fleet's agent must be able to read the journal.
	unix.Umask(0o022)
	return errors.Join(
		labelled("forbid core files", unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})),
		labelled("forbid tracing", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
	)
}

// Close leaves the process no way to run a program, reach the network or gain
// a privilege, and lets it change files only below the writable directories.
// One that is missing is left out. Descriptors that are open keep working.
// Every step is tried, whatever fails.
func Close(writable ...string) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	noNewPrivileges := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	filter := labelled("filter system calls", errors.Join(noNewPrivileges, filterCalls()))
	if !canQueueSignals() {
		return errors.Join(filter, errors.New("confine writes, drop capabilities: ulimit -i is too low"))
	}
	return errors.Join(filter,
		labelled("forbid new privileges", onAllThreads(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)),
		labelled("confine writes", confineWrites(writable)),
		labelled("drop capabilities", dropCapabilities()),
	)
}

// canQueueSignals reports whether the runtime can reach its other threads. It
// does so by a real-time signal, and waits for ever if the kernel drops that.
func canQueueSignals() bool {
	const enough = 256 // All of root's processes share the count.
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_SIGPENDING, &limit) == nil && limit.Cur >= enough
}

func labelled(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func onAllThreads(call, a, b uintptr) error {
	_, _, errno := syscall.AllThreadsSyscall6(call, a, b, 0, 0, 0, 0)
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// dropCapabilities keeps only access to a terminal that belongs to the user.
func dropCapabilities() error {
	const keep = 1 << unix.CAP_DAC_OVERRIDE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & keep, Permitted: sets[0].Permitted & keep}}
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET,
		uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	return asError(errno)
}
