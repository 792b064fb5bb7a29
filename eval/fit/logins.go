package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"keyprint/eval"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// costs is the choice that the data cannot make: what each kind of mistake is worth, against the others. The threshold
// is meant to lie where an owner needs the fallback as often as a practised thief gets in, so those two weigh most.
// The other thieves only keep holes from opening. The costs were chosen with all the sets' figures in view.
type costs struct {
	fallback, firstFallback float64
	// retype is the cost of refusing one of an owner's tries.
	retype float64
	// afterThief is the cost when an owner needs the fallback after a thief's try.
	afterThief                        float64
	cold, practised, script, searcher float64
	// wild is the cost of passing a typing that is nothing like the owner's.
	wild float64
	// caution lowers the finished thresholds, in log-odds, and the other two go into the rule as they are.
	caution, room, sameTypist float64
}

var costsOf = map[scorer.Signal]costs{
	scorer.Full: {
		fallback: 18, firstFallback: 26, retype: 1, afterThief: 0.15,
		cold: 0.7, practised: 6.5, script: 0.3, searcher: 1, wild: 1,
		caution: -0.1, room: 2.8, sameTypist: 4.5,
	},
	scorer.Press: {
		fallback: 18, firstFallback: 30, retype: 1, afterThief: 0.2,
		cold: 0.5, practised: 6, script: 0.4, searcher: 2, wild: 1,
		caution: 0.05, room: 2.2, sameTypist: 2.5,
	},
}

// login is a run of tries at one account, which ought to pass or ought not to.
type login struct {
	tries  []scorer.Typing
	owner  bool
	weight float64
}

// sample is the logins that were drawn at one moment.
type sample struct {
	moment
	logins []login
}

// samples makes one round's examples. Nearly all are easy, so it keeps those
// with the chance that they have of going wrong, and weighs them up to match.
func (s *stage) samples(tuning *scorer.Tuning, signal scorer.Signal, rng *rand.Rand) (samples []sample) {
	moments := s.live(tuning)
	if s.searchable() {
		s.attack(moments, &tuning.Crowd, rng)
	}
	for _, m := range moments {
		kept, c := sample{moment: m}, costsOf[signal]
		for _, example := range slices.Concat(s.ownersLogins(m, c, rng), s.thievesLogins(m, &tuning.Crowd, c, rng)) {
			if slices.ContainsFunc(example.tries, func(t scorer.Typing) bool { return !t.Usable() }) {
				continue
			}
			margins := make([]float64, len(example.tries))
			for i, t := range example.tries {
				margins[i], _ = thief.ModelTarget(m.model, 0)(t, nil)
			}
			wrong, _, _ := chanceToPass(margins, ruleOf(tuning, signal).Retry)
			if example.owner {
				wrong = 1 - wrong
			}
			if keep := min(1, 0.04+3*wrong); rng.Float64() < keep {
				example.weight *= m.share / keep
				kept.logins = append(kept.logins, example)
			}
		}
		if len(kept.logins) > 0 {
			samples = append(samples, kept)
		}
	}
	return samples
}

func (s *stage) ownersLogins(m moment, c costs, rng *rand.Rand) []login {
	tries := s.subjects[m.subject].Typings[m.position:][:eval.Tries]
	afterThief := slices.Concat(s.byHand(m, m.position, rng)[:1], tries[:2])
	logins := []login{{tries, true, c.fallback}, {afterThief, true, c.afterThief}}
	if m.first {
		logins[0].weight = c.firstFallback
	}
	for i := range tries {
		logins = append(logins, login{tries[i : i+1], true, c.retype / eval.Tries})
	}
	return logins
}

// thievesLogins draws scripts from wider ranges than the days protocol's, and
// from no grid, so that the fit learns nothing about those grids.
func (s *stage) thievesLogins(m moment, crowd *scorer.Crowd, c costs, rng *rand.Rand) (logins []login) {
	draw := func(n int, weight float64, tries func() []scorer.Typing) {
		for range n {
			logins = append(logins, login{tries(), false, weight * (1 + s.thiefBonus) / float64(n)})
		}
	}
	own := s.subjects[m.subject]
	common := s.common(m, crowd)
	draw(2, c.cold, func() []scorer.Typing { return s.byHand(m, 0, rng) })
	draw(10, c.practised, func() []scorer.Typing { return s.byHand(m, m.position, rng) })
	draw(1, c.script/2, func() []scorer.Typing { return varied(common, rng) })
	draw(2, c.script/2, func() []scorer.Typing { return varied(s.recorded(m, rng), rng) })
	draw(1, c.wild, func() []scorer.Typing { return []scorer.Typing{wild(own.Typings[m.position], rng)} })
	if len(s.found) > 0 {
		draw(1, c.script/2, func() []scorer.Typing { return s.chosen[rng.IntN(len(s.chosen))] })
		draw(1, c.searcher/2, func() []scorer.Typing { return s.found[len(s.found)-1] })
		draw(2, c.searcher/3, func() []scorer.Typing { return s.found[rng.IntN(len(s.found))] })
	} else {
		draw(3, c.searcher, func() []scorer.Typing { return varied(s.recorded(m, rng), rng) })
	}
	return logins
}

// byHand returns another subject's tries from a position on.
func (s *stage) byHand(m moment, position int, rng *rand.Rand) []scorer.Typing {
	typings := s.subjects[(m.subject+1+rng.IntN(len(s.subjects)-1))%len(s.subjects)].Typings
	return typings[min(position, len(typings)-eval.Tries):][:eval.Tries]
}

// common is the rhythm that the crowd predicts.
func (s *stage) common(m moment, crowd *scorer.Crowd) scorer.Typing {
	own := s.subjects[m.subject]
	common := crowd.Rhythm(own.Password, len(own.Typings[0]))
	if own.Typings[0].Signal() == scorer.Press {
		return common.PressOnly()
	}
	return common
}

// recorded is the median of a few recordings of other people.
func (s *stage) recorded(m moment, rng *rand.Rand) scorer.Typing {
	var typings []scorer.Typing
	for range 12 {
		typings = append(typings, s.byHand(m, rng.IntN(len(s.subjects[m.subject].Typings)), rng)...)
	}
	return thief.Median(typings)
}

func variation(rng *rand.Rand) thief.Change {
	return thief.Change{
		Tempo:   -0.1 + 0.3*rng.NormFloat64(),
		Hold:    0.18 * rng.NormFloat64(),
		Flatten: 0.15 + 0.3*rng.NormFloat64(),
	}
}

func varied(rhythm scorer.Typing, rng *rand.Rand) (tries []scorer.Typing) {
	for range eval.Tries {
		// Some add noise, or the fit would learn only that scripts are too smooth.
		noise := max(0, 0.12*rng.NormFloat64())
		tries = append(tries, shaken(variation(rng).Of(rhythm), func() float64 { return noise * rng.NormFloat64() }))
	}
	return tries
}

// wild is the owner's typing with every time far off. No data set has such
// typings, so without them nothing would tie the score down there.
func wild(t scorer.Typing, rng *rand.Rand) scorer.Typing {
	slower := rng.Float64()
	return shaken(t, func() float64 { return math.Copysign(0.6+rng.Float64(), slower-rng.Float64()) })
}

func shaken(t scorer.Typing, log func() float64) scorer.Typing {
	out := make(scorer.Typing, len(t))
	for i, k := range t {
		out[i] = scorer.Key{Interval: thief.Stretched(k.Interval, log()), Hold: thief.Stretched(k.Hold, log()*0.7)}
	}
	return out
}
