package scorer

import (
	"slices"
	"time"
)

// MaxKeys is the longest password that is timed, not counting its Enter.
const MaxKeys = 128

// Unknown marks a time that was not measured.
const Unknown time.Duration = -1

// Key is the timing of one character of the password, or of the closing Enter.
type Key struct {
	// Interval runs from the previous key's press to this one's. It is Unknown
	// for the first key and across a correction.
	Interval time.Duration
	// Hold runs from press to release. It is Unknown without release times.
	Hold time.Duration
}

// Typing is one entry of a password, key by key. A nil Typing means that there
// were no timings, as with a pipe or a paste.
type Typing []Key

// Signal says which times a typing carries.
type Signal string

// These are the signals that a typing can carry.
const (
	// Press carries only the intervals from one press to the next.
	Press Signal = "press"
	// Full carries the times of both presses and releases.
	Full Signal = "full"
)

const (
	// maxUnknown is the most intervals that one corrected typo can cost.
	maxUnknown = 3
	// instant is the interval below which two keys arrived together. Fingers
	// do that now and then; a paste does it all the time.
	instant = 3 * time.Millisecond
)

// Signal is Full when at least half of the keys have a hold time.
func (t Typing) Signal() Signal {
	held := 0
	for _, k := range t {
		if k.Hold >= 0 {
			held++
		}
	}
	if held > 0 && 2*held >= len(t) {
		return Full
	}
	return Press
}

// PressOnly returns a copy of t without holds, as a plain terminal would have timed it.
func (t Typing) PressOnly() Typing {
	t = slices.Clone(t)
	for i := range t {
		t[i].Hold = Unknown
	}
	return t
}

// Usable reports whether t has a rhythm. It has none if it lost more intervals
// than one corrected typo costs, or more than it kept, or if half of it was pasted.
func (t Typing) Usable() bool {
	if len(t) < 2 || len(t) > MaxKeys+1 {
		return false
	}
	var known, unknown, instants, run, longestRun int
	for _, k := range t[1:] {
		switch {
		case k.Interval < 0:
			unknown++
		case k.Interval < instant:
			known, instants, run = known+1, instants+1, run+1
			longestRun = max(longestRun, run)
		default:
			known, run = known+1, 0
		}
	}
	// A paste of n keys is a run of n-1 instants.
	pasted := longestRun > 0 && longestRun+1 >= known/2 || 2*instants >= known
	return unknown <= min(maxUnknown, known) && !pasted
}
