package main

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"keyprint/eval"
	"keyprint/scorer"
)

// firstShape is where every fit starts, and what it falls back on where the data say little.
var firstShape = scorer.Shape{
	IntervalOffset: 0.01, HoldOffset: 0.02, FlightUnit: 0.04, Pause: 0.2, PauseRate: 0.45,
	Fluctuation:  [...]float64{0.2, 0.1, 0.25, 0.12},
	CentreMemory: 5, ScaleMemory: 30, CentreFloor: 0.2, SittingDiscount: 0.5, BreakWeight: 4,
	PriorFluctuations: 7, OwnScale: 0.8, KeyScale: 1.4, SteadyWeight: 0.2,
	SlowScale: 0.15, Saturation: 3, Softness: 0.1, Recency: 0.7, Fluency: 1,
	CrowdTempo: 1, CrowdHold: 1, UnknownTempo: 1.4, CrowdSaturation: 6,
	Predicted: 0.8, SharedTempo: 0.2, SharedPattern: 0.2, SharedUnknown: 0.4, Stretch: 1,
	Calibration: 0.15, LengthPower: 0.6,
}

// Each round plays the logins, lets the searcher attack, and then moves the
// weights. After a warm-up some rounds move the shape too, which costs far more.
// The last ones pool their examples, so that no hole once found opens again.
const (
	warmRounds, shapeRounds, lastRounds = 2, 3, 7

	rounds = warmRounds + shapeRounds + lastRounds
)

// These say how strongly the unknowns are held back: the weights to their first values,
// the shape to its first values, and one round's change of the shape to none.
const weightPrior, shapePrior, shapeStride = 0.12, 0.1, 2.5

func ruleOf(t *scorer.Tuning, signal scorer.Signal) *scorer.Rule {
	if signal == scorer.Full {
		return &t.Full
	}
	return &t.Press
}

// trainer fits one signal's rule.
type trainer struct {
	signal scorer.Signal
	stages []*stage
	tuning *scorer.Tuning
}

func train(sets []set, crowd scorer.Crowd, signal scorer.Signal) scorer.Rule {
	first := &scorer.Tuning{Crowd: crowd, Full: firstRule(scorer.Full), Press: firstRule(scorer.Press)}
	t := trainer{signal, stagesOf(sets, signal), first}
	var pool []example
	for round := range rounds {
		switch samples := t.samples(round); {
		case round < warmRounds:
			t.improve(t.examples(samples, nil), 1, false)
		case round < warmRounds+shapeRounds:
			var half []sample
			for i := round % 2; i < len(samples); i += 2 {
				half = append(half, samples[i])
			}
			t.improve(t.examples(half, t.nudged()), 0.5, true)
			// The margins are only roughly linear in the shape, so the weights are fitted again to the new shape.
			t.improve(t.examples(samples, nil), 1, false)
		default:
			pool = append(pool, t.examples(samples, nil)...)
			t.improve(pool, float64(round+1-warmRounds-shapeRounds), false)
		}
	}
	t.placeThresholds()
	t.fitProspects()
	return *t.rule()
}

// placeThresholds moves the thresholds to where the costs want them.
func (t trainer) placeThresholds() {
	c, rule := costsOf[t.signal], t.rule()
	rule.Weights.Traits[scorer.Always] -= c.caution
	rule.Room = c.room
}

// firstRule is a plain scaled Manhattan distance.
func firstRule(signal scorer.Signal) scorer.Rule {
	r := scorer.Rule{Shape: firstShape, Retry: 0.4, SameTypist: costsOf[signal].sameTypist}
	for kind := range signal.Kinds() {
		for term, weight := range [scorer.DistanceTerms]float64{5, 2.5} {
			r.Weights.Terms[kind][term] = weight / float64(signal.Kinds())
		}
	}
	r.Weights.Traits[scorer.KeyCount] = 7.5
	return r
}

func (t trainer) rule() *scorer.Rule { return ruleOf(t.tuning, t.signal) }

func (t trainer) rng(round, stage int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(round<<16+stage))) //nolint:gosec // neither is negative
}

func (t trainer) samples(round int) []sample {
	return slices.Concat(eval.InParallel(len(t.stages), nil, func(i int) []sample {
		return t.stages[i].samples(t.tuning, t.signal, t.rng(round, i))
	})...)
}

// weightsOf lists the numbers of e that the signal uses, terms first.
func (t trainer) weightsOf(e *scorer.Evidence) (weights []*float64) {
	for kind := range t.signal.Kinds() {
		weights = append(weights, numbersIn(&e.Terms[kind])...)
	}
	return append(weights, numbersIn(&e.Traits)...)
}

