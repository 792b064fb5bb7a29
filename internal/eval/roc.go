package eval

import "slices"

// Scores are one subject's anomaly scores, each list in ascending order. A
// typing is accepted when its score is at most the threshold.
type Scores struct{ Genuine, Impostor []float64 }

// Point is the pair of error rates at one threshold.
type Point struct{ FAR, FRR float64 }

// Curve returns the error rates at every threshold, from the one that accepts
// nothing to the one that accepts everything.
func (s Scores) Curve() []Point {
	thresholds := slices.Concat(s.Genuine, s.Impostor)
	slices.Sort(thresholds)
	curve := []Point{{FAR: 0, FRR: 1}}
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

// equalError returns the rate where a curve's two errors cross, interpolated
// between the points on either side.
func equalError(curve []Point) float64 {
	i := slices.IndexFunc(curve, func(p Point) bool { return p.FAR >= p.FRR })
	a, b := curve[i-1], curve[i]
	share := (a.FRR - a.FAR) / (a.FRR - a.FAR + b.FAR - b.FRR)
	return a.FAR + share*(b.FAR-a.FAR)
}

// frrAtZeroFAR returns the fewest false rejections with no impostor accepted.
func frrAtZeroFAR(curve []Point) float64 {
	return curve[slices.IndexFunc(curve, func(p Point) bool { return p.FAR > 0 })-1].FRR
}
