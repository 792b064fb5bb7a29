package capture

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"keyprint/scorer"
)

// tapAll presses a key each beat, and holds the nth for 30+n ms, so that a hold
// says which press it came from. Besides letters, keys has: ' for a key beside
// the letters, < for Backspace, « for its repeat, ← and ⇧, ! for lost events,
// and \r.
func (d *desktop) tapAll(keys string) {
	codes := map[rune]uint16{'\'': 40, '<': 14, '«': 14, '←': 105, '⇧': 42, '\r': codeEnter}
	for i, key := range []rune(keys) {
		at := time.Duration(i) * beat
		code, special := codes[key]
		if !special {
			code = codeA
		}
		switch key {
		case '!':
			d.update(&waitSet{})
			d.record(0, inputEvent{Time: unix.NsecToTimeval(int64(d.start + at)), Type: unix.EV_SYN, Code: synDropped})
		case '«':
			d.key(at, code, keyRepeat)
		default:
			d.key(at, code, keyDown)
			d.key(at+time.Duration(30+i)*ms, code, keyUp)
		}
	}
	d.update(&waitSet{})
}

func TestGreeterKeysAreFittedToTheAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		keys, password string
		presses        []int // There is one for each character and Enter, or none if she must retype.
		corrected      int   // This character comes after a correction.
	}{
		"plain":                    {keys: "abcd\r", password: "abcd", presses: []int{0, 1, 2, 3, 4}},
		"Shift":                    {keys: "a⇧bcd\r", password: "aBcd", presses: []int{0, 2, 3, 4, 5}},
		"a key woke the screen":    {keys: "xabcd\r", password: "abcd", presses: []int{1, 2, 3, 4, 5}},
		"Enter woke the screen":    {keys: "\rabcd\r", password: "abcd", presses: []int{1, 2, 3, 4, 5}},
		"impatient":                {keys: "abcd\r\rx", password: "abcd", presses: []int{0, 1, 2, 3, 4}},
		"a typo":                   {keys: "abx<cd\r", password: "abcd", presses: []int{0, 1, 4, 5, 6}, corrected: 2},
		"a key too many":           {keys: "abcdx<\r", password: "abcd", presses: []int{0, 1, 2, 3, 6}, corrected: 4},
		"a false start":            {keys: "xy<<<abcd\r", password: "abcd", presses: []int{5, 6, 7, 8, 9}},
		"Backspace held":           {keys: "xyzw<«abcd\r", password: "abcd", presses: []int{6, 7, 8, 9, 10}},
		"a dead key":               {keys: "a'ecd\r", password: "aécd", presses: []int{0, 2, 3, 4, 5}},
		"a key of its own":         {keys: "a'cd\r", password: "aücd", presses: []int{0, 1, 2, 3, 4}},
		"both":                     {keys: "'a'ed\r", password: "üaéd", presses: []int{0, 1, 3, 4, 5}},
		"Cyrillic after a sign":    {keys: "a'cd\r", password: "ф-св", presses: []int{0, 1, 2, 3, 4}},
		"the first key was missed": {keys: "bcd\r", password: "abcd"},
		"all were missed":          {password: "abcd"},
		"two typos":                {keys: "ax<bcx<d\r", password: "abcd"},
		"an arrow":                 {keys: "abd←c\r", password: "abcd"},
		"Backspace held a moment":  {keys: "abxyz<««cd\r", password: "abcd"},
		"sent with the mouse":      {keys: "abcd", password: "abcd"},
		"lost events":              {keys: "xab!cd\r", password: "abcd"},
	} {
		d := newDesktop()
		d.tapAll(c.keys)
		var want scorer.Typing
		for i, press := range c.presses {
			want = append(want, scorer.Key{Interval: none, Hold: time.Duration(30+press) * ms})
			if i > 0 && i != c.corrected {
				want[i].Interval = time.Duration(press-c.presses[i-1]) * beat
			}
		}
		got := Entry{Password: []byte(c.password), Retype: true}
		if line := d.matchPassword(got.Password, d.start); line != nil {
			got = line.entry()
		}
		if string(got.Password) != c.password || !slices.Equal(got.Typing, want) || got.Retype != (want == nil) {
			t.Errorf("%s: got %+v, want %v", name, got, want)
		}
		d.leave()
	}
}

func TestAnyKeysGiveAWholeTypingOrNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDesktop()
		defer d.leave()
		d.tapAll(rapid.StringOf(rapid.RuneFrom([]rune("aaaaaa'''<«←⇧!\r"))).Draw(t, "keys") + "\r")
		password := rapid.StringOfN(rapid.RuneFrom([]rune("aé^\n\b")), 0, 6, -1).Draw(t, "password")
		got := d.entryFor([]byte(password), d.start)
		if string(got.Password) != password || got.Typing != nil && len(got.Typing) != len([]rune(password))+1 {
			t.Fatalf("got %+v", got)
		}
	})
}

// The kernel's buffer is small, so keys must be taken in while the answer is awaited.
func TestGreeterListensUntilTheAnswer(t *testing.T) {
	d, want := newDesktop(), evenTyping(5)
	defer d.leave()
	var answered [2]int
	if err := unix.Pipe(answered[:]); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(answered[0])
	go func() {
		defer unix.Close(answered[1])
		d.press(want)
		for must(unix.IoctlGetInt(d.pipe[0], unix.TIOCINQ)) > 0 {
			time.Sleep(ms)
		}
	}()
	d.listenUntil(answered[0])
	if got := d.entryFor([]byte("abcd"), d.start); !slices.Equal(got.Typing, want) {
		t.Errorf("got %v, want %v", got.Typing, want)
	}
	if d.matchPassword([]byte("abcd"), d.start+4*time.Second) != nil {
		t.Error("an answer took the times of keys typed seconds earlier")
	}
	d.front.behind.Store(true)
	if got := d.entryFor([]byte("abcd"), d.start); got.Typing != nil || got.Retype {
		t.Errorf("behind another session, got %+v", got)
	}
}

func TestGreeterWithNoKeyboardPassesTheAnswerOn(t *testing.T) {
	long := strings.Repeat("a", 5000)
	got, err := Overhear(&testSeat{}, 0, func() ([]byte, error) { return []byte(long), nil })
	if string(got.Password) != long || got.Typing != nil || got.Retype || err != nil {
		t.Errorf("got %v, %t, %v", got.Typing, got.Retype, err)
	}
	if _, err := Overhear(&testSeat{}, 0, func() ([]byte, error) { return nil, ErrEOF }); !errors.Is(err, ErrEOF) {
		t.Errorf("got %v", err)
	}
}
