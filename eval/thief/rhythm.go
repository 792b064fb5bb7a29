// Package thief makes the typings that scripted thieves try.
package thief

import (
	"math"
	"slices"
	"time"

	"keyprint/scorer"
)

// Median returns the median of typings of one length, time by time.
func Median(typings []scorer.Typing) scorer.Typing {
	out := make(scorer.Typing, len(typings[0]))
	intervals, holds := make([]time.Duration, len(typings)), make([]time.Duration, len(typings))
	for i := range out {
		for j, t := range typings {
			intervals[j], holds[j] = t[i].Interval, t[i].Hold
		}
		out[i] = scorer.Key{Interval: median(intervals), Hold: median(holds)}
	}
	return out
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// middleKey holds the median of a typing's intervals, and that of its holds.
func middleKey(t scorer.Typing) scorer.Key {
	return Median(slices.Collect(slices.Chunk(t[1:], 1)))[0]
}

// Change is a way to vary a whole typing. Its zero value changes nothing.
type Change struct {
	// Tempo and Hold lengthen every interval and every hold, as logarithms.
	Tempo, Hold float64
	// Flatten is the share of the differences between keys that is taken away.
	Flatten float64
}

// Of returns a changed copy of t.
func (c Change) Of(t scorer.Typing) scorer.Typing {
	middle, out := middleKey(t), make(scorer.Typing, len(t))
	for i, k := range t {
		out[i] = scorer.Key{
			Interval: Stretched(k.Interval, c.Tempo+c.Flatten*logRatio(middle.Interval, k.Interval)),
			Hold:     Stretched(k.Hold, c.Hold+c.Flatten*logRatio(middle.Hold, k.Hold)),
		}
	}
	return out
}

// shortest and longest bound the times that a script sends.
const shortest, longest = 5 * time.Millisecond, 5 * time.Second

func logRatio(a, b time.Duration) float64 {
	return math.Log(float64(max(a, shortest)) / float64(max(b, shortest)))
}

// Stretched lengthens a known time by a logarithm.
func Stretched(d time.Duration, log float64) time.Duration {
	if d < 0 {
		return d
	}
	return min(max(time.Duration(float64(d)*math.Exp(log)), shortest), longest)
}

// Informed returns 18 variations of the median rhythm of other people.
func Informed(rhythm scorer.Typing) []scorer.Typing {
	var tries []scorer.Typing
	for _, tempo := range []float64{-0.45, -0.3, -0.15, 0, 0.15, 0.3} {
		for _, hold := range []float64{-0.15, 0, 0.15} {
			tries = append(tries, Change{Tempo: tempo, Hold: hold}.Of(rhythm))
		}
	}
	return tries
}
