package account

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"keyprint/account/recovery"
)

// farOff puts an app's clock so far off that its codes are mere guesses.
const farOff = 1000 * day

func TestAnAppsCodeTwiceInOneStepSaysSoAndRaisesNoAlarm(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	code := app(0)
	w.want(w.paste(stockSSH, code), Recovered)
	e := w.want(w.paste(cafe, code), Cancelled, CodeUsed)
	if s := w.standing(); len(s.Alarms) != 0 || e.Ask != AskCode {
		t.Fatalf("got %s, with the alarms %v", describe(e), s.Alarms)
	}
	w.wait(30 * time.Second)
	w.want(w.answer(e, app(0)), Recovered)
	if w.standing().Exposed {
		t.Error("the password counts as stolen")
	}
}

func TestAnAppSurvivesAPasswordChange(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	w.password = secondPassword
	w.want(w.paste(desk, app(0)), Recovered)
}

func TestAPhoneWhoseClockIsOffIsRefusedAndNamedButNotPaused(t *testing.T) {
	for _, off := range []time.Duration{2 * time.Minute, -2 * time.Minute} {
		w := enforced(t)
		app := w.addApp()
		for range 2 * guessBurst {
			w.wait(time.Minute)
			w.want(w.paste(desk, app(off)), Refuse, PhoneClock)
		}
		if s := w.standing(); s.AppPaused || s.ClockOff.IsZero() || len(s.Alarms) != 0 || s.Exposed {
			t.Fatalf("%s off: %+v", off, s)
		}
		w.wait(3 * time.Minute)
		w.want(w.paste(desk, app(0)), Recovered)
		if !w.standing().ClockOff.IsZero() {
			t.Error("status still blames the clock")
		}
	}
}

func TestAGuessThatWasOnlyEarlyNeverWorksLater(t *testing.T) {
	w := enforced(t)
	guess := w.addApp()(2 * time.Minute)
	w.want(w.paste(cafe, guess), Refuse, PhoneClock)
	w.wait(2 * time.Minute)
	if w.takes(guess) {
		t.Error("the guess works when its time has come")
	}
}

func TestAYearOfGuessingSucceedsLessThanOnceInAThousand(t *testing.T) {
	w := enforced(t)
	app, checked := w.addApp(), 0
	paused := func() bool { return w.opened(w.password).Standing(alice, w.coverage, w.now, w.policy).AppPaused }
	for end := w.now.Wall.Add(365 * day); w.now.Wall.Before(end); w.wait(16 * time.Hour) {
		for _, w.password = range []string{secondPassword, firstPassword} {
			if !paused() { // The owner's logins must give the thief nothing.
				w.wait(time.Minute)
				w.want(w.paste(desk, app(0)), Recovered)
			}
			for ; !paused(); checked++ {
				w.paste(cafe, app(farOff))
			}
		}
	}
	if chance := 3 * float64(checked) / 1e6; checked < 300 || chance >= 1e-3 {
		t.Errorf("%d guesses were checked", checked)
	}
	for !paused() {
		w.paste(cafe, app(farOff))
	}
	w.want(w.paste(desk, app(0)), Refuse)
	w.want(w.paste(desk, w.codes[0]), Recovered)
}

func TestADailySlipDoesNotPauseTheOwnersApp(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	for range 30 {
		w.wait(day)
		w.paste(desk, app(farOff))
		w.want(w.paste(desk, app(0)), Recovered)
	}
}

func TestAGuessIsNotComparedUntilItIsCounted(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	offer := w.try(cafe, nil)
	stored := func(code string) []byte {
		w := *w
		if _, _, e := w.step(w.password, Code{offer.Login, code}); e.Verdict != "" || !e.Entry.Binding() {
			t.Fatalf("the first event got %s", describe(e))
		}
		return w.reload()
	}
	if !bytes.Equal(stored(app(0)), stored(app(farOff))) {
		t.Error("a right guess and a wrong one were stored differently")
	}
}

func TestACodeThatCannotBeRecordedGetsNoAnswer(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	w.policy.Outage = TotalOutage
	for _, code := range []string{app(0), app(farOff), w.codes[0]} {
		w.want(w.paste(desk, code), Refuse, CodeUnchecked)
	}
}

func TestARescueCodeWorksOnceForAWhileAndEndsInANewFallback(t *testing.T) {
	w := enforced(t)
	late := w.rescue()
	w.want(w.paste(desk, w.codes[0]), Refuse)
	w.wait(time.Hour)
	w.want(w.paste(desk, late), Refuse)

	code := w.rescue()
	w.password = secondPassword
	w.must(w.equip(w.practise(w.answer(w.try(desk, usual), code), 9)))
	w.want(w.paste(desk, code), Refuse)
	w.want(w.paste(desk, w.codes[0]), Recovered)
	if e := w.want(w.try(desk, usual), Pass); e.Ask != NoQuestion {
		t.Error("a pass by rhythm is offered a fallback")
	}
}

