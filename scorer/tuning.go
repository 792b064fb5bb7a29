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
	// Fluctuation is, for each kind of feature, an ordinary change from one typing to the next.
	Fluctuation [fullKinds]float64

	// A memory is the age, in typings, at which a typing's weight has fallen to 1/e.
	CentreMemory, ScaleMemory float64
	// CentreFloor is the weight in the centre that even the oldest typing keeps.
	CentreFloor float64
	// Each of a sitting's n typings weighs n to the power of minus SittingDiscount.
	SittingDiscount float64
	// BreakWeight is the weight of a fluctuation between two sittings, where one within a sitting weighs 1.
	BreakWeight float64

	// PriorFluctuations is how many of the owner's own fluctuations the ordinary one is worth in a scale.
	PriorFluctuations float64
	// OwnScale and KeyScale are how far scales follow the owner's steadiness:
	// over all keys, and from key to key.
	OwnScale, KeyScale float64
	// SlowScale says how much wider the scale of a long interval is.
	SlowScale float64
	// SteadyWeight is the power to which a feature's steadiness is raised to give its weight.
	SteadyWeight float64

	// Saturation is the most, in scales, that one feature can cost.
	Saturation float64
	// Softness says how much further away than the nearest a stored typing can be and still count.
	Softness float64
	// Recency is the power to which a typing's weight in the centre is raised to give its weight as a neighbour.
	Recency float64
	// Fluency says how strongly the fluent times favour a time for each scale by which it is shorter.
	Fluency float64

	// CrowdTempo and CrowdHold multiply the common rhythm's times.
	CrowdTempo, CrowdHold float64
	// UnknownTempo multiplies the common rhythm's intervals again where the keys are unknown.
	UnknownTempo float64
	// CrowdSaturation is the most, in ordinary fluctuations, that one feature adds to a distance from the crowd.
	CrowdSaturation float64
	// Predicted says how much of the common rhythm's pattern is believed.
	Predicted float64
	// Part of the owner's departure from the common rhythm is put down to the password, and so expected of everyone.
	// These give that part for the tempo, for the pattern, and for the pattern where the keys are unknown.
	SharedTempo, SharedPattern, SharedUnknown float64
	// Stretch is how much is forgiven of a typing that only overdoes or
	// underdoes the crowd's pattern, when asking whether it is common.
	Stretch float64

	// Calibration says how far the threshold follows the scores of the owner's own typings.
	Calibration float64
	// LengthPower is the power of the number of keys with which the evidence grows.
	LengthPower float64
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

// Cost returns how much a refusal takes off the threshold, given how far above the threshold it scored.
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
