package account

import (
	"testing"
	"time"

	"keyprint/account/recovery"
)

// hold has PAM check the password, and returns the first try, which is to be applied later.
func (w *world) hold(at Origin) Begin {
	begin := w.begin(at, impostor)
	begin.Given, begin.Earlier = w.now, w.earlier()
	return begin
}

func TestAnOverdueUsersLoginThatWasHeldUpGainsNothingFromMoreTime(t *testing.T) {
	w := newWorld(t)
	terms := Terms{Phase: Invited, Then: Enforced, Within: time.Hour, Required: true}
	w.root(Start{Terms: terms})
	inTime := w.hold(desk)
	w.wait(time.Minute)
	w.want(w.do(inTime), NotEnforced, StillInvited)
	w.wait(day)
	overdue := w.hold(desk)
	w.wait(time.Minute)
	w.root(Start{Terms: terms})
	if e := w.want(w.do(overdue), Cancelled, Overtaken); e.Ask != NoQuestion {
		t.Errorf("the login goes on: %s", describe(e))
	}
	w.want(w.do(w.hold(desk)), NotEnforced, StillInvited)
}

// A fleet's cache may be a moment behind its database.
func TestAQuickLoginIsLetOffWhateverWasKnownBefore(t *testing.T) {
	w := enforced(t)
	quick := w.hold(desk)
	w.root(SetPhase{Phase: Audited})
	w.want(w.do(quick), NotEnforced)
}

func TestALateFirstTryRaisesAnAlarmAndCostsNoBudget(t *testing.T) {
	w := enforced(t)
	late := w.hold(desk)
	w.wait(time.Hour)
	w.want(w.do(late), Cancelled, TooLate)
	if s := w.standing(); len(s.Alarms) != 1 || len(s.Refusals) != 0 {
		t.Errorf("alarms %v, refusals %v", s.Alarms, s.Refusals)
	}
}

func TestAnInviteeWhoWaitsWhileRootEnforcesTheUserIsNotIn(t *testing.T) {
	for _, required := range []bool{false, true} {
		w := newWorld(t)
		w.root(Start{Terms: Terms{Phase: Invited, Then: Enforced, Within: time.Hour, Required: required}})
		e := w.want(w.try(desk, impostor), NotEnforced)
		w.enrol()
		w.want(w.do(Leave{e.Login}), Cancelled, Overtaken)
	}
}

// A thief has passed with a stolen code, and waits at the prompt for a new password.
func TestAChangeOfPasswordUndoesNothingThatRootHasTakenAway(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile Action
		want      Question
	}{
		"nothing":       {Clear{}, AskPractice},
		"a rescue":      {Rescue{recovery.NewSheet(1).ForRoot(), time.Hour}, NoQuestion},
		"revoked codes": {Revoke{Codes: true}, NoQuestion},
		"a revoked app": {Revoke{App: true}, NoQuestion},
		"new codes":     {RenewFallback{recovery.NewSheet(1).ForRoot()}, NoQuestion},
		"a new app":     {RenewFallback{recovery.NewApp().ForRoot()}, NoQuestion},
		"lost places":   {Forget{Nowhere}, NoQuestion},
	} {
		t.Run(name, func(t *testing.T) {
			w := enforced(t)
			w.addApp()
			expired := console
			expired.Expired = true
			w.want(w.paste(expired, w.codes[0]), Recovered)
			w.root(c.meanwhile)
			w.password = secondPassword
			if e := w.do(NewPassword{console}); e.Ask != c.want {
				t.Errorf("got %s, want the question %d", describe(e), c.want)
			}
		})
	}
}
