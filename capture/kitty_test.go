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

// events turns "97u 97;1:3u" into control sequences.
func events(list string) []string {
	sequences := strings.Fields(list)
	for i := range sequences {
		sequences[i] = csi + sequences[i]
	}
	return sequences
}

func TestKittyKeysGiveTheirUsualBytes(t *testing.T) {
	for name, c := range map[string]struct{ events, want string }{
		"a letter":                    {"97;;97u 97;1:3u", "a"},
		"Shift":                       {"57441u 97:65;2;65u 57441;2:3u 97;1:3u", "A"},
		"Caps Lock":                   {"57358u 57358;65:3u 97;65;65u", "A"},
		"AltGr":                       {"57453u 64::113;;64u", "@"},
		"AltGr as Ctrl and Alt":       {"113;7;64u", "@"},
		"Option":                      {"97;3;229u", "å"},
		"text with no key":            {"0;;20320:22909u", "你好"},
		"no text: a dead key":         {"233::101;u", "é"},
		"no text: a dead key, Shift":  {"201:69:101;2u", "É"},
		"no text: Shift":              {"252:220:91;2u 51:167;2u", "Ü§"},
		"no text: Caps Lock":          {"252::91;65u 252:220:91;66u", "Üü"},
		"the keypad":                  {"57400;129;49u 57401;129u 57413u", "12+"},
		"a repeat":                    {"97;;97u 97;1:2;97u 97;1:2;97u 97;1:3u", "aaa"},
		"the shell's Enter coming up": {"13;1:3u 97;;97u", "a"},
		"Backspace":                   {"97;;97u 98;;98u 127;129u", "a"},
		"Ctrl-U":                      {"97;;97u 57442u 117;5u 98;;98u", "b"},
		"Ctrl-U with Caps Lock":       {"97;;97u 117;69u", ""},
		"Ctrl-U with text":            {"97;;97u 117;5;117u", ""},
		"Ctrl-U in Cyrillic":          {"97;;97u 1075::117;5u", ""},
		"other Ctrl keys":             {"97;5u 127;5u 47;5u 51;5u 49;5u", "\x01\b\x1f\x1b1"},
		"Alt":                         {"97;3u", "\x1ba"},
		"Super":                       {"97;9u", ""},
		"Tab and Escape":              {"9u 27u", "\t\x1b"},
		"Shift-Tab":                   {"9;2u", "\x1b[Z"},
		"arrows":                      {"1;129A 1;129:3A D 1;5C", "\x1b[A\x1b[D\x1b[1;5C"},
		"Delete and function keys":    {"3~ 3;1:3~ P 13~", "\x1b[3~\x1bOP\x1bOR"},
		"a late reply to the shell":   {"?62;c 97;;97u ?0u", "a"},
		"not a key":                   {"<0;1;1M 97;1:9u", "\x1b[<0;1;1M\x1b[97;1:9u"},
	} {
		for _, enter := range []string{" 13u", " 57414;129u"} {
			line := decode(usualRoles(), true, events(c.events+enter)...).line
			if got := string(line.text); got != c.want || !line.done {
				t.Errorf("%s: got %q, done %v; want %q", name, got, line.done, c.want)
			}
		}
	}
}

func TestKittyHolds(t *testing.T) {
	for name, c := range map[string]struct {
		events string
		want   []time.Duration
	}{
		"overlapping keys": {"97;;97u 98;;98u 97;1:3u 13u 13;1:3u 98;1:3u",
			[]time.Duration{2 * beat, 4 * beat, beat}},
		"AltGr is let go first": {"57453u 64::113;;64u 57453;1:3u 113;1:3u 13u",
			[]time.Duration{2 * beat, none}},
		"Shift is let go first": {"57441;2u 95:95;2;95u 57441;1:3u 45;1:3u 13u",
			[]time.Duration{2 * beat, none}},
		"Shift goes down early": {"45;;45u 57441;2u 63:63;2;63u 95:95;2:3u 63:63;2:3u 13u",
			[]time.Duration{3 * beat, 2 * beat, none}},
		"a stray inside another hold": {"97;;97u 64;;64u 57449;1:3u 113;1:3u 97;1:3u 13u",
			[]time.Duration{4 * beat, 2 * beat, none}},
		"AltGr goes down unseen": {"113;;113u 64;1:3u 57449;1:3u 13u", []time.Duration{beat, none}},
		"two strays": {"95:95;2;95u 63:63;2;63u 57441;1:3u 45;1:3u 47;1:3u 13u",
			[]time.Duration{3 * beat, 3 * beat, none}},
		"Y and Z on a German layout": {"121:90;2;90u 122:89;2;89u 57441;1:3u 121;1:3u 122;1:3u 13u",
			[]time.Duration{4 * beat, 2 * beat, none}},
		"a key from before the prompt": {"97;;97u 111;1:3u 97;1:3u 13u", []time.Duration{2 * beat, none}},
		"text with no key":             {"0;;233u 101;1:3u 13u", []time.Duration{beat, none}},
		"a repeat has no hold":         {"97;;97u 97;1:2;97u 97;1:3u 13u", []time.Duration{2 * beat, none, none}},
		"a release that is lost":       {"97;;97u 97;;97u 97;1:3u 13u", []time.Duration{none, beat, none}},
	} {
		var got []time.Duration
		typing, _ := decode(usualRoles(), true, events(c.events)...).line.typing()
		for _, key := range typing {
			got = append(got, key.Hold)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// drawTyping draws a typing in which up to a few keys are down at once.
func drawTyping(t *rapid.T) scorer.Typing {
	typing := make(scorer.Typing, rapid.IntRange(2, 26).Draw(t, "keys"))
	for i := range typing {
		typing[i].Interval = time.Duration(rapid.IntRange(25, 400).Draw(t, "interval")) * ms
		typing[i].Hold = time.Duration(rapid.IntRange(5, 200).Draw(t, "hold")) * ms
	}
	typing[0].Interval = none
	return typing
}

// motion is a key going down or up.
type motion struct {
	at   time.Duration
	char byte
	down bool
}

// motionsOf types "abc…" and Enter.
func motionsOf(typing scorer.Typing) (motions []motion) {
	at := time.Second
	for i, key := range typing {
		at += max(0, key.Interval)
		char := 'a' + byte(i)
		if i == len(typing)-1 {
			char = '\r'
		}
		motions = append(motions, motion{at, char, true}, motion{at + key.Hold, char, false})
	}
	slices.SortStableFunc(motions, func(a, b motion) int { return int(a.at - b.at) })
	return motions
}

func TestKittyEventsGiveBackTheTyping(t *testing.T) {
	usual := usualRoles()
	rapid.Check(t, func(t *rapid.T) {
		want := drawTyping(t)
		d := decode(usual, true)
		for _, m := range motionsOf(want) {
			event := fmt.Sprintf(csi+"%d;1:3u", m.char)
			if m.down {
				event = fmt.Sprintf(csi+"%d;;%[1]du", m.char)
			}
			for i, b := range []byte(event) {
				d.feed(b, pressedAt(m.at+time.Duration(i)*time.Microsecond))
			}
		}
		if got := d.line.entry().Typing; !slices.Equal(got, want) || d.line.keyDown() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