// shapeOf lists the numbers of s that the signal uses.
func (t trainer) shapeOf(s *scorer.Shape) []*float64 {
	if t.signal == scorer.Full {
		return numbersIn(s)
	}
	idle := append(numbersIn(&s.Fluctuation)[t.signal.Kinds():], &s.HoldOffset, &s.FlightUnit, &s.CrowdHold)
	return slices.DeleteFunc(numbersIn(s), func(p *float64) bool { return slices.Contains(idle, p) })
}

// numbersIn lists every number in a struct or an array.
func numbersIn[T any](p *T) (numbers []*float64) {
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		case reflect.Array:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		default:
			numbers = append(numbers, (*float64)(v.Addr().UnsafePointer()))
		}
	}
	walk(reflect.ValueOf(p).Elem())
	return numbers
}

// row lays evidence out as weightsOf does, signed so that it weighs into a margin.
func (t trainer) row(e scorer.Evidence) (row []float64) {
	row = make([]float64, 0, t.signal.Kinds()*len(e.Terms[0])+len(e.Traits))
	for kind := range t.signal.Kinds() {
		row = append(row, e.Terms[kind][:]...)
	}
	floats.Scale(-1, row)
	return append(row, e.Traits[:]...)
}

// nudge is the change in the logarithm of a shape's number that measures its effect.
const nudge = 0.02

// improve moves the rule to fit the examples, which hold so many rounds' worth.
// A margin is linear in the weights, and is taken to be so in small changes of
// the shape's logarithms.
func (t trainer) improve(examples []example, worth float64, reshape bool) {
	rule, first := t.rule(), firstRule(t.signal)
	weights := t.weightsOf(&rule.Weights)
	p := problem{examples: examples, hopeless: 0.04}
	var x []float64
	terms := len(weights) - len(rule.Weights.Traits)
	for i, start := range t.weightsOf(&first.Weights) {
		isDistance := i < terms && i%len(rule.Weights.Terms[0]) < scorer.DistanceTerms
		x, p.priors = append(x, *weights[i]), append(p.priors, prior{*start, worth * weightPrior, isDistance})
	}
	// These two traits set the threshold's own level, which is left almost free.
	for _, trait := range []int{scorer.Always, scorer.KeyCount} {
		p.priors[terms+trait].strength /= 1000
	}

	var shape []*float64
	if reshape {
		shape = t.shapeOf(&rule.Shape)
	}
	for i, number := range shape {
		home := math.Log(*t.shapeOf(&first.Shape)[i] / *number)
		firm := 1.0
		if slices.Contains(numbersIn(&rule.Shape.Fluctuation), number) {
			// Without a firmer prior the fluctuations would shrink, only to let the weights shrink too.
			firm = 4
		}
		x = append(x, 0)
		p.priors = append(p.priors, prior{
			value:    home * shapePrior / (shapePrior + shapeStride),
			strength: firm * worth * (shapePrior + shapeStride),
		})
	}
	x, p.priors = append(x, float64(rule.Retry)), append(p.priors, prior{strength: weightPrior / 10, positive: true})

	x = p.solve(x, 4)
	for i, w := range weights {
		*w = x[i]
	}
	for i := range shape {
		*shape[i] *= math.Exp(x[len(weights)+i])
	}
	rule.Retry = scorer.Retry(x[len(x)-1])
}

// nudged returns a tuning for each of the shape's numbers, with that one nudged.
func (t trainer) nudged() (tunings []*scorer.Tuning) {
	for i := range t.shapeOf(&t.rule().Shape) {
		other := new(*t.tuning)
		*t.shapeOf(&ruleOf(other, t.signal).Shape)[i] *= math.Exp(nudge)
		tunings = append(tunings, other)
	}
	return tunings
}

// examples measures the samples' tries, and how each nudged tuning moves their margins.
func (t trainer) examples(samples []sample, nudged []*scorer.Tuning) []example {
	var weights []float64
	for _, w := range t.weightsOf(&t.rule().Weights) {
		weights = append(weights, *w)
	}
	return slices.Concat(eval.InParallel(len(samples), nil, func(i int) []example {
		return t.measure(samples[i], weights, nudged)
	})...)
}

func (t trainer) measure(s sample, weights []float64, nudged []*scorer.Tuning) (examples []example) {
	models := []scorer.Model{s.model.Tuned(t.tuning)}
	for _, tuning := range nudged {
		models = append(models, s.model.Tuned(tuning))
	}
	for _, login := range s.logins {
		e := example{owner: login.owner, weight: login.weight}
		for _, try := range login.tries {
			row := t.row(models[0].Evidence(try))
			margin := floats.Dot(row, weights)
			for _, other := range models[1:] {
				row = append(row, (floats.Dot(t.row(other.Evidence(try)), weights)-margin)/nudge)
			}
			e.rows = append(e.rows, row)
		}
		examples = append(examples, e)
	}
	return examples
}
