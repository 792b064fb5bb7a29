package capture

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}

// listen shows the prompt and feeds line until it is done.
func (t *Terminal) listen(ctx context.Context, prompt string, line *editor) error {
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = cancelled.Close(), cancel.Close() }()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()
	defer hurry()()
	if _, err := t.out.WriteString(prompt); err != nil {
		return err
	}
	for wake := int(cancelled.Fd()); !line.done; {
		var set unix.FdSet
		set.Set(t.in)
		set.Set(wake)
		if _, err := unix.Select(max(t.in, wake)+1, &set, nil, nil, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		at := now()
		if err := ctx.Err(); err != nil {
			return err
		}
		var b [1]byte
		switch n, err := unix.Read(t.in, b[:]); {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case n == 0:
			return ErrHangup
		default:
			line.feed(b[0], pressedAt(at))
		}
	}
	return nil
}
