package capture

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const (
	testPrompt = "Password: "
	patience   = time.Minute
)

// desk is the user's side of a pty.
type desk struct {
	tb            testing.TB
	master, slave *os.File
	screen        *bufio.Reader
	found         unix.Termios
}

func newDesk(tb testing.TB) *desk {
	master, slave, err := pty.Open()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { master.Close(); slave.Close() })
	return &desk{tb, master, slave, bufio.NewReader(master), *settingsOf(slave)}
}

func (d *desk) send(keys ...string) { must(d.master.WriteString(strings.Join(keys, ""))) }

// until returns what the screen gets, up to and including text.
func (d *desk) until(text string) string {
	d.tb.Helper()
	var shown []byte
	for !strings.HasSuffix(string(shown), text) {
		fds := []unix.PollFd{{Fd: int32(d.master.Fd()), Events: unix.POLLIN}}
		if d.screen.Buffered() == 0 {
			if n, err := unix.Poll(fds, int(patience/ms)); n == 0 && err == nil {
				d.tb.Fatalf("no %q after %q", text, shown)
			}
		}
		shown = append(shown, must(d.screen.ReadByte()))
	}
	return string(shown)
}

func (d *desk) expect(want string) {
	d.tb.Helper()
	if got := d.until(want); got != want {
		d.tb.Errorf("the screen got %q, want %q", got, want)
	}
}

func (d *desk) checkRestored() {
	d.tb.Helper()
	if got := *settingsOf(d.slave); got != d.found {
		d.tb.Errorf("settings are %+v, were %+v", got, d.found)
	}
}

// checkLeft checks what a shell would read next.
func (d *desk) checkLeft(want string) {
	d.tb.Helper()
	d.send("$\r")
	if got := must(bufio.NewReader(d.slave).ReadString('$')); got != want+"$" {
		d.tb.Errorf("the next reader got %q, want %q", got, want+"$")
	}
}

// read starts a Read, and returns the function that waits for its result.
func (d *desk) read(ctx context.Context, term string) func() (Entry, error) {
	terminal := must(Open(d.slave.Name()))
	terminal.Term = term
	var (
		entry Entry
		err   error
		done  = make(chan struct{})
	)
	go func() {
		defer close(done)
		defer terminal.Close()
		entry, err = terminal.Read(ctx, testPrompt)
	}()
	return func() (Entry, error) { <-done; return entry, err }
}

func (d *desk) checkPassword(result func() (Entry, error), want string) Entry {
	d.tb.Helper()
	entry, err := result()
	if string(entry.Password) != want || err != nil {
		d.tb.Fatalf("got %q, %v; want %q", entry.Password, err, want)
	}
	d.checkRestored()
	return entry
}

func TestReadShowsOnlyThePrompt(t *testing.T) {
	for _, term := range []string{"", "dumb", "linux", "vt220", "xterm", "screen", "screen-256color", "tmux-256color"} {
		d := newDesk(t)
		result := d.read(t.Context(), term)
		d.expect(testPrompt)
		if settingsOf(d.slave).Lflag&unix.ECHO != 0 {
			t.Error("echo is on at the prompt")
		}
		d.send("pä€\x7fss\rls\r")
		d.expect("\r\n")
		d.checkPassword(result, "päss")
		d.checkLeft("ls\n")
	}
}

func TestReadDropsTypeAhead(t *testing.T) {
	d := newDesk(t)
	d.send("early\rhalf")
	d.until("half")
	result := d.read(t.Context(), "")
	d.until(testPrompt)
	d.send("secret\r")
	d.checkPassword(result, "secret")
}

func TestReadTakesALongPasswordWhole(t *testing.T) {
	d, password := newDesk(t), strings.Repeat("é", 1000)
	result := d.read(t.Context(), "")
	d.until(testPrompt)
	d.send(password, "\r")
	if d.checkPassword(result, password).Typing != nil {
		t.Error("it was timed")
	}
}

