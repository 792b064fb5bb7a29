package account

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"keyprint/scorer"
	"keyprint/scorer/typist"
)

func TestAPassForgivesItsOwnLoginOnly(t *testing.T) {
	w := enforced(t)
	w.policy.Budget = 4
	w.try(console, impostor)
	w.try(desk, impostor)
	w.wait(time.Hour)
	e := w.want(w.retype(w.want(w.try(desk, impostor), Refuse), usual), Pass)
	if s := w.standing(); len(s.Refusals) != 2 || len(e.Alarms) != 2 || !s.Exposed {
		t.Errorf("%d refusals are left, with the alarms %v", len(s.Refusals), e.Alarms)
	}
	if e := w.try(desk, usual); len(e.Alarms) != 0 {
		t.Errorf("she is told twice: %v", e.Alarms)
	}
}

func TestRetypesSpendTheBudgetAndThenLeadToTheFallback(t *testing.T) {
	w := enforced(t)
	e := w.want(w.retype(w.try(desk, impostor), impostor), Refuse)
	e = w.want(w.do(Mistype{e.Login}), Cancelled, Mistyped)
	if refusals := len(w.standing().Refusals); refusals != 2 || e.Ask != AskRetype {
		t.Fatalf("a typo left %d refusals, and %s", refusals, describe(e))
	}
	e = w.want(w.retype(e, impostor), NeedsFallback, ByRhythm)
	w.want(w.try(desk, usual), NeedsFallback, BudgetSpent)
	w.want(w.answer(e, w.codes[0]), Recovered)
	w.want(w.try(desk, usual), Pass)
}

func TestTyposCannotGoOnForEver(t *testing.T) {
	w := enforced(t)
	e := w.try(desk, impostor)
	for range maxSlips {
		e = w.do(Mistype{e.Login})
	}
	w.want(w.do(Decline{w.want(e, NeedsFallback).Login}), Cancelled, NoCode)
}

func TestANewLoginGainsAThiefNothing(t *testing.T) {
	w := enforced(t)
	first := w.try(desk, impostor)
	other := *w
	if again, anew := w.retype(first, usual), other.try(console, usual); again.Judgement != anew.Judgement {
		t.Errorf("a retype gets %+v, and a new login %+v", again.Judgement, anew.Judgement)
	}
}

func TestAnImpostorsTriesAreNeverLearned(t *testing.T) {
	w := enforced(t)
	w.want(w.retype(w.try(desk, impostor), usual), Pass) // He left his prompt open, and she sat down.
	for range w.policy.Budget {
		w.try(desk, impostor)
	}
	hers := w.next()
	w.want(w.answer(w.try(desk, hers), w.codes[0]), Recovered)
	if w.knows(impostor) || !w.knows(hers) {
		t.Error("the model did not learn the owner's typings alone")
	}
}

func TestWhatWasTypedAtAPromptThatWasLeftOpenIsNotLearned(t *testing.T) {
	for pause, want := range map[time.Duration]bool{time.Second: true, 5 * time.Minute: false} {
		w := enforced(t)
		beforeRetype, beforeCode := w.next(), w.next()
		e := w.try(desk, impostor)
		e.Login.typings = []scorer.Typing{beforeRetype} // The scorer alone would take this one for hers.
		w.wait(pause)
		w.want(w.retype(e, usual), Pass)

		e = w.try(cafe, beforeCode)
		w.wait(pause)
		w.want(w.answer(e, w.codes[0]), Recovered)
		if w.knows(beforeRetype) != want || w.knows(beforeCode) != want {
			t.Errorf("after %v, learning the earlier typings should be %t", pause, want)
		}
	}
}

