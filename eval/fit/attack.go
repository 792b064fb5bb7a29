package main

import (
	"math/rand/v2"

	"keyprint/eval"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// searchable reports whether the stage has enough owners for a thief to study.
func (s *stage) searchable() bool { return len(s.owners) >= eval.SearcherOwners }

// choose returns the best tries among some random variations of a rhythm.
func choose(moments []moment, rhythm scorer.Typing, rng *rand.Rand) []scorer.Typing {
	const variations = 40
	return pickTries(moments, rng, func(_ int, margins thief.Margins) scorer.Typing {
		candidates := make([]scorer.Typing, variations)
		for i := range candidates {
			candidates[i] = variation(rng).Of(rhythm)
		}
		return thief.Best(candidates, margins)
	})
}

// climb returns the searcher's tries, each found from its own start. He searches longer where the view weighs more.
func (s *stage) climb(moments []moment, starts []scorer.Typing, rng *rand.Rand) []scorer.Typing {
	steps := int(160 * (1 + s.weight))
	return pickTries(moments, rng, func(try int, margins thief.Margins) scorer.Typing {
		return thief.Search(starts[try], margins, steps, rng)
	})
}

// attack has the scripted thieves study one round's accounts, and adds their tries to the stage's. In every other
// round the searcher starts afresh, in case a better hill has appeared. In the rest he climbs on from his last tries.
func (s *stage) attack(moments []moment, crowd *scorer.Crowd, rng *rand.Rand) {
	starts := choose(moments, s.recorded(moments[0], rng), rng)
	s.chosen = [][]scorer.Typing{choose(moments, s.common(moments[0], crowd), rng), starts}
	if len(s.found)%2 == 1 {
		starts = s.found[len(s.found)-1]
	}
	s.found = append(s.found, s.climb(moments, starts, rng))
}

func pickTries(moments []moment, rng *rand.Rand, pick func(int, thief.Margins) scorer.Typing) []scorer.Typing {
	const sampleSize = 80
	targets := make([]thief.Target, len(moments))
	for i, m := range moments {
		targets[i] = thief.ModelTarget(m.model, 0)
	}
	return thief.InTurn(targets, eval.Tries, sampleSize, rng, pick)
}