func TestReadEndedByAKey(t *testing.T) {
	for keys, want := range map[string]error{
		"\x04":        ErrEOF,
		"sec\x03ret":  Signalled{syscall.SIGINT},
		"sec\x1aret":  Signalled{syscall.SIGTSTP},
		"secret\x1c":  Signalled{syscall.SIGQUIT},
		"\x1b[1;\x03": Signalled{syscall.SIGINT},
	} {
		d := newDesk(t)
		result := d.read(t.Context(), "")
		d.until(testPrompt)
		d.send(keys)
		if entry, err := result(); !errors.Is(err, want) || entry.Password != nil {
			t.Errorf("%q: got %q, %v; want %v", keys, entry.Password, err, want)
		}
		d.checkRestored()
		d.checkLeft("")
	}
}

func TestReadTimesOut(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*ms)
	defer cancel()
	if _, err := d.read(ctx, "xterm-kitty")(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	d.expect(kittyPush + testPrompt + kittyPop + "\r\n")
	d.checkRestored()
}

func TestReadSeesAHangUp(t *testing.T) {
	for _, term := range []string{"", "xterm-kitty"} {
		d := newDesk(t)
		result := d.read(t.Context(), term)
		d.until(testPrompt)
		d.send("a", csi+"97;;97u")
		d.master.Close()
		if _, err := result(); !errors.Is(err, ErrHangup) {
			t.Errorf("TERM=%s: got %v", term, err)
		}
	}
}

func TestOpenRefusesWhatIsNoTerminal(t *testing.T) {
	if _, err := Open(os.DevNull); err == nil || !strings.Contains(err.Error(), "not a terminal") {
		t.Errorf("got %v", err)
	}
}

// With no query sent, there is no reply to wait for or to come late.
func TestATerminalThatSendsNoEventsIsAskedNothing(t *testing.T) {
	d := newDesk(t)
	result := d.read(t.Context(), "xterm-256color")
	d.expect(kittyPush + win32On + testPrompt)
	d.send("secret\rls\r")
	d.expect(win32Off + kittyPop + "\r\n")
	d.checkPassword(result, "secret")
	d.checkLeft("ls\n")
}

func TestKittyEventsNeverReachTheShell(t *testing.T) {
	const reply = csi + "?62;c"
	for name, c := range map[string]struct {
		before, inFlight string
		want             error
	}{
		"all keys are up":    {"97;;97u 97;1:3u 13u 13;1:3u", "", nil},
		"Enter is held":      {"97;;97u 97;1:3u 13u", "13;1:2u 13;1:3u", nil},
		"the next key":       {"97;;97u 97;1:3u 13u 108;;108u", "13;1:3u 108;1:3u", nil},
		"no releases at all": {"97;;97u 13u", "", nil},
		"Ctrl-D":             {"57442u 100;5u", "100;5:3u 57442;5:3u", ErrEOF},
	} {
		d := newDesk(t)
		result := d.read(t.Context(), "xterm-kitty")
		d.expect(kittyPush + testPrompt)
		d.send(events(c.before)...)
		d.until(kittyPop + deviceQuery)
		d.send(append(events(c.inFlight), reply, "ls\r")...)
		if entry, err := result(); !errors.Is(err, c.want) || err == nil && string(entry.Password) != "a" {
			t.Errorf("%s: got %q, %v", name, entry.Password, err)
		}
		d.checkRestored()
		d.checkLeft("ls\n")
	}
}

func TestWin32EventsNeverReachTheShell(t *testing.T) {
	for _, reply := range []string{csi + "?61;6c", wrap(csi + "?61;6c")} {
		d := newDesk(t)
		result := d.read(t.Context(), commonTerm)
		d.expect(csi + ">31u" + csi + "?9001h" + testPrompt)
		d.send(events("13;28;13;0;0;1_ 65;30;97;1;0;1_ 65;30;97;0;0;1_ 13;28;13;1;0;1_")...)
		d.expect("\r\n" + csi + "?9001l" + csi + "<u" + deviceQuery)
		d.send(csi+"13;28;13;0;0;1_", reply, "ls\r")
		d.checkPassword(result, "a")
		d.checkLeft("ls\n")
	}
}

