package scorer

// Tuning holds the scorer's fitted numbers. Logins use those in fitted.go,
// which `make fit` writes. The types are exported for that program alone.
type Tuning struct {
	Crowd       Crowd
	Full, Press Rule
}

// Rule is the tuning for one signal.
type Rule struct {
	Shape   Shape
	Weights Evidence
	Retry   Retry
	// Room is the most that the threshold lies above the scores of the owner's own
	// typings. It guards against typists whom the fit has not seen: people who share
	// a keyboard can all look rare, and alike. It is 0 while the rest is being
	// fitted, which turns off this bound and the veto on gross misses.
	Room float64
	// SameTypist is how far a refused typing may score above its login's last, or above the threshold, and still be
	// learned. The owner's refusals teach the most about how her rhythm has changed, but a stranger's must not teach.
	SameTypist float64
	// Ordinary and Worst weigh a model's Prospects into the log-odds that a
	// practised thief, or the worst of thieves, breaks in.
	Ordinary, Worst Prospects
}

// Shape says how a typing is measured. Every number is positive.
type Shape struct {
	// Times are compared by their logarithms, since a typist's scatter grows with
	// the time. These, in seconds, keep the shortest from looking extreme.
	IntervalOffset, HoldOffset, FlightUnit float64
	// Pause, in seconds, is where intervals begin to be compressed, and PauseRate how hard.
	Pause, PauseRate float64
	// Step is, by kind, an ordinary change from one typing to the next.
	Step [fullKinds]float64

	// A memory is the age, in typings, at which a typing's weight has fallen to 1/e.
	CentreMemory, ScaleMemory float64
	CentreFloor               float64 // the weight that even the oldest typing keeps
	// Each of a sitting's n typings weighs n to the power of minus SittingDiscount.
	SittingDiscount float64
	BreakWeight     float64 // of a step from one sitting to the next, against one within a sitting

	PriorSteps float64 // how many of the owner's steps the ordinary one is worth
	// OwnScale and KeyScale are how far scales follow the owner's steadiness:
	// over all keys, and from key to key.
	OwnScale, KeyScale float64
	SlowScale          float64 // how much wider the scale of a long interval is
	SteadyWeight       float64 // the power of its steadiness that a feature weighs

	Saturation float64 // the most, in scales, that one feature can cost
	Softness   float64 // how much further than the nearest a stored typing can be and still count
	Recency    float64 // the power of a typing's weight in the centre that is its weight as a neighbour
	Fluency    float64 // how far the fluent times lean to the shortest, for each scale

	// CrowdTempo and CrowdHold multiply the common rhythm's times.
	CrowdTempo, CrowdHold float64
	UnknownTempo          float64 // multiplies its intervals again where keys are unknown
	CrowdSaturation       float64 // as Saturation, for distances from the crowd, in steps
	Predicted             float64 // how much of the common rhythm's pattern is believed
	// Of what else the owner does, some is taken to be the password's own: of the
	// tempo, of the pattern, and of the pattern where keys are unknown.
	SharedTempo, SharedPattern, SharedUnknown float64
	// Stretch is how much is forgiven of a typing that only overdoes or
	// underdoes the crowd's pattern, when asking whether it is common.
	Stretch float64

	Calibration float64 // how far the threshold follows the scores of the owner's own typings
	LengthPower float64 // how evidence grows with the number of keys
}

// Evidence is what a verdict rests on, or the weights of the same. Weighed, it
// adds up to the log-odds that the owner is typing.
type Evidence struct {
	// Terms describe the try, for each kind of feature. They make the score.
	Terms [fullKinds][termCount]float64
	// Traits describe the model. They make the threshold.
	Traits [traitCount]float64
}

// Retry is how much of a refusal's miss is taken off the threshold, until the
// refusal is forgiven.
type Retry float64

// MissLimit is the most that a refusal is taken to have missed by.
const MissLimit = 4.0

// Cost is for a refusal that scored so far above the threshold.
func (r Retry) Cost(miss float64) float64 { return float64(r) * saturate(max(miss, 0), MissLimit) }

// Tuned returns the model as other numbers would judge with it. Nil means the shipped ones.
func (m Model) Tuned(t *Tuning) Model {
	m.tuning = t
	return m.refitted()
}

// Evidence describes a try that can be scored, net of what the threshold takes
// from the owner's own typings.
func (m Model) Evidence(t Typing) Evidence {
	f := m.fitFor(t)
	e := Evidence{Terms: f.termsOf(f.complete(t), f.centre, unstored), Traits: f.traits}
	for kind := range f.kinds {
		vector(e.Terms[kind][:]).add(-f.Shape.Calibration, f.ownTerms[kind][:])
	}
	return e
}
