package scorer

import (
	"math"
	"slices"
)

// term says how one feature enters a distance.
type term struct {
	weight, perScale float64
	relief, lead     float64 // 0 unless the feature drifts
}

// distance is the weighted, scaled Manhattan distance from x to y, over the
// features that both have. Each term saturates, so one stumble cannot dominate.
func (f *fit) distance(x, y vector) float64 {
	y, terms := y[:len(x)], f.terms[:len(x)]
	sum := 0.0
	for j := range x {
		t := &terms[j]
		if z := (x[j] - y[j]) * t.perScale; !math.IsNaN(z) {
			sum += t.weight * saturate(math.Abs(z)-t.relief*z, saturation)
		}
	}
	return sum
}

// score is low for a typing that is near the owner's and far from other people's.
func (f *fit) score(x vector) float64 { return f.fromOwner(x, f.centre, unstored) + f.commonness(x) }

// unstored is the age of a typing that is newer than every stored one.
const unstored = -1

// fromOwner is the distance from x to the centre and to the nearest stored
// typings. If x is itself stored, age says where, and it is left out.
func (f *fit) fromOwner(x, centre vector, age int) float64 {
	ahead := slices.Clone(centre)
	for j, t := range f.terms {
		ahead[j] -= t.lead
	}
	return centreShare*f.distance(x, ahead) + (1-centreShare)*f.fromNearest(x, age) + unknownCost*f.unknownShare(x)
}

// fromNearest counts a stored typing as further away the longer ago it was typed.
func (f *fit) fromNearest(x vector, age int) float64 {
	nearest := make(vector, 0, neighbours+1)
	for i, row := range f.rows {
		if i == age {
			continue
		}
		d := f.distance(x, row) + ageCosts[max(i-age, age-i)-1]
		if len(nearest) < neighbours || d < nearest[neighbours-1] {
			at, _ := slices.BinarySearch(nearest, d)
			nearest = slices.Insert(nearest, at, d)
			nearest = nearest[:min(len(nearest), neighbours)]
		}
	}
	return nearest.mean()
}

// ageCosts spares the innermost loop a logarithm.
var ageCosts = func() (costs [capacity]float64) {
	for age := range costs {
		costs[age] = ageCost * math.Log1p(float64(age)/ageUnit)
	}
	return costs
}()

// unknownShare is the weight of the features that the model has and x lacks.
func (f *fit) unknownShare(x vector) float64 {
	sum := 0.0
	for j, v := range x {
		if math.IsNaN(v) {
			sum += f.terms[j].weight
		}
	}
	return sum
}

// commonness is high for times that anyone might have typed: to match those
// proves little. It includes the cost of flatness. An unknown time is taken to be as common as the centre's.
func (f *fit) commonness(x vector) float64 {
	sum := flatCost * f.flatness(x)
	for j, v := range x {
		if f.rarity[j] == 0 {
			continue
		}
		if math.IsNaN(v) {
			v = f.centre[j]
		}
		sum += f.rarity[j] * max(0, rarityCap-math.Abs(v-f.crowd[j])/spread[j/f.keys])
	}
	return sum
}

// flatness is how far x falls short of the unevenness that nearly every person
// shows, unless the owner is as even. Even typing is fairly near to everybody's,
// so it is what a forger tries first.
func (f *fit) flatness(x vector) float64 {
	var typed, usual, count float64
	for i, centre := range f.ofKind(f.centre, intervalRatio) {
		if v := f.ofKind(x, intervalRatio)[i]; !math.IsNaN(v + centre) {
			typed, usual, count = typed+math.Abs(v), usual+math.Abs(centre), count+1
		}
	}
	return max(0, min(flatShare*usual, flatRatio*count)-typed) / max(count, 1)
}
