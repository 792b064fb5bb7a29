package account

import (
	"cmp"

	"keyprint/account/recovery"
)

// Code is a typed code: a paper one, a rescue code or the authenticator's.
type Code struct {
	Login Login
	Typed string
}

func (c Code) apply(s *step) error {
	if err := s.resume(c.Login, AskCode); err != nil || s.settledMeanwhile() {
		return err
	}
	hash, onPaper := s.findPaperCode(c.Typed, s.now())
	guess := guessEntry{App: s.facts.App.Issued, NewPassword: s.secrets.Rhythm == ""}
	switch {
	case s.policy.Outage == TotalOutage:
		s.decide(Refuse, CodeUnchecked)
	case onPaper: // A paper code is too long to guess, so it needs no counting.
		s.admit(proof{Paper: hash}, "")
	case recovery.FromApp(c.Typed) && s.facts.App.takesGuess(guess.NewPassword, s.now(), 0):
		s.makeEntry(Entry{Guess: &guess})
		s.out.Then = compareGuess{login: s.login, typed: c.Typed, guess: guess}
	default:
		s.refuseCode(WrongCode, appCode{})
	}
	return nil
}

// compareGuess checks an app's code that has been counted as a wrong one. It is
// the only way to have one compared, and only [Code] makes it.
type compareGuess struct {
	login Login
	typed string
	guess guessEntry
}

func (c compareGuess) apply(s *step) error {
	if err := s.resume(c.login, NoQuestion); err != nil || s.settledMeanwhile() {
		return err
	}
	app := s.facts.App
	if s.policy.Outage == TotalOutage {
		s.decide(Refuse, CodeUnchecked)
		return nil
	}
	// Guesses that race through the journal are all counted, and the excess stops here.
	if app.Issued != c.guess.App || !app.takesGuess(c.guess.NewPassword, s.now(), 1) {
		s.refuseCode(WrongCode, appCode{})
		return nil
	}
	timeStep, match := recovery.MatchApp(app.Secret, c.typed, s.now().Wall)
	code := appCode{Issued: app.Issued, TimeStep: timeStep, NewPassword: c.guess.NewPassword}
	switch {
	case match == recovery.NoMatch:
		s.refuseCode(WrongCode, appCode{})
	case timeStep <= app.TimeStep:
		s.refuseCode(CodeUsed, code)
		s.askAgain(AskCode, Cancelled, CodeUsed)
	case match == recovery.OffClock:
		s.refuseCode(PhoneClock, code)
	default:
		s.admit(proof{App: code}, "")
	}
	return nil
}

// badCodeEntry is a code that let no one in.
type badCodeEntry struct {
	Login  ID     `json:"login"`
	Reason Reason `json:"reason"`
	// App is set if the code did come from the owner's app.
	App appCode `json:"app,omitzero"`
}

// refuseCode answers a code that lets no one in. The last argument is zero unless the owner's app made it.
func (s *step) refuseCode(reason Reason, fromApp appCode) {
	if reason != WrongCode {
		for _, alarm := range s.ownAlarms() {
			s.recordExplained(alarm)
		}
	}
	s.makeEntry(Entry{BadCode: &badCodeEntry{Login: s.login.id, Reason: reason, App: fromApp}})
	s.record(CodeRefused, reason)
	s.decide(Refuse, reason)
}

func (s *step) takeBadCode(e badCodeEntry, when Moment) {
	if e.Reason == WrongCode {
		s.facts.Alarms = edited(s.facts.Alarms, func(alarm *Alarm) {
			alarm.WrongCode = alarm.WrongCode || alarm.Login == e.Login
		})
		return
	}
	// The code came from the owner's app, so it was no guess and is no sign of theft.
	s.refund(e.App)
	s.facts.Alarms = without(s.facts.Alarms, func(alarm Alarm) bool { return alarm.Login == e.Login })
	// Whoever typed it is told that the clock is off, so its turn must never come.
	if e.Reason == PhoneClock && s.useUp(proof{App: e.App}) {
		s.facts.App.ClockOff = when.Wall
	}
}

// FactorPassed says that the site's own factor has passed.
type FactorPassed struct{ Login Login }

func (f FactorPassed) apply(s *step) error {
	if err := s.resume(f.Login, AskFactor); err != nil {
		return err
	}
	if s.published != nil && !s.late() { // The site's factor does not depend on the account.
		s.decide(Recovered, cmp.Or(s.login.reason, ProfileUnreadable))
	} else if !s.settledMeanwhile() {
		s.admit(proof{Factor: true}, "")
	}
	return nil
}

// FactorUnasked says that the site's factor said yes without asking anything.
// That proves nothing, so the owner's way in is a code.
type FactorUnasked struct{ Login Login }

func (f FactorUnasked) apply(s *step) error {
	if err := s.resume(f.Login, AskFactor); err != nil || s.settledMeanwhile() {
		return err
	}
	s.login.origin.SiteFactor, s.login.asked = false, AskCode
	s.out.Reason = s.login.reason
	return nil
}
