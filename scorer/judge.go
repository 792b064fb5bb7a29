package scorer

import "math"

// DefaultBudget is how many refusals an account may gather before it needs the fallback.
const DefaultBudget = 3

// Strictness moves the threshold: 0 is the default, -1 lenient, +1 strict.
type Strictness float64

// notch is how far a strictness of 1 moves the threshold. It roughly halves or
// doubles an error rate.
const notch = 0.6

// Judgement is the answer to one try. The lower the score, the more like the owner.
type Judgement struct {
	Score, Threshold float64
	Pass             bool
	// Miss is how far the score lies above the model's own threshold, whatever the strictness and the earlier
	// refusals. It is at most WorstMiss. If the try is refused, keep it for later calls of Judge.
	Miss float64
}

// WorstMiss is the miss that costs later tries the most. It also stands for a try that was never scored.
const WorstMiss = 100.0

// Judge scores t. Misses holds the Miss of each of the account's unforgiven refusals, from any login. Each lowers the
// threshold of a typing that would otherwise pass, however unlike it they were, or a script would have independent
// guesses.
//
// A typing that cannot be scored, or is Mechanical, gets the largest score there is. A model that is not Ready
// passes nothing.
func (m Model) Judge(t Typing, misses []float64, s Strictness) Judgement {
	f := m.fitFor(t)
	if f == nil || t.Mechanical() {
		return Judgement{Score: math.MaxFloat64, Miss: WorstMiss}
	}
	j := Judgement{Score: f.score(t), Threshold: f.threshold - notch*clamp(float64(s), -1, 1)}
	j.Miss = min(j.Score-f.threshold, WorstMiss)
	if j.Score <= j.Threshold {
		// A thief must not be able to shut out the owner's ordinary typing.
		floor := min(j.Threshold, f.genuine)
		for _, miss := range misses {
			j.Threshold = max(floor, j.Threshold-f.Retry.Cost(miss))
		}
	}
	j.Pass = m.Ready() && j.Score <= j.Threshold
	return j
}

// Misses returns the Miss of each of the typings.
func (m Model) Misses(refused ...Typing) []float64 {
	misses := make([]float64, len(refused))
	for i, t := range refused {
		misses[i] = m.Judge(t, nil, 0).Miss
	}
	return misses
}
