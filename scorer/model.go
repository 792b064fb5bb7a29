package scorer

import (
	"math"
	"slices"
	"sync"
)

const (
	// MinTypings is the fewest typings that are safe to enforce on.
	MinTypings = 5
	// DefaultBudget is how many refusals an account may gather.
	DefaultBudget = 3
	// GoodEnough is the ExpectedError at or below which enforcing is sensible.
	GoodEnough = 0.2

	capacity = 60
)

// Strictness moves the threshold: 0 is the equal-error point, -1 lenient, +1 strict.
type Strictness float64

// Model is what is known of one owner's rhythm. It is an immutable value; the
// zero Model is empty.
type Model struct {
	typings     []Typing
	press, full func() *fit
}

func newModel(typings []Typing) Model {
	if len(typings) == 0 {
		return Model{}
	}
	return Model{
		typings: typings,
		press:   sync.OnceValue(func() *fit { return newFit(typings, Press) }),
		full:    sync.OnceValue(func() *fit { return newFit(typings, Full) }),
	}
}

// Train makes a model from an enrolment's typings, oldest first.
func Train(typings []Typing) Model { return Model{}.Learn(typings) }

// Learn returns the model after one successful login, whose typings are given oldest first.
func (m Model) Learn(login []Typing) Model {
	all := slices.Clone(m.typings)
	for _, t := range login {
		if t.Usable() && (len(all) == 0 || len(t) == len(all[0])) {
			all = append(all, t.stored())
		}
	}
	return newModel(all[max(0, len(all)-capacity):])
}

// Len is the number of typings held.
func (m Model) Len() int { return len(m.typings) }

// Ready reports whether the model holds enough typings to enforce on.
func (m Model) Ready() bool { return m.Len() >= MinTypings }

func (m Model) signal() Signal {
	full := 0
	for _, t := range m.typings {
		if t.Signal() == Full {
			full++
		}
	}
	if full >= min(MinTypings, m.Len()) && full > 0 {
		return Full
	}
	return Press
}

func (m Model) fitFor(t Typing) *fit {
	if m.Len() < 3 || !t.Usable() || len(t) != len(m.typings[0]) {
		return nil
	}
	if t.Signal() == Full && m.signal() == Full {
		return m.full()
	}
	return m.press()
}

// Judgement is the scorer's answer to one try. Lower scores are more like the owner.
type Judgement struct {
	Score, Threshold float64
	Pass             bool
}

// Judge scores t. Refused holds the account's unforgiven refusals, which can only make it stricter.
func (m Model) Judge(t Typing, refused []Typing, s Strictness) Judgement {
	f := m.fitFor(t)
	if f == nil {
		return Judgement{Score: math.MaxFloat64}
	}
	j := Judgement{Score: f.score(features(t, f.signal), -9), Threshold: f.threshold * (1 - 0.15*float64(s))}
	sum := j.Score
	for _, r := range refused {
		if r.Usable() && len(r) == len(t) {
			sum += min(f.score(features(r, f.signal), -9), 1.2*j.Threshold)
		}
	}
	j.Pass = j.Score <= j.Threshold && sum <= j.Threshold*float64(1+len(refused))
	return j
}

// Quality says how well a model can be expected to protect.
type Quality struct {
	Signal Signal
	// ExpectedError estimates the equal-error rate of a single try.
	ExpectedError float64
	// Steadiness runs from 0, erratic, to 1, like a metronome.
	Steadiness float64
}

// Quality is meaningful from three typings on.
func (m Model) Quality() Quality {
	if m.Len() < 3 {
		return Quality{Signal: m.signal(), ExpectedError: 0.5}
	}
	f := m.press()
	if m.signal() == Full {
		f = m.full()
	}
	spread := mean(f.scale[:len(m.typings[0])-1])
	return Quality{f.signal, min(0.5, spread), 1 / (1 + 5*spread)}
}

// KeyDeviation is how far one key lies from the owner's habit, in scale units:
// positive is slower or longer, NaN is unknown.
type KeyDeviation struct{ Interval, Hold float64 }

// Explain gives each key's deviation, or nil if t cannot be scored.
func (m Model) Explain(t Typing) []KeyDeviation {
	f := m.fitFor(t)
	if f == nil {
		return nil
	}
	x, out := features(t, f.signal), make([]KeyDeviation, len(t))
	z := func(j int) float64 {
		var col []float64
		for _, r := range f.rows {
			col = append(col, r[j])
		}
		return (x[j] - mean(col)) / f.scale[j]
	}
	for i := range out {
		out[i] = KeyDeviation{math.NaN(), math.NaN()}
		if i > 0 {
			out[i].Interval = z(i - 1)
		}
		if f.signal == Full {
			out[i].Hold = z(len(t) - 1 + i)
		}
	}
	return out
}

// Fumbled reports whether t is so unlike the others that enrolment should ask again.
func Fumbled(t Typing, others []Typing) bool {
	if !t.Usable() {
		return true
	}
	if len(others) < 5 {
		return false
	}
	j := Train(others).Judge(t, nil, 0)
	return j.Score > 1.5*j.Threshold
}
