package capture

import "golang.org/x/sys/unix"

const (
	getTermios      = unix.TIOCGETA
	setTermios      = unix.TIOCSETA
	setTermiosFlush = unix.TIOCSETAF
	disabledChar    = 0xff
)

// hurry does nothing: macOS has no call for it outside of Mach.
func hurry() (relax func()) { return func() {} }

func discardInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }
