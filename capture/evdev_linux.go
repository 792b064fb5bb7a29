package capture

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A key's byte normally follows its press by less than a millisecond. It can
// come first, because the kernel hands a key to the console before it stamps it.
const maxLag, maxLead = 250 * time.Millisecond, 2 * time.Millisecond

// inputEvent is the kernel's struct input_event.
type inputEvent struct {
	Time       unix.Timeval
	Type, Code uint16
	Value      int32
}

// From linux/input-event-codes.h.
const (
	synDropped = 3

	keyUp, keyDown = 0, 1 // and 2 is a repeat
)

// modifierKeys are Ctrl, Shift, Alt and Meta on both sides, and the three locks.
var modifierKeys = []uint16{29, 97, 42, 54, 56, 100, 125, 126, 58, 69, 70}

// keyLog holds the times of a console's keys, as the keyboards and the terminal
// each saw them. It keeps no key's code beyond its release, knows no layout,
// does no I/O and reads no clock.
type keyLog struct {
	held     held
	presses  []*stroke
	arrivals []arrival
}

// arrival is the first byte of a key, read from the terminal.
type arrival struct {
	at     time.Duration
	stroke *stroke
}

func (k *keyLog) record(keyboard int, e inputEvent) {
	at, code := time.Duration(e.Time.Nano()), keyboard<<16|int(e.Code)
	switch {
	case e.Type == unix.EV_SYN && e.Code == synDropped:
		k.held.forget() // their releases may be among the lost events
	case e.Type != unix.EV_KEY || slices.Contains(modifierKeys, e.Code):
	case e.Value == keyUp:
		k.held.release(code, at)
	default:
		s := pressedAt(at)
		k.presses = append(k.presses, s)
		if e.Value == keyDown {
			k.held.press(code, s)
		}
	}
}

// match gives each arrival the times of the press that caused it. Going
// backwards, that is the latest press before it that is still free. So keys that
// were rolled together keep their order, and a press that sent nothing, such as
// a dead key, is passed over. An arrival with no press keeps its own time.
func (k *keyLog) match() {
	// Each keyboard's events were in order, but not those of several.
	slices.SortStableFunc(k.presses, func(a, b *stroke) int { return cmp.Compare(a.press, b.press) })
	last := len(k.presses) - 1
	for _, a := range slices.Backward(k.arrivals) {
		for last >= 0 && k.presses[last].press > a.at+maxLead {
			last--
		}
		if last >= 0 && a.at-k.presses[last].press <= maxLag {
			*a.stroke = *k.presses[last]
			last--
		}
	}
}
