package eval

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"keyprint/eval/thief"
	"keyprint/scorer"
)

// informed picks among variations of the other subjects' median rhythm, which come in one order for every victim.
func (c campaign) informed() []loginTally {
	tallies := make([]loginTally, len(c.victims))
	victims := c.victimsWhere(func(v victim) bool { return len(c.files[v.file]) > 1 })
	if len(victims) < 2 {
		return tallies
	}
	variations, sides := c.variations(victims), halves(victims)
	for side, studied := range sides {
		tries := make([][]scorer.Typing, len(c.victims))
		for range c.Budget {
			opened := make([]float64, len(variations[studied[0]]))
			for _, shares := range InParallel(len(studied), nil, func(i int) []float64 {
				return c.victims[studied[i]].openedBy(variations[studied[i]], tries[studied[i]])
			}) {
				floats.Add(opened, shares)
			}
			for _, i := range victims {
				tries[i] = append(tries[i], variations[i][floats.MaxIdx(opened)])
			}
		}
		for _, i := range sides[1-side] {
			tallies[i] = c.victims[i].attackedWith(tries[i])
		}
	}
	return tallies
}

// variations returns what the informed thief may try, indexed by the victim's number.
func (c campaign) variations(victims []int) [][]scorer.Typing {
	var habitsByFile [][]scorer.Typing
	for _, subjects := range c.files {
		habitsByFile = append(habitsByFile, habits(subjects))
	}
	variations := make([][]scorer.Typing, len(c.victims))
	for _, i := range victims {
		v := c.victims[i]
		others := slices.Delete(slices.Clone(habitsByFile[v.file]), v.subject, v.subject+1)
		variations[i] = c.sent(v.file, thief.Informed(thief.Median(others))...)
	}
	return variations
}

// openedBy gives the share of moments that each variation opens after the earlier tries.
func (v victim) openedBy(variations, earlier []scorer.Typing) []float64 {
	shares := make([]float64, len(variations))
	for _, a := range v.stillShut(earlier) {
		for i := range variations {
			shares[i] += float64(a.attack(variations[i:i+1])) / float64(len(v.moments))
		}
	}
	return shares
}
