package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// With require_releases, a pass shows that win32-input-mode gave the holds.
func TestSudoFromWindowsTerminal(t *testing.T) {
	t.Parallel()
	const password = "blue.5torm"
	owner := typist.New(1, password)
	s := rig.New(t, rig.Options{})
	s.AddUser("alice", password, "sudo")
	s.NoFailDelay()
	s.Seed("alice", password, owner.Take(20))
	s.Sh("keyprint enable --yes sudo")
	s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["sudo"]`, 0o644)

	term := s.Spawn(rig.Command("sudo", "id", "-u").As("alice").WithEnv("TERM=xterm-256color"))
	// She types again if a busy machine has blurred her rhythm.
	for tries := 1; term.Next("alice: ") != rig.Ended; tries++ {
		term.Play(win32Strokes(password+"\r", owner.Usual()))
		s.Eventually("the mode to be turned off",
			func() bool { return strings.Count(term.Raw(), "\x1b[?9001l\x1b[<u\x1b[c") == tries })
		term.Send("\x1b[?61c")
	}
	if status, shown := term.Wait(), term.Text(); status != 0 || !strings.HasSuffix(shown, "alice: \n0\n") {
		t.Errorf("status %d, with %q on the screen", status, shown)
	}
	term.CheckRestored()
}

func win32Strokes(text string, typing scorer.Typing) (strokes []rig.Stroke) {
	var at time.Duration
	for i, key := range typing {
		at += max(0, key.Interval)
		event := func(down int) string { return fmt.Sprintf("\x1b[%d;%[1]d;%[1]d;%d;0;1_", text[i], down) }
		strokes = append(strokes, rig.Stroke{At: at, Bytes: event(1)}, rig.Stroke{At: at + key.Hold, Bytes: event(0)})
	}
	return strokes
}
