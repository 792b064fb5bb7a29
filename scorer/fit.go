package scorer

import (
	"math"
	"slices"
)

// fit is a model worked out for one signal. Nothing changes it once it is made.
type fit struct {
	*Rule
	signal      Signal
	keys, kinds int
	// length says how much a password of this many keys proves, where one of ordinary length has 1.
	length float64
	// common is the rhythm in which the crowd types the password.
	common Typing
	// knownKeys is the share of that rhythm that is predicted from the password's keys.
	knownKeys float64
	// sittings is how many sittings the stored typings come from.
	sittings float64
	// youth is 1 for a model that holds only an enrolment, and falls with each further sitting and typing.
	youth float64
	// usual is the mean of the stored typings.
	usual  Typing
	pauses pauses

	// rows are the stored typings, newest first, with their gaps filled.
	rows []vector
	// These hold a number for each row: its weight in the centre and as a neighbour.
	inCentre, asNeighbour vector

	// These hold a number for each feature. Even and weight add up to 1 within
	// a kind, and are 0 for a feature that no stored typing has.
	even, weight     vector
	centre, perScale vector
	// crowd is where other people's features are expected to be.
	crowd vector
	// crowdPattern is crowd with its level subtracted.
	crowdPattern vector
	// plausible holds the range outside which a time is nowhere near the owner's.
	plausible []span
	// fluent has a number for each key, for the kinds that a hesitation lengthens.
	fluent [fullKinds]vector

	calibration
}

// An ordinary password has ordinaryKeys. The data say nothing of passwords
// longer than mostKeys.
const ordinaryKeys, mostKeys = 10.0, 22

// OrdinaryEnrolment is how many typings the scorer expects of an enrolment.
const OrdinaryEnrolment = 20

// newFit works out a model for one signal. The model must hold at least two typings.
func newFit(m Model, s Signal, rule *Rule, crowd *Crowd) *fit {
	f := &fit{Rule: rule, signal: s, keys: len(m.typings[0]), kinds: s.Kinds(), usual: Mean(m.typings)}
	f.length = math.Pow(float64(min(f.keys, mostKeys))/ordinaryKeys, f.Shape.LengthPower)
	f.common, f.knownKeys = crowd.rhythm(m.chars, f.keys)
	f.pauses = f.Shape.pausesOf(f.usual)
	f.even = f.Shape.features(f.usual, f.kinds, f.pauses)
	for j, x := range f.even {
		f.even[j] = 1
		if math.IsNaN(x) {
			f.even[j] = 0
		}
	}
	f.normalise(f.even)

	// measured is like f.rows, but its unknown times are not filled in.
	var measured []vector
	for _, t := range slices.Backward(m.typings) {
		x := f.features(t)
		measured = append(measured, x)
		if slices.ContainsFunc(x, math.IsNaN) {
			x = f.features(t.filled(f.usual))
		}
		f.rows = append(f.rows, x)
	}
	sittings := slices.Clone(m.sittings)
	slices.Reverse(sittings)
	f.weighRows(sittings)
	f.fitScales(measured, sittings)
	f.fitCentre()
	f.fitPlausible()
	f.fitFluent()
	f.fitCrowd()
	f.fitWeights()
	f.calibrate(m)
	return f
}

// features returns the features of t, with 0 for any that no stored typing has.
func (f *fit) features(t Typing) vector {
	x := f.Shape.features(t, f.kinds, f.pauses)
	for j, w := range f.even {
		if w == 0 {
			x[j] = 0
		}
	}
	return x
}

// of returns the part of x that holds one kind of feature.
func (f *fit) of(x vector, kind int) vector { return x[kind*f.keys:][:f.keys] }

// level is the mean of one kind of feature.
func (f *fit) level(x vector, kind int) float64 { return f.of(x, kind).dot(f.of(f.even, kind)) }

func (f *fit) normalise(weights vector) {
	for kind := range f.kinds {
		f.of(weights, kind).normalise()
	}
}

// weighRows favours the last few typings without forgetting the rest. Twenty
// typings in a row say less about tomorrow than twenty logins do.
func (f *fit) weighRows(sittings []int) {
	sizes := make(map[int]float64)
	for _, sitting := range sittings {
		sizes[sitting]++
	}
	f.sittings = float64(len(sizes))
	f.youth = min(1, OrdinaryEnrolment/float64(len(f.rows))) / f.sittings
	f.inCentre, f.asNeighbour = make(vector, len(f.rows)), make(vector, len(f.rows))
	for age, sitting := range sittings {
		recency := math.Exp(-float64(age)/f.Shape.CentreMemory) + f.Shape.CentreFloor
		logWeight := math.Log(recency) - f.Shape.SittingDiscount*math.Log(sizes[sitting])
		f.inCentre[age], f.asNeighbour[age] = math.Exp(logWeight), math.Exp(f.Shape.Recency*logWeight)
	}
	f.inCentre.normalise()
	f.asNeighbour.normalise()
}

