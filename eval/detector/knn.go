package detector

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	fewestNeighbours = 5
	// errorFloor is the least error that a feature is credited with, in mean
	// errors. Unfloored, one regression that happens to be exact takes all the weight.
	errorFloor = 2
)

// knnRegression is Maheshwary and Pudi's detector: a scaled Manhattan distance
// whose weights are fitted afresh for each test vector. docs/evaluation.md says
// how the steps that the paper leaves open are read.
func knnRegression(rows []vector) func(vector) float64 {
	unit := perFeature(rows, absoluteDeviation)
	scale := func(v vector) vector { return floats.DivTo(make(vector, len(v)), v, unit) }
	rows = each(rows, scale)
	centre := perFeature(rows, mean)
	return func(v vector) float64 {
		v = scale(v)
		score := 0.0
		for j, w := range inverseErrorWeights(leastErrors(rows, v)) {
			score += w * math.Abs(v[j]-centre[j])
		}
		return score
	}
}

// leastErrors is Algorithm 1. For each k, a regression for each feature relates it to
// the cosine similarity between v and its k nearest rows, and predicts v's own
// value at a similarity of 1. The squared errors of the best k are returned.
func leastErrors(rows []vector, v vector) vector {
	type neighbour struct {
		row      vector
		distance float64
	}
	nearest := each(rows, func(row vector) neighbour { return neighbour{row, floats.Distance(v, row, 1)} })
	slices.SortStableFunc(nearest, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })
	fewest := min(fewestNeighbours, len(rows))

	regressions := make([]regression, len(v))
	errs, best, least := make(vector, len(v)), make(vector, len(v)), math.Inf(1)
	for i, n := range nearest[:max(len(rows)/2, fewest)] {
		similarity := cosine(n.row, v)
		for j := range regressions {
			regressions[j].add(similarity-1, n.row[j]-v[j])
			miss := regressions[j].intercept()
			errs[j] = miss * miss
		}
		if total := floats.Sum(errs); i+1 >= fewest && total < least {
			least = total
			copy(best, errs)
		}
	}
	return best
}

// inverseErrorWeights is the end of Algorithm 2. The weights sum to one, so that
// scores of different typings compare.
func inverseErrorWeights(errs vector) vector {
	// The floor stays above zero even if every error is zero.
	floor := max(errorFloor*mean(errs), 1e-30)
	weights := each(errs, func(e float64) float64 { return 1 / max(e, floor) })
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

func cosine(a, b vector) float64 {
	norms := math.Sqrt(floats.Dot(a, a) * floats.Dot(b, b))
	if norms == 0 {
		return 0
	}
	return floats.Dot(a, b) / norms
}

// regression is a least-squares line, fitted a point at a time. With points measured
// from the test vector, its intercept is the error of its prediction there.
type regression struct{ n, x, y, xx, xy float64 }

func (r *regression) add(x, y float64) {
	r.n++
	r.x += x
	r.y += y
	r.xx += x * x
	r.xy += x * y
}

func (r *regression) intercept() float64 {
	spread := r.n*r.xx - r.x*r.x
	// Points that all have the same x give no slope, so their mean is used.
	if spread <= 1e-9*r.n*r.xx {
		return r.y / r.n
	}
	return (r.y*r.xx - r.x*r.xy) / spread
}
