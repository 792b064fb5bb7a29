package rig

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Terminal is a pty of 80 by 24 in a system, seen from the keyboard's side.
// One goroutine uses it at a time.
type Terminal struct {
	// Path names it inside the system, such as /dev/pts/0.
	Path string
	// Process is the command that was started last.
	Process *Process

	sys    *System
	master *os.File
	far    *os.File
	output *stream
	seen   int // seen is how much of Text the waits have consumed.
	found  unix.Termios
	kitty  kitty
}

// Spawn starts a command on a new terminal.
func (s *System) Spawn(c Cmd) *Terminal {
	s.t.Helper()
	return s.Terminal().Start(c)
}

// Terminal opens a new terminal, which is closed when the test ends.
func (s *System) Terminal() *Terminal {
	s.t.Helper()
	t := &Terminal{sys: s, kitty: kitty{flags: new(int32)}}
	check(s.t, s.Do(func() (err error) {
		t.master, err = os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
		return err
	}))
	var err error
	t.output, err = follow(t.master, func(chunk []byte) []byte {
		if reply := t.kitty.answer(chunk); reply != "" {
			_, _ = t.master.WriteString(reply) // This fails only after a hang-up.
		}
		return chunk
	})
	check(s.t, err)
	t.control(func(fd int) error {
		n, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		t.Path = fmt.Sprint("/dev/pts/", n)
		return err
	})
	t.control(func(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0) })
	t.control(func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}) })
	t.found = t.Termios()
	t.found.Iflag |= unix.IUTF8 // Terminal emulators set this flag too.
	t.control(func(fd int) error { return unix.IoctlSetTermios(fd, unix.TCSETS, &t.found) })

	// While the far end is open, the terminal outlives each command on it.
	check(s.t, s.Do(func() (err error) {
		t.far, err = os.OpenFile(t.Path, os.O_RDWR|syscall.O_NOCTTY, 0)
		return err
	}))
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("%s showed:\n%s", t.Path, t.Text())
		}
		t.HangUp()
		t.far.Close()
	})
	return t
}

func (t *Terminal) control(f func(fd int) error) {
	t.sys.t.Helper()
	var err error
	check(t.sys.t, t.output.raw.Control(func(fd uintptr) { err = f(int(fd)) }))
	check(t.sys.t, err)
}

// Start runs a command with this as its controlling terminal, once the last one
// has ended. Waits look only at what is shown from here on.
func (t *Terminal) Start(c Cmd) *Terminal {
	t.sys.t.Helper()
	if t.Process != nil {
		t.Wait()
	}
	t.seen = len(t.Text())
	t.Process = t.sys.prepare(c)
	check(t.sys.t, t.sys.Do(func() error { return t.Process.startOn(t.Path) }))
	return t
}

// Wait waits for the command to end, and returns its [Result.Code].
func (t *Terminal) Wait() int {
	t.sys.t.Helper()
	return t.Process.Wait().Code
}

// HangUp closes the terminal, as when its window is closed.
func (t *Terminal) HangUp() { t.output.close() }

// Mirror copies to w all that the terminal is sent from now on.
func (t *Terminal) Mirror(w io.Writer) *Terminal {
	t.output.mu.Lock()
	defer t.output.mu.Unlock()
	t.output.mirror = w
	return t
}

// Raw returns every byte that the terminal has been sent.
func (t *Terminal) Raw() string {
	raw, _ := t.output.snapshot()
	return raw
}

// Text is Raw without escape sequences and carriage returns.
func (t *Terminal) Text() string { return plain(t.Raw()) }

// The last sequence may be incomplete.
var invisible = regexp.MustCompile(`\r|\x1b(\[[0-?]*[ -/]*([@-~]|\z)|\][^\a\x1b]*(\a|\x1b\\?|\z)|[ -/]*([0-~]|\z))`)

func plain(raw string) string { return invisible.ReplaceAllString(raw, "") }

// Match waits until the Text that no wait has consumed matches pattern. It
// consumes the match and returns it with its groups, or nil if the command
// ends first.
func (t *Terminal) Match(pattern string) []string {
	t.sys.t.Helper()
	re := regexp.MustCompile(pattern)
	timeout := time.After(Patience)
	for ended := false; ; {
		raw, changed := t.output.snapshot()
		fresh := plain(raw)[t.seen:]
		if at := re.FindStringIndex(fresh); at != nil {
			t.seen += at[1]
			return re.FindStringSubmatch(fresh)
		}
		if ended {
			return nil
		}
		select {
		case <-changed:
		case <-t.Process.done:
			ended = true
		case <-timeout:
			t.sys.t.Fatalf(
				"rig: waited %v for %#q; since the last match %s showed %q",
				Patience,
				pattern,
				t.Path,
				fresh,
			)
		}
	}
}

// Ended is what [Terminal.Next] returns when the command ends first.
const Ended = -1

// Next waits for the first of the texts to appear and returns its index, or [Ended].
func (t *Terminal) Next(texts ...string) int {
	t.sys.t.Helper()
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, regexp.QuoteMeta(text))
	}
	match := t.Match(strings.Join(quoted, "|"))
	if match == nil {
		return Ended
	}
	return slices.Index(texts, match[0])
}

// Expect waits for text, and fails the test if the command ends without it.
func (t *Terminal) Expect(text string) {
	t.sys.t.Helper()
	if t.Next(text) == Ended {
		t.sys.t.Fatalf("rig: %q ended with status %d before showing %q", t.Process.args, t.Wait(), text)
	}
}

// Termios returns the terminal's current settings.
func (t *Terminal) Termios() unix.Termios {
	t.sys.t.Helper()
	var settings *unix.Termios
	t.control(func(fd int) (err error) {
		settings, err = unix.IoctlGetTermios(fd, unix.TCGETS)
		return err
	})
	return *settings
}

// Echoes reports whether typed keys are shown.
func (t *Terminal) Echoes() bool {
	t.sys.t.Helper()
	return t.Termios().Lflag&unix.ECHO != 0
}

// CheckRestored fails the test unless the settings and the keyboard mode are
// as they were when the terminal was opened.
func (t *Terminal) CheckRestored() {
	t.sys.t.Helper()
	if now := t.Termios(); now != t.found {
		t.sys.t.Fatalf("rig: %s was not restored:\n was %+v\n now %+v", t.Path, t.found, now)
	}
	if flags := t.KittyFlags(); flags != 0 {
		t.sys.t.Fatalf("rig: %s was left in kitty keyboard mode %d", t.Path, flags)
	}
}
