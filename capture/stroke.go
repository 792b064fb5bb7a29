package capture

import (
	"time"

	"keyprint/scorer"
)

// releaseWait bounds the wait for the line's last keys to come up. In the CMU
// data set they do so a median of 86 ms after Enter's press, and in 40 of its
// 20,400 typings later than this.
const releaseWait = 200 * time.Millisecond

// stroke is one press of a key, on the monotonic clock. It does not say which
// key. Its source may fill it in until the line's entry is taken.
type stroke struct {
	press, release time.Duration
	down           bool // A release is still expected.
}

func pressedAt(at time.Duration) *stroke {
	return &stroke{press: at, release: scorer.Unknown}
}

// held pairs releases with presses. It is an array, not a map, so that a key's
// code is surely gone from memory once the key is up.
type held [16]heldKey

type heldKey struct {
	code   int
	stroke *stroke

	// Only the type pairing uses these.
	character, shifted, mayBeRecoded bool
}

// press returns the key's place, or nil if too many keys are down.
func (h *held) press(code int, s *stroke) *heldKey {
	h.release(code, scorer.Unknown) // If the key is still down, its last release was lost.
	for i := range h {
		if h[i].stroke == nil {
			h[i], s.down = heldKey{code: code, stroke: s}, true
			return &h[i]
		}
	}
	return nil
}

// release reports whether the key was held. One that went down before the
// prompt, as Enter often did, was not.
func (h *held) release(code int, at time.Duration) bool {
	for i, k := range h {
		if k.stroke != nil && k.code == code {
			k.stroke.release, k.stroke.down, h[i] = at, false, heldKey{}
			return true
		}
	}
	return false
}

// forget gives up on the keys that are down.
func (h *held) forget() {
	for _, k := range h {
		h.release(k.code, scorer.Unknown)
	}
}
