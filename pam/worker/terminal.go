package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/capture"
	"keyprint/capture/screen"
	"keyprint/capture/seat"
	"keyprint/pam"
	"keyprint/pam/host"
)

// maxStops ends a prompt whose host ignores the signal that should stop it.
const maxStops = 100

var errTimeout = errors.New("timed out reading the password")

// terminal reads the keys itself, in the host's place.
type terminal struct {
	link *pam.Link
	tty  *capture.Terminal
	host host.Host
	// ended is why the last prompt got no answer, if it got none.
	ended    error
	deadline time.Time
}

// openTerminal reports false if the host would not have asked on one.
func openTerminal(link *pam.Link, h host.Host) (*terminal, bool) {
	if h.Terminal == "" {
		return nil, false
	}
	tty, err := capture.Open(h.Terminal)
	if err != nil {
		return nil, false
	}
	if h.Revoked() {
		_ = tty.Close() // Nothing has been written to it.
		return nil, false
	}
	tty.Term, tty.Stars, tty.Seat = h.Term, h.Stars, seat.OfProcess(link.Host())
	return &terminal{link: link, tty: tty, host: h}, true
}

// name is empty unless the terminal is a pseudo-terminal.
func (t *terminal) name() string {
	const ptyMajor = 136
	device, err := unix.IoctlGetUint32(int(t.tty.Fd()), unix.TIOCGDEV)
	if err != nil || unix.Major(uint64(device)) != ptyMajor {
		return ""
	}
	return fmt.Sprint("/dev/pts/", unix.Minor(uint64(device)))
}

func (t *terminal) password(reason, label string) (capture.Entry, error) {
	if label == "" {
		return t.ask(reason, t.host.Prompt)
	}
	return t.ask(reason, label+": ")
}

func (t *terminal) secret(reason, prompt string) ([]byte, error) {
	entry, err := t.ask(screen.Paint(reason), prompt)
	return entry.Password, err
}

func (t *terminal) tell(text string) error {
	_, err := fmt.Fprintln(t.tty, text)
	return err
}

func (t *terminal) present() bool   { return true }
func (t *terminal) timesKeys() bool { return true }

func (t *terminal) until(deadline time.Time) { t.deadline = deadline }

// ask has the host take the signals that it would have taken at its own prompt.
func (t *terminal) ask(reason, prompt string) (capture.Entry, error) {
	if reason != "" {
		_ = t.tell(reason) // A dead terminal fails the prompt too.
	}
	for stops := 0; ; stops++ {
		entry, err := t.read(prompt)
		key, signalled := errors.AsType[capture.Signalled](err)
		if !signalled || t.link.Signal(key.Signal) != nil {
			return entry, err
		}
		if stopped := key.Signal == unix.SIGTSTP || key.Signal == unix.SIGTTOU; !stopped || stops == maxStops {
			return entry, err
		}
	}
}

func (t *terminal) read(prompt string) (capture.Entry, error) {
	release, err := t.link.Borrow(t.host.Terminal, t.tty.Undo())
	if err != nil {
		return capture.Entry{}, err
	}
	defer release()
	limit := cmp.Or(t.host.Timeout, math.MaxInt64)
	if !t.deadline.IsZero() {
		limit = min(limit, time.Until(t.deadline))
	}
	ctx, cancel := context.WithTimeout(t.link.Context(), limit)
	defer cancel()
	entry, err := t.tty.Read(ctx, prompt)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errTimeout
	}
	t.ended = err
	return entry, err
}

// giveUp ends a try whose last prompt got no answer, as the host would have.
// An optional prompt never leads here.
func (t *terminal) giveUp() pam.Result {
	timedOut := errors.Is(t.ended, errTimeout)
	if timedOut {
		_ = t.tell("keyprint: " + errTimeout.Error())
	}
	if timedOut && t.host.AbortAtTimeout || errors.Is(t.ended, capture.ErrEOF) && t.host.AbortAtEOF {
		return pam.Abort
	}
	return pam.Cancel
}
