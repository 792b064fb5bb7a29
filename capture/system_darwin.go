package capture

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	getTermios      = unix.TIOCGETA
	setTermios      = unix.TIOCSETA
	setTermiosFlush = unix.TIOCSETAF
	disabledChar    = 0xff
)

// hurry does nothing: macOS has no call for it outside of Mach.
func hurry() (relax func(), realTime bool) { return func() {}, false }

// block has only ever one slice to wait for, since hurry does nothing.
func (w *waitSet) block(_ *waitSet, slice unix.Timespec, _ int) (time.Duration, error) {
	_, err := unix.Select(w.limit, &w.readable, nil, &w.urgent, new(unix.NsecToTimeval(slice.Nano())))
	return now(), err
}

func discardInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }

// isPseudo holds for every terminal that people use on macOS.
func isPseudo(int) bool { return true }

// console is inert: macOS has no text consoles.
type console struct{}

func openConsole(int) *console { return &console{} }

func (*console) listening() bool { return false }
func (*console) watch(*waitSet)  {}
func (*console) update(*waitSet) {}
func (*console) arrived(*stroke) {}
func (*console) match()          {}
func (*console) close()          {}
