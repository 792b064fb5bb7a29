package thief

import (
	"math/rand/v2"

	"keyprint/scorer"
)

// Target is an account under study. It says by how much a typing would pass after refusals with these misses, and by
// how much the typing itself misses. A negative margin is a refusal.
type Target func(t scorer.Typing, misses []float64) (margin, miss float64)

// ModelTarget is the Target that a model makes.
func ModelTarget(model scorer.Model, strictness scorer.Strictness) Target {
	return func(t scorer.Typing, misses []float64) (margin, miss float64) {
		j := model.Judge(t, misses, strictness)
		return j.Threshold - j.Score, j.Miss
	}
}

// InTurn picks a thief's tries one after another. Each is picked on a sample of the targets that the tries before it
// left shut, with those refusals counted.
func InTurn(
	targets []Target, count, sampleSize int, rng *rand.Rand, pick func(try int, margins Margins) scorer.Typing,
) (tries []scorer.Typing) {
	type shutTarget struct {
		judge  Target
		misses []float64
	}
	var shut []shutTarget
	for _, target := range targets {
		shut = append(shut, shutTarget{judge: target})
	}
	for try := range count {
		rng.Shuffle(len(shut), func(i, j int) { shut[i], shut[j] = shut[j], shut[i] })
		sample := shut[:min(len(shut), sampleSize)]
		tries = append(tries, pick(try, func(t scorer.Typing) []float64 {
			margins := make([]float64, len(sample))
			for i, target := range sample {
				margins[i], _ = target.judge(t, target.misses)
			}
			return margins
		}))
		var stillShut []shutTarget
		for _, target := range shut {
			if margin, miss := target.judge(tries[try], target.misses); margin < 0 {
				stillShut = append(stillShut, shutTarget{target.judge, append(target.misses, miss)})
			}
		}
		shut = stillShut
	}
	return tries
}
