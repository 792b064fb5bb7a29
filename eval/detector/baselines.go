package detector

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// This file holds the baselines of Killourhy and Maxion's comparison. The SVM is in svm.go.

func euclidean(rows []vector) func(vector) float64 {
	centre := perFeature(rows, mean)
	return func(v vector) float64 { return floats.Distance(v, centre, 2) }
}

// filteredManhattan leaves values beyond three standard deviations out of the mean.
func filteredManhattan(rows []vector) func(vector) float64 {
	centre := perFeature(rows, func(values []float64) float64 {
		m, sd := mean(values), standardDeviation(values)
		return mean(slices.DeleteFunc(values, func(x float64) bool { return math.Abs(x-m) > 3*sd }))
	})
	return func(v vector) float64 { return floats.Distance(v, centre, 1) }
}

func scaledManhattan(rows []vector) func(vector) float64 {
	scale := scaler(rows, absoluteDeviation)
	return func(v vector) float64 { return floats.Norm(scale(v), 1) }
}

// outlierCount counts the features outside a normal distribution's central 95%.
func outlierCount(rows []vector) func(vector) float64 {
	scale := scaler(rows, standardDeviation)
	return func(v vector) float64 {
		return float64(floats.Count(func(z float64) bool { return math.Abs(z) > 1.96 }, scale(v)))
	}
}

func mahalanobis(rows []vector) func(vector) float64 {
	whiten := whitener(rows)
	return func(v vector) float64 { return floats.Norm(whiten(v), 2) }
}

func nearestMahalanobis(rows []vector) func(vector) float64 {
	whiten := whitener(rows)
	white := each(rows, whiten)
	return func(v vector) float64 {
		v = whiten(v)
		nearest := math.Inf(1)
		for _, w := range white {
			nearest = min(nearest, squaredDistance(v, w))
		}
		return math.Sqrt(nearest)
	}
}

// whitener maps vectors to a space in which the mean of rows is the origin and
// plain distance is Mahalanobis distance. The covariance is always singular,
// since an interval is a hold plus a gap, so directions in which rows do not
// vary are dropped, as a pseudo-inverse drops them.
func whitener(rows []vector) func(vector) vector {
	centre := perFeature(rows, mean)
	centred := func(v vector) vector { return floats.SubTo(make(vector, len(v)), v, centre) }
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(len(rows), len(centre), slices.Concat(each(rows, centred)...)), mat.SVDThinV) {
		panic("detector: the SVD of finite values did not converge")
	}
	var directions mat.Dense
	svd.VTo(&directions)
	var axes []vector
	for j, value := range svd.Values(nil) {
		// A nanosecond is the finest that a time is known; below it lies rounding.
		if sd := value / math.Sqrt(float64(max(len(rows)-1, 1))); sd > 1e-9 {
			axis := mat.Col(nil, j, &directions)
			floats.Scale(1/sd, axis)
			axes = append(axes, axis)
		}
	}
	return func(v vector) vector {
		v = centred(v)
		return each(axes, func(axis vector) float64 { return floats.Dot(axis, v) })
	}
}
