package main

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"keyprint/scorer"
)

// drawn is a problem whose logins pass with the chance that the given unknowns say.
func drawn(truth []float64) problem {
	rng := rand.New(rand.NewPCG(1, 1))
	p := problem{priors: slices.Repeat([]prior{{strength: 0.01}}, len(truth)), hopeless: 0.001}
	for i := range 6000 {
		e := example{weight: 1}
		var margins []float64
		for range 1 + i%3 {
			row := []float64{1, rng.NormFloat64(), rng.NormFloat64()}
			e.rows, margins = append(e.rows, row), append(margins, floats.Dot(row, truth[:3]))
		}
		chance, _, _ := chanceToPass(margins, scorer.Retry(truth[3]))
		e.owner = rng.Float64() < chance
		p.examples = append(p.examples, e)
	}
	return p
}

func TestTheGradientIsThatOfTheLoss(t *testing.T) {
	p, x, got := drawn([]float64{-1, 2, -1, 0.5}), []float64{0.3, 1, 0.2, 0.7}, make([]float64, 4)
	p.loss(x, got, mat.NewSymDense(4, nil))
	loss := func(x []float64) float64 { return p.loss(x, nil, nil) }
	want := fd.Gradient(nil, loss, x, &fd.Settings{Formula: fd.Central})
	if !floats.EqualApprox(got, want, 0.005) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSolveFindsTheTruthWithinItsBounds(t *testing.T) {
	truth := []float64{-1, 2, -1, 0.5}
	p := drawn(truth)
	if got := p.solve(make([]float64, 4), 12); floats.Distance(got, truth, math.Inf(1)) > 0.2 {
		t.Errorf("got %v, want %v", got, truth)
	}
	p.priors[2].positive = true
	if got := p.solve([]float64{0, 0, 1, 0}, 12); got[2] != 0 || got[1] < 1 {
		t.Errorf("with the third kept positive: %v", got)
	}
}

func TestWriteGivesGo(t *testing.T) {
	path, tuning := filepath.Join(t.TempDir(), "fitted.go"), scorer.Tuning{Press: scorer.Rule{Retry: 0.12345}}
	round(&tuning)
	// Writing formats the source, so it fails unless the source parses.
	if err := write(path, tuning); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	if !strings.Contains(string(text), " 0.123,") || !strings.Contains(string(text), "DO NOT EDIT") {
		t.Errorf("got %s", text)
	}
}
