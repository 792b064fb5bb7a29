package typist_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"keyprint/scorer"
	"keyprint/scorer/typist"
)

// The end-to-end tests lean on this, so a new fit must keep it true.
func TestUsualAlwaysPassesAndImpostorNever(t *testing.T) {
	passwords := []string{
		"hunter2", "correct horse", ".tie5Roanl", "pässwörd-ñ", "correct horse battery staple", "Tr0ub4dor&3",
	}
	for seed := range uint64(120) {
		password, rng := passwords[seed%6], rand.New(rand.NewPCG(seed, 0))
		p := typist.New(seed, password)
		for _, size := range []int{5, 8, 20} {
			for _, signal := range []scorer.Signal{scorer.Full, scorer.Press} {
				sent := func(typing scorer.Typing) scorer.Typing {
					typing = slices.Clone(typing)
					for i := range typing[1:] {
						typing[i+1].Interval += time.Duration(rng.IntN(7)-3) * time.Millisecond
						typing[i+1].Hold += time.Duration(rng.IntN(7)-3) * time.Millisecond
					}
					if signal == scorer.Press {
						return typing.PressOnly()
					}
					return typing
				}
				m := scorer.Model{}.For(password)
				for _, typing := range p.Take(size) {
					m = m.Learn([]scorer.Typing{sent(typing)})
				}
				thief := sent(p.Impostor())
				if j := m.Judge(thief, nil, -1); j.Pass {
					t.Errorf("seed %d, %d %s typings: Impostor passes: %+v", seed, size, signal, j)
				}
				if j := m.Judge(sent(p.Usual()), m.Misses(thief, thief), 0); !j.Pass {
					t.Errorf("seed %d, %d %s typings: Usual fails after two refusals: %+v", seed, size, signal, j)
				}
				if q := m.Quality(); size == 20 && q.ExpectedError > scorer.GoodEnough {
					t.Errorf("seed %d, %s: not good enough to enforce: %+v", seed, signal, q)
				}
			}
		}
	}
}
