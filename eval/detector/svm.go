package detector

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// nu is the share of training vectors that may lie outside the boundary.
	nu = 0.5
	// tolerance ends the solver, as LIBSVM's default does.
	tolerance = 1e-3
	// cachedValues bounds the kernel cache at 64 MiB.
	cachedValues = 8 << 20
)

// oneClassSVM is Schölkopf's novelty detector on standardised features.
func oneClassSVM(rows []vector) func(vector) float64 {
	scale := scaler(rows, standardDeviation)
	m := fitSVM(each(rows, scale))
	return func(v vector) float64 { return novelty(m.similarity(scale(v))) }
}

// novelty turns a similarity into a score that is 0 on the SVM's boundary.
func novelty(similarity float64) float64 { return -math.Log(max(similarity, 1e-300)) }

// kernel is the Gaussian, with gamma at one over the number of features.
func kernel(a, b vector) float64 {
	return math.Exp(-squaredDistance(a, b) / float64(len(a)))
}

type svm struct {
	support []vector
	weights []float64
}

// similarity is 1 on the boundary, more inside it, and falls to 0 far outside.
func (m svm) similarity(v vector) float64 {
	sum := 0.0
	for i, s := range m.support {
		sum += m.weights[i] * kernel(v, s)
	}
	return sum
}

func fitSVM(rows []vector) svm {
	alpha, rho := solve(&gram{rows: rows, cache: make([]vector, len(rows))})
	var m svm
	for i, a := range alpha {
		if a > 0 {
			m.support = append(m.support, rows[i])
			m.weights = append(m.weights, a/rho)
		}
	}
	return m
}

// solve minimises a'Ka with each a in [0, 1] and their sum at nu n, by
// sequential minimal optimisation: each step moves weight between the two
// vectors that gain most from it. rho is Ka on the boundary.
//
// It is written here because Go's ports of LIBSVM date from 2014, are not kept
// up, and take their training vectors only from a file.
func solve(k *gram) (alpha vector, rho float64) {
	n := len(k.rows)
	alpha = make(vector, n)
	gradient := make(vector, n)
	for i, left := 0, nu*float64(n); left > 0; i, left = i+1, left-1 {
		alpha[i] = min(left, 1)
		floats.AddScaled(gradient, alpha[i], k.row(i))
	}
	for {
		to, lowest, highest := 0, math.Inf(1), math.Inf(-1)
		for i, g := range gradient {
			if alpha[i] < 1 && g < lowest {
				to, lowest = i, g
			}
			if alpha[i] > 0 && g > highest {
				highest = g
			}
		}
		if highest-lowest < tolerance {
			return alpha, (lowest + highest) / 2
		}
		toRow := k.row(to)
		from, step, gain := 0, 0.0, 0.0
		for i, g := range gradient {
			if slope := g - lowest; alpha[i] > 0 && slope > 0 {
				// The curvature would be zero for two identical vectors.
				curvature := max(2-2*toRow[i], 1e-12)
				if s := slope / curvature; s*slope > gain {
					from, step, gain = i, s, s*slope
				}
			}
		}
		step = min(step, alpha[from], 1-alpha[to])
		alpha[to] += step
		alpha[from] -= step
		floats.AddScaled(gradient, step, toRow)
		floats.AddScaled(gradient, -step, k.row(from))
	}
}

// gram is the kernel matrix, computed a row at a time and kept while it fits.
type gram struct {
	rows   []vector
	cache  []vector
	cached int
}

func (k *gram) row(i int) vector {
	if k.cache[i] != nil {
		return k.cache[i]
	}
	row := make(vector, len(k.rows))
	for j := range row {
		if mirror := k.cache[j]; mirror != nil {
			row[j] = mirror[i]
		} else {
			row[j] = kernel(k.rows[i], k.rows[j])
		}
	}
	k.cached += len(row)
	if k.cached <= cachedValues {
		k.cache[i] = row
	}
	return row
}
