package console

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"keyprint/capture"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

// TestRecordedTerminals sends a prompt the bytes that real terminals sent for
// known keys. Every key must have its hold.
func TestRecordedTerminals(t *testing.T) {
	recordings := regexp.MustCompile(`(?m)^(.*?) +ok +'(.*)' holds.*\n +wire '(.*)'$`).
		FindAllStringSubmatch(recorded(t, "xtermjs-wire.txt"), -1)
	if len(recordings) == 0 {
		t.Fatal("xtermjs-wire.txt has no recordings")
	}
	win32 := strings.Trim(recorded(t, "win32-input-wire.txt"), "b'\n") + `\x1b[?61c`
	for _, r := range append(recordings, []string{"", "win32-input-mode", "aR_?!b", win32}) {
		name, password, wire := r[1], r[2], strings.ReplaceAll(r[3], `\x1b`, "\x1b")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A stall can make keys look pasted, or outlast the wait for Enter.
			var entry capture.Entry
			for range 5 {
				entry = replay(t, wire)
				if string(entry.Password) != password {
					t.Fatalf("captured %q, want %q", entry.Password, password)
				}
				if hasEveryHold(entry.Typing) {
					return
				}
			}
			t.Errorf("holds are missing from %v", entry.Typing)
		})
	}
}

func recorded(t *testing.T, name string) string {
	text, err := os.ReadFile(datatest.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func hasEveryHold(typing scorer.Typing) bool {
	for _, key := range typing {
		if key.Hold == scorer.Unknown {
			return false
		}
	}
	return typing != nil
}

// replay sends an event every 20 ms, once the prompt is there.
func replay(t *testing.T, wire string) capture.Entry {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer slave.Close()
	terminal, err := capture.Open(slave.Name())
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	terminal.Term = "xterm-256color"
	go func() {
		// If these fail, the prompt sees a hang-up.
		_, _ = master.Read(make([]byte, 1))
		for _, event := range regexp.MustCompile("\x1b\\[[^a-z_]*.|.").FindAllString(wire, -1) {
			time.Sleep(20 * time.Millisecond)
			_, _ = master.WriteString(event)
		}
	}()
	entry, err := terminal.Read(t.Context(), "Password: ")
	if err != nil {
		t.Fatal(err)
	}
	return entry
}
