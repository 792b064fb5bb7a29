package dialogue

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"keyprint/account/recovery"
	"keyprint/capture"
	"keyprint/capture/screen"
	"keyprint/scorer/typist"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestThePictureFitsTheScreenWhateverTheNames(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`[a-z.]{0,64}`), rapid.StringN(0, 40, -1))
	rapid.Check(t, func(t *rapid.T) {
		picture, err := Holder{name.Draw(t, "user"), name.Draw(t, "machine")}.Picture(recovery.NewApp())
		lines := strings.Split(picture, "\n")
		if err != nil || len(lines) > 23 {
			t.Fatalf("it has %d lines (%v)", len(lines), err)
		}
		for _, line := range lines {
			if utf8.RuneCountInString(line) > screen.Width {
				t.Fatalf("%q is too wide", line)
			}
		}
	})
}

func TestWithoutItsQRCodeThePictureIsTheKeyAlone(t *testing.T) {
	const prompt = "\nType the app's code: "
	picture, err := Holder{"alice", "host"}.Picture(recovery.NewApp())
	if err != nil {
		t.Fatal(err)
	}
	var escaped strings.Builder
	for _, b := range []byte(picture) {
		if b < utf8.RuneSelf {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	key, _, _ := strings.Cut(picture, "\n")
	for _, got := range []string{screen.WithoutQR(picture + prompt),
		screen.WithoutEscapedQR(escaped.String() + prompt)} {
		if got != key+prompt {
			t.Errorf("got %q", got)
		}
	}
	if screen.WithoutEscapedQR(picture) != picture {
		t.Error("a code that ssh let through was taken out")
	}
}

func TestPracticeKeepsOnlyTypingsByHand(t *testing.T) {
	const password = "correct horse"
	p := Practice{Password: []byte(password)}
	usual := typist.New(1, password).Usual()
	for want, entry := range map[string]capture.Entry{
		"by hand":         {Typing: typist.AutoType(len(usual), 25*time.Millisecond)},
		"in bunches":      {Typing: usual, Bunched: true},
		"without pasting": {},
	} {
		entry.Password = p.Password
		if flaw := p.Take(entry); !strings.Contains(flaw, want) || len(p.Typings) > 0 {
			t.Errorf("got %q and %d typings, want %q", flaw, len(p.Typings), want)
		}
	}
	if flaw := p.Take(capture.Entry{Password: p.Password, Typing: usual}); flaw != "" || len(p.Typings) != 1 {
		t.Errorf("her own typing got %q", flaw)
	}
}
