package scorer

import (
	"math"
	"slices"
)

// These are the traits of a model that move its threshold. The fitting program needs the two that are exported.
const (
	Always = iota
	KeyCount
	// fewSittings grows with one over the number of sittings.
	fewSittings
	fewTypings
	// unknownKeys grows with the share of the password's keys that are not on a US keyboard.
	unknownKeys
	// ownDistance is the distance of the owner's typings from one another.
	ownDistance
	// These say how the owner differs from the crowd.
	ownTempo
	ownHold
	traitCount
)

const (
	// heldOut is how many of the latest typings calibrate the threshold.
	heldOut = 8
	// minMargin is the least that the threshold lies above those typings' mean score, so that an
	// owner whose rhythm is common or erratic is poorly protected, not locked out.
	minMargin = 0.5
)

// calibration places the threshold, from the owner's typings alone.
type calibration struct {
	// scatter is, for each kind of feature, the logarithm of the owner's fluctuation over an ordinary one.
	scatter [fullKinds]float64
	traits  [traitCount]float64
	// ownTerms holds the mean terms of the owner's latest typings, each measured as if it were not stored.
	ownTerms terms
	// genuine is the mean score of those typings.
	genuine   float64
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
