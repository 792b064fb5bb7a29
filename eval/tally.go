package eval

import "keyprint/scorer"

// loginTally counts logins, and how they went.
type loginTally struct {
	logins float64
	// first counts the logins that passed at the first try, and passed counts those that passed at any try.
	first, passed float64
	// passedElsewhere counts a thief's logins that passed from an unfamiliar place.
	passedElsewhere float64
}

// add counts a login that passed at the given try, counted from 1. A try of 0 means that none passed.
func (t *loginTally) add(try int) {
	t.logins++
	if try == 1 {
		t.first++
	}
	if try > 0 {
		t.passed++
	}
}

// addAttack counts a thief's tries at the owner's own place, and the same tries from an unfamiliar one.
func (t *loginTally) addAttack(a loginAccount, tries []scorer.Typing) {
	t.add(a.attack(tries))
	if a.attackFromElsewhere(tries) > 0 {
		t.passedElsewhere++
	}
}

// addMean counts all of a subject's logins as one, so that subjects weigh alike. It ignores a subject with none.
func (t *loginTally) addMean(subject loginTally) {
	if subject.logins > 0 {
		t.logins++
		t.first += subject.firstRate()
		t.passed += subject.passRate()
	}
}

func (t loginTally) firstRate() float64 { return t.first / t.logins }
func (t loginTally) passRate() float64  { return t.passed / t.logins }

// meanOf counts each subject's tally as one login.
func meanOf(subjects []loginTally) (all loginTally) {
	for _, t := range subjects {
		all.addMean(t)
	}
	return all
}
