package capture

import (
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// A stock prompt is a read from a terminal in canonical mode, so the kernel
// itself says what the password should be.
func TestPasswordIsTheKernels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		master, slave, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer master.Close()
		defer slave.Close()

		settings := settingsOf(slave)
		settings.Lflag &^= unix.ECHO
		keys := append(keysOf("abZ9_ .-#@\t\b\x7f\x7f\x15\x17\x12\x11\x1b"),
			"\x16\x7f", "\x16\x15", "\x16\x16", "\x16a", "\x1b[A", "\x1b[3~", "\x1bOP", "\x1b[1;5D", "\x1b[97u")
		if rapid.Bool().Draw(t, "UTF-8") {
			settings.Iflag |= unix.IUTF8
			keys = append(keys, keysOf("éא€§😀")...)
		} else {
			keys = append(keys, "\xe9", "\xd7", "\xff")
		}
		if rapid.Bool().Draw(t, "other editing keys") {
			settings.Cc[unix.VERASE], settings.Cc[unix.VKILL], settings.Cc[unix.VWERASE] = '#', '@', disabledChar
		}
		if rapid.Bool().Draw(t, "not extended") {
			settings.Lflag &^= unix.IEXTEN
		} else {
			keys = append(keys, "\x16\x03", "\x16\x04", "\x16\x13")
		}
		if err := unix.IoctlSetTermios(int(slave.Fd()), setTermios, settings); err != nil {
			t.Fatal(err)
		}
		input := strings.Join(rapid.SliceOfN(rapid.SampledFrom(keys), 10, 60).Draw(t, "keys"), "") +
			rapid.SampledFrom(keysOf("\r\n\x04")).Draw(t, "end")

		must(master.WriteString(input))
		buffer := make([]byte, maxLine)
		want := strings.TrimSuffix(string(buffer[:must(unix.Read(int(slave.Fd()), buffer))]), "\n")
		if line := decode(rolesOf(settings), false, input).line; string(line.text) != want || !line.done {
			t.Fatalf("typed %q: got %q, the kernel %q", input, line.text, want)
		}
	})
}
