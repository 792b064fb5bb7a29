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
	// errors. Unfloored, one line that happens to be exact takes all the weight.
	errorFloor = 2
)

// knnRegression is Maheshwary and Pudi's detector: a scaled Manhattan distance
// whose weights are fitted afresh for each test vector. docs/evaluation.md says
// how the steps that the paper leaves open are read.
func knnRegression(rows []vector) func(vector) float64 {
	scale := scaler(rows, absoluteDeviation)
	centre := perFeature(rows, mean)
	type neighbour struct {
		x           vector
		y, distance float64
	}
	neighbours := each(rows, func(x vector) neighbour { return neighbour{x: x, y: cosine(x, centre)} })
	fewest := min(fewestNeighbours, len(rows))
	most := max(len(rows)/2, fewest)

	return func(v vector) float64 {
		nearest := slices.Clone(neighbours)
		for i := range nearest {
			nearest[i].distance = floats.Distance(v, nearest[i].x, 1)
		}
		slices.SortFunc(nearest, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })

		// Algorithm 1: keep the errors of the k that predicts best. Each k adds
		// one point to the lines of the k before it.
		actual := cosine(v, centre)
		lines := make([]line, len(v))
		errs, best, least := make(vector, len(v)), make(vector, len(v)), math.Inf(1)
		for i, n := range nearest[:most] {
			for j := range lines {
				lines[j].add(n.x[j]-v[j], n.y-actual)
				miss := lines[j].intercept()
				errs[j] = miss * miss
			}
			if total := floats.Sum(errs); i+1 >= fewest && total < least {
				least = total
				copy(best, errs)
			}
		}

		z := scale(v)
		score := 0.0
		for j, w := range inverseErrorWeights(best) {
			score += w * math.Abs(z[j])
		}
		return score
	}
}

// inverseErrorWeights is the end of Algorithm 2. The weights sum to one, so that
// scores of different typings compare.
func inverseErrorWeights(errs vector) vector {
	floor := max(errorFloor*mean(errs), 1e-30) // all errors may be zero
	weights := each(errs, func(e float64) float64 { return 1 / max(e, floor) })
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

func cosine(a, b vector) float64 {
	norms := floats.Norm(a, 2) * floats.Norm(b, 2)
	if norms == 0 {
		return 0
	}
	return floats.Dot(a, b) / norms
}

// line is a least-squares line, fitted a point at a time. With points measured
// from the test vector, its intercept is the error of its prediction there.
type line struct{ n, x, y, xx, xy float64 }

func (l *line) add(x, y float64) {
	l.n++
	l.x += x
	l.y += y
	l.xx += x * x
	l.xy += x * y
}

func (l *line) intercept() float64 {
	spread := l.n*l.xx - l.x*l.x
	if spread <= 1e-9*l.n*l.xx { // one value of x fixes no slope
		return l.y / l.n
	}
	return (l.y*l.xx - l.x*l.xy) / spread
}
