package capture

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	getTermios      = unix.TCGETS
	setTermios      = unix.TCSETS
	setTermiosFlush = unix.TCSETSF
	disabledChar    = 0
)

// shortenTimeSlice asks for the calling goroutine's thread to have a short time
// slice, until undo is called. Since Linux 6.12 such a thread need not wait out
// another's slice when a key wakes it. That takes no privilege and gains no share
// of the processor. On busy cores it takes over a millisecond off the 99th
// percentile of BenchmarkIntervalError. Older kernels ignore it.
func shortenTimeSlice() (undo func()) {
	runtime.LockOSThread()
	found, err := unix.SchedGetAttr(0, 0)
	if err != nil || found.Policy != unix.SCHED_NORMAL {
		return runtime.UnlockOSThread
	}
	set := func(slice time.Duration) {
		found.Runtime = uint64(slice)
		_ = unix.SchedSetAttr(0, found, 0) // Without it the times are only noisier.
	}
	set(100 * time.Microsecond)
	return func() {
		set(0) // Zero stands for the default.
		runtime.UnlockOSThread()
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
