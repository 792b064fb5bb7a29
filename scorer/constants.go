package scorer

import "time"

// The population is measured on the 33 subjects of the GREYC data set (Giot,
// El-Abed and Rosenberger, 2009) who have fewer than 50 typings, and so take no
// part in the logins protocol.
var (
	// typicalKey holds their median times.
	typicalKey = Key{Interval: 200 * time.Millisecond, Hold: 80 * time.Millisecond}
	// spread is, by kind, their mean distance from typicalKey.
	spread = [fullKinds]float64{0.42, 0.53, 0.20, 0.84, 0.30, 0.22}
	// typicalStep is, by kind, their median change from one typing to the next.
	typicalStep = [fullKinds]float64{0.18, 0.28, 0.12, 0.32, 0.13, 0.18}
)

// kindRule says how one kind of feature counts.
type kindRule struct {
	weight float64 // its share of the distance
	rarity float64 // how much less a time costs for being unusual in the population
	// pattern is how much of the owner's key-to-key pattern is taken to be the
	// password's own: an awkward reach is slow for everyone.
	pattern float64
	// drifts is set for times that shorten with practice and lengthen with a stumble.
	drifts bool
}

// signalRule holds what differs between the signals.
type signalRule struct {
	kinds []kindRule
	// prior is the threshold that suits a typist of whom nothing is known.
	prior float64
	// notch is the change of threshold that roughly doubles or halves an error rate.
	notch float64
	// The log-odds of twice the error rate is errorOdds when genuine and impostor
	// scores coincide, and falls by errorSlope as they part.
	errorOdds, errorSlope float64
}

// Everything from here on is tuned. docs/accuracy.md says on whom.
var (
	pressRule = signalRule{prior: 2.68, notch: 0.11, errorOdds: 0.2, errorSlope: 2.5, kinds: []kindRule{
		interval:      {weight: 0.71, rarity: 0.06, pattern: 0.9, drifts: true},
		intervalRatio: {weight: 0.29, rarity: 0.33, pattern: 0.44},
	}}
	fullRule = signalRule{prior: 3.02, notch: 0.06, errorOdds: 0.7, errorSlope: 3.7, kinds: []kindRule{
		interval:      {weight: 0.04, drifts: true},
		intervalRatio: {weight: 0.135, rarity: 0.19, pattern: 0.44},
		hold:          {weight: 0.31, rarity: 0.125},
		flight:        {weight: 0.27, rarity: 0.09, pattern: 0.18, drifts: true},
		bigram:        {weight: 0.125, drifts: true},
		holdRatio:     {weight: 0.12, rarity: 0.115},
	}}
)

// The centre and the scales. A memory is the age, in typings, at which a
// typing's weight has fallen to 1/e.
const (
	centreMemory = 3.0
	centreFloor  = 0.025 // the weight that even the oldest typing keeps
	scaleMemory  = 25.0
	stepsInScale = 1.3 // a step between two typings is this much larger than a scale
	priorSteps   = 1.5 // how many of the owner's steps the population's is worth

	// These three are in typical steps.
	stepCap    = 2.9
	priorScale = 0.7
	minScale   = 0.3

	regressionPower = 0.3 // 1 would be the paper's inverse errors, 0 equal weights
)

// The score.
const (
	centreShare = 0.35 // the rest goes to the nearest stored typings
	neighbours  = 3
	ageCost     = 0.18 // per unit of log(1 + age/ageUnit)
	ageUnit     = 8.0
	saturation  = 5.5  // the most, in scales, that one feature can cost
	lead        = 2.0  // how far, in scales, the centre is moved ahead of a drift
	slowRelief  = 0.16 // how much less a drifting time costs when slow, and more when fast
	rarityCap   = 4.0  // in spreads
	sharedTempo = 0.6  // how much of the owner's tempo is taken to be the password's own
	unknownCost = 1.7  // what a feature costs when it was not measured
)

// A typing is too flat when its mean interval ratio, as a logarithm, is below
// both flatRatio and flatShare of the centre's.
const (
	flatRatio = 0.17
	flatShare = 0.7
	flatCost  = 5.0
)

// The threshold.
const (
	genuineShare  = 0.3 // the rest goes to the prior
	impostorShare = 0.28
	heldOut       = 16 // how many of the latest typings give genuine scores
	// The threshold lies at least and at most this far above the median genuine score.
	minMargin = 0.1
	maxMargin = 0.9
)

// The prior threshold holds as it stands for a password of priorKeys and a
// model of priorTypings. It stops following them below the floors.
const (
	priorKeys, keysFloor       = 11.0, 9
	priorTypings, typingsFloor = 40.0, 15
	notchesPerShortness        = 1.5
	notchesPerLogTypings       = 0.5
)

// erraticScale is the scale, in typical steps, that has a steadiness of 0.
const erraticScale = 1.2

// Retries and learning.
const (
	// A refusal lowers the threshold by refusalCost plus the amount by which it
	// missed, up to refusalCap, times its resemblance to the try.
	refusalCost = 0.09
	refusalCap  = 0.5
	// evenResemblance is that of a try which is as near to the refusal as to the owner.
	evenResemblance  = 0.58
	resemblanceSlope = 0.8
	// sameTypist is the furthest apart that two typings of one login are taken to be one person's.
	sameTypist = 1.8
)
