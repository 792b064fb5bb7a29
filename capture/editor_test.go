package capture

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"keyprint/scorer"
)

const (
	ms   = time.Millisecond
	beat = 100 * ms
	none = scorer.Unknown
)

func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// usualRoles are those of a new pty.
func usualRoles() roles {
	master, slave, err := pty.Open()
	if err != nil {
		panic(err)
	}
	defer master.Close()
	defer slave.Close()
	return rolesOf(settingsOf(slave))
}

func settingsOf(f *os.File) *unix.Termios {
	return must(unix.IoctlGetTermios(int(f.Fd()), getTermios))
}

// decode feeds the chunks a beat apart.
func decode(r roles, kitty bool, chunks ...string) *decoder {
	d := &decoder{line: newEditor(r), events: kitty}
	for i, chunk := range chunks {
		for _, b := range []byte(chunk) {
			d.feed(b, pressedAt(time.Duration(i)*beat))
		}
	}
	return d
}

func keysOf(text string) []string { return strings.Split(text, "") }

// shape draws a typing's intervals: "?" if unknown, else the number of beats.
func shape(typing scorer.Typing) string {
	var s []byte
	for _, key := range typing {
		if key.Interval == none {
			s = append(s, '?')
		} else {
			s = append(s, byte('0'+key.Interval/beat))
		}
	}
	return string(s)
}

func TestLineAndRhythm(t *testing.T) {
	long := strings.Repeat("x", scorer.MaxKeys)
	for name, c := range map[string]struct {
		keys            []string
		password, shape string
	}{
		"CR":                   {keysOf("secret\r"), "secret", "?111111"},
		"LF":                   {keysOf("secret\n"), "secret", "?111111"},
		"Ctrl-D after text":    {keysOf("secret\x04"), "secret", "?111111"},
		"empty":                {keysOf("\r"), "", ""},
		"UTF-8":                {keysOf("pä€😀\r"), "pä€😀", "?1111"},
		"invalid bytes":        {keysOf("a\xe9\xffb\r"), "a\xe9\xffb", "?1111"},
		"one typo":             {keysOf("sex\x7fcret\r"), "secret", "?1?1111"},
		"a typo seen late":     {keysOf("sexre\x7f\x7f\x7fcret\r"), "secret", "?1?1111"},
		"two tries at one key": {keysOf("sex\x7fy\x7fcret\r"), "secret", "?1?1111"},
		"a wide typo":          {keysOf("se€\x7fcret\r"), "secret", "?1?1111"},
		"a typo before Enter":  {keysOf("secretx\x7f\r"), "secret", "?11111?"},
		"two typos":            {keysOf("sx\x7fecx\x7fret\r"), "secret", ""},
		"a typo at every key":  {keysOf("s.\x7fe.\x7fc.\x7fr.\x7fe.\x7ft.\x7f\r"), "secret", ""},
		"Ctrl-U restarts":      {keysOf("ax\x7fbx\x7fc\x15secret\r"), "secret", "?111111"},
		"erasing all restarts": {keysOf("ax\x7fb\x7f\x7f\x7fsecret\r"), "secret", "?111111"},
		"Ctrl-W":               {keysOf("my oops \x17pass\r"), "my pass", "?11?1111"},
		"Ctrl-V":               {keysOf("ab\x16\x03cd\r"), "ab\x03cd", "?12111"},
		"flow control":         {keysOf("ab\x13\x11cd\r"), "abcd", "?1311"},
		"two keys in one read": {[]string{"s", "ec", "r", "e", "t", "\r"}, "secret", "?101111"},
		"a paste":              {[]string{"secret\r"}, "secret", ""},
		"a paste, then Enter":  {[]string{"secret", "\r"}, "secret", ""},
		"a paste, erased": {append([]string{"\x1b[200~oops\x1b[201~"}, keysOf("\x15secret\r")...), "secret",
			"?111111"},
		"a slow bracketed paste": {keysOf("\x1b[200~secret\x1b[201~\r"), "secret", ""},
		"an arrow":               {[]string{"a", "\x1b[D", "\r"}, "a\x1b[D", ""},
		"an arrow, erased": {append([]string{"s", "\x1b[D"}, keysOf("\x7f\x7f\x7fecret\r")...), "secret",
			"??11111"},
		"Escape, then Enter":        {keysOf("abc\x1b\r"), "abc\x1b", "?1111"},
		"a NUL ends it, as in C":    {keysOf("secret\x00more\r"), "secret", ""},
		"the longest that is timed": {keysOf(long + "\r"), long, "?" + strings.Repeat("1", len(long))},
		"one key more":              {keysOf(long + "y\r"), long + "y", ""},
		"more than a line holds":    {keysOf(strings.Repeat("x", 9000) + "\r"), strings.Repeat("x", maxLine), ""},
	} {
		for _, kitty := range []bool{false, true} {
			line := decode(usualRoles(), kitty, c.keys...).line
			if !line.done || line.err != nil {
				t.Fatalf("%s: done %v, error %v", name, line.done, line.err)
			}
			if got := line.entry(); string(got.Password) != c.password || shape(got.Typing) != c.shape {
				t.Errorf("%s: got %q %q, want %q %q", name, got.Password, shape(got.Typing), c.password, c.shape)
			}
		}
	}
}

