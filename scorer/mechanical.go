package scorer

import (
	"math"
	"slices"
)

// These limits are in seconds, and say how far a machine's intervals lie from their mean, on average.
const (
	// machineJitter is what a busy computer adds to an even pace. The steadiest real typing strays a little more.
	machineJitter = 0.003
	// tickJitter is what OpenSSH's 20 ms ticks add. Some people are as even as that, but only at a human pace.
	tickJitter = 0.012
	// fastestEvenPace is the shortest mean interval at which a person has been seen to type evenly.
	fastestEvenPace = 0.070
)

// Mechanical reports whether a program typed t at an even pace, as a password manager's auto-type does.
// Such a typing says nothing about who is logging in. A paste is not mechanical, since it is not Usable at all.
//
// One typing of a very short password is too little to tell by, and so is one at a human pace through OpenSSH's
// ticks. Model.Mechanical recognises both once it has several.
func (t Typing) Mechanical() bool { return paceOf(t).mechanical() }

func (p pace) mechanical() bool {
	const fewestIntervals, enoughIntervals = 4, 7
	if p.intervals < fewestIntervals || p.mean < instant.Seconds() {
		return false
	}
	if p.mean < fastestEvenPace {
		return p.jitter <= tickJitter
	}
	// Slow timers are less exact, and a few intervals are more often even by chance.
	limit := max(machineJitter, p.mean/75)
	return p.jitter <= limit*min(1, float64(p.intervals)/enoughIntervals)
}

// Mechanical reports whether a program made most of the model's typings. Anyone's auto-type would match such a model.
func (m Model) Mechanical() bool {
	// Through ticks, a machine keeps one pace in every typing, and its intervals differ by one tick at most.
	const samePace, oneTick, fewestIntervals = 0.003, 0.024, 3
	paces, means := make([]pace, m.Len()), make(vector, m.Len())
	for i, t := range m.typings {
		paces[i] = paceOf(t)
		means[i] = paces[i].mean
	}
	usual, byMachine := means.median(), 0
	for _, p := range paces {
		repeated := m.Ready() && p.intervals >= fewestIntervals && math.Abs(p.mean-usual) <= samePace
		if p.mechanical() || repeated && p.spread <= oneTick {
			byMachine++
		}
	}
	return 2*byMachine > m.Len()
}

// pace summarises a typing's known intervals, in seconds.
type pace struct {
	intervals int
	mean      float64
	// jitter is the mean distance of the intervals from their mean.
	jitter float64
	// spread is the longest interval less the shortest.
	spread float64
}

// paceOf leaves out the last interval, because auto-type often waits before Enter, or leaves Enter to the user.
func paceOf(t Typing) pace {
	var room [MaxKeys]float64 // Every login asks this of a whole model, so it allocates nothing.
	intervals := t[:max(len(t)-1, 0)].appendIntervals(room[:0])
	if len(intervals) == 0 {
		return pace{}
	}
	p := pace{intervals: len(intervals), mean: intervals.mean(), spread: slices.Max(intervals) - slices.Min(intervals)}
	for _, interval := range intervals {
		p.jitter += math.Abs(interval-p.mean) / float64(len(intervals))
	}
	return p
}

// appendIntervals appends the intervals that were measured, in seconds.
func (t Typing) appendIntervals(intervals vector) vector {
	for i, k := range t {
		if i > 0 && k.Interval >= 0 {
			intervals = append(intervals, k.Interval.Seconds())
		}
	}
	return intervals
}
