package scorer

import (
	"math"
	"time"
)

// GoodEnough is the ExpectedError at or below which enforcing is sensible.
const GoodEnough = 0.18

// Quality says how well a model can be expected to protect.
type Quality struct {
	// Signal is the one that most of the model's typings carry.
	Signal Signal
	// ExpectedError estimates the equal-error rate of a single try, up to 0.5.
	ExpectedError float64
	// Steadiness runs from 0, erratic, to 1, like a metronome.
	Steadiness float64
}

// Quality needs three typings. With fewer it reports the worst.
func (m Model) Quality() Quality {
	q := Quality{Signal: Press, ExpectedError: 0.5}
	fitted := m.press
	if 2*countFull(m.typings) > m.Len() && (m.full != nil || m.press == nil) {
		q.Signal, fitted = Full, m.full
	}
	if fitted == nil {
		return q
	}
	f := fitted()
	separation := (f.impostor - f.genuine) * math.Sqrt(float64(f.keys)/priorKeys)
	q.ExpectedError = 0.5 / (1 + math.Exp(f.errorSlope*separation-f.errorOdds))
	scale := 0.0
	for j, t := range f.terms {
		scale += t.weight * f.scale[j] / typicalStep[j/f.keys]
	}
	q.Steadiness = clamp((erraticScale-scale)/(erraticScale-minScale), 0, 1)
	return q
}

// KeyDeviation is how far one key lies from the owner's habit, in scales.
// Positive is slower or longer, and NaN is unknown.
type KeyDeviation struct{ Interval, Hold float64 }

// Explain gives each key's deviation, or nil if t cannot be scored.
func (m Model) Explain(t Typing) []KeyDeviation {
	f := m.fitFor(t)
	if f == nil {
		return nil
	}
	z := f.features(t)
	for j := range z {
		z[j] = (z[j] - f.centre[j]) / f.scale[j]
	}
	keys := make([]KeyDeviation, len(t))
	for i := range keys {
		keys[i] = KeyDeviation{Interval: f.ofKind(z, interval)[i], Hold: math.NaN()}
		if f.signal == Full {
			keys[i].Hold = f.ofKind(z, hold)[i]
		}
	}
	return keys
}

const (
	// A pause is an interval this much longer than twice its usual length.
	pause = time.Second
	// fumbleMargin is how far above the threshold a fumbled typing scores.
	fumbleMargin = 0.5
)

// Fumbled reports whether enrolment should ask for t again: it has no rhythm,
// holds a pause that the other typings lack, or is far from all of them.
func Fumbled(t Typing, others []Typing) bool {
	m := Train(others)
	if !m.takes(t) {
		return true
	}
	if m.Len() == 0 {
		return false
	}
	for i, usual := range Mean(m.typings) {
		if usual.Interval >= 0 && t[i].Interval > 2*usual.Interval+pause {
			return true
		}
	}
	j := m.Judge(t, nil, 0)
	return m.Ready() && j.Score > j.Threshold+fumbleMargin
}
