package capture

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// never is the deadline of a wait that has none.
const never time.Duration = -1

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

// wait returns the time at which it ended.
func (w *waitSet) wait(deadline time.Duration) (time.Duration, error) {
	if w.limit > unix.FD_SETSIZE {
		return 0, unix.EMFILE
	}
	var timeout *unix.Timespec
	if deadline != never {
		timeout = new(unix.NsecToTimespec(int64(max(0, deadline-now()))))
	}
	at, err := w.block(timeout)
	if errors.Is(err, unix.EINTR) {
		*w = waitSet{}
		return at, nil
	}
	return at, err
}
