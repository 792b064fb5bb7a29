package eval

import (
	"math/rand/v2"

	"keyprint/eval/dataset"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// campaign is the thieves' side of a protocol.
type campaign struct {
	// The victims' accounts were made with these options. A thief has Budget tries at each.
	LoginOptions
	files   [][]dataset.Subject
	victims []victim
	// pressOnly says that the thieves send no release times.
	pressOnly bool
	seed      uint64
}

// victim is an owner, and their account at each moment when it is attacked.
type victim struct {
	file, subject int
	moments       []moment
}

// moment is an account just before one of its owner's logins.
type moment struct {
	account loginAccount
	// position is the index of the owner's next typing.
	position int
	// last is the owner's latest typing. Only the days protocol records it.
	last scorer.Typing
}

// attack returns a tally for each victim, which is empty if the thief cannot attack them.
func (c campaign) attack(t Thief) []loginTally {
	switch t {
	case Cold:
		return c.byHand(func(moment) int { return 0 })
	case Practised:
		return c.byHand(func(m moment) int { return m.position })
	case Script:
		return c.script()
	case Informed:
		return c.informed()
	case Searcher:
		return c.searcher()
	default:
		return c.listener()
	}
}

func (c campaign) rng(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(c.seed, uint64(stream))) //nolint:gosec // a stream is never negative
}

// sent returns typings as the machine of a file's owners gets them from a thief.
func (c campaign) sent(file int, typings ...scorer.Typing) []scorer.Typing {
	if !c.pressOnly && dataset.Signal(c.files[file]) == scorer.Full {
		return typings
	}
	out := make([]scorer.Typing, len(typings))
	for i, t := range typings {
		out[i] = t.PressOnly()
	}
	return out
}

// attackedWith counts the same tries at each of the victim's moments.
func (v victim) attackedWith(tries []scorer.Typing) (t loginTally) {
	for _, m := range v.moments {
		t.addAttack(m.account, tries)
	}
	return t
}

// byHand has every other subject try their own typings, from a position on.
func (c campaign) byHand(position func(moment) int) []loginTally {
	return InParallel(len(c.victims), c.Progress, func(i int) (t loginTally) {
		v := c.victims[i]
		for _, m := range v.moments {
			for subject, s := range c.files[v.file] {
				if last := len(s.Typings) - c.Budget; subject != v.subject && last >= 0 {
					t.addAttack(m.account, c.sent(v.file, s.Typings[min(position(m), last):][:c.Budget]...))
				}
			}
		}
		return t
	})
}

// listener replays what he overheard of the owner's latest typing.
func (c campaign) listener() []loginTally {
	return InParallel(len(c.victims), c.Progress, func(i int) (t loginTally) {
		v, rng := c.victims[i], c.rng(i)
		for _, m := range v.moments {
			tries := thief.Overheard(c.files[v.file][v.subject].Password, m.last, rng)
			t.addAttack(m.account, c.sent(v.file, tries...))
		}
		return t
	})
}

// habits returns each subject's median rhythm.
func habits(subjects []dataset.Subject) []scorer.Typing {
	return InParallel(len(subjects), nil, func(i int) scorer.Typing { return thief.Median(subjects[i].Typings) })
}

// victimsWhere returns the numbers of the victims that a thief can attack.
func (c campaign) victimsWhere(canAttack func(victim) bool) (numbers []int) {
	for i, v := range c.victims {
		if canAttack(v) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// halves parts victims into the odd and the even. A thief who studies accounts does so on one half, and is counted on
// the other.
func halves(victims []int) (parts [2][]int) {
	for n, victim := range victims {
		parts[n%2] = append(parts[n%2], victim)
	}
	return parts
}

// stillShut returns the accounts that the tries do not open, as the tries leave them.
func (v victim) stillShut(tries []scorer.Typing) (shut []loginAccount) {
	for _, m := range v.moments {
		if a := m.account; a.attackInPlace(tries) == 0 {
			shut = append(shut, a)
		}
	}
	return shut
}
