package scorer

import "math"

// DefaultBudget is how many refusals an account may gather before it needs the fallback.
const DefaultBudget = 3

// Strictness moves the threshold: 0 is the equal-error point, -1 lenient, +1 strict.
type Strictness float64

// Judgement is the answer to one try. The lower the score, the more like the owner.
type Judgement struct {
	Score, Threshold float64
	Pass             bool
}

// Judge scores t. Refused holds the account's unforgiven refusals, from any
// login: they lower the threshold of a typing that would otherwise pass.
//
// A typing that cannot be scored gets the largest score there is, and a model
// that is not Ready passes nothing.
func (m Model) Judge(t Typing, refused []Typing, s Strictness) Judgement {
	f := m.fitFor(t)
	if f == nil {
		return Judgement{Score: math.MaxFloat64}
	}
	j := Judgement{Score: f.score(f.features(t)), Threshold: f.threshold - f.notch*clamp(float64(s), -1, 1)}
	if j.Score <= j.Threshold {
		for _, r := range refused {
			j.Threshold -= m.suspicion(t, r)
		}
	}
	j.Pass = m.Ready() && j.Score <= j.Threshold
	return j
}

// suspicion is how much a refusal lowers the threshold for t. It is never
// negative. A thief's next try resembles his last, and the owner's does not, so
// the thief's tries are judged together while the owner can still get in.
func (m Model) suspicion(t, refusal Typing) float64 {
	f := m.fitFor(t, refusal)
	if f == nil {
		return 0
	}
	x, r := f.features(t), f.features(refusal)
	nearer := f.fromOwner(x, f.centre, unstored) - f.distance(x, r)
	resemblance := clamp(evenResemblance+resemblanceSlope*nearer, 0, 1)
	return resemblance * min(refusalCost+max(0, f.score(r)-f.threshold), refusalCap)
}
