package eval

import (
	"math/rand/v2"

	"keyprint/eval/dataset"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

const (
	// SearcherOwners is the fewest owners of one password that give the searcher enough to study.
	SearcherOwners = 10
	// searcherSteps is the length of the search for each try.
	searcherSteps = 800
	// searcherAccounts is the most accounts that a search tries each step on.
	searcherAccounts = 400
	// inventedOwners is how many people the script makes up for each password.
	inventedOwners = 150
)

// searcher studies the accounts of half of a file's owners, and attacks the other half.
func (c campaign) searcher() []loginTally {
	tallies := make([]loginTally, len(c.victims))
	for file, subjects := range c.files {
		victims := c.victimsWhere(func(v victim) bool { return v.file == file })
		if len(victims) < SearcherOwners {
			continue
		}
		start, sides := c.sent(file, thief.Median(habits(subjects)))[0], halves(victims)
		for side, tries := range InParallel(len(sides), c.Progress, func(side int) []scorer.Typing {
			var studied []thief.Target
			for _, i := range sides[side] {
				for _, m := range c.victims[i].moments {
					studied = append(studied, m.account.target())
				}
			}
			return c.search(studied, start, c.rng(side))
		}) {
			for _, i := range sides[1-side] {
				tallies[i] = c.victims[i].attackedWith(tries)
			}
		}
	}
	return tallies
}

// script is the searcher with no recordings and no real accounts to study. He makes up owners of the password.
func (c campaign) script() []loginTally {
	triesByFile := InParallel(len(c.files), c.Progress, func(file int) []scorer.Typing {
		if len(c.victimsWhere(func(v victim) bool { return v.file == file })) == 0 {
			return nil
		}
		sample, rng := c.files[file][0], c.rng(file)
		common := scorer.CommonRhythm(sample.Password, len(sample.Typings[0]))
		if dataset.Signal(c.files[file]) == scorer.Press {
			common = common.PressOnly()
		}
		return c.search(c.inventAccounts(sample.Password, common, rng), c.sent(file, common)[0], rng)
	})
	return InParallel(len(c.victims), nil, func(i int) loginTally {
		return c.victims[i].attackedWith(triesByFile[c.victims[i].file])
	})
}

// inventAccounts returns each invented owner's account on one of its first four days.
func (c campaign) inventAccounts(password string, common scorer.Typing, rng *rand.Rand) (accounts []thief.Target) {
	sessions := []int{scorer.OrdinaryEnrolment, Tries, Tries, Tries, Tries}
	for i := range inventedOwners {
		day := 1 + i%(len(sessions)-1)
		moments, _ := liveDays(thief.InventOwner(password, common, sessions[:1+day], rng), c.LoginOptions)
		accounts = append(accounts, moments[day-1].account.target())
	}
	return accounts
}

func (c campaign) search(studied []thief.Target, start scorer.Typing, rng *rand.Rand) []scorer.Typing {
	return thief.InTurn(studied, c.Budget, searcherAccounts, rng, func(_ int, margins thief.Margins) scorer.Typing {
		return thief.Search(start, margins, searcherSteps, rng)
	})
}
