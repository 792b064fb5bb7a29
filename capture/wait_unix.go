//go:build unix

package capture

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// now reads the clock that evdev is told to use.
func now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // It fails only for an unknown clock.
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

// wait sleeps until a descriptor is ready, a unix signal comes or the time is
// up, and returns the moment at which it woke.
func (w *waitSet) wait(timeout time.Duration) (time.Duration, error) {
	if w.limit > unix.FD_SETSIZE {
		return 0, unix.EMFILE
	}
	_, err := unix.Select(w.limit, &w.readable, nil, &w.urgent, new(unix.NsecToTimeval(int64(max(0, timeout)))))
	at := now()
	if errors.Is(err, unix.EINTR) {
		*w, err = waitSet{}, nil
	}
	return at, err
}
