package scorer

import "math"

// GoodEnough is the ExpectedError at or below which enforcing is sensible.
const GoodEnough = 0.25

// Quality says how well a model can be expected to protect.
type Quality struct {
	// Signal is the one that most of the model's typings carry.
	Signal Signal
	// ExpectedError estimates how often, over the coming days, a practised thief
	// who types by hand gets in, and WorstError the same for the worst of thieves.
	ExpectedError, WorstError float64
	// Steadiness runs from 0, erratic, to 1, like a metronome.
	Steadiness float64
	// Weakness is empty unless the model protects poorly.
	Weakness Weakness
}

// Weakness is the main reason why a model protects poorly.
type Weakness string

// These are the weaknesses that a model can have.
const (
	TooShort   Weakness = "short"
	TooErratic Weakness = "erratic"
	TooCommon  Weakness = "common"
)

// fewestKeys, with Enter, is the shortest password whose rhythm is of much use.
const fewestKeys = 7

// Prospects are the facts about a model that foretell its break-ins, or their weights.
type Prospects [8]float64

// Quality estimates how well the model protects. With fewer than three typings it reports the worst.
func (m Model) Quality() Quality {
	q := Quality{Signal: m.mainSignal(), ExpectedError: 1, WorstError: 1, Weakness: TooErratic}
	if m.press == nil {
		return q
	}
	f := m.mainFit()
	p := f.prospects()
	q.ExpectedError = logistic(vector(p[:]).dot(f.Ordinary[:]) + f.wandering())
	q.WorstError = max(q.ExpectedError, logistic(vector(p[:]).dot(f.Worst[:])))
	// A scatter of this many ordinary fluctuations has a steadiness of 0.
	const erratic = 1.3
	q.Steadiness = clamp((erratic-math.Exp(vector(f.scatter[:f.kinds]).mean()))/(erratic-steadiest), 0, 1)
	switch {
	case f.keys < fewestKeys:
		q.Weakness = TooShort
	case q.ExpectedError <= GoodEnough:
		q.Weakness = ""
	case q.Steadiness > 0.4:
		q.Weakness = TooCommon
	}
	return q
}

// Prospects returns the facts that foretell break-ins. The model must hold at least three typings.
func (m Model) Prospects() Prospects { return m.mainFit().prospects() }

func (m Model) mainSignal() Signal {
	if 2*countFull(m.typings) > m.Len() && (m.full != nil || m.press == nil) {
		return Full
	}
	return Press
}

func (m Model) mainFit() *fit {
	if m.mainSignal() == Full {
		return m.full()
	}
	return m.press()
}

func (f *fit) prospects() Prospects {
	// Anyone is a typist with the crowd's pattern at the owner's pace.
	anyone := make(vector, len(f.crowd))
	for kind := range f.kinds {
		level := f.level(f.centre, kind)
		for i, p := range f.of(f.crowdPattern, kind) {
			f.of(anyone, kind)[i] = level + p
		}
	}
	margin := func(score float64) float64 { return math.Asinh((f.threshold - score) / 4) }
	return Prospects{
		1, math.Log(float64(min(f.keys, mostKeys)) / ordinaryKeys), 1 / f.sittings,
		vector(f.scatter[:f.kinds]).mean(), margin(f.genuine),
		margin(f.weigh(f.termsOf(anyone, f.centre, unstored))),
		margin(f.weigh(f.termsOf(f.crowd, f.centre, unstored))),
		margin(f.score(f.common)),
	}
}

// wandering grows as the pace and the holds of whole typings stray further than
// one person's do. It gives away an account that several people have taught,
// which no data set has, so it is added to the fitted log-odds.
func (f *fit) wandering() float64 {
	const oddsPerStray = 40
	// One person's levels stray this far, as logarithms.
	onePerson := [...]float64{interval: 0.13, hold: 0.1}
	excess := 0.0
	for _, kind := range []int{interval, hold} {
		if kind < f.kinds {
			strays := make(vector, len(f.rows))
			for age, row := range f.rows {
				strays[age] = math.Abs(f.level(row, kind) - f.level(f.centre, kind))
			}
			excess += max(0, strays.mean()-onePerson[kind])
		}
	}
	return oddsPerStray * excess
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
