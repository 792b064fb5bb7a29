package capture

import (
	"context"
	"time"

	"golang.org/x/sys/windows"
)

// listener feeds a console's key records to a line. Between keys it sleeps.
type listener struct {
	console windows.Handle
	keys    decoder
}

// readLine feeds the line until it ends.
func (l *listener) readLine(ctx context.Context) error {
	cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(cancelled) }()
	defer context.AfterFunc(ctx, func() { _ = windows.SetEvent(cancelled) })()
	for !l.keys.line.done {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := l.listenOnce(now()+time.Hour, cancelled); err != nil {
			return err
		}
	}
	return l.keys.line.err
}

// awaitReleases gives Enter, and any key that it overlapped, time to come up.
// The line is complete, so a fault here only leaves their holds unknown.
func (l *listener) awaitReleases() {
	for deadline := now() + releaseWait; l.keys.awaitsRelease() && now() < deadline; {
		if l.listenOnce(deadline) != nil {
			return
		}
	}
}

// listenOnce waits for the console or one of the others, and takes in one record.
func (l *listener) listenOnce(deadline time.Duration, others ...windows.Handle) error {
	timeout := uint32(max(0, deadline-now())/time.Millisecond) + 1
	ready, err := windows.WaitForMultipleObjects(append([]windows.Handle{l.console}, others...), false, timeout)
	if err != nil || ready != windows.WAIT_OBJECT_0 {
		return err
	}
	at := now()
	event, isKey, err := readRecord(l.console)
	if isKey {
		l.keys.win32Key(event, pressedAt(at))
	}
	return err
}
