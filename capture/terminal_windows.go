package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// suspendSignal is never sent, since no key has that role on Windows.
const suspendSignal = syscall.Signal(0)

// consoleRoles are the editing keys of a Unix terminal, and Ctrl-Z for Ctrl-D.
var consoleRoles = roles{
	'\r': enter, '\n': enter, 0x7f: eraseRune, '\b': eraseRune,
	'U' & 0x1f: eraseLine, 'W' & 0x1f: eraseWord, 'C' & 0x1f: interrupt, 'D' & 0x1f: endOfFile, 'Z' & 0x1f: endOfFile,
}

// These are the names by which a process opens its own console.
const (
	OwnInput  = "CONIN$"
	ownOutput = "CONOUT$"
)

// Terminal is a Windows console. It reads one password at a time.
type Terminal struct {
	in, out *os.File
	// outMode is the output's mode as it was found. It is changed only if colours is set.
	outMode uint32
	colours bool
}

// OpenOwn opens this process's console. One with no window does not count: a
// graphical program gives those to its children, and no one can type there.
func OpenOwn() (*Terminal, error) {
	if !hasConsoleWindow() {
		return nil, errors.New("there is no console")
	}
	in, err := os.OpenFile(OwnInput, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	out, err := os.OpenFile(ownOutput, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	// A classic console shows escape sequences as text until it is asked not to.
	const interpreted = windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING
	t, screen := &Terminal{in: in, out: out}, windows.Handle(out.Fd())
	t.colours = windows.GetConsoleMode(screen, &t.outMode) == nil &&
		windows.SetConsoleMode(screen, t.outMode|interpreted) == nil
	return t, nil
}

// HasColours reports whether the console acts on escape sequences.
func (t *Terminal) HasColours() bool { return t.colours }

// Write shows p on the console.
func (t *Terminal) Write(p []byte) (int, error) { return t.out.Write(p) }

// Close leaves the console as it was found, and closes its handles.
func (t *Terminal) Close() error {
	if t.colours {
		_ = windows.SetConsoleMode(windows.Handle(t.out.Fd()), t.outMode) // It fails only if the console has closed.
	}
	return errors.Join(t.in.Close(), t.out.Close())
}

// Ask shows the prompt and reads one line without echo. It drops what was typed
// before the prompt, and leaves the console as it was found. Ctrl-C then goes to
// every process on the console, as from a stock prompt.
//
// Its errors are ErrEOF, Signalled, that of ctx, or the system's.
func (t *Terminal) Ask(ctx context.Context, prompt string) (Entry, error) {
	// Ctrl-Break comes as a signal whatever the console's mode.
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	entry, err := t.read(interruptible, prompt)
	if errors.As(err, new(Signalled)) {
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) // The error that is returned says enough.
	} else if ctx.Err() != nil || !errors.Is(err, context.Canceled) {
		return entry, err
	}
	time.Sleep(signalDelay)
	return Entry{}, Signalled{syscall.SIGINT}
}

func (t *Terminal) read(ctx context.Context, prompt string) (Entry, error) {
	const interpreted = windows.ENABLE_ECHO_INPUT | windows.ENABLE_LINE_INPUT |
		windows.ENABLE_PROCESSED_INPUT | windows.ENABLE_VIRTUAL_TERMINAL_INPUT
	in := windows.Handle(t.in.Fd())
	var found uint32
	if err := windows.GetConsoleMode(in, &found); err != nil {
		return Entry{}, fmt.Errorf("read the console's mode: %w", err)
	}
	if err := windows.SetConsoleMode(in, found&^interpreted); err != nil {
		return Entry{}, fmt.Errorf("turn the console's echo off: %w", err)
	}
	// These fail only on a console that has closed, where nothing is left to restore.
	defer func() {
		_ = windows.SetConsoleMode(in, found)
		_, _ = t.out.WriteString("\r\n")
	}()
	_ = windows.FlushConsoleInputBuffer(in)
	if _, err := t.out.WriteString(prompt); err != nil {
		return Entry{}, err
	}

	l := listener{console: in, keys: decoder{line: newEditor(consoleRoles), events: true}}
	defer l.keys.wipe()
	if err := l.readLine(ctx); err != nil {
		_ = windows.FlushConsoleInputBuffer(in) // The rest of a password must not reach the shell.
		return Entry{}, err
	}
	l.awaitReleases()
	return l.keys.line.entry(), nil
}
