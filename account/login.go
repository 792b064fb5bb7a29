package account

import (
	"cmp"
	"errors"
	"time"

	"keyprint/scorer"
)

// Origin is what root can tell of a login without trusting the typist.
type Origin struct {
	Service string
	// From is the remote host if Remote is set, and else the terminal's name.
	From   string
	Remote bool
	// Machine is empty outside a fleet.
	Machine string
	Place   Place
	// Network is where an SSH login comes from, and is empty for any other.
	Network  Place
	Coverage Coverage
	Purpose  Purpose

	// Elevation says that this is the user's own su, sudo or doas.
	Elevation bool
	// Unattended says that the password came from a program, not from a terminal.
	Unattended bool
	// SiteFactor says that the service's fallback is another PAM module.
	SiteFactor bool
	// Expired says that the password must be changed now, so is not worth learning.
	Expired bool
	// Doubtful says that the keys may have been typed for another prompt. They are
	// scored, but teach nothing and silence no alarm.
	Doubtful bool
}

// Purpose is what the person wants.
type Purpose int

// The purposes. For all but the first, nothing has checked the password, so it
// must open the account, and audit lets no one off.
const (
	LogIn Purpose = iota
	// ProveSelf needs the rhythm or the fallback. It leads to [Grace] or [ForgetOwn].
	ProveSelf
	// ProveFallback needs the fallback. It leads to [Renew] or [Retrain].
	ProveFallback
)

// Question is what a login asks of the person next.
type Question int

// The questions, and the actions that answer them. [Decline] answers the first two.
const (
	NoQuestion Question = iota
	// AskRetype is for the password once more: [Retype], or [Mistype].
	AskRetype
	// AskCode is for an app's code or a paper one: [Code].
	AskCode
	// AskFactor hands over to the site's own factor: [FactorPassed], or [FactorUnasked].
	AskFactor
	// AskPractice is for a typing to learn from: [Practice]. It decides nothing.
	AskPractice
	// AskNewFallback is for a fallback that the owner holds: [Equip]. It decides nothing.
	AskNewFallback
)

// maxSlips is how often a login asks again after an answer that cost nothing.
const maxSlips = 3

// Login is the state of one conversation, which is one PAM call. Only [Apply]
// makes one, so an answer that carries it shows what came before.
type Login struct {
	id     ID
	origin Origin
	asked  Question
	// verdict is the latest, and reason is why the fallback was offered, if it was.
	verdict Verdict
	reason  Reason
	// typings are those that the login teaches if it gets in, oldest first.
	typings []scorer.Typing
	// given is when PAM was given the password, and tried is when it was last typed.
	given, tried Moment
	slips        int

	// These are the account's, as the login last saw it.
	account  ID
	enrolled time.Time
	revoked  stamp
	phase    Phase
	demand   Demand
	// unchecked says that the password is a new one, which PAM may yet refuse to set.
	unchecked bool
}

// ID is the same for all the events of one login.
func (l Login) ID() ID { return l.id }

// Verdict is the login's result, once it has no question that decides anything.
func (l Login) Verdict() Verdict { return l.verdict }

// Typed is the right password, typed once.
type Typed struct {
	// Typing is nil without timings.
	Typing scorer.Typing
	// Corrected says that the timings were lost to corrections, so that typing
	// the password again would help.
	Corrected bool
	// Bunched says that the keys arrived in bunches, as they do over a slow link.
	Bunched bool
}

// flaw says why the keys show no rhythm of a person's, if they do not.
func (t Typed) flaw() Reason {
	switch {
	case t.Bunched:
		return Bunched
	case !t.Typing.Usable():
		return NoTimings
	case t.Typing.Mechanical():
		return AutoTyped
	}
	return ""
}

// Begin is the first try of a login.
type Begin struct {
	Origin Origin
	Typed  Typed
	// Given is when PAM was given the password to check. Zero means just now.
	Given Moment
	// Earlier is zero if nothing is known of the time before that.
	Earlier Earlier
}

func (b Begin) apply(s *step) error {
	s.login = Login{id: s.event.ID, origin: b.Origin, given: cmp.Or(b.Given, s.now())}
	if s.letOffSince(b.Earlier) {
		s.decide(Cancelled, Overtaken)
		return nil
	}
	return s.try(b.Typed)
}

// Retype is a later try of the same login.
type Retype struct {
	Login Login
	Typed Typed
}

func (r Retype) apply(s *step) error {
	if err := s.resume(r.Login, AskRetype); err != nil || s.settledMeanwhile() {
		return err
	}
	return s.try(r.Typed)
}

// Mistype is a retype of something else than the password. It costs no budget.
type Mistype struct{ Login Login }

func (m Mistype) apply(s *step) error {
	if err := s.resume(m.Login, AskRetype); err != nil || s.settledMeanwhile() {
		return err
	}
	if !s.askAgain(AskRetype, Cancelled, Mistyped) {
		s.offerFallback(Mistyped)
	}
	return nil
}

// Decline is an empty answer. It leads from a retype to the fallback, and from
// a code to the site's factor or to the end.
type Decline struct{ Login Login }

func (d Decline) apply(s *step) error {
	declined := d.Login.asked
	if declined != AskRetype && declined != AskCode {
		return errNotAsked
	}
	if err := s.resume(d.Login, declined); err != nil || s.settledMeanwhile() {
		return err
	}
	switch {
	case declined == AskRetype:
		s.offerFallback(s.login.reason)
	case s.login.origin.SiteFactor:
		s.login.asked = AskFactor
	default:
		s.decide(Cancelled, NoCode)
	}
	return nil
}

var errNotAsked = errors.New("the login has not asked for that")

// resume takes up a login with the answer to its question.
func (s *step) resume(l Login, answered Question) error {
	if l.id == "" || l.asked != answered {
		return errNotAsked
	}
	s.login = l
	s.login.asked = NoQuestion
	return nil
}

func (s *step) decide(verdict Verdict, reason Reason) {
	s.out.Verdict, s.out.Reason, s.login.verdict = verdict, reason, verdict
	s.remember()
}

// askAgain repeats a question after a slip. It reports false if there have been too many.
func (s *step) askAgain(question Question, verdict Verdict, reason Reason) bool {
	s.login.slips++
	if s.login.slips >= maxSlips {
		return false
	}
	s.decide(verdict, reason)
	s.login.asked = question
	return true
}

func (s *step) offerFallback(reason Reason) {
	s.decide(NeedsFallback, reason)
	s.login.reason, s.login.asked = reason, AskCode
	// Root's rescue code is for someone who has lost the site's factor too.
	if s.login.origin.SiteFactor && !s.hasRescue(s.now()) {
		s.login.asked = AskFactor
	}
}
