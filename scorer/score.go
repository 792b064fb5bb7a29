package scorer

import (
	"math"
	"time"
)

// These are the terms of a score, for each kind of feature. A typing's level is the mean of those features, and its
// pattern is what remains. Every term is bounded, so that neither one stumble nor one absurd time decides. A new term
// must help on the data sets left out of a fit, since most describe the known typists better and other people worse.
const (
	// The first four terms are weighted, scaled Manhattan distances from the owner.

	// fromNearest is the distance from the nearest stored typings.
	fromNearest = iota
	// fromPattern is the distance from the centre, once the levels are made equal.
	fromPattern
	// fromLevel is the distance between the try's level and the centre's.
	fromLevel
	// fromFluent is the distance from the owner's fluent times.
	fromFluent
	// DistanceTerms is how many terms are distances. None has a negative weight.
	DistanceTerms
)

const (
	// tooFluent is the part of fromFluent that comes from times even shorter than the fluent ones.
	tooFluent = DistanceTerms + iota
	// rarePattern is the distance from the crowd, once the levels are made equal.
	rarePattern
	// rareLevel is the distance between the try's level and the crowd's.
	rareLevel
	// aboveCrowd is rareLevel with a sign, which is negative if the try's level is below the crowd's.
	aboveCrowd
	// agreement is the cosine between the try's and the owner's departures from the crowd.
	agreement
	// unevenness is the distance from a rhythm with no pattern.
	unevenness
	// timidity says how much less than the owner the try departs from the crowd.
	timidity
	termCount
)

type terms = [fullKinds][termCount]float64

// unstored is the age of a typing that is newer than every stored one.
const unstored = -1

// hiddenCost is added to the score for a typing's share of unknown times. Without
// it, a thief who types by hand would gain from the crowd's times in place of his own.
const hiddenCost = 3.0

// score is low for a typing that is near the owner's and far from other people's.
func (f *fit) score(t Typing) float64 {
	x := f.complete(t)
	score := f.weigh(f.termsOf(x, f.centre, unstored)) + hiddenCost*f.hiddenShare(t)
	if f.Room > 0 && (f.grosslyOff(x, interval) || f.signal == Full && f.grosslyOff(x, hold)) {
		return max(score, f.threshold+2*notch)
	}
	return score
}

// grosslyOff reports whether a third of one kind of time is nowhere near the
// owner's. Terms saturate, so exact holds could otherwise buy off any intervals.
func (f *fit) grosslyOff(x vector, kind int) bool {
	var off, all int
	for j := kind * f.keys; j < (kind+1)*f.keys; j++ {
		if f.even[j] == 0 {
			continue
		}
		all++
		if x[j] < f.plausible[j].low || x[j] > f.plausible[j].high {
			off++
		}
	}
	return off > 1 && 3*off >= all
}

func (f *fit) weigh(t terms) float64 {
	sum := 0.0
	for kind := range f.kinds {
		sum += vector(t[kind][:]).dot(f.Weights.Terms[kind][:])
	}
	return sum
}

// complete returns a try's features, with its unknown times taken from the
// crowd at the try's own pace. A thief could have typed those times himself,
// since they owe nothing to the owner, so hiding a time gains him nothing.
func (f *fit) complete(t Typing) vector {
	if f.hiddenShare(t) == 0 {
		return f.features(t)
	}
	intervals, holds := make(vector, len(t)), make(vector, len(t))
	for i, k := range t {
		intervals[i], holds[i] = logRatio(k.Interval, f.common[i].Interval), logRatio(k.Hold, f.common[i].Hold)
	}
	tempo, hold := intervals.median(), holds.median()
	paced := make(Typing, len(t))
	for i, k := range f.common {
		paced[i] = Key{stretched(k.Interval, tempo), stretched(k.Hold, hold)}
	}
	return f.features(t.filled(paced))
}

func logRatio(a, b time.Duration) float64 {
	return math.Log(max(seconds(a), instant.Seconds()) / seconds(b))
}

// hiddenShare is the share of the model's times that t lacks.
func (f *fit) hiddenShare(t Typing) float64 {
	var hidden, all float64
	count := func(usual, typed time.Duration) {
		if usual >= 0 {
			all++
			if typed < 0 {
				hidden++
			}
		}
	}
	for i, k := range f.usual {
		if i > 0 {
			count(k.Interval, t[i].Interval)
		}
		if f.signal == Full {
			count(k.Hold, t[i].Hold)
		}
	}
	return hidden / all
}

