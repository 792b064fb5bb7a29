package detector

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	population  = 30
	generations = 25
	// elite is how many of the fittest subsets pass unchanged into the next generation.
	elite = 2
)

// subset has a byte for each feature: 1 if it is used, else 0. Being a string,
// it can key a map.
type subset string

func (s subset) pick(v vector) vector {
	out := make(vector, 0, len(v))
	for j := range len(s) {
		if s[j] == 1 {
			out = append(out, v[j])
		}
	}
	return out
}

// evolve searches the non-empty subsets of features by tournament selection,
// uniform crossover and mutation. It returns all that it tried, fittest first.
func evolve(rng *rand.Rand, features int, fitness func(subset) float64) []subset {
	var tried []subset
	known := map[subset]float64{}
	born := func(gene func(j int) byte) subset {
		genes := make([]byte, features)
		for j := range genes {
			genes[j] = gene(j)
		}
		if !slices.Contains(genes, 1) {
			genes[rng.IntN(features)] = 1
		}
		s := subset(genes)
		if _, ok := known[s]; !ok {
			known[s] = fitness(s)
			tried = append(tried, s)
		}
		return s
	}
	fitter := func(a, b subset) int { return cmp.Compare(known[b], known[a]) }

	var living []subset
	for range population {
		living = append(living, born(func(int) byte { return byte(rng.IntN(2)) }))
	}
	for range generations {
		slices.SortStableFunc(living, fitter)
		tournament := func() subset { return living[min(rng.IntN(population), rng.IntN(population))] }
		next := slices.Clone(living[:elite])
		for len(next) < population {
			parents := [2]subset{tournament(), tournament()}
			next = append(next, born(func(j int) byte {
				gene := parents[rng.IntN(2)][j]
				if rng.IntN(features) == 0 {
					gene ^= 1
				}
				return gene
			}))
		}
		living = next
	}
	slices.SortStableFunc(tried, fitter)
	return tried
}
