package scorer

import (
	"math"
	"slices"
	"time"
)

type fit struct {
	signal    Signal
	rows      [][]float64
	scale     []float64
	threshold float64
}

func seconds(d time.Duration) float64 {
	if d < 0 {
		return math.NaN()
	}
	return d.Seconds()
}

func warp(x float64) float64 { return math.Copysign(math.Log1p(math.Abs(x)/0.2), x) }

func features(t Typing, s Signal) []float64 {
	var x []float64
	for _, k := range t[1:] {
		x = append(x, warp(seconds(k.Interval)))
	}
	if s == Press {
		return x
	}
	for _, k := range t {
		x = append(x, warp(seconds(k.Hold)))
	}
	for i, k := range t[1:] {
		dd, a, b := seconds(k.Interval), seconds(t[i].Hold), seconds(k.Hold)
		x = append(x, warp(dd-a), warp(dd+b), math.Log((b+0.01)/(a+0.01)))
	}
	return x
}

func mean(xs []float64) float64 {
	var sum, n float64
	for _, x := range xs {
		if !math.IsNaN(x) {
			sum += x
			n++
		}
	}
	return sum / max(n, 1)
}

func newFit(typings []Typing, s Signal) *fit {
	f := &fit{signal: s}
	for _, t := range typings {
		if s == Press || t.Signal() == Full {
			f.rows = append(f.rows, features(t, s))
		}
	}
	steps := make([]float64, len(f.rows)-1)
	for j := range f.rows[0] {
		for i := range steps {
			steps[i] = math.Abs(f.rows[i+1][j] - f.rows[i][j])
		}
		f.scale = append(f.scale, max(mean(steps)/1.4, 0.02))
	}
	var own []float64
	for i := max(0, len(f.rows)-20); i < len(f.rows); i++ {
		own = append(own, f.score(f.rows[i], i))
	}
	f.threshold = max(1.28*mean(own), 0.8)
	return f
}

func (f *fit) score(x []float64, skip int) float64 {
	var near []float64
	terms := make([]float64, len(x))
	for i, r := range f.rows {
		if i == skip {
			continue
		}
		for j := range x {
			terms[j] = min(math.Abs(x[j]-r[j])/f.scale[j], 3)
		}
		near = append(near, mean(terms)+0.1*float64(len(f.rows)-1-i)/capacity)
	}
	slices.Sort(near)
	return mean(near[:min(3, len(near))])
}
