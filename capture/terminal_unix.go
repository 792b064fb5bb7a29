//go:build unix

package capture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Terminal is an open terminal. It reads one password at a time.
type Terminal struct {
	// Term is the terminal's type, as in $TERM, or "" if that is not known.
	// It decides whether the terminal is asked for release times.
	Term string
	// Seat, if it is set, has the keyboards of the desktop that shows this
	// pseudo-terminal. They give release times if the terminal itself does not.
	Seat Seat
	// Stars that are shown are rubbed out when the line ends.
	Stars Stars
	// OnTyping, if it is set, is called as a line is being typed. It must not block.
	OnTyping func(characters int)
	// OnEnter, if it is set, gets its own copy of the password as soon as Enter
	// goes down, so that it can be checked while the key comes up. It must not
	// block. Read then succeeds, but until it has returned nothing else may read
	// the terminal or change its settings.
	OnEnter func(password []byte)

	out *os.File
	in  int // It does not block, since another reader may take a byte first.
}

// Open opens the terminal at path, which need not be the controlling one.
func Open(path string) (*Terminal, error) {
	in, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	if _, err := unix.IoctlGetTermios(in, getTermios); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not a terminal: %w", path, err), unix.Close(in))
	}
	// This avoids os.OpenFile, because Go's poller does not work on macOS's /dev/tty.
	out, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(&os.PathError{Op: "open", Path: path, Err: err}, unix.Close(in))
	}
	return &Terminal{out: os.NewFile(uintptr(out), path), in: in}, nil
}

// OwnInput is the path by which a process reads its own terminal.
const OwnInput = "/dev/tty"

// OpenOwn opens this process's terminal, whose type it takes from $TERM.
func OpenOwn() (*Terminal, error) {
	t, err := Open(OwnInput)
	if err == nil {
		t.Term = os.Getenv("TERM")
	}
	return t, err
}

// Write shows p on the terminal.
func (t *Terminal) Write(p []byte) (int, error) { return t.out.Write(p) }

// HasColours reports whether the terminal acts on escape sequences, as all do on Unix.
func (*Terminal) HasColours() bool { return true }

// Fd returns the terminal's descriptor.
func (t *Terminal) Fd() uintptr { return t.out.Fd() }

// Close closes the terminal.
func (t *Terminal) Close() error {
	if err := t.out.Close(); err != nil {
		return err
	}
	return unix.Close(t.in)
}

// Undo returns what must be written to the terminal if the process is killed
// inside Read. It may be "".
func (t *Terminal) Undo() string {
	_, off := t.eventRequests()
	return off
}

// eventRequests returns what turns key events on and off. It returns nothing for a console or a serial line,
// whatever TERM claims.
func (t *Terminal) eventRequests() (on, off string) {
	if !isPseudo(t.in) {
		return "", ""
	}
	return eventRequests(t.Term)
}

// Read shows the prompt, reads one line without echo, and ends the line on the
// screen. It drops what was typed before the prompt and leaves unread what is
// typed after Enter. On every return the terminal is as it was found.
//
// Its errors are ErrEOF, ErrHangup, Signalled, that of ctx, or the system's.
// It sends no signal: that is left to the caller.
func (t *Terminal) Read(ctx context.Context, prompt string) (Entry, error) {
	if t.inBackground() {
		return Entry{}, Signalled{syscall.SIGTTOU}
	}
	found, err := unix.IoctlGetTermios(t.in, getTermios)
	if err != nil {
		return Entry{}, t.explain(err)
	}
	if err := t.set(setTermiosFlush, keyByKey(*found)); err != nil {
		return Entry{}, t.explain(err)
	}
	defer shortenTimeSlice()()
	l := t.newListener(found)
	if err := l.readLine(ctx, prompt); err != nil {
		// The rest of a password must not reach the shell.
		l.close(!errors.Is(err, ErrEOF))
		t.show("\n")
		return Entry{}, t.explain(err)
	}
	if !l.keys.gotEvent && !l.keyboards.listening() {
		// The newline comes last, since a script may take it as its cue to send more.
		entry := l.finish()
		t.entered(bytes.Clone(entry.Password))
		return entry, nil
	}
	t.entered(l.keys.line.password())
	return l.finish(), nil
}

// entered ends the line on the screen, and gives a copy of the password away.
func (t *Terminal) entered(password []byte) {
	t.show("\n")
	if t.OnEnter == nil {
		clear(password)
		return
	}
	t.OnEnter(password)
}

// show ignores errors, which come only from a terminal that has hung up.
func (t *Terminal) show(text string) { _, _ = t.out.WriteString(text) }

func (t *Terminal) set(request uint, settings *unix.Termios) error {
	for {
		if err := unix.IoctlSetTermios(t.in, request, settings); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// foreground returns the terminal's foreground process group, or 0 if it is
// not the controlling terminal, and so not under job control.
func (t *Terminal) foreground() int {
	group, err := unix.IoctlGetInt(t.in, unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return group
}

func (t *Terminal) inBackground() bool {
	group := t.foreground()
	return group != 0 && group != unix.Getpgrp()
}

// explain tells apart the two causes of EIO on a terminal.
func (t *Terminal) explain(err error) error {
	switch {
	case !errors.Is(err, unix.EIO) && !errors.Is(err, unix.ENXIO):
		return err
	case t.inBackground():
		return Signalled{syscall.SIGTTOU}
	default:
		return ErrHangup
	}
}
