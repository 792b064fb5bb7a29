package account

import (
	"errors"
	"testing"
	"time"

	"keyprint/scorer"
)

func learning(t *testing.T) *world {
	w := newWorld(t)
	w.root(Start{Terms: Terms{Phase: Learning}})
	return w
}

func invited(t *testing.T) *world {
	w := newWorld(t)
	w.root(Start{Terms: Terms{Phase: Invited, Then: Enforced, Within: 7 * day}})
	return w
}

func TestAStrangerCannotHurryLearning(t *testing.T) {
	w := learning(t)
	for range 100 {
		if e := w.try(desk, impostor); e.Ask != NoQuestion {
			t.Fatal("he was offered the fallback")
		}
	}
	if got := w.standing().Typings; got != dailyTypings {
		t.Errorf("one day taught %d typings", got)
	}
}

func TestOnlyTheOwnerEndsLearningAndAStrangersTypingsAreDropped(t *testing.T) {
	for strangers := range 6 {
		w := learning(t)
		for range strangers {
			w.try(desk, impostor)
		}
		for i := range EnrolTypings {
			if i%dailyTypings == 0 {
				w.wait(day)
			}
			w.try(desk, w.next())
		}
		w.wait(day)
		// He has one guess a day, however good the next would be.
		if w.try(desk, impostor).Ask != NoQuestion || w.try(desk, usual).Ask != NoQuestion {
			t.Fatalf("with %d typings of his own, the stranger was offered the fallback", strangers)
		}
		w.wait(day)
		e := w.try(desk, usual)
		if w.standing().Phase != Learning {
			t.Fatal("she is enforced before she holds a fallback")
		}
		w.must(w.equip(e))
		w.want(w.try(desk, impostor), Refuse)
		w.want(w.try(desk, usual), Pass)
	}
}

func TestAnInvitationGoesOnOverSeveralLogins(t *testing.T) {
	w := invited(t)
	w.practise(w.try(desk, w.next()), 9)
	w.wait(day)
	for _, typing := range []scorer.Typing{impostor, impostor, impostor, usual} {
		if e := w.try(desk, typing); e.Ask != NoQuestion || w.standing().Typings != 10 {
			t.Fatalf("a stranger goes on from %d typings", w.standing().Typings)
		}
	}
	w.wait(day)
	w.must(w.equip(w.practise(w.try(desk, usual), 20)))
	w.want(w.try(desk, impostor), Refuse)
}

func TestAnInvitationExpiresEvenAtThePrompt(t *testing.T) {
	w := invited(t)
	w.wait(7*day - time.Minute)
	e := w.practise(w.try(desk, w.next()), 30)
	w.wait(time.Minute)
	if err := w.equip(e); !errors.Is(err, ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	if w.want(w.try(desk, usual), NotEnforced, InvitationExpired).Ask != NoQuestion || w.standing().Stalled == "" {
		t.Error("she may still enrol, or status does not say that she has stalled")
	}
}

func TestRootsEnrolmentOvertakesALoginThatWaits(t *testing.T) {
	w := invited(t)
	e := w.practise(w.try(desk, w.next()), 30)
	w.enrol()
	if err := w.equip(e); !errors.Is(err, ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	w.want(w.do(Leave{e.Login}), Cancelled, Overtaken)
}

func TestARequiredMemberWhoLetsTheTimePassEnrolsWithARescueCode(t *testing.T) {
	w := newWorld(t)
	w.coverage.Terms = requiredTerms
	w.want(w.try(desk, nil), NotEnforced)
	w.wait(requiredTerms.Within)
	w.want(w.try(desk, usual), Refuse, Overdue)
	e := w.practise(w.want(w.paste(desk, w.rescue()), Recovered), 7)
	// The code has opened the enrolment only where it was used.
	w.want(w.try(cafe, usual), Refuse, Overdue)
	w.must(w.equip(w.practise(e, 20)))
	w.want(w.try(desk, usual), Pass)
}

func TestARequiredGroupHoldsJustAsLongAsItsMembership(t *testing.T) {
	for name, w := range map[string]*world{"new": newWorld(t), "learning": learning(t), "invited": invited(t)} {
		w.coverage.Terms = requiredTerms
		w.try(desk, nil)
		w.wait(7 * day)
		for coverage, want := range map[Coverage]Verdict{w.coverage: Refuse, {Unsure: true}: Refuse, {}: NotEnforced} {
			w.coverage = coverage
			if w.try(desk, nil).Verdict != want {
				t.Errorf("a user who was %s, with %+v, does not get %s", name, coverage, want)
			}
		}
	}
}

func TestLockingAnOverdueUserDoesNotLetTheSitesFactorIn(t *testing.T) {
	w, factor := newWorld(t), desk
	w.coverage.Terms, factor.SiteFactor = requiredTerms, true
	w.try(desk, nil)
	w.wait(day)
	w.root(Lock{})
	w.want(w.try(factor, nil), Refuse, Overdue)
}

// A fleet's database checks a machine's write by the phase, so no other field may let a user off.
func TestAnEnforcedAccountIsNeverDormant(t *testing.T) {
	w := enforced(t)
	w.home.facts.ByGroup = true
	w.want(w.try(desk, nil), NeedsFallback)
}