func TestAnEntrySaysWhetherCorrectionsCostItsTyping(t *testing.T) {
	for keys, want := range map[string]bool{
		"secret\r":                    false,
		"sex\x7fcret\r":               false,
		"sx\x7fecx\x7fret\r":          true,
		"ax\x7f\r":                    true, // Its only interval is lost.
		"sx\x7fex\x7f\x15secret\r":    false,
		"sx\x7fex\x7f\x1b[200~cret\r": false,
		"\x1b[200~secret\x1b[201~\r":  false,
	} {
		got := decode(usualRoles(), false, keysOf(keys)...).line.entry()
		if got.Retype != want || want && got.Typing != nil {
			t.Errorf("%q: got %+v", keys, got)
		}
	}
}

func TestKeysThatGiveNoPassword(t *testing.T) {
	for keys, want := range map[string]error{
		"\x04":          ErrEOF,
		"a\x7f\x04":     ErrEOF,
		"abc\x03":       Signalled{syscall.SIGINT},
		"abc\x1c":       Signalled{syscall.SIGQUIT},
		"abc\x1a":       Signalled{syscall.SIGTSTP},
		"\x1b[1\x03\r":  Signalled{syscall.SIGINT},
		"\x1b[99;5u":    Signalled{syscall.SIGINT},
		"\x1b[100;133u": ErrEOF,
	} {
		if got := decode(usualRoles(), true, keys).line.err; !errors.Is(got, want) {
			t.Errorf("%q: got %v, want %v", keys, got, want)
		}
	}
}

// However a line is edited, a timed one hides at most one interval, and each of
// the others is the time between two keys that followed each other.
func TestNobodyErasesTheirWayOut(t *testing.T) {
	usual := usualRoles()
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.SampledFrom(keysOf("abcdefghé €\x7f\x7f\x15\x17")), 0, 30).Draw(t, "keys")
		got := shape(decode(usual, false, append(keys, "\r")...).line.entry().Typing)
		if strings.Count(got, "?") > 1+maxCorrections || strings.Trim(got, "?1") != "" {
			t.Fatalf("intervals %s", got)
		}
	})
}

func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{
		"sex\x7fcret\x17a\x16\x15é", "\x1b[200~a\x1b[201~", "\x1b[97:65:98;2:1;65:66u\x1b[97;1:3u\x1b[13u",
		"\x1b[1;133A\x1b[13~\x1b[?62;c", "\x1b[99999999999;;99999999999u", "\x1b[" + strings.Repeat(":", 2000) + "u",
		"\x1b[95:95;2;95u\x1b[57449;1:3ué\x1b[45;1:3u",
		"\x1b[65;30;97;1;0;3_\x1b[65;30;97_\x1b[;;55357;1_\x1b[;;56832;1_",
		wrap(pasteStart + csi + "97u" + csi + "65;30;97;1_"), "\x1b[37;75;0;1;258;65535_\x1b[8;14;8;1_\x1b[18;56;233_",
	} {
		f.Add(seed, true)
	}
	usual := usualRoles()
	f.Fuzz(func(t *testing.T, input string, kitty bool) {
		d := decode(usual, kitty, keysOf(input+"\r\r")...)
		if !d.line.done {
			t.Fatal("Enter did not end the line")
		}
		var entry Entry
		if d.line.err == nil {
			entry = d.line.entry()
		}
		if len(entry.Password) > maxLine || bytes.Contains(entry.Password, []byte{0}) {
			t.Errorf("password %q", entry.Password)
		}
		if entry.Typing != nil && len(entry.Typing) != utf8.RuneCount(entry.Password)+1 {
			t.Errorf("%d keys for %q", len(entry.Typing), entry.Password)
		}
		if slices.ContainsFunc(entry.Typing, func(k scorer.Key) bool { return min(k.Interval, k.Hold) < none }) {
			t.Errorf("a negative time in %v", entry.Typing)
		}
		d.wipe()
		left := slices.Concat(d.direct.buffer[:], d.wrapped.buffer[:], d.line.text[:maxLine])
		if slices.Max(left) != 0 || d.keys.held != (held{}) || d.surrogate != 0 {
			t.Error("keys are left in memory")
		}
	})
}

func TestKeysInBunchesAreToldFromAPaste(t *testing.T) {
	if entry := decode(usualRoles(), false, "co", "rre", "ct ", "hor", "se\r").line.entry(); !entry.Bunched {
		t.Errorf("five bunches gave %+v", entry)
	}
	if entry := decode(usualRoles(), false, "correct horse", "\r").line.entry(); entry.Bunched {
		t.Errorf("a paste gave %+v", entry)
	}
}