func TestTheLastCodeLeadsToANewSheetEvenIfNothingCanBeLearned(t *testing.T) {
	for name, spoil := range map[string]func(*world){
		"a new password over stock ssh": func(w *world) { w.password = secondPassword },
		"a model that is out of reach":  func(w *world) { w.models[0].fault = ModelUnreadable },
	} {
		w := enforced(t)
		spoil(w)
		if err := w.equip(w.want(w.paste(stockSSH, w.rescue()), Recovered)); err != nil || !w.takes(w.codes[0]) {
			t.Errorf("%s: she has no new codes: %v", name, err)
		}
	}
}

func TestTheLatestRescueWorksInAnOutageWithTheClockSetBack(t *testing.T) {
	w := enforced(t)
	w.now.Wall, w.policy.Outage = w.now.Wall.Add(-day), DiskOutage
	if codes := []string{w.rescue(), w.rescue(), w.rescue()}; w.takes(codes[1]) || !w.takes(codes[2]) {
		t.Error("the last code is not the one that works")
	}
}

func TestANewEnrolmentEndsEveryEarlierFallback(t *testing.T) {
	w := enforced(t)
	app := w.addApp()
	w.enrol()
	if w.takes(app(0)) {
		t.Error("the app still works")
	}
	code, audited := w.rescue(), w.enrolment(recovery.Held{})
	audited.Phase = Audited
	w.must(w.do(audited).Err)
	w.root(Lock{})
	if w.takes(code) {
		t.Error("the rescue code still works")
	}
}

func TestAThiefWhoWaitsAtAPromptGetsNoCodesOnceRootHasActed(t *testing.T) {
	for _, action := range []Action{Revoke{App: true}, Rescue{recovery.NewSheet(1).ForRoot(), time.Hour}, Lock{}} {
		w := enforced(t)
		proved := w.want(w.paste(forPurpose(desk, ProveFallback), w.addApp()(0)), Recovered)
		w.root(action)
		if err := w.do(Renew{proved.Login, w.newSheet()}).Err; err == nil || w.takes(w.codes[0]) {
			t.Errorf("after %T, he renewed the codes", action)
		}
	}
}

func TestTheOwnersChangesAreRefusedInAnOutageBeforeAnythingIsAsked(t *testing.T) {
	w := enforced(t)
	w.policy.Outage = FleetOutage
	for _, action := range []Action{CheckVisit{ProveFallback, true}, w.begin(forPurpose(desk, ProveFallback), nil)} {
		if err := w.do(action).Err; !errors.Is(err, ErrOutage) {
			t.Errorf("%T got %v", action, err)
		}
	}
}

func TestNoCodeAnswersALoginThatHasNotAskedForOne(t *testing.T) {
	w := enforced(t)
	for _, login := range []Login{{}, w.try(desk, impostor).Login, w.paste(desk, "junk").Login} {
		for _, action := range []Action{Code{login, w.codes[0]}, FactorPassed{login}, Grace{login, time.Minute}} {
			if e := w.do(action); e.Err == nil {
				t.Errorf("%T got %s", action, describe(e))
			}
		}
	}
}

// The password may have been changed or disabled since it was checked.
func TestAThiefWhoWaitsAtAPromptIsNotLetOffWithTheOwner(t *testing.T) {
	for name, actions := range map[string][]Action{
		"audited":      {SetPhase{Phase: Audited}},
		"removed":      {Remove{}},
		"invited anew": {Remove{}, Start{Terms: Terms{Phase: Invited, Then: Enforced, Within: day}}},
	} {
		w := enforced(t)
		atCode, atRetype := w.try(desk, nil), w.do(Begin{Origin: desk, Typed: Typed{Corrected: true}})
		for _, action := range actions {
			w.root(action)
		}
		if !w.home.Exists() {
			w.home = Account{} // A disk keeps nothing of a removed account.
		}
		for _, e := range []Effects{
			w.answer(atCode, "anything"), w.do(Decline{atCode.Login}),
			w.retype(atRetype, w.next()), w.do(Mistype{atRetype.Login}), w.do(Decline{atRetype.Login}),
		} {
			if e.Err != nil || e.Verdict != Cancelled || e.Ask != NoQuestion {
				t.Errorf("once the user was %s, the login met %s", name, describe(e))
			}
		}
	}
}
