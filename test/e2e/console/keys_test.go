//go:build slow

// Package console tests capture on real terminals: a Linux console under qemu,
// kitty and a Wine console under Xvfb, tmux and screen.
package console

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"keyprint/capture"
	"keyprint/scorer"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

const ms = time.Millisecond

// german is typed on a German layout, and gives germanPassword. The holds are
// far apart, so that a time taken from the wrong key shows.
var german = []qemu.Tap{
	{Key: qemu.US('y'), With: qemu.LeftShift, Timing: scorer.Key{Hold: 400 * ms}},
	{Key: qemu.CapsLock, Timing: scorer.Key{Interval: 450 * ms, Hold: 40 * ms}, Silent: true},
	{Key: qemu.US('a'), Timing: scorer.Key{Interval: 100 * ms, Hold: 350 * ms}},
	{Key: qemu.CapsLock, Timing: scorer.Key{Interval: 400 * ms, Hold: 40 * ms}, Silent: true},
	{Key: qemu.US('q'), With: qemu.AltGr, Timing: scorer.Key{Interval: 150 * ms, Hold: 400 * ms}},
	{Key: qemu.US('='), Timing: scorer.Key{Interval: 450 * ms, Hold: 40 * ms}, Silent: true}, // It is a dead key.
	{Key: qemu.US('e'), Timing: scorer.Key{Interval: 100 * ms, Hold: 450 * ms}},
	{Key: qemu.US('['), Timing: scorer.Key{Interval: 200 * ms, Hold: 60 * ms}}, // It falls inside the hold of é.
	{Key: qemu.US('x'), Timing: scorer.Key{Interval: 400 * ms, Hold: 400 * ms}, Silent: true},
	{Key: qemu.Backspace, Timing: scorer.Key{Interval: 450 * ms, Hold: 400 * ms}, Silent: true},
	{Key: qemu.US(';'), With: qemu.LeftShift, Timing: scorer.Key{Interval: 500 * ms, Hold: 60 * ms}},
	{Key: qemu.KeypadEnter, Timing: scorer.Key{Interval: 200 * ms, Hold: 60 * ms}},
}

const germanPassword = "ZA@éüÖ"

// holdErrors checks that the entry has the password and each key's own hold,
// and returns how far off the holds are.
func holdErrors(t *testing.T, entry capture.Entry, password string, typed []qemu.Tap) (misses []time.Duration) {
	t.Helper()
	const anotherKeys = 180 * ms
	typed = slices.DeleteFunc(slices.Clone(typed), func(t qemu.Tap) bool { return t.Silent })
	if string(entry.Password) != password || len(entry.Typing) != len(typed) {
		t.Fatalf("captured %q with %v, want %q", entry.Password, entry.Typing, password)
	}
	for i, key := range entry.Typing {
		miss := (key.Hold - typed[i].Timing.Hold).Abs()
		switch unknown := key.Hold == scorer.Unknown; {
		case unknown && i == len(typed)-1: // The wait for Enter is short.
		case unknown || miss > anotherKeys:
			t.Errorf("key %d was held for %v, but captured as %v", i, typed[i].Timing.Hold, key.Hold)
		default:
			misses = append(misses, miss)
		}
	}
	return misses
}

func checkMedian(t *testing.T, misses []time.Duration, limit time.Duration) {
	t.Helper()
	slices.Sort(misses)
	median := misses[len(misses)/2]
	t.Logf("error of %d holds: median %v, largest %v", len(misses), median, slices.Max(misses))
	if median > limit {
		t.Errorf("the median is over %v", limit)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildProbe(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "probe")
	run(t, []string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-buildvcs=false", "-o", path, "./probe")
	return path
}

func parseEntry(t *testing.T, text string) (entry capture.Entry) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &entry))
	return entry
}

// urgent returns a command of the highest ordinary priority, which ends with
// the test.
func urgent(t *testing.T, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "nice", append([]string{"-n", "-39"}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = rig.Patience
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is signalled, so it fails.
}

func run(t *testing.T, env []string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// await polls look until its text is wanted, and returns that text.
func await(t *testing.T, look func() string, wanted func(string) bool) string {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(50 * ms) {
		text := look()
		if wanted(text) {
			return text
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting, with:\n%s", text)
		}
	}
}

func endsWith(suffix string) func(string) bool {
	return func(text string) bool { return strings.HasSuffix(text, suffix) }
}

// tidy removes the blanks that pad a screen's lines and its end.
func tidy(screen string) string {
	lines := strings.Split(screen, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \r")
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
