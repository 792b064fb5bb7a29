package scorer

import "math"

// calibration places the threshold, from the owner's typings alone.
type calibration struct {
	genuine   float64 // the median score of the owner's latest typings, each held out
	impostor  float64 // the mean score of synthetic typists
	threshold float64
}

func (f *fit) calibrate(typings []Typing, measured []vector) {
	f.genuine, f.impostor = f.genuineScores(typings, measured).median(), f.impostorScores().mean()
	// The two errors are equal about midway between the two kinds of score. Both
	// are estimates from little data, so the midpoint is drawn toward a prior.
	threshold := genuineShare*f.genuine + impostorShare*f.impostor + (1-genuineShare-impostorShare)*f.priorThreshold()
	f.threshold = clamp(threshold, f.genuine+minMargin, f.genuine+maxMargin)
}

func (f *fit) genuineScores(typings []Typing, measured []vector) vector {
	total := 0.0
	for age := range f.rows {
		total += centreWeight(age)
	}
	var scores vector
	centre := make(vector, len(f.centre))
	for age := 0; age < len(measured) && len(scores) < heldOut; age++ {
		if f.signal == Full && typings[len(typings)-1-age].Signal() != Full {
			continue
		}
		w := centreWeight(age)
		for j := range centre {
			centre[j] = (total*f.centre[j] - w*f.rows[age][j]) / (total - w)
		}
		scores = append(scores, f.fromOwner(measured[age], centre, age)+f.commonness(measured[age]))
	}
	return scores
}

// octiles are the middles of a normal distribution's eighths, shuffled, in mean deviations.
var octiles = [...]float64{-1.9, 0.2, 1.15, -0.62, 1.9, -0.2, -1.15, 0.62}

// impostorScores scores typists drawn from the population. Each feature takes
// each octile once, so a few typists give a steady mean, with no randomness.
func (f *fit) impostorScores() vector {
	scores, x := make(vector, len(octiles)), make(vector, len(f.crowd))
	for i := range scores {
		for j := range x {
			x[j] = f.crowd[j] + spread[j/f.keys]*octiles[(i+j)%len(octiles)]
		}
		scores[i] = f.score(x)
	}
	return scores
}

// priorThreshold is lower for a short password, which a stranger matches by
// luck more often, and for a large model, in which anyone finds nearer neighbours.
func (f *fit) priorThreshold() float64 {
	shortness := priorKeys/float64(max(f.keys, keysFloor)) - 1
	logTypings := math.Log(float64(max(len(f.rows), typingsFloor)) / priorTypings)
	return f.prior - f.notch*(notchesPerShortness*shortness+notchesPerLogTypings*logTypings)
}