func TestRefusalsOutlastAJumpOfTheClock(t *testing.T) {
	w := enforced(t)
	w.try(desk, impostor)
	then := w.now
	for _, c := range []struct {
		name string
		now  Moment
		want int
	}{
		{"a year ahead", Moment{Wall: then.Wall.Add(365 * day), Boot: "first", Uptime: time.Hour}, 1},
		{"1970, rebooted", Moment{Wall: time.Unix(0, 0), Boot: "second", Uptime: 40 * day}, 1},
		{"29 days, rebooted", Moment{Wall: then.Wall.Add(29 * day), Boot: "second"}, 1},
		{"30 days, rebooted", Moment{Wall: then.Wall.Add(30 * day), Boot: "second"}, 0},
		{"31 days, clock set back", Moment{Wall: time.Unix(0, 0), Boot: "first", Uptime: 31 * day}, 0},
	} {
		w.now = c.now
		if len(w.standing().Refusals) != c.want {
			t.Errorf("%s: %d refusals, want %d", c.name, len(w.standing().Refusals), c.want)
		}
	}
}

func TestWhichTriesShowATheft(t *testing.T) {
	elsewhere, script := stockSSH, cafe
	elsewhere.From, script.Unattended = "198.51.100.9", true
	for name, c := range map[string]struct {
		before func(*world)
		theft  bool
	}{
		"a thief who pastes":          {func(w *world) { w.try(elsewhere, nil) }, true},
		"a wrong code from her place": {func(w *world) { w.paste(stockSSH, "123456") }, true},
		"stock ssh, an hour ago":      {func(w *world) { w.try(stockSSH, nil); w.wait(time.Hour) }, true},
		"stock ssh, just now":         {func(w *world) { w.try(stockSSH, nil) }, false},
		"her own, killed just now":    {func(w *world) { w.step(w.password, w.begin(laptop, usual)) }, false},
		"her Ansible, an hour ago":    {func(w *world) { w.try(script, nil); w.wait(time.Hour) }, false},
		"one that root has cleared":   {func(w *world) { w.try(elsewhere, nil); w.root(Clear{}) }, false},
	} {
		w := enforced(t)
		w.answer(w.try(laptop, usual), w.codes[0])
		c.before(w)
		e := w.want(w.try(laptop, usual), Pass)
		if len(e.Alarms) != 1 || w.standing().Exposed != c.theft {
			t.Errorf("%s: exposed is %v, with the alarms %v", name, !c.theft, e.Alarms)
		}
	}
}

func TestAPasswordThatIsChangedBackHasItsModel(t *testing.T) {
	w := enforced(t)
	w.password = secondPassword
	w.practise(w.answer(w.try(desk, usual), w.codes[0]), 2)
	w.password = firstPassword
	w.want(w.try(desk, usual), Pass)

	w.password = secondPassword
	w.practise(w.want(w.answer(w.try(desk, usual), w.codes[1]), Recovered), 9)
	w.want(w.try(desk, usual), Pass)
	w.password = firstPassword
	w.want(w.try(desk, usual), NeedsFallback, PasswordChanged)
}

func TestATemporaryPasswordCostsOneFallbackAndIsNotLearned(t *testing.T) {
	w := enforced(t)
	w.password = secondPassword
	expired := console
	expired.Expired = true
	if e := w.answer(w.try(expired, usual), w.codes[0]); e.Ask != NoQuestion || w.knows(usual) {
		t.Fatalf("the temporary password is being learned: %s", describe(e))
	}
	w.password = thirdPassword
	if e := w.do(NewPassword{desk}); e.Ask != NoQuestion {
		t.Fatalf("a change at another terminal got %s", describe(e))
	}
	w.practise(w.do(NewPassword{console}), 9)
	changed := *w
	changed.want(changed.try(desk, usual), Pass)
	w.password = firstPassword // The change had failed, and root has put things back.
	w.want(w.try(desk, usual), Pass)
}

func TestAServiceThatOnlyAuditsTeachesAThiefAndTheModelNothing(t *testing.T) {
	w := enforced(t)
	w.policy.Audit = AuditHere
	before := w.model()
	good, bad := w.try(desk, usual), w.try(desk, impostor)
	w.try(cafe, usual)
	if good.Reason != bad.Reason || scored(good) || !bytes.Equal(before, w.model()) || len(w.standing().Places) != 1 {
		t.Errorf("the reasons are %s and %s, or the account has learned", good.Reason, bad.Reason)
	}
}

