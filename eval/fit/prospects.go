package main

import (
	"math/rand/v2"
	"slices"

	"keyprint/eval"
	"keyprint/scorer"
)

// fitProspects fits the estimates that enroll and status show, to the break-ins
// that the finished rule allows over the next week of logins.
func (t trainer) fitProspects() {
	const thieves, week = 8, 7
	var ordinary, worst []example
	for _, both := range eval.InParallel(len(t.stages), nil, func(i int) (both [2][]example) {
		s, rng := t.stages[i], t.rng(rounds, i)
		moments := s.live(t.tuning)
		searched := s.searchOthers(moments, rng)
		foretell := func(from moment, coming []moment) {
			prospects := from.model.Prospects()
			attack := func(m moment, tries []scorer.Typing, share float64) example {
				return example{[][]float64{prospects[:]}, passesAt(m.model, tries) > 0, from.share * share}
			}
			for range thieves {
				m := coming[rng.IntN(len(coming))]
				both[0] = append(both[0], attack(m, s.byHand(m, m.position, rng), 1.0/thieves))
			}
			if m := coming[rng.IntN(len(coming))]; searched[m.subject%2] != nil {
				both[1] = append(both[1], attack(m, searched[m.subject%2], 1))
			}
		}
		for i, m := range moments {
			coming := slices.Clone(moments[i:min(i+week, len(moments))])
			foretell(m, slices.DeleteFunc(coming, func(other moment) bool { return other.subject != m.subject }))
		}
		return both
	}) {
		ordinary, worst = append(ordinary, both[0]...), append(worst, both[1]...)
	}
	t.rule().Ordinary, t.rule().Worst = regress(ordinary), regress(worst)
}

// searchOthers gives the searcher's tries at the even subjects and at the odd, or none if he has too few to study.
// As in the days protocol, he has studied the other half.
func (s *stage) searchOthers(moments []moment, rng *rand.Rand) (tries [2][]scorer.Typing) {
	if !s.searchable() {
		return tries
	}
	for half := range tries {
		others := slices.DeleteFunc(slices.Clone(moments), func(m moment) bool { return m.subject%2 == half })
		starts := choose(others, s.recorded(moments[0], rng), rng)
		tries[half] = s.climb(others, s.climb(others, starts, rng), rng)
	}
	return tries
}

// regress is a plain logistic regression: the loss of logins of one try.
func regress(examples []example) scorer.Prospects {
	unknowns := len(scorer.Prospects{}) + 1
	p := problem{examples: examples, priors: slices.Repeat([]prior{{strength: 0.003}}, unknowns), hopeless: 0.001}
	return scorer.Prospects(p.solve(make([]float64, unknowns), 20))
}
