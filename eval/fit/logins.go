package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"keyprint/eval"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// costs is the choice that the data cannot make: what each kind of mistake is
// worth, against the others. They were chosen with all the sets' figures in view.
type costs struct {
	fallback, firstFallback           float64
	retype                            float64 // an owner's try is refused
	afterThief                        float64 // an owner needs the fallback after a thief's try
	cold, practised, script, searcher float64
	wild                              float64 // a typing passes that is nothing like the owner's
	// These move the finished thresholds, in log-odds: caution lowers them all, and
	// busy raises those of busy owners.
	caution, busy float64
	room          float64 // the rule's own
}

var costsOf = map[scorer.Signal]costs{
	scorer.Full: {
		fallback: 16, firstFallback: 42, retype: 0.6, afterThief: 0.15,
		cold: 1.3, practised: 0.9, script: 0.7, searcher: 3, wild: 2,
		caution: -0.2, busy: 0.5, room: 2.7,
	},
	scorer.Press: {
		fallback: 18, firstFallback: 58, retype: 0.7, afterThief: 0.2,
		cold: 2.2, practised: 0.8, script: 1.3, searcher: 2.4, wild: 2,
		caution: -0.01, busy: 0.6, room: 2.6,
	},
}

// login is a run of tries at one account, which ought to pass or ought not to.
type login struct {
	tries  []scorer.Typing
	owner  bool
	weight float64
}

// lesson is the logins at one moment.
type lesson struct {
	moment
	logins []login
}

// lessons makes one round's examples. Nearly all are easy, so it keeps those
// with the chance that they have of going wrong, and weighs them up to match.
func (s *stage) lessons(tuning *scorer.Tuning, signal scorer.Signal, rng *rand.Rand) (lessons []lesson) {
	moments := s.live(tuning)
	s.attack(moments, &tuning.Crowd, rng)
	for _, m := range moments {
		l := lesson{moment: m}
		for _, example := range slices.Concat(s.ownersLogins(m, costsOf[signal], rng), s.thievesLogins(m, &tuning.Crowd, costsOf[signal], rng)) {
			if slices.ContainsFunc(example.tries, func(t scorer.Typing) bool { return !t.Usable() }) {
				continue
			}
			margins := make([]float64, len(example.tries))
			for i, t := range example.tries {
				margins[i] = margin(m.model, t, nil)
			}
			wrong, _, _ := chanceToPass(margins, ruleOf(tuning, signal).Retry)
			if example.owner {
				wrong = 1 - wrong
			}
			if keep := min(1, 0.04+3*wrong); rng.Float64() < keep {
				example.weight *= m.share / keep
				l.logins = append(l.logins, example)
			}
		}
		if len(l.logins) > 0 {
			lessons = append(lessons, l)
		}
	}
	return lessons
}

func margin(model scorer.Model, t scorer.Typing, refused []scorer.Typing) float64 {
	j := model.Judge(t, model.Misses(refused...), 0)
	return j.Threshold - j.Score
}

func (s *stage) ownersLogins(m moment, c costs, rng *rand.Rand) []login {
	tries := s.subjects[m.subject].Typings[m.position:][:eval.Tries]
	logins := []login{{tries, true, c.fallback}, {slices.Concat(s.byHand(m, m.position, rng)[:1], tries[:2]), true, c.afterThief}}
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
			logins = append(logins, login{tries(), false, weight * (1 + s.wary) / float64(n)})
		}
	}
	own := s.subjects[m.subject]
	common := s.common(m, crowd)
	draw(4, c.cold, func() []scorer.Typing { return s.byHand(m, 0, rng) })
	draw(3, c.practised, func() []scorer.Typing { return s.byHand(m, m.position, rng) })
	draw(2, c.script/2, func() []scorer.Typing { return varied(common, rng) })
	draw(4, c.script/2, func() []scorer.Typing { return varied(s.recorded(m, rng), rng) })
	draw(1, c.wild, func() []scorer.Typing { return []scorer.Typing{wild(own.Typings[m.position], rng)} })
	if len(s.found) > 0 {
		draw(2, c.script/2, func() []scorer.Typing { return s.chosen[len(s.chosen)-1-rng.IntN(2)] })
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
	return thief.Change{Tempo: -0.1 + 0.3*rng.NormFloat64(), Hold: 0.18 * rng.NormFloat64(), Flatten: 0.15 + 0.3*rng.NormFloat64()}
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