func TestAThiefWhoChangesThePasswordInAuditTeachesNothing(t *testing.T) {
	for _, audit := range []Audit{AuditEverywhere, AuditHere} {
		w, thief := enforced(t), typist.New(7, firstPassword)
		before := w.model()
		w.policy.Audit, w.password = audit, secondPassword
		w.do(NewPassword{desk})
		for i := range 11 {
			if i == 5 {
				w.password = firstPassword
			}
			w.want(w.try(desk, thief.Next()), NotEnforced)
		}
		w.policy.Audit = NoAudit
		if !bytes.Equal(before, w.model()) || len(w.models) != 1 {
			t.Errorf("audit %d has learned from him", audit)
		}
		w.want(w.try(desk, usual), Pass)
	}
}

func TestAuditCountsEveryLoginAndWhatPlacesWouldHaveCost(t *testing.T) {
	w := enforced(t)
	w.policy.Audit = AuditEverywhere
	for range 7 {
		w.try(stockSSH, nil)
	}
	w.want(w.try(cafe, usual), NotEnforced, NewPlace)
	w.want(w.try(cafe, usual), NotEnforced, WouldPass)
	w.want(w.try(cafe, impostor), NotEnforced, WouldRefuse)
	tally := w.standing().Audit
	logins, fallbacks, retries := tally.Count()
	if logins != 10 || fallbacks != 8 || retries != 1 || tally.Fallbacks[0] != (AuditRow{"sshd", NoTimings, 7}) {
		t.Errorf("%d of %d, and %d retries: %+v", fallbacks, logins, retries, tally)
	}
}

func TestADoubtfulTypingTeachesNothingAndSilencesNoAlarm(t *testing.T) {
	w, doubtful := enforced(t), desk
	doubtful.Doubtful = true
	w.try(cafe, nil)
	w.want(w.try(doubtful, usual), Pass)
	if w.knows(usual) || len(w.standing().Alarms) != 1 {
		t.Errorf("it was learned, or the alarms are %v", w.standing().Alarms)
	}
}

func TestAutoTypeIsNeverLearnedOrScored(t *testing.T) {
	w := newWorld(t)
	enrolment := w.enrolment(w.newSheet())
	enrolment.Typings = nil
	for range EnrolTypings {
		enrolment.Typings = append(enrolment.Typings, autoTyped)
	}
	if err := w.do(enrolment).Err; !errors.Is(err, errAutoTyped) {
		t.Fatalf("enrolling by auto-type got %v", err)
	}
	w.root(Start{Terms: invitationTerms})
	if e := w.want(w.try(desk, autoTyped), NotEnforced, AutoTyped); e.Ask != NoQuestion || w.standing().Typings != 0 {
		t.Fatalf("an invitation has learned auto-type: %s", describe(e))
	}
	w.enrol()
	e := w.want(w.try(desk, autoTyped), Cancelled, AutoTyped)
	if e.Ask != AskRetype || len(w.standing().Refusals) != 0 {
		t.Fatalf("auto-type was charged, or she was not asked to type by hand: %s", describe(e))
	}
	w.want(w.answer(w.do(Decline{e.Login}), w.codes[0]), Recovered)
	if w.knows(autoTyped) {
		t.Error("the fallback has taught auto-type")
	}
}

func TestAModelMadeOfAutoTypeNeedsTheFallbackAndIsLearnedAnew(t *testing.T) {
	w := enforced(t)
	w.models[0].model = scorer.Train([]scorer.Typing{autoTyped, autoTyped, autoTyped, autoTyped, autoTyped})
	w.want(w.try(desk, autoTyped), NeedsFallback, ModelAutoTyped)
	w.practise(w.answer(w.want(w.try(desk, usual), NeedsFallback, ModelAutoTyped), w.codes[0]), 9)
	w.want(w.try(desk, usual), Pass)
	if w.knows(autoTyped) {
		t.Error("the model still has auto-type")
	}
}

