package capture

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// releaseWait bounds the wait for the line's last keys to come up.
	releaseWait = 200 * time.Millisecond
	// replyWait bounds the wait for the reply to deviceQuery, which takes one
	// round trip to the terminal.
	replyWait = 2 * time.Second
	// maxHurried is how many wake-ups a prompt may have at real-time priority.
	// Typing needs far fewer, and a flood must not starve the machine.
	maxHurried = 1 << 14
	// Waits are cut into slices for as long as attention after the prompt or a
	// key, and no longer, since that takes 2% of a core.
	slice, attention = 750 * time.Microsecond, 10 * time.Second
)

// listener joins the sources of one prompt to its line.
type listener struct {
	terminal  *Terminal
	keys      decoder
	console   *console
	relax     func()
	realTime  bool
	wakeUps   int
	lastInput time.Duration
}

// listen shows the prompt and feeds line until it is done.
func (t *Terminal) listen(ctx context.Context, prompt string, line *editor) error {
	l := &listener{terminal: t, keys: decoder{line: line, kitty: t.Undo() != ""}, console: openConsole(t.in)}
	defer l.keys.wipe()
	defer l.console.close()
	relax, realTime := hurry()
	l.relax, l.realTime, l.lastInput = sync.OnceFunc(relax), realTime, now()
	defer l.relax()
	if l.keys.kitty {
		prompt = kittyPush + prompt
		defer l.leaveKitty()
	}
	if _, err := t.out.WriteString(prompt); err != nil {
		return err
	}
	if err := l.readLine(ctx); err != nil || line.err != nil {
		return err
	}
	l.awaitReleases()
	return nil
}

func (l *listener) readLine(ctx context.Context) error {
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = cancelled.Close(), cancel.Close() }()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()
	for wake := int(cancelled.Fd()); err == nil && !l.keys.line.done; {
		if err = ctx.Err(); err == nil {
			err = l.step(now()+time.Hour, l.terminal.in, wake)
		}
	}
	return err
}

// awaitReleases gives Enter, and any key that it overlapped, time to come up.
// The line is complete, so a fault here only leaves their holds unknown.
func (l *listener) awaitReleases() {
	// A console's releases come by another way, so its input stays unread.
	var input []int
	if l.keys.spoke {
		if !l.keys.releases {
			return
		}
		input = []int{l.terminal.in}
	}
	for deadline := now() + releaseWait; ; {
		l.console.match()
		if !l.keys.line.keyDown() || l.keys.movedOn || now() >= deadline || l.step(deadline, input...) != nil {
			return
		}
	}
}

// leaveKitty turns key events off and takes in those that were already on their
// way, which the shell would otherwise get as text.
func (l *listener) leaveKitty() {
	t, line := l.terminal, l.keys.line
	// After a pasted Enter, what waits is the next reader's.
	if !l.keys.spoke || l.keys.plain && t.hasInput() {
		_, _ = t.out.WriteString(kittyPop) // fails only after a hang-up
		return
	}
	line.done = true // if it was cancelled, it takes no more keys
	_, err := t.out.WriteString(kittyPop + deviceQuery)
	for deadline := now() + replyWait; err == nil && !l.keys.answered && now() < deadline; {
		err = l.step(deadline, t.in)
	}
}

func (t *Terminal) hasInput() bool {
	var w waitSet
	w.add(&w.readable, t.in)
	_, err := w.wait(0, 1)
	return err == nil && w.readable.IsSet(t.in)
}

// step waits for the console or one of fds, and takes in what came. It reads a
// single byte, so as to leave whatever follows Enter.
func (l *listener) step(deadline time.Duration, fds ...int) error {
	if l.wakeUps++; l.wakeUps == maxHurried {
		l.relax()
		l.realTime = false
		l.console.close()
	}
	var w waitSet
	for _, fd := range fds {
		w.add(&w.readable, fd)
	}
	l.console.watch(&w)
	at, err := w.wait(l.slices(deadline))
	if err != nil {
		return err
	}
	l.console.update(&w)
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
	l.lastInput = at
	s := pressedAt(at)
	if l.keys.startsKey(b[0]) {
		l.console.arrived(s)
	}
	l.keys.feed(b[0], s)
	return nil
}

// slices divides the next wait. Slices help only a thread that wakes on time,
// which on a single core Go's scheduler prevents, and evdev has better times.
func (l *listener) slices(deadline time.Duration) (time.Duration, int) {
	start := now()
	count := int((min(deadline, l.lastInput+attention) - start) / slice)
	if count < 1 || !l.realTime || runtime.GOMAXPROCS(0) == 1 || l.console.listening() {
		return max(0, deadline-start), 1
	}
	return slice, count
}
