package scorer

import (
	"math"
	"slices"
)

// These are the traits of a model that move its threshold. The fitting program needs the two that are exported.
const (
	Always = iota
	KeyCount
	fewSittings // one over their number
	fewTypings
	unknownKeys // the share of the password's keys that are not on a US keyboard
	ownDistance // of the owner's typings from one another
	// These say how the owner differs from the crowd.
	ownTempo
	ownHold
	traitCount
)

const (
	heldOut = 8 // how many of the latest typings calibrate the threshold
	// The threshold lies at least this far above their mean score, so that an
	// owner whose rhythm is common or erratic is poorly protected, not locked out.
	minMargin = 0.5
)

// calibration places the threshold, from the owner's typings alone.
type calibration struct {
	scatter   [fullKinds]float64 // the logarithm of the owner's steps over ordinary ones
	traits    [traitCount]float64
	ownTerms  terms   // the mean over the owner's latest typings, each held out
	genuine   float64 // their mean score
	threshold float64
}

func (f *fit) calibrate(m Model) {
	var ages []int
	for age := 0; age < m.Len() && len(ages) < heldOut; age++ {
		if f.signal == Press || m.typings[m.Len()-1-age].Signal() == Full {
			ages = append(ages, age)
		}
	}
	for _, age := range ages {
		t := f.termsOf(f.rows[age], f.centreWithout(age), age)
		for kind := range f.kinds {
			vector(f.ownTerms[kind][:]).add(1/float64(len(ages)), t[kind][:])
		}
	}
	f.describe(m)
	f.genuine = f.weigh(f.ownTerms)
	f.threshold = f.Shape.Calibration*f.genuine + vector(f.traits[:]).dot(f.Weights.Traits[:])
	if f.Room > 0 {
		// Typings that are steadier than any person's were replayed, and a
		// few milliseconds of delay must not lock their owner out.
		const steadiestPerson, perScale = 0.45, 20
		slack := perScale * max(0, f.length*steadiestPerson-f.traits[ownDistance])
		f.threshold = min(f.threshold, f.genuine+f.Room*(1+f.youth)+slack)
	}
	f.threshold = max(f.threshold, f.genuine+minMargin)
}

// describe works out the traits, which grow with the password as the terms do.
func (f *fit) describe(m Model) {
	distance := 0.0
	for kind := range f.kinds {
		distance += f.ownTerms[kind][fromNearest] / float64(f.kinds)
	}
	f.traits = [traitCount]float64{
		Always:      1,
		KeyCount:    f.length,
		fewSittings: f.length / f.sittings,
		fewTypings:  f.length * math.Sqrt(MinTypings/float64(m.Len())),
		unknownKeys: f.length * (1 - f.knownKeys),
		ownDistance: distance,
		ownTempo:    f.length * f.ownTerms[interval][aboveCrowd],
		ownHold:     f.length * f.ownTerms[hold][aboveCrowd],
	}
}

// centreWithout takes one row's share out of the centre.
func (f *fit) centreWithout(age int) vector {
	centre, odds := slices.Clone(f.centre), f.inCentre[age]/(1-f.inCentre[age])
	centre.add(odds, f.centre)
	centre.add(-odds, f.rows[age])
	return centre
}