func TestBunchedKeysCostNoBudget(t *testing.T) {
	w := enforced(t)
	w.want(w.do(Begin{Origin: desk, Typed: Typed{Bunched: true}}), NeedsFallback, Bunched)
	if refusals := w.standing().Refusals; len(refusals) != 0 {
		t.Errorf("charged %v", refusals)
	}
}

func TestAnUnreadableAccountGoesByWhatWasPublished(t *testing.T) {
	factor, required, unsure := desk, desk, desk
	factor.SiteFactor, required.Coverage, unsure.Coverage = true, Coverage{Terms: requiredTerms}, Coverage{Unsure: true}
	for _, c := range []struct {
		demand Demand
		audit  Audit
		origin Origin
		want   Verdict
	}{
		{PasswordOnly, NoAudit, required, NotEnforced},
		{IfRequired, NoAudit, desk, NotEnforced},
		{IfRequired, NoAudit, required, Refuse},
		{IfRequired, NoAudit, unsure, NotEnforced},
		{WhileRequired, NoAudit, desk, NotEnforced},
		{WhileRequired, NoAudit, required, Refuse},
		{WhileRequired, NoAudit, unsure, Refuse},
		{WhileRequired, AuditEverywhere, unsure, NotEnforced},
		{UnlessAudited, NoAudit, desk, Refuse},
		{UnlessAudited, NoAudit, factor, NeedsFallback},
		{UnlessAudited, AuditEverywhere, desk, NotEnforced},
		{FallbackAlways, AuditEverywhere, desk, Refuse},
	} {
		m := Memory{Account: Unreadable(c.demand), Policy: Policy{Budget: 3, Audit: c.audit}}
		e := m.Do(Moment{}, Begin{Origin: c.origin, Typed: Typed{Typing: usual}})
		if e.Verdict != c.want || e.Changed || m.Do(Moment{}, Code{e.Login, "junk"}).Err == nil {
			t.Errorf("%+v got %s, or takes a code", c, describe(e))
		}
	}
}

func TestARehearsalSaysWhatALoginDoes(t *testing.T) {
	w := enforced(t)
	for _, try := range []Begin{w.begin(desk, usual), w.begin(desk, impostor), w.begin(cafe, usual)} {
		r := Memory{Account: w.opened(w.password), Who: alice, Policy: w.policy}.Rehearse(w.now, try)
		if e := w.do(try); r.Verdict != e.Verdict || r.Reason != e.Reason || len(r.Keys) != len(usual) {
			t.Errorf("rehearsed %+v, and got %s", r, describe(e))
		}
	}
}

func TestTheOwnersOwnTypingFromElsewhereIsAskedForACodeAndTeachesNothing(t *testing.T) {
	w, byBob := enforced(t), desk
	byBob.Place = Local.CalledBy("bob")
	for _, at := range []Origin{cafe, laptop, byBob} {
		if e := w.want(w.try(at, usual), NeedsFallback, NewPlace); scored(e) || w.knows(usual) {
			t.Errorf("the typing from %s was scored or learned", at.Place)
		}
	}
	if s := w.standing(); len(s.Refusals) != 0 || len(s.Alarms) != 3 {
		t.Errorf("%d refusals and %d alarms", len(s.Refusals), len(s.Alarms))
	}
	w.answer(w.try(laptop, usual), w.codes[0])
	w.want(w.try(cafe, usual.PressOnly()), Pass) // This is her sudo in that session.
	w.answer(w.try(stockSSH, usual), w.codes[1])
	w.want(w.try(stockSSH, usual), NeedsFallback, NewPlace)
	w.policy.ScoreNewPlaces = true
	w.want(w.try(byBob, usual), Pass)
}

func TestOnlySoManyPlacesAreKeptAndTheStalestGoes(t *testing.T) {
	w, at := enforced(t), desk
	at.SiteFactor = true
	for i := range maxPlaces {
		at.Place = DevicePlace(fmt.Sprint(i))
		w.want(w.do(FactorPassed{w.try(at, nil).Login}), Recovered)
	}
	if places := w.standing().Places; len(places) != maxPlaces || places[0].Place != at.Place {
		t.Errorf("the places are %v", places)
	}
	w.want(w.try(desk, usual), NeedsFallback, NewPlace)
}

