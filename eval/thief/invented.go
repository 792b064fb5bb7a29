package thief

import (
	"math/rand/v2"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

// Scatter says how far the times of two typings differ, as standard deviations of their logarithms.
type Scatter struct {
	// Tempo and HoldLevel move all intervals together, and all holds together.
	Tempo, HoldLevel float64
	// Interval and Hold move each time alone.
	Interval, Hold float64
}

// Draw picks one difference for a password of so many keys, and returns the function that applies it to a typing.
func (s Scatter) Draw(keys int, rng *rand.Rand) func(scorer.Typing) scorer.Typing {
	tempo, holdLevel := s.Tempo*rng.NormFloat64(), s.HoldLevel*rng.NormFloat64()
	intervals, holds := make([]float64, keys), make([]float64, keys)
	for i := range keys {
		intervals[i], holds[i] = tempo+s.Interval*rng.NormFloat64(), holdLevel+s.Hold*rng.NormFloat64()
	}
	return func(t scorer.Typing) scorer.Typing {
		out := make(scorer.Typing, keys)
		for i, k := range t {
			out[i] = scorer.Key{Interval: Stretched(k.Interval, intervals[i]), Hold: Stretched(k.Hold, holds[i])}
		}
		return out
	}
}

// These are round guesses that a thief could make with no recordings of the password.
var (
	betweenOwners  = Scatter{Tempo: 0.28, HoldLevel: 0.22, Interval: 0.27, Hold: 0.14}
	betweenDays    = Scatter{Tempo: 0.05, HoldLevel: 0.05, Interval: 0.07, Hold: 0.05}
	betweenTypings = Scatter{Tempo: 0.04, HoldLevel: 0.03, Interval: 0.15, Hold: 0.13}
)

// InventOwner makes up a person who types a variation of the common rhythm, in sessions of the given sizes.
func InventOwner(password string, common scorer.Typing, sessions []int, rng *rand.Rand) dataset.Subject {
	// Each key has this chance of following a pause.
	const pauseChance = 0.04
	keys, owner := len(common), dataset.Subject{Password: password}
	habit := betweenOwners.Draw(keys, rng)(common)
	for session, typings := range sessions {
		if session > 0 {
			owner.Breaks = append(owner.Breaks, len(owner.Typings))
		}
		today := betweenDays.Draw(keys, rng)(habit)
		for range typings {
			typing := betweenTypings.Draw(keys, rng)(today)
			for i, k := range typing {
				if rng.Float64() < pauseChance {
					typing[i].Interval = Stretched(k.Interval, 0.4+rng.Float64())
				}
			}
			owner.Typings = append(owner.Typings, typing)
		}
	}
	return owner
}
