package main

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"keyprint/eval"
	"keyprint/scorer"
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// chanceToPass reads each try's margin as log-odds, lowered by the refusals
// before it, and gives the chance that one passes, with its derivatives.
func chanceToPass(
	margins []float64, retry scorer.Retry,
) (chance float64, byMargin [eval.Tries]float64, byRetry float64) {
	var passes [eval.Tries]float64
	allFail, lowered := 1.0, 0.0
	for i, m := range margins {
		passes[i] = logistic(m - lowered)
		allFail, lowered = allFail*(1-passes[i]), lowered+retry.Cost(-m)
	}
	// later is the derivative of the chance when the margins of all later tries move together.
	later := 0.0
	for i := len(margins) - 1; i >= 0; i-- {
		byMargin[i] = allFail * passes[i]
		if m := margins[i]; m < 0 {
			byMargin[i] += later * float64(retry) / ((1 - m/scorer.MissLimit) * (1 - m/scorer.MissLimit))
		}
		byRetry -= later * scorer.Retry(1).Cost(-margins[i])
		later += allFail * passes[i]
	}
	return 1 - allFail, byMargin, byRetry
}

// example is a login whose tries' margins are linear in the unknowns.
type example struct {
	rows   [][]float64
	owner  bool
	weight float64
}

// prior holds one unknown near a value.
type prior struct {
	value, strength float64
	positive        bool
}

// problem is a weighted logistic loss on whole logins. Its last unknown is
// a scorer.Retry, and a row has a number for each of the others.
type problem struct {
	examples []example
	priors   []prior
	// hopeless is the share of logins that no scorer gets right, such as an owner's
	// with a hand in plaster. Allowing for them keeps them from bending the fit.
	hopeless float64
}

// loss returns the loss at x. It also fills in the gradient and Fisher's stand-in for the Hessian, unless both are nil.
func (p problem) loss(x, gradient []float64, hessian *mat.SymDense) float64 {
	n, total := len(x)-1, 0.0
	retry := scorer.Retry(x[n])
	clear(gradient)
	var scaled []float64
	if hessian != nil {
		scaled = make([]float64, 0, len(p.examples)*len(x))
	}
	slope := make([]float64, len(x))
	for _, e := range p.examples {
		var margins [eval.Tries]float64
		for i, row := range e.rows {
			margins[i] = floats.Dot(row, x[:n])
		}
		right, byMargin, byRetry := chanceToPass(margins[:len(e.rows)], retry)
		sign := 1.0
		if !e.owner {
			right, sign = 1-right, -1
		}
		right = p.hopeless + (1-2*p.hopeless)*right
		total -= e.weight * math.Log(right)
		if gradient == nil {
			continue
		}
		clear(slope)
		for i, row := range e.rows {
			floats.AddScaled(slope[:n], byMargin[i], row)
		}
		slope[n] = byRetry
		floats.AddScaled(gradient, -sign*e.weight*(1-2*p.hopeless)/right, slope)
		floats.Scale(math.Sqrt(e.weight/(right*(1-right))), slope)
		scaled = append(scaled, slope...)
	}
	if hessian != nil {
		hessian.SymOuterK(1, mat.NewDense(len(p.examples), len(x), scaled).T())
	}
	for i, prior := range p.priors {
		off := x[i] - prior.value
		total += prior.strength * off * off / 2
		if gradient != nil {
			gradient[i] += prior.strength * off
			hessian.SetSym(i, i, hessian.At(i, i)+prior.strength)
		}
	}
	return total
}

// solve takes a few projected Newton steps from x, since gonum's optimisers know
// no bounds. The examples change with every round, so there is no point in
// converging on them.
func (p problem) solve(x []float64, steps int) []float64 {
	// A curvature as large as this keeps an unknown on its bound.
	const pinned = 1e9
	gradient, hessian := make([]float64, len(x)), mat.NewSymDense(len(x), nil)
	for range steps {
		loss := p.loss(x, gradient, hessian)
		for i, prior := range p.priors {
			if prior.positive && x[i] < 0.01 && gradient[i] > 0 {
				hessian.SetSym(i, i, pinned)
			}
		}
		var factors mat.Cholesky
		var step mat.VecDense
		if !factors.Factorize(hessian) || factors.SolveVecTo(&step, mat.NewVecDense(len(x), gradient)) != nil {
			panic("the priors keep the Hessian positive definite, so a margin is not a number")
		}
		for size := 1.0; size > 0.001; size /= 2 {
			if next := p.stepped(x, step.RawVector().Data, size); p.loss(next, nil, nil) < loss {
				x = next
				break
			}
		}
	}
	return x
}

func (p problem) stepped(x, step []float64, size float64) []float64 {
	next := floats.AddScaledTo(make([]float64, len(x)), x, -size, step)
	for i, prior := range p.priors {
		if prior.positive {
			next[i] = max(next[i], 0)
		}
	}
	return next
}