// termsOf measures x. If x is itself stored, age says where, and it is left out.
func (f *fit) termsOf(x, centre vector, age int) (t terms) {
	nearest := f.fromNearest(x, age)
	for kind := range f.kinds {
		t[kind][fromNearest] = f.length * nearest[kind]
		f.ownerTerms(&t[kind], kind, f.of(x, kind), f.of(centre, kind))
		f.crowdTerms(&t[kind], kind, f.of(x, kind), f.of(centre, kind))
	}
	return t
}

// distances gives the weighted, scaled Manhattan distance from x to y for each
// kind of feature, and their mean.
func (f *fit) distances(x, y vector) (byKind [fullKinds]float64, mean float64) {
	limit, n := f.Shape.Saturation, len(x)
	y, weight, perScale, j := y[:n], f.weight[:n], f.perScale[:n], 0
	for kind := range f.kinds {
		sum := 0.0
		for end := min(j+f.keys, n); j < end; j++ {
			z := math.Abs(x[j]-y[j]) * perScale[j]
			sum += weight[j] * z / (limit + z)
		}
		byKind[kind] = limit * sum
		mean += byKind[kind]
	}
	return byKind, mean / float64(f.kinds)
}

// fromNearest averages the distances to the stored typings, with most of the
// weight on the nearest few.
func (f *fit) fromNearest(x vector, age int) (byKind [fullKinds]float64) {
	total := 0.0
	for i, row := range f.rows {
		if i != age {
			d, mean := f.distances(x, row)
			w := f.asNeighbour[i] * fading(mean/f.Shape.Softness)
			vector(byKind[:]).add(w, d[:])
			total += w
		}
	}
	for kind := range byKind {
		byKind[kind] /= total
	}
	return byKind
}

// fading is close to exp(-x), and spares the innermost loop its cost.
func fading(x float64) float64 {
	y := 32 / (32 + x)
	for range 5 {
		y *= y
	}
	return y
}

// ownerTerms fills in the terms that compare x with the owner's centre and fluent times.
func (f *fit) ownerTerms(t *[termCount]float64, kind int, x, centre vector) {
	limit, weight, perScale := f.Shape.Saturation, f.of(f.weight, kind), f.of(f.perScale, kind)
	shift, total := 0.0, tiny
	for i := range x {
		z := (x[i] - centre[i]) * perScale[i]
		w := weight[i] * limit / (limit + math.Abs(z))
		shift, total = shift+w*(x[i]-centre[i]), total+w
	}
	shift /= total
	for i := range x {
		t[fromPattern] += f.length * weight[i] * saturate(math.Abs(x[i]-centre[i]-shift)*perScale[i], limit)
	}
	t[fromLevel] = saturate(math.Abs(shift)*weight.dot(perScale), limit)
	for i, fluent := range f.fluent[kind] {
		d := f.length * weight[i] * saturate(math.Abs(x[i]-fluent)*perScale[i], limit)
		t[fromFluent] += d
		if x[i] < fluent {
			t[tooFluent] += d
		}
	}
}

// crowdTerms fills in the terms that say how unusual x would be for other people.
func (f *fit) crowdTerms(t *[termCount]float64, kind int, x, centre vector) {
	even, crowd, pattern := f.of(f.even, kind), f.of(f.crowd, kind), f.of(f.crowdPattern, kind)
	limit, perFluctuation := f.Shape.CrowdSaturation, 1/f.Shape.Fluctuation[kind]
	level, crowdLevel := x.dot(even), crowd.dot(even)
	above, ownAbove := level-crowdLevel, centre.dot(even)-crowdLevel
	along, patternSize := 0.0, 1/(perFluctuation*perFluctuation)
	for i, w := range even {
		along += w * (x[i] - crowd[i]) * pattern[i]
		patternSize += w * pattern[i] * pattern[i]
	}
	along *= f.Shape.Stretch / patternSize
	// The sizes start above zero: a departure smaller than the noise has no direction.
	product, size, ownSize := 0.0, 0.25, 0.25
	for i, w := range even {
		departure, own := (x[i]-crowd[i]-above)*perFluctuation, (centre[i]-crowd[i]-ownAbove)*perFluctuation
		t[rarePattern] += f.length * w * saturate(math.Abs(departure-along*pattern[i]*perFluctuation), limit)
		t[unevenness] += f.length * w * saturate(math.Abs(x[i]-level)*perFluctuation, limit)
		product, size, ownSize = product+w*departure*own, size+w*departure*departure, ownSize+w*own*own
	}
	t[agreement] = f.length * product / math.Sqrt(size*ownSize)
	t[timidity] = f.length * max(0, 1-math.Sqrt(size/ownSize))
	t[rareLevel] = saturate(math.Abs(above)*perFluctuation, limit)
	t[aboveCrowd] = math.Copysign(t[rareLevel], above)
}
