package typist

import (
	"slices"
	"time"

	"keyprint/scorer"
)

// AutoType returns the typing of a program that presses so many keys, one every pace, and holds each for half of that.
func AutoType(keys int, pace time.Duration) scorer.Typing {
	typing := slices.Repeat(scorer.Typing{{Interval: pace, Hold: pace / 2}}, keys)
	typing[0].Interval = scorer.Unknown
	return typing
}

// ThroughMosh returns a typing as it arrives through mosh on a link with this round trip. Mosh carries no releases,
// and sends what has been typed at most once in half of a round trip.
func ThroughMosh(t scorer.Typing, roundTrip time.Duration) scorer.Typing {
	wait := min(max(roundTrip/2, 20*time.Millisecond), 250*time.Millisecond)
	arrived := t.PressOnly()
	var typed, sent time.Duration
	for i := 1; i < len(t); i++ {
		typed += t[i].Interval
		arrived[i].Interval = 0
		if typed > sent {
			arrived[i].Interval = max(typed-sent, wait)
		}
		sent += arrived[i].Interval
	}
	return arrived
}
