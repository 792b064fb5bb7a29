//go:build unix

package capture

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// replyWait bounds the wait for the reply to deviceQuery, which takes one
	// round trip to the terminal.
	replyWait = 2 * time.Second
	// After maxWakeUps wake-ups, a prompt stops listening to keyboards. Typing needs far
	// fewer, and a flood must not fill the memory with their log.
	maxWakeUps = 1 << 14
)

// listener joins the sources of one prompt to its line. Between keys it sleeps,
// at the priority that it was given.
type listener struct {
	terminal  *Terminal
	found     *unix.Termios // These are the settings to restore.
	keys      decoder
	keyboards *keyboards
	wakeUps   int
	stars     int // This counts the stars on the screen.
}

func (t *Terminal) newListener(found *unix.Termios) *listener {
	keyRoles := rolesOf(found)
	if t.Stars == StarsUntilTab {
		keyRoles['\t'] = hideStars
	}
	return &listener{
		terminal:  t,
		found:     found,
		keys:      decoder{line: newEditor(keyRoles), events: t.Undo() != ""},
		keyboards: openKeyboards(t.seat()),
	}
}

// readLine shows the prompt and feeds the line until it ends.
func (l *listener) readLine(ctx context.Context, prompt string) error {
	eventsOn, _ := l.terminal.eventRequests()
	if _, err := l.terminal.out.WriteString(eventsOn + prompt); err != nil {
		return err
	}
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = cancelled.Close(), cancel.Close() }()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()
	defer l.showStars(0)
	showsStars := l.terminal.Stars != NoStars
	for wake := int(cancelled.Fd()); !l.keys.line.done; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l.terminal.OnTyping != nil {
			l.terminal.OnTyping(l.keys.line.characters())
		}
		if showsStars && l.keys.line.hidden {
			showsStars = false
			l.showStars(0)
			l.terminal.show("(no echo)")
		} else if showsStars {
			l.showStars(l.keys.line.characters())
		}
		if err := l.listenOnce(now()+time.Hour, l.terminal.in, wake); err != nil {
			return err
		}
	}
	return l.keys.line.err
}

func (l *listener) showStars(count int) {
	if more := count - l.stars; more > 0 {
		l.terminal.show(strings.Repeat("*", more))
	} else if more < 0 {
		l.terminal.show(strings.Repeat("\b \b", -more))
	}
	l.stars = count
}

// finish completes the typing of a line that has ended, and closes the listener.
func (l *listener) finish() Entry {
	defer l.close(false)
	l.awaitReleases()
	return l.keys.line.entry()
}

// awaitReleases gives Enter, and any key that it overlapped, time to come up.
// The line is complete, so a fault here only leaves their holds unknown.
func (l *listener) awaitReleases() {
	deadline := now() + releaseWait
	if l.keys.gotEvent {
		for l.keys.awaitsRelease() && now() < deadline {
			if l.listenOnce(deadline, l.terminal.in) != nil {
				break
			}
		}
		return
	}
	// A keyboard's releases come by another way, so the terminal stays unread.
	l.keyboards.keepOnly(l.keys.line)
	l.keyboards.match()
	for l.keyboards.listening() && l.keys.line.keyDown() && now() < deadline && l.listenOnce(deadline) == nil {
		l.keyboards.match()
	}
}

// close leaves the terminal as it was found, and no key in memory.
func (l *listener) close(dropInput bool) {
	l.keyboards.close()
	if l.keys.events {
		l.turnEventsOff()
	}
	request := uint(setTermios)
	if dropInput {
		request = setTermiosFlush
	}
	_ = l.terminal.set(request, l.found) // It fails only after a hang-up, which leaves nothing to restore.
	l.keys.wipe()
}

// turnEventsOff turns key events off and takes in those that were already on their
// way, which the shell would otherwise get as text.
func (l *listener) turnEventsOff() {
	t := l.terminal
	eventsOff := t.Undo()
	// After a pasted Enter, any input that is waiting belongs to the next reader.
	if !l.keys.gotEvent || l.keys.lastWasText && t.hasInput() {
		t.show(eventsOff)
		return
	}
	l.keys.line.done = true // A line that was cancelled takes no more keys.
	_, err := t.out.WriteString(eventsOff + deviceQuery)
	for deadline := now() + replyWait; err == nil && !l.keys.queryAnswered && now() < deadline; {
		err = l.listenOnce(deadline, t.in)
	}
}

func (t *Terminal) hasInput() bool {
	var w waitSet
	w.add(&w.readable, t.in)
	_, err := w.wait(0)
	return err == nil && w.readable.IsSet(t.in)
}

// listenOnce waits for the keyboards or one of fds, and takes in what came. It reads
// a single byte, so as to leave whatever follows Enter.
func (l *listener) listenOnce(deadline time.Duration, fds ...int) error {
	// A terminal that sends key events has no need of the keyboards.
	l.wakeUps++
	if l.wakeUps == maxWakeUps || l.keys.gotEvent {
		l.keyboards.close()
	}
	var w waitSet
	for _, fd := range fds {
		w.add(&w.readable, fd)
	}
	l.keyboards.watch(&w)
	at, err := w.wait(deadline - now())
	if err != nil {
		return err
	}
	l.keyboards.update(&w)
	if !w.readable.IsSet(l.terminal.in) {
		return nil
	}
	var b [1]byte
	switch n, err := unix.Read(l.terminal.in, b[:]); {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return nil
	case err != nil:
		return err
	case n == 0:
		return ErrHangup
	}
	s := pressedAt(at)
	if l.keys.startsKey(b[0]) {
		l.keyboards.arrived(s)
	}
	l.keys.feed(b[0], s)
	return nil
}
