package scorer

import (
	"math"
	"time"
)

// The kinds of feature are four of Maheshwary and Pudi's five. Their ratio of two holds, like a ratio of two
// intervals, did not help on the data sets left out of a fit. The kind that needs only presses comes first.
const (
	// interval runs from the previous key's press to this key's press.
	interval = iota
	// hold runs from this key's press to its release.
	hold
	// flight runs from the previous key's release to this key's press. It is negative if the keys overlap.
	flight
	// bigram runs from the previous key's press to this key's release.
	bigram
	fullKinds

	pressKinds = interval + 1
)

// Kinds is how many kinds of feature the signal has.
func (s Signal) Kinds() int {
	if s == Full {
		return fullKinds
	}
	return pressKinds
}

// features returns one feature of each kind for each key, kind after kind. A
// feature is NaN where a time is unknown or there is no previous key.
func (s *Shape) features(t Typing, kinds int, p pauses) vector {
	n := len(t)
	x := make(vector, kinds*n)
	lastHold := math.NaN()
	for i, k := range t {
		gap := seconds(k.Interval)
		if i == 0 {
			gap = math.NaN()
		}
		x[interval*n+i] = p.compress(math.Log(gap + s.IntervalOffset))
		if kinds == pressKinds {
			continue
		}
		held := seconds(k.Hold)
		x[hold*n+i] = math.Log(held + s.HoldOffset)
		x[flight*n+i] = math.Asinh((gap - lastHold) / s.FlightUnit)
		x[bigram*n+i] = p.compress(math.Log(gap + held + s.IntervalOffset))
		lastHold = held
	}
	return x
}

// pauses compresses the logarithms of intervals beyond a knee: where someone
// hesitates says much about them, and for how long says little. Its zero value
// compresses nothing.
type pauses struct{ knee, rate float64 }

// pausesOf keeps a slow typist's ordinary intervals from counting as pauses.
func (s *Shape) pausesOf(usual Typing) pauses {
	intervals := make(vector, len(usual))
	for i, k := range usual {
		intervals[i] = seconds(k.Interval)
	}
	return pauses{math.Log(max(s.Pause, intervals.median()/2)), s.PauseRate}
}

func (p pauses) compress(x float64) float64 {
	if over := p.rate * (x - p.knee); over > 0 {
		return p.knee + (x-p.knee)/(1+over)
	}
	return x
}

func (p pauses) restore(x float64) float64 {
	if over := p.rate * (x - p.knee); over > 0 {
		return p.knee + (x-p.knee)/(1-over)
	}
	return x
}

func seconds(d time.Duration) float64 {
	if d < 0 {
		return math.NaN()
	}
	return float64(d) / float64(time.Second)
}

// Mean averages typings of one length, key by key, over their known times.
// Pauses are cut to a second, or a single long one would set the mean.
func Mean(typings []Typing) Typing {
	mean := make(Typing, len(typings[0]))
	for i := range mean {
		var intervals, holds timeSum
		for _, t := range typings {
			intervals.add(t[i].Interval)
			holds.add(t[i].Hold)
		}
		mean[i] = Key{intervals.mean(), holds.mean()}
	}
	return mean
}

type timeSum struct{ total, count time.Duration }

func (s *timeSum) add(d time.Duration) {
	if d >= 0 {
		s.total += min(d, time.Second)
		s.count++
	}
}

func (s *timeSum) mean() time.Duration {
	if s.count == 0 {
		return Unknown
	}
	return s.total / s.count
}

// filled returns t with its unknown times taken from usual.
func (t Typing) filled(usual Typing) Typing {
	out := make(Typing, len(t))
	for i, k := range t {
		if k.Interval < 0 {
			k.Interval = usual[i].Interval
		}
		if k.Hold < 0 {
			k.Hold = usual[i].Hold
		}
		out[i] = k
	}
	return out
}
