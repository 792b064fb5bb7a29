package thief

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"keyprint/scorer"
)

// Margins says by how much a typing passes at each account under attack. A
// negative margin is a refusal.
type Margins func(scorer.Typing) []float64

// Search climbs from start to a typing that opens many of the accounts.
func Search(start scorer.Typing, margins Margins, steps int, rng *rand.Rand) scorer.Typing {
	best, bestMargins := start, margins(start)
	scatter := spread(bestMargins)
	if !(scatter > 0) {
		// Margins that have no spread give the search nothing to climb.
		return start
	}
	for step := range steps {
		// A count of opened accounts is flat nearly everywhere, so near misses
		// count too, and less so as the search goes on.
		softness := scatter * (0.4 - 0.28*float64(step)/float64(steps))
		next := neighbour(best, rng)
		if m := margins(next); opened(m, softness) > opened(bestMargins, softness) {
			best, bestMargins = next, m
		}
	}
	return best
}

// Best returns the candidate that comes nearest to opening the most accounts.
func Best(candidates []scorer.Typing, margins Margins) scorer.Typing {
	const softness = 0.5
	counts := make([]float64, len(candidates))
	for i, t := range candidates {
		counts[i] = opened(margins(t), softness)
	}
	return candidates[floats.MaxIdx(counts)]
}

// spread is half the distance between the quartiles.
func spread(margins []float64) float64 {
	if len(margins) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(margins))
	return (sorted[3*len(sorted)/4] - sorted[len(sorted)/4]) / 2
}

func opened(margins []float64, softness float64) float64 {
	sum := 0.0
	for _, m := range margins {
		sum += 1 / (1 + math.Exp(-m/softness))
	}
	return sum
}

// neighbour changes the whole typing a little, or a few of its times by more.
func neighbour(t scorer.Typing, rng *rand.Rand) scorer.Typing {
	if rng.IntN(5) == 0 {
		return Change{0.12 * rng.NormFloat64(), 0.08 * rng.NormFloat64(), 0.1 * rng.NormFloat64()}.Of(t)
	}
	t = slices.Clone(t)
	for range 1 + rng.IntN(2) {
		if k := &t[rng.IntN(len(t))]; k.Hold >= 0 && rng.IntN(2) == 0 {
			k.Hold = Stretched(k.Hold, 0.15*rng.NormFloat64())
		} else {
			k.Interval = Stretched(k.Interval, 0.25*rng.NormFloat64())
		}
	}
	return t
}