// fitScales measures scatter by the fluctuations between consecutive typings, which
// neither drift nor a new keyboard inflates.
func (f *fit) fitScales(measured []vector, sittings []int) {
	// No single change counts for more than this many ordinary fluctuations.
	const limit = 4
	s, logs := &f.Shape, make(vector, len(f.even))
	fade := math.Exp(-1 / s.ScaleMemory)
	for j := range logs {
		perFluctuation := 1 / s.Fluctuation[j/f.keys]
		sum, total := s.PriorFluctuations*saturate(1, limit), s.PriorFluctuations
		recency, last := 1.0, unstored
		for age, row := range measured {
			if math.IsNaN(row[j]) {
				continue
			}
			if last != unstored {
				w := recency
				if sittings[age] != sittings[last] {
					w *= s.BreakWeight
				}
				sum += w * saturate(math.Abs(row[j]-measured[last][j])*perFluctuation, limit)
				total, recency = total+w, recency*fade
			}
			last = age
		}
		logs[j] = math.Log(max(sum/total, steadiest))
	}
	f.perScale = make(vector, len(logs))
	usual := f.features(f.usual)
	for kind := range f.kinds {
		level := f.level(logs, kind)
		f.scatter[kind] = level
		for i, own := range f.of(logs, kind) {
			slow := 0.0
			if kind == interval || kind == bigram {
				slow = f.of(usual, kind)[i] - f.level(usual, kind)
			}
			logScale := s.SlowScale*slow + s.OwnScale*level + s.KeyScale*(own-level)
			f.of(f.perScale, kind)[i] = math.Exp(-logScale) / s.Fluctuation[kind]
		}
	}
}

// steadiest is the least scatter, in ordinary fluctuations, that is believed of a person.
const steadiest = 0.25

// fitCentre takes the mean, and then takes it again with less weight on the
// times that lie far from it, so that one stumble does not move it.
func (f *fit) fitCentre() {
	mean, total := make(vector, len(f.even)), make(vector, len(f.even))
	for age, row := range f.rows {
		mean.add(f.inCentre[age], row)
	}
	f.centre = make(vector, len(mean))
	for age, row := range f.rows {
		for j, x := range row {
			w := f.inCentre[age] / (f.Shape.Saturation + math.Abs(x-mean[j])*f.perScale[j])
			f.centre[j], total[j] = f.centre[j]+w*x, total[j]+w
		}
	}
	for j := range mean {
		f.centre[j] /= total[j]
	}
}

// span is a range of one feature's values.
type span struct{ low, high float64 }

// fitPlausible allows each time to be about two and a half times as long or as short as the owner's.
func (f *fit) fitPlausible() {
	// This is the logarithm of that factor.
	const furthest = 0.9
	f.plausible = make([]span, len(f.centre))
	for j, centre := range f.centre {
		f.plausible[j] = span{centre - furthest, centre + furthest}
		if j/f.keys == interval {
			centre = f.pauses.restore(centre)
			f.plausible[j] = span{f.pauses.compress(centre - furthest), f.pauses.compress(centre + furthest)}
		}
	}
}

// fitFluent finds the owner's times when she does not hesitate, which change less
// from day to day than her usual ones: a mean that leans to the shortest.
func (f *fit) fitFluent() {
	const mostLean = 4
	for _, kind := range []int{interval, flight, bigram} {
		for j := kind * f.keys; j < min((kind+1)*f.keys, len(f.centre)); j++ {
			sum, total := 0.0, 0.0
			for age, row := range f.rows {
				lean := f.Shape.Fluency * (f.centre[j] - row[j]) * f.perScale[j]
				w := f.inCentre[age] * math.Exp(clamp(lean, -mostLean, mostLean))
				sum, total = sum+w*row[j], total+w
			}
			f.fluent[kind] = append(f.fluent[kind], sum/total)
		}
	}
}

// fitCrowd guesses how other people type this password, which only the owner
// has been seen to type: as its keys predict, moved part of the way to the owner.
func (f *fit) fitCrowd() {
	s, common := &f.Shape, slices.Clone(f.common)
	tempo := math.Log(s.CrowdTempo) + (1-f.knownKeys)*math.Log(s.UnknownTempo)
	for i, k := range common {
		common[i] = Key{stretched(k.Interval, tempo), stretched(k.Hold, math.Log(s.CrowdHold))}
	}
	f.crowd, f.crowdPattern = f.features(common), make(vector, len(f.even))
	shared := f.knownKeys*s.SharedPattern + (1-f.knownKeys)*s.SharedUnknown
	for kind := range f.kinds {
		crowdLevel, ownLevel := f.level(f.crowd, kind), f.level(f.centre, kind)
		for j := kind * f.keys; j < (kind+1)*f.keys; j++ {
			predicted := s.Predicted * (f.crowd[j] - crowdLevel)
			f.crowdPattern[j] = predicted + shared*(f.centre[j]-ownLevel-predicted)
			f.crowd[j] = crowdLevel + s.SharedTempo*(ownLevel-crowdLevel) + f.crowdPattern[j]
		}
	}
}

// fitWeights gives more to the features that the owner types most steadily.
func (f *fit) fitWeights() {
	f.weight = make(vector, len(f.even))
	for j, even := range f.even {
		f.weight[j] = even * math.Exp(f.Shape.SteadyWeight*math.Log(f.perScale[j]))
	}
	f.normalise(f.weight)
}
