package capture

import "golang.org/x/sys/unix"

const (
	getTermios      = unix.TIOCGETA
	setTermios      = unix.TIOCSETA
	setTermiosFlush = unix.TIOCSETAF
	disabledChar    = 0xff
)

// shortenTimeSlice does nothing: macOS has no call for it outside of Mach.
func shortenTimeSlice() (undo func()) { return func() {} }

func discardInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }

// isPseudo is true for every terminal that people use on macOS.
func isPseudo(int) bool { return true }

// seat returns nil: only Linux lets a program read the keyboards.
func (*Terminal) seat() Seat { return nil }

// keyboards stands in for the Linux type, and never has a key.
type keyboards struct{}

func openKeyboards(Seat) *keyboards { return &keyboards{} }

func (*keyboards) listening() bool  { return false }
func (*keyboards) watch(*waitSet)   {}
func (*keyboards) update(*waitSet)  {}
func (*keyboards) arrived(*stroke)  {}
func (*keyboards) keepOnly(*editor) {}
func (*keyboards) match()           {}
func (*keyboards) close()           {}
