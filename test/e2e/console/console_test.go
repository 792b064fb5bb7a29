//go:build slow

package console

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/capture"
	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

const cmuPassword = ".tie5Roanl"

func TestConsole(t *testing.T) {
	qemu.Need(t)
	t.Parallel()
	s := rig.New(t, rig.Options{Packages: guestPackages})
	s.CopyIn(buildProbe(t), "/usr/local/bin/probe")
	s.AddUser("alice", cmuPassword)
	s.NoFailDelay()
	s.Sh("keyprint enable --yes login")
	// With this, a login proves that the caged worker could read evdev.
	s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["login"]`, 0o644)
	g := boot(t, s)

	// The steps share the console, so none can follow one that failed.
	_ = t.Run("holds of real typists", g.testHolds) &&
		t.Run("enrol and log in", g.testLogin) &&
		t.Run("two keyboards", g.testTwoKeyboards) &&
		t.Run("autorepeat", g.testAutorepeat) &&
		t.Run("another console", g.testSwitch) &&
		t.Run("graphics mode", g.testGraphics) &&
		t.Run("serial line", g.testSerial) &&
		t.Run("German layout", g.testGerman)
}

func (g *guest) startProbe(t *testing.T) {
	t.Helper()
	g.launch(t, "tty1", "probe >/tmp/entry")
	await(t, g.screen(t), endsWith("Password:"))
}

func (g *guest) finishProbe(t *testing.T, motions []qemu.Motion) capture.Entry {
	t.Helper()
	g.Play(t, motions)
	entry := parseEntry(t, g.Sh(t, "wait $! && cat /tmp/entry"))
	if shown := g.screen(t)(); shown != "Password:" {
		t.Errorf("the console shows %q", shown)
	}
	return entry
}

// stalls is how often a typing is repeated that had no rhythm: keys pile up
// like a paste when a busy machine leaves the guest standing.
const stalls = 3

func (g *guest) capture(t *testing.T, motions []qemu.Motion) (entry capture.Entry) {
	t.Helper()
	for i := 0; entry.Typing == nil && i <= stalls; i++ {
		g.startProbe(t)
		entry = g.finishProbe(t, motions)
	}
	return entry
}

func (g *guest) probe(t *testing.T, password string, typed []qemu.Tap) []time.Duration {
	t.Helper()
	return holdErrors(t, g.capture(t, qemu.MotionsOf(typed)), password, typed)
}

// lastTypings are practised, and so quick to replay and full of overlapping keys.
func lastTypings(s dataset.Subject, n int) []scorer.Typing { return s.Typings[len(s.Typings)-n:] }

func (g *guest) testHolds(t *testing.T) {
	var misses []time.Duration
	subjects := datatest.ForTest(t, "cmu.csv")[:5]
	for _, subject := range subjects {
		misses = append(misses, g.probe(t, cmuPassword, qemu.Taps(cmuPassword+"\r", lastTypings(subject, 1)[0]))...)
	}
	if len(misses) == len(subjects)*len(cmuPassword) {
		t.Error("Enter never had a hold")
	}
	checkMedian(t, misses, 2*ms)
}

// This tests the path from the keyboard to the verdict, not the scorer. So that
// a millisecond of noise cannot decide it, it uses the owner's most typical
// later typing, and the impostor's with the median score.
func (g *guest) testLogin(t *testing.T) {
	subjects := datatest.ForTest(t, "cmu.csv")
	own := lastTypings(subjects[0], 50)
	screen, shown := g.screen(t), ""
	awaitNew := func(suffixes ...string) {
		t.Helper()
		shown = await(t, screen, func(text string) bool {
			return text != shown && slices.ContainsFunc(suffixes,
				func(s string) bool { return strings.HasSuffix(text, s) })
		})
	}

	g.launch(t, "tty1", fmt.Sprintf(`sh -c 'keyprint enroll --yes --samples %d alice; echo "enroll: $? ended"'`,
		scorer.MinTypings))
	used := 0
	for awaitNew("Password:", "ended"); !strings.HasSuffix(shown, "ended"); awaitNew("Password:", "ended") {
		g.Play(t, qemu.MotionsOf(qemu.Taps(cmuPassword+"\r", own[used])))
		used++
	}
	if !strings.HasSuffix(shown, "enroll: 0 ended") {
		t.Fatal(shown)
	}
	g.Sh(t, "wait $!")

	model := scorer.Train(own[:used])
	byScore := func(a, b scorer.Typing) int {
		return cmp.Compare(model.Judge(a, nil, 0).Score, model.Judge(b, nil, 0).Score)
	}
	var others []scorer.Typing
	for _, subject := range subjects[1:] {
		others = append(others, lastTypings(subject, 1)...)
	}
	slices.SortFunc(others, byScore)

	try := func(typing scorer.Typing) {
		t.Helper()
		g.launch(t, "tty1", "agetty --noissue tty1 linux")
		awaitNew("login:")
		name := qemu.MotionsOf(qemu.Taps("alice\r", nil))
		g.Play(t, name[:len(name)-1])
		awaitNew("Password:")
		// The name's Enter comes up only now, inside the prompt.
		g.Play(t, []qemu.Motion{{Key: qemu.Enter}})
		g.Play(t, qemu.MotionsOf(qemu.Taps(cmuPassword+"\r", typing)))
		shown = await(t, screen, func(text string) bool {
			return strings.HasSuffix(text, "$") || strings.HasSuffix(text, "code:") ||
				strings.HasSuffix(text, rig.Retyping+"\nPassword:")
		})
	}
	logIn := func(typing scorer.Typing) {
		t.Helper()
		try(typing)
		for i := 0; strings.Contains(shown, "could not time") && i < stalls; i++ {
			g.Sh(t, "kill -KILL $!; wait")
			try(typing)
		}
	}
	logIn(slices.MinFunc(own[used:], byScore))
	if !strings.Contains(shown, "alice@") {
		t.Fatalf("the owner was refused:\n%s", shown)
	}
	g.Play(t, qemu.MotionsOf(qemu.Taps("exit\r", nil)))
	g.Sh(t, "wait $!")

	logIn(others[len(others)/2])
	if !strings.Contains(shown, "the rhythm was off") {
		t.Fatalf("the impostor was not refused:\n%s", shown)
	}
	g.Sh(t, "kill -KILL $!; wait")
}

func (g *guest) testTwoKeyboards(t *testing.T) {
	// The same key is down on both at once, and each must get its own release.
	typed := qemu.Taps("aabbcc\r", nil)
	for i := 0; i < 6; i += 2 {
		typed[i].Timing = scorer.Key{Interval: 400 * ms, Hold: 450 * ms}
		typed[i+1].Keyboard = 1
	}
	g.probe(t, "aabbcc", typed)
}

func (g *guest) testAutorepeat(t *testing.T) {
	typed := qemu.Taps("abc\r", nil)
	typed[1].Timing.Hold, typed[2].Timing.Interval = 1200*ms, 1300*ms
	// A PS/2 keyboard repeats a key by pressing it again, after kbdrate's delay.
	repeats := []qemu.Motion{{At: 1300 * ms, Key: qemu.US('b'), Down: true},
		{At: 1400 * ms, Key: qemu.US('b'), Down: true}}
	entry := g.capture(t, qemu.InOrder(append(qemu.MotionsOf(typed), repeats...)))
	if len(entry.Typing) != 6 || entry.Typing[2].Hold != scorer.Unknown || entry.Typing[3].Hold != scorer.Unknown {
		t.Fatalf("captured %q with %v", entry.Password, entry.Typing)
	}
	entry.Typing = slices.Delete(entry.Typing, 2, 4)
	holdErrors(t, entry, "abbbc", typed)
}

func (g *guest) awaitOpenKeyboards(t *testing.T, want string) {
	t.Helper()
	count := func() string { return g.Sh(t, "find /proc/$!/fd -lname '/dev/input/*' 2>/dev/null | wc -l") }
	await(t, count, func(got string) bool { return got == want })
}

func (g *guest) testSwitch(t *testing.T) {
	first, second := qemu.Taps("abc", nil), qemu.Taps("def\r", nil)
	g.Sh(t, "chvt 2")
	g.startProbe(t)
	g.awaitOpenKeyboards(t, "0")
	g.Sh(t, "chvt 1")
	g.awaitOpenKeyboards(t, "2")
	g.Play(t, qemu.MotionsOf(first))
	g.Sh(t, "chvt 2")
	g.awaitOpenKeyboards(t, "0")
	g.Play(t, qemu.MotionsOf(qemu.Taps("other\r", nil)))
	g.Sh(t, "chvt 1")
	g.awaitOpenKeyboards(t, "2")
	holdErrors(t, g.finishProbe(t, qemu.MotionsOf(second)), "abcdef", slices.Concat(first, second))
}

// Under a display server, keys belong to whichever window has the focus.
func (g *guest) testGraphics(t *testing.T) {
	const setMode = "perl -e 'ioctl STDIN, 0x4b3a, %d or die $!' </dev/tty1"
	g.Sh(t, fmt.Sprintf(setMode, 1))
	g.startProbe(t)
	g.awaitOpenKeyboards(t, "0")
	entry := g.finishProbe(t, qemu.MotionsOf(qemu.Taps("secret\r", nil)))
	if string(entry.Password) != "secret" || entry.Typing == nil || entry.Typing.Signal() != scorer.Press {
		t.Errorf("captured %q with %v", entry.Password, entry.Typing)
	}
	g.Sh(t, fmt.Sprintf(setMode, 0))
}

func (g *guest) testSerial(t *testing.T) {
	g.launch(t, "ttyS1", "env TERM=xterm-256color probe")
	sent := await(t, func() string { return readFile(t, g.serialLog) }, endsWith("Password: "))
	if sent != "Password: " {
		t.Errorf("the line was sent %q", sent)
	}
	g.awaitOpenKeyboards(t, "0")
	g.Sh(t, "kill $!; wait")
}

func (g *guest) testGerman(t *testing.T) {
	g.Sh(t, "loadkeys -C /dev/tty1 de-latin1")
	g.probe(t, germanPassword, german)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
