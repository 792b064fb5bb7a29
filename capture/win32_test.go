package capture

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keyprint/scorer"
)

// wrap encodes text in the way that Windows sends characters that no key has typed.
func wrap(text string) string {
	var wrapped strings.Builder
	for _, char := range text {
		fmt.Fprintf(&wrapped, csi+"0;0;%d;1;0;1_", char)
	}
	return wrapped.String()
}

func TestWin32KeysGiveTheirUsualBytes(t *testing.T) {
	for name, c := range map[string]struct{ events, want string }{
		"a letter":                    {"65;30;97;1;0;1_ 65;30;97;0;0;1_", "a"},
		"fields left out":             {"65;;97;1_ 65;;97_ _", "a"},
		"Shift":                       {"16;42;0;1;16;1_ 65;30;65;1;16;1_ 16;42;0;0;0;1_ 65;30;97;0;0;1_", "A"},
		"AltGr":                       {"17;29;0;1;8;1_ 18;56;0;1;265;1_ 81;16;64;1;9;1_", "@"},
		"Alt":                         {"65;30;97;1;2;1_", "\x1ba"},
		"a dead key":                  {"221;13;0;1;0;1_ 221;13;180;0;0;1_ 69;18;233;1;0;1_", "é"},
		"a character by its number":   {"18;56;0;1;2;1_ 97;79;0;1;34;1_ 34;81;0;1;2;1_ 18;56;233;0;32;1_", "é"},
		"two halves":                  {"231;0;55357;1_ 231;0;55357;0_ 231;0;56832;1_ 231;0;56832;0_", "😀"},
		"two halves from no key":      {";;55357;1_ ;;56832;1_", "😀"},
		"half a character":            {";;56832;1_ ;;55357;1_ 65;30;97;1_", "a"},
		"a repeat":                    {"65;30;97;1;0;1_ 65;30;97;1;0;2_", "aaa"},
		"the shell's Enter coming up": {"13;28;13;0;0;1_ 65;30;97;1_", "a"},
		"Backspace":                   {"65;30;97;1_ 66;48;98;1_ 8;14;8;1_ 8;14;8;0_", "a"},
		"Ctrl-Backspace":              {"8;14;127;1;8_", "\b"},
		"Ctrl-U":                      {"65;30;97;1_ 85;22;21;1;8_ 66;48;98;1_", "b"},
		"Tab and Escape":              {"9;15;9;1_ 9;15;9;1;16_ 27;1;27;1_", "\t\x1b[Z\x1b"},
		"arrows":                      {"38;72;0;1;288_ 38;72;0;0;288_ 39;77;0;1;264_", "\x1b[A\x1b[1;5C"},
		"Delete and function keys":    {"46;83;0;1;256_ 112;59;0;1_ 123;88;0;1_", "\x1b[3~\x1bOP\x1b[24~"},
		"a wrapped reply":             {wrap(csi + "?61;6c")[len(csi):] + " 65;30;97;1_", "a"},
		"wrapped kitty events":        {wrap(csi + "97;;97u" + csi + "97;1:3u")[len(csi):], "a"},
		"not a key":                   {"1;2;3;4;5;6;7_ 65536_ 1:2_", "\x1b[1;2;3;4;5;6;7_\x1b[65536_\x1b[1:2_"},
	} {
		for _, enter := range []string{" 13;28;13;1;0;1_", " 13;28;13;1;288;1_"} {
			line := decode(usualRoles(), true, events(c.events+enter)...).line
			if got := string(line.text); got != c.want || !line.done {
				t.Errorf("%s: got %q, done %v; want %q", name, got, line.done, c.want)
			}
		}
	}
}

func TestWin32PasteHasNoMarksAndNoTyping(t *testing.T) {
	pasted := slices.Concat([]string{wrap(pasteStart)}, events("65;30;97;1_ 65;30;97_ 66;48;98;1_ 66;48;98_"),
		[]string{wrap(pasteEnd), csi + "13;28;13;1_"})
	if got := decode(usualRoles(), true, pasted...).line.entry(); string(got.Password) != "ab" || got.Typing != nil {
		t.Errorf("got %+v", got)
	}
}

// feedAt feeds an event whose bytes arrive a microsecond apart.
func (d *decoder) feedAt(at time.Duration, event string) {
	for i, b := range []byte(event) {
		d.feed(b, pressedAt(at+time.Duration(i)*time.Microsecond))
	}
}

// The character of a release changes with the modifiers, and must not matter.
func TestWin32EventsGiveBackTheTyping(t *testing.T) {
	usual := usualRoles()
	rapid.Check(t, func(t *rapid.T) {
		want, d := drawTyping(t), decode(usual, true)
		scanCodes := rapid.IntRange(0, 1).Draw(t, "has scan codes")
		for _, m := range motionsOf(want) {
			unit, down := rapid.IntRange(0, 255).Draw(t, "unit"), 0
			if m.down {
				unit, down = int(m.char), 1
			}
			d.feedAt(m.at, fmt.Sprintf(csi+"%d;%d;%d;%d;0;1_", m.char, scanCodes*int(m.char), unit, down))
		}
		if got := d.line.entry().Typing; !slices.Equal(got, want) || d.line.keyDown() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestReleasesThatWereMadeUpAreNoHolds(t *testing.T) {
	var keys []string
	for _, char := range "secret\r" {
		keys = append(keys, fmt.Sprintf(csi+"%d;%[1]d;%[1]d;1_"+csi+"%[1]d;%[1]d;%[1]d_", char))
	}
	d := decode(usualRoles(), true, keys...)
	typing := d.line.entry().Typing
	if shape(typing) != "?111111" || slices.ContainsFunc(typing, func(k scorer.Key) bool { return k.Hold != none }) ||
		d.awaitsRelease() {
		t.Errorf("got %v", typing)
	}
}
