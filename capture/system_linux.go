package capture

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	getTermios      = unix.TCGETS
	setTermios      = unix.TCSETS
	setTermiosFlush = unix.TCSETSF
	disabledChar    = 0
)

// hurry gives the calling goroutine a thread that runs as soon as a key
// arrives, however busy the cores are, until relax is called.
// Without the right to real-time scheduling the times are only noisier.
func hurry() (relax func(), realTime bool) {
	runtime.LockOSThread()
	before, err := unix.SchedGetAttr(0, 0)
	if err == nil {
		err = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0)
	}
	if err != nil {
		return runtime.UnlockOSThread, false
	}
	return func() {
		// A thread that cannot be reset stays locked, so no other code gets it.
		if unix.SchedSetAttr(0, before, 0) == nil {
			runtime.UnlockOSThread()
		}
	}, true
}

// block selects on asked, slice after slice, and keeps Go's scheduler out of it.
// After a long wait that preempts a goroutine at its next ordinary call, and
// resumes it by way of a thread of normal priority: on busy cores, milliseconds
// later. A nosplit function, like those it calls here, is never preempted.
//
//go:nosplit
func (w *waitSet) block(asked *waitSet, slice unix.Timespec, slices int) (time.Duration, error) {
	for {
		var start, end unix.Timespec
		timeout := slice
		*w = *asked
		_, _, _ = syscall.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&start)), 0)
		ready, _, errno := syscall.Syscall6(unix.SYS_PSELECT6, uintptr(w.limit), uintptr(unsafe.Pointer(&w.readable)), 0,
			uintptr(unsafe.Pointer(&w.urgent)), uintptr(unsafe.Pointer(&timeout)), 0)
		_, _, _ = syscall.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&end)), 0)
		switch slices--; {
		case slices > 0 && (ready == 0 || errno == unix.EINTR):
		case errno != 0:
			return 0, errno
		default:
			return time.Duration(min(end.Nano(), start.Nano()+slice.Nano())), nil
		}
	}
}

func discardInput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }

// device returns the numbers of the terminal behind fd, even if that was
// opened as /dev/tty or /dev/console. They are 0 if it has hung up.
func device(fd int) (major, minor uint32) {
	dev, _ := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	return unix.Major(uint64(dev)), unix.Minor(uint64(dev))
}

// isPseudo tells a pseudo-terminal from a console or a serial line.
func isPseudo(fd int) bool {
	const ptsMajor = 136
	major, _ := device(fd)
	return major == ptsMajor
}
