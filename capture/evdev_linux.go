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

// These come from linux/input-event-codes.h.
const (
	synDropped = 3

	keyUp, keyDown = 0, 1 // Any other value is a repeat.
)

// keyKind is as much as is remembered of which key was pressed.
type keyKind uint8

const (
	otherKey    keyKind = iota // Tab and the arrows are among these.
	modifierKey                // These are Ctrl, Shift, Alt, Meta and the locks.
	letterKey                  // A US keyboard has a letter or Space there.
	signKey                    // These type anything else, and may be dead keys.
	backspaceKey
	enterKey
)

// kindOf takes a code from linux/input-event-codes.h, which names a place on
// the keyboard, whatever the layout prints there.
func kindOf(code uint16) keyKind {
	in := func(first, last uint16) bool { return first <= code && code <= last }
	oneOf := func(codes ...uint16) bool { return slices.Contains(codes, code) }
	switch {
	case oneOf(29, 97, 42, 54, 56, 100, 125, 126, 58, 69, 70):
		return modifierKey
	case in(16, 25), in(30, 38), in(44, 50), code == 57:
		return letterKey
	case in(2, 13), in(26, 27), in(39, 43), in(51, 55), in(71, 83), oneOf(86, 89, 98, 117, 121, 124):
		return signKey
	case code == 14:
		return backspaceKey
	case oneOf(28, 96):
		return enterKey
	}
	return otherKey
}

// maxPresses is how many presses are remembered, which is more than any line has.
const maxPresses = 1024

// keyLog holds the times of a prompt's keys, as the keyboards and the terminal
// each saw them. It keeps no key's code beyond its release, knows no layout,
// does no I/O and reads no clock.
type keyLog struct {
	held       held
	presses    []keyPress
	arrivals   []arrival
	lostBefore time.Duration // Events before this moment may be missing.
}

type keyPress struct {
	*stroke
	kind   keyKind
	repeat bool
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
		k.noteLoss(at)
	case e.Type != unix.EV_KEY || kindOf(e.Code) == modifierKey:
	case e.Value == keyUp:
		k.held.release(code, at)
	default:
		p := keyPress{pressedAt(at), kindOf(e.Code), e.Value != keyDown}
		// Each keyboard's events come in order, but not those of several.
		i, _ := slices.BinarySearchFunc(k.presses, at+1, func(p keyPress, at time.Duration) int {
			return cmp.Compare(p.press, at)
		})
		k.presses = slices.Insert(k.presses, i, p)
		k.presses = k.presses[max(0, len(k.presses)-maxPresses):]
		if !p.repeat {
			k.held.press(code, p.stroke)
		}
	}
}

// noteLoss notes that events before a moment were lost, and perhaps releases with them.
func (k *keyLog) noteLoss(before time.Duration) {
	k.held.forget()
	k.lostBefore = before
}

// keepOnly forgets the arrivals of keys that are no part of the line. A desktop
// repeats a held Backspace by itself, so those bytes have no presses.
func (k *keyLog) keepOnly(line *editor) {
	k.arrivals = slices.DeleteFunc(k.arrivals, func(a arrival) bool {
		return !slices.ContainsFunc(line.origins, func(o origin) bool { return o.stroke == a.stroke })
	})
}

// causes returns the press that caused each arrival, or none. Going backwards,
// that is the latest press before it that is still free. So keys that were
// rolled together keep their order, and a press that sent nothing, such as a
// dead key, is passed over.
func (k *keyLog) causes() []keyPress {
	causes, last := make([]keyPress, len(k.arrivals)), len(k.presses)-1
	for i, a := range slices.Backward(k.arrivals) {
		for last >= 0 && k.presses[last].press > a.at+maxLead {
			last--
		}
		if last >= 0 && a.at-k.presses[last].press <= maxLag {
			causes[i] = k.presses[last]
			last--
		}
	}
	return causes
}

// copyTimes gives each arrival the times of its cause. One with none keeps its own.
func (k *keyLog) copyTimes(causes []keyPress) {
	for i, cause := range causes {
		if cause.stroke != nil {
			*k.arrivals[i].stroke = *cause.stroke
		}
	}
}

// On a desktop the keys may have gone to another window, while a thief wrote to
// this terminal in the hope of borrowing their rhythm. Bytes that really came
// from the keys follow them at a steady distance. To fake that, he would have
// to know when each key is pressed, which is the very thing that he is after.
// In 10,200 typings of the CMU data set, a thief who started at the ideal moment
// kept step with none by typing as another subject, and with 83 by replaying the
// owner's own previous typing.
const (
	// maxJitter is how much that distance may vary.
	maxJitter = 25 * time.Millisecond
	// One key in lateShare may be further off, for a terminal that stumbles.
	lateShare = 5
	// fewestKeys keeps a short line, which can be in step by chance, from
	// finding out whether someone is typing.
	fewestKeys = 4
)

// inStep reports whether the whole line, Enter last, followed these causes.
func (k *keyLog) inStep(causes []keyPress) bool {
	if len(causes) < fewestKeys || causes[len(causes)-1].kind != enterKey {
		return false
	}
	lags := make([]time.Duration, len(causes))
	for i, cause := range causes {
		if cause.stroke == nil {
			return false
		}
		lags[i] = k.arrivals[i].at - cause.press
	}
	slices.Sort(lags)
	return lags[len(lags)-1-len(lags)/lateShare]-lags[0] <= maxJitter
}