func TestLeavingOutReleasesGainsNothing(t *testing.T) {
	w := enforced(t)
	// Even the owner's own intervals are not enough.
	w.want(w.try(desk, usual.PressOnly()), NeedsFallback, NoReleases)
	w.want(w.try(desk, usual), Pass)
	w.want(w.try(console, usual.PressOnly()), NeedsFallback, NoReleases)
	w.paste(desk, w.codes[0]) // A pasted password is no move to a plain terminal.
	w.want(w.try(desk, usual.PressOnly()), NeedsFallback, NoReleases)
}

func TestMovingToAPlainTerminalNeedsTheFallbackOnce(t *testing.T) {
	w, plain := enforced(t), usual.PressOnly()
	daily := func(days int) {
		for range days {
			w.wait(day)
			w.want(w.try(desk, usual), Pass)
		}
	}
	w.answer(w.try(cafe, usual), w.codes[0])
	w.answer(w.want(w.try(desk, plain), NeedsFallback, NoReleases), w.codes[1])
	for range 3 { // She goes back and forth between the two.
		daily(2 * plainLogins)
		w.want(w.try(desk, plain), Pass)
	}
	w.want(w.try(cafe, plain), NeedsFallback, NoReleases)
	daily(30)
	w.want(w.try(desk, plain), NeedsFallback, NoReleases)
}

func TestAGraceEndsAtItsTimeAndTeachesNothing(t *testing.T) {
	w := enforced(t)
	proved := w.try(forPurpose(desk, ProveSelf), usual)
	if w.do(Grace{proved.Login, 2 * time.Hour}).Err == nil {
		t.Error("a grace may outlast longest_grace")
	}
	w.must(w.do(Grace{proved.Login, 30 * time.Minute}).Err)
	before := w.model()
	w.wait(29 * time.Minute)
	w.want(w.try(desk, impostor), Pass, InGrace)
	if !bytes.Equal(before, w.model()) {
		t.Error("the grace has taught the model")
	}
	w.wait(time.Minute)
	w.want(w.try(desk, nil), NeedsFallback)
	if w.root(EndGrace{}).Changed {
		t.Error("ending a grace that is over has changed the account")
	}
}

func TestOnlyUnlockLiftsALockOrAnAuditAfterANewUIDAndAnImport(t *testing.T) {
	w := newWorld(t)
	w.root(w.importing(w.newSheet()))
	w.root(SetPhase{Phase: Audited})
	w.root(Lock{})
	w.who.UID = 4242
	w.root(w.importing(w.newSheet()))
	if s := w.standing(); !s.Locked || s.Phase != Audited || s.Claim != Own {
		t.Errorf("after the import: %+v", s)
	}
	w.root(Unlock{})
	if w.standing().Locked {
		t.Error("unlock has not lifted the lock")
	}
}

// A home gives back times in another form than it was given, and lists that were empty as nil.
func TestAnEventThatChangesNothingSaysSoAfterAnyEncoding(t *testing.T) {
	w := newWorld(t)
	w.now.Wall = time.Now().In(time.FixedZone("east", 5*3600))
	w.enrol()
	w.addApp()
	w.paste(cafe, w.codes[0])
	w.try(desk, impostor)
	for _, action := range []Action{
		Lock{}, Unlock{}, Clear{}, EndGrace{}, Replay{}, SetPhase{Phase: Audited}, Start{Terms: invitationTerms},
		w.importing(w.newSheet()), Revoke{Codes: true, App: true}, Rename{alice}, Merge{Other: w.home},
	} {
		for again := range 2 {
			before := w.reload()
			e := w.root(action)
			if differs := !bytes.Equal(before, w.reload()); e.Changed != differs || again == 1 && differs {
				t.Errorf("%T, run %d: Changed is %v, and the encoding differs: %v", action, again+1, e.Changed, differs)
			}
		}
	}
}
