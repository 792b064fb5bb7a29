package eval

import (
	"slices"
	"sort"
)

// Scores are one subject's anomaly scores, each list in ascending order. A
// typing is accepted when its score is at most the threshold.
type Scores struct{ Genuine, Impostor []float64 }

// Point is the pair of error rates at one threshold.
type Point struct{ FAR, FRR float64 }

// Curve runs from the threshold that accepts nothing to the one that accepts everything.
type Curve []Point

// Curve returns the error rates at every threshold.
func (s Scores) Curve() Curve {
	thresholds := slices.Concat(s.Genuine, s.Impostor)
	slices.Sort(thresholds)
	curve := Curve{{FAR: 0, FRR: 1}}
	var genuine, impostor int
	for _, t := range slices.Compact(thresholds) {
		for genuine < len(s.Genuine) && s.Genuine[genuine] <= t {
			genuine++
		}
		for impostor < len(s.Impostor) && s.Impostor[impostor] <= t {
			impostor++
		}
		curve = append(curve, Point{
			FAR: float64(impostor) / float64(len(s.Impostor)),
			FRR: float64(len(s.Genuine)-genuine) / float64(len(s.Genuine)),
		})
	}
	return curve
}

// EER returns the rate at which the two errors are equal.
func (c Curve) EER() float64 { return c.at(0).FAR }

// at returns the point where FAR exceeds FRR by lead, from -1 to 1, interpolated
// between the thresholds on either side.
func (c Curve) at(lead float64) Point {
	i := sort.Search(len(c)-2, func(i int) bool { return c[i+1].FAR-c[i+1].FRR >= lead })
	a, b := c[i], c[i+1]
	share := (lead - (a.FAR - a.FRR)) / ((b.FAR - b.FRR) - (a.FAR - a.FRR))
	return Point{FAR: a.FAR + share*(b.FAR-a.FAR), FRR: a.FRR + share*(b.FRR-a.FRR)}
}

// frrAtZeroFAR returns the fewest false rejections with no impostor accepted.
func (c Curve) frrAtZeroFAR() float64 {
	return c[slices.IndexFunc(c, func(p Point) bool { return p.FAR > 0 })-1].FRR
}

// MeanCurve averages subjects' curves at equal differences between the two
// errors, so that it passes through their mean EER.
func MeanCurve(subjects []BenchmarkSubject) Curve {
	// The curve has this many points on each side of the EER.
	const steps = 500
	mean := make(Curve, 2*steps+1)
	for _, s := range subjects {
		curve := s.Sample.Curve()
		for i := range mean {
			p := curve.at(float64(i-steps) / steps)
			mean[i].FAR += p.FAR / float64(len(subjects))
			mean[i].FRR += p.FRR / float64(len(subjects))
		}
	}
	return mean
}
