package capture

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// now reads the clock that evdev is told to use.
func now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}

// waitSet is the descriptors of one wait and, after it, those that are ready.
// It blocks the thread itself, since Go's poller would wake another one first.
// It uses select because macOS cannot poll a terminal.
type waitSet struct {
	readable, urgent unix.FdSet
	limit            int
}

func (w *waitSet) add(set *unix.FdSet, fd int) {
	w.limit = max(w.limit, fd+1)
	if fd < unix.FD_SETSIZE {
		set.Set(fd)
	}
}

// wait waits until a descriptor is ready or the time is up, and returns the
// latest moment at which that can have happened.
//
// That moment is sharper if the wait is cut into slices. Linux hands a byte to
// a terminal on a kernel thread of normal priority, which busy cores hold up
// for milliseconds. But select does not time out on a byte that is on its way:
// it overruns until the byte is there. So the byte came before its slice's end.
func (w *waitSet) wait(slice time.Duration, slices int) (time.Duration, error) {
	if w.limit > unix.FD_SETSIZE {
		return 0, unix.EMFILE
	}
	at, err := w.block(new(*w), unix.NsecToTimespec(int64(slice)), slices)
	if errors.Is(err, unix.EINTR) {
		*w = waitSet{}
		return at, nil
	}
	return at, err
}
