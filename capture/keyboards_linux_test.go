package capture

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"keyprint/scorer"
)

const codeA, codeEnter = 30, 28

var letterCodes = []uint16{
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 30, 31, 32, 33, 34, 35, 36, 37, 38, 44, 45, 46, 47, 48, 49, 50,
}

// testSeat owns none of this machine's keyboards.
type testSeat struct {
	behind atomic.Bool
	asked  int
}

func (s *testSeat) InFront() bool {
	s.asked++
	return !s.behind.Load()
}

func (*testSeat) Has(string) bool { return false }

// desktop is a seat whose keyboard is a pipe.
type desktop struct {
	*keyboards
	front *testSeat
	pipe  [2]int
	line  *editor
	start time.Duration // The times below count from this.
}

func newDesktop() *desktop {
	d := &desktop{front: &testSeat{}, line: newEditor(roles{'\r': enter, '\b': eraseRune}), start: now().Truncate(ms)}
	if err := unix.Pipe2(d.pipe[:], unix.O_NONBLOCK); err != nil {
		panic(err)
	}
	d.keyboards = openKeyboards(d.front)
	d.devices = []int{d.pipe[0]}
	return d
}

func (d *desktop) leave() {
	d.close()
	_ = unix.Close(d.pipe[1])
}

func (d *desktop) key(at time.Duration, code uint16, value int32) {
	must(unix.Write(d.pipe[1], must(binary.Append(nil, binary.NativeEndian, keyEventAt(d.start+at, code, value)))))
}

// press types on the keyboard, and returns the presses.
func (d *desktop) press(typing scorer.Typing) []motion {
	for _, m := range motionsOf(typing) {
		code, value := uint16(codeEnter), int32(keyUp)
		if m.char != '\r' {
			code = letterCodes[m.char-'a']
		}
		if m.down {
			value = keyDown
		}
		d.key(m.at, code, value)
	}
	return slices.DeleteFunc(motionsOf(typing), func(m motion) bool { return !m.down })
}

// deliver gives the terminal a byte.
func (d *desktop) deliver(at time.Duration, b byte) {
	s := pressedAt(d.start + at)
	d.update(&waitSet{})
	d.arrived(s)
	d.line.feed(b, s)
}

func (d *desktop) typing() scorer.Typing {
	d.keepOnly(d.line)
	d.match()
	return d.line.entry().Typing
}

func evenTyping(keys int) scorer.Typing {
	typing := slices.Repeat(scorer.Typing{{Interval: 150 * ms, Hold: 70 * ms}}, keys)
	typing[0].Interval = none
	return typing
}

func TestDesktopGivesBackTheTyping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, want := newDesktop(), drawTyping(t)
		defer d.leave()
		if len(want) < fewestKeys {
			t.Skip()
		}
		// The typist makes a false start, and erases it by holding Backspace.
		d.deliver(100*ms, 'x')
		for i := range time.Duration(9) {
			d.deliver(200*ms+i*40*ms, '\b')
		}
		lag := rapid.IntRange(0, 200).Draw(t, "lag")
		for _, m := range d.press(want) {
			d.deliver(m.at+time.Duration(lag+rapid.IntRange(0, 24).Draw(t, "jitter"))*ms, m.char)
		}
		if got := d.typing(); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// The owner types her password in another window, and a thief writes it to his
// own prompt meanwhile. He must be left with his own times, to the last key.
func TestNoRhythmIsBorrowed(t *testing.T) {
	for name, c := range map[string]struct {
		keys  int
		lag   func(key int) time.Duration
		setUp func(*desktop)
	}{
		"a little slower":        {keys: 11, lag: func(i int) time.Duration { return time.Duration(i) * 10 * ms }},
		"her pace, but unsteady": {keys: 11, lag: func(i int) time.Duration { return time.Duration(i%2) * 40 * ms }},
		"played back later":      {keys: 11, lag: func(int) time.Duration { return 300 * ms }},
		"too short to tell":      {keys: fewestKeys - 1},
		"she presses no Enter":   {keys: 11, setUp: func(d *desktop) { d.key(2500*ms+ms/2, codeA, keyDown) }},
		"another session":        {keys: 11, setUp: func(d *desktop) { d.front.behind.Store(true) }},
		"a line kept open":       {keys: 11, setUp: func(d *desktop) { d.deliver(-2*maxTyping, '\b') }},
	} {
		d := newDesktop()
		presses := d.press(evenTyping(c.keys))
		if c.setUp != nil {
			c.setUp(d)
		}
		var want scorer.Typing
		for i, m := range presses {
			presses[i].at += ms
			if c.lag != nil {
				presses[i].at += c.lag(i)
			}
			d.deliver(presses[i].at, m.char)
			want = append(want, scorer.Key{Interval: none, Hold: none})
			if i > 0 {
				want[i].Interval = presses[i].at - presses[i-1].at
			}
		}
		if got := d.typing(); !slices.Equal(got, want) || d.line.keyDown() {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
		d.leave()
	}
}

func TestOneLateByteCostsNothing(t *testing.T) {
	d, want := newDesktop(), evenTyping(11)
	defer d.leave()
	for i, m := range d.press(want) {
		if i == 4 {
			m.at += 100 * ms
		}
		d.deliver(m.at, m.char)
	}
	if got := d.typing(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKeysTypedElsewhereWakeNoPrompt(t *testing.T) {
	d := newDesktop()
	defer d.leave()
	d.deliver(0, 'a')
	d.press(evenTyping(5))
	var w waitSet
	d.watch(&w)
	must(w.wait(0))
	if w.readable.IsSet(d.pipe[0]) {
		t.Error("the keyboard ended the wait")
	}
}

// Whoever writes to the terminal can time how long each byte takes.
func TestAByteTakesTheSameChecksWithOrWithoutAKey(t *testing.T) {
	d := newDesktop()
	defer d.leave()
	before := d.front.asked
	d.deliver(0, 'a')
	d.key(0, codeA, keyDown)
	d.deliver(0, 'a')
	if d.front.asked != before+2 {
		t.Errorf("two bytes took %d checks", d.front.asked-before)
	}
}

func TestKeysOfAnotherSessionAreDropped(t *testing.T) {
	d := newDesktop()
	defer d.leave()
	d.press(evenTyping(5))
	d.front.behind.Store(true)
	d.update(&waitSet{})
	if len(d.presses) > 0 || d.listening() {
		t.Errorf("%d presses were kept; listening: %t", len(d.presses), d.listening())
	}
}

func TestNoKeyCodeOutlivesItsKey(t *testing.T) {
	d := newDesktop()
	defer d.leave()
	d.press(evenTyping(5))
	d.update(&waitSet{})
	if len(d.presses) != 5 || d.held != (held{}) {
		t.Errorf("%d presses, and these codes: %v", len(d.presses), d.held)
	}
	d.key(time.Minute, codeA, keyDown)
	d.update(&waitSet{})
	d.close()
	if d.held != (held{}) {
		t.Errorf("these codes are left: %v", d.held)
	}
}
