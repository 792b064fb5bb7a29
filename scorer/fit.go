package scorer

import (
	"math"
	"slices"
)

// fit is a model worked out for one signal. Nothing changes it once it is made.
type fit struct {
	signal Signal
	signalRule
	keys int
	// rows are the stored typings, newest first, with their gaps filled.
	rows []vector

	// These hold a number for each feature. If no stored typing has a feature,
	// its centre is NaN and its weight and rarity are 0.
	centre, scale vector
	crowd         vector // where other people are expected to be
	rarity        vector
	terms         []term

	calibration
}

// newFit takes at least two typings, oldest first.
func newFit(typings []Typing, s Signal) *fit {
	f := &fit{signal: s, signalRule: pressRule, keys: len(typings[0])}
	if s == Full {
		f.signalRule = fullRule
	}
	usual := Mean(typings)
	var measured []vector // as rows, but with their gaps
	for _, t := range slices.Backward(typings) {
		x := f.features(t)
		measured = append(measured, x)
		if whole := t.filled(usual); !slices.Equal(whole, t) {
			x = f.features(whole)
		}
		f.rows = append(f.rows, x)
	}
	f.centre = weightedMean(f.rows, centreWeight)
	f.fitScales(measured)
	f.fitCrowd()
	f.fitWeights()
	f.calibrate(typings, measured)
	return f
}

func (f *fit) features(t Typing) vector { return features(t, len(f.kinds)) }

// ofKind returns the part of x that holds one kind of feature.
func (f *fit) ofKind(x vector, kind int) vector { return x[kind*f.keys:][:f.keys] }

// centreWeight favours the last few typings without forgetting the rest.
func centreWeight(age int) float64 { return math.Exp(-float64(age)/centreMemory) + centreFloor }

// fitScales measures scatter by the steps between consecutive typings, which
// neither drift nor a new keyboard inflates.
func (f *fit) fitScales(measured []vector) {
	f.scale = make(vector, len(f.centre))
	fade := math.Exp(-1 / scaleMemory)
	for j := range f.scale {
		typical := typicalStep[j/f.keys]
		sum, total := priorSteps*priorScale*typical*stepsInScale, priorSteps
		w, last := 1.0, math.NaN()
		for _, row := range measured {
			x := row[j]
			if math.IsNaN(x) {
				continue
			}
			if !math.IsNaN(last) {
				sum += w * saturate(math.Abs(x-last), stepCap*typical)
				total += w
				w *= fade
			}
			last = x
		}
		f.scale[j] = max(sum/total/stepsInScale, minScale*typical)
	}
}

// fitCrowd guesses how other people type this password, which only the owner
// has been seen to type: like the population, moved part of the way to the owner.
func (f *fit) fitCrowd() {
	f.crowd = f.features(slices.Repeat(Typing{typicalKey}, f.keys))
	for kind, rule := range f.kinds {
		centre, crowd := f.ofKind(f.centre, kind), f.ofKind(f.crowd, kind)
		level, tempo := centre.mean(), 0.0
		if rule.drifts {
			tempo = sharedTempo * (level - crowd.mean())
		}
		for i := range crowd {
			crowd[i] += tempo + rule.pattern*(centre[i]-level)
		}
	}
}
