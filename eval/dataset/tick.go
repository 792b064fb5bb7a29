package dataset

import (
	"math/rand/v2"
	"slices"
	"time"

	"keyprint/scorer"
)

// SSHTick is the period of the clock on which OpenSSH 9.5 and later sends the keys typed in a session.
const SSHTick = 20 * time.Millisecond

// Ticked returns a copy of subjects in which every typing has been through Tick.
func Ticked(subjects []Subject, period time.Duration, seed uint64) []Subject {
	rng := rand.New(rand.NewPCG(seed, 0))
	return changed(subjects, func(t scorer.Typing) scorer.Typing { return Tick(t, period, rng) })
}

// Tick returns t as it arrives when every press and release waits for the next tick of a clock with a random phase.
// A period of 0 changes nothing. The intervals of t must all be known.
func Tick(t scorer.Typing, period time.Duration, rng *rand.Rand) scorer.Typing {
	if period == 0 {
		return t
	}
	nextTick := func(at time.Duration) time.Duration { return (at + period - 1) / period * period }
	ticked, pressed := slices.Clone(t), time.Duration(rng.Int64N(int64(period)))
	for i, k := range t {
		if i > 0 {
			ticked[i].Interval = nextTick(pressed+k.Interval) - nextTick(pressed)
			pressed += k.Interval
		}
		if k.Hold != scorer.Unknown {
			ticked[i].Hold = nextTick(pressed+k.Hold) - nextTick(pressed)
		}
	}
	return ticked
}