func TestKittyPasteKeepsItsNextLine(t *testing.T) {
	d := newDesk(t)
	result := d.read(t.Context(), "xterm-kitty")
	d.until(testPrompt)
	d.send(csi+"57442u", csi+"57442;5:3u", "secret\rls\r")
	d.expect("\r\n" + kittyPop)
	d.checkPassword(result, "secret")
	d.checkLeft("ls\n")
}

func TestKittyReplyThatNeverComes(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	result := d.read(t.Context(), "xterm-kitty")
	d.until(testPrompt)
	d.send(events("97;;97u 13u")...)
	d.checkPassword(result, "a")
}

func TestThePasswordIsHandedOverWhileEnterIsDown(t *testing.T) {
	d := newDesk(t)
	terminal := must(Open(d.slave.Name()))
	defer terminal.Close()
	passwords, entries := make(chan []byte, 1), make(chan Entry)
	terminal.Term, terminal.OnEnter = "xterm-kitty", func(password []byte) { passwords <- password }
	read := func() { entries <- must(terminal.Read(t.Context(), testPrompt)) }

	go read()
	d.until(testPrompt)
	d.send(events("97;;97u 97;1:3u 13u")...)
	d.expect("\r\n")
	early := <-passwords
	d.send(csi + "13;1:3u")
	d.until(deviceQuery)
	d.send(csi + "?62c")
	clear((<-entries).Password)
	if string(early) != "a" {
		t.Errorf("got %q", early)
	}
	d.checkRestored()
	d.checkLeft("")

	// With presses alone there is nothing to wait for, so the terminal is restored first.
	go read()
	d.until(testPrompt)
	d.send("b\r")
	if early := <-passwords; string(early) != "b" {
		t.Errorf("got %q", early)
	}
	d.checkRestored()
	<-entries
}

func TestStarsFollowTheLine(t *testing.T) {
	const rubOut = "\b \b"
	for _, c := range []struct {
		stars    Stars
		steps    [][2]string // Each is what is typed, and what the screen then gets.
		password string
	}{
		{AlwaysStars, [][2]string{
			{"a€😀", "***"}, {"\x7f", rubOut}, {"\x15", rubOut + rubOut}, {"\x7f\t", "*"}, {"\r", rubOut + "\r\n"},
		}, "\t"},
		{StarsUntilTab, [][2]string{{"ab", "**"}, {"\t", rubOut + rubOut + "(no echo)"}, {"c\td\r", "\r\n"}}, "abc\td"},
	} {
		d := newDesk(t)
		terminal := must(Open(d.slave.Name()))
		defer terminal.Close()
		terminal.Stars = c.stars
		read := make(chan Entry)
		go func() { read <- must(terminal.Read(t.Context(), testPrompt)) }()
		d.expect(testPrompt)
		for _, step := range c.steps {
			d.send(step[0])
			d.expect(step[1])
		}
		if got := (<-read).Password; string(got) != c.password {
			t.Errorf("got %q, want %q", got, c.password)
		}
	}
}

// A prompt that nobody answers must cost the machine nothing.
func TestAWaitingPromptSleeps(t *testing.T) {
	d := newDesk(t)
	d.shell(`"$0"`)
	d.until("pid ")
	threads := "/proc/" + strings.TrimSuffix(d.until("."), ".") + "/task/*/status"
	d.until(testPrompt)
	d.send("a")
	switches := func() (counts []string) {
		for _, path := range must(filepath.Glob(threads)) {
			status := string(must(os.ReadFile(path)))
			counts = append(counts, regexp.MustCompile(`ctxt_switches:.*`).FindAllString(status, -1)...)
			thread := must(strconv.Atoi(filepath.Base(filepath.Dir(path))))
			policy := must(unix.SchedGetAttr(thread, 0)).Policy
			if policy == unix.SCHED_FIFO || policy == unix.SCHED_RR {
				t.Fatal("a thread has real-time priority")
			}
		}
		return counts
	}
	for range 25 {
		before := switches()
		time.Sleep(200 * ms)
		if len(before) > 0 && slices.Equal(before, switches()) {
			return
		}
	}
	t.Error("it never slept for 200 ms")
}
