package account

// This file has what a login asks of someone who has got in: typings to learn from,
// and a new fallback. None of it decides the login.

import (
	"errors"

	"keyprint/account/recovery"
	"keyprint/scorer"
)

// ErrOvertaken means that the account has changed since the login got in, so
// that what it asked for then no longer holds.
var ErrOvertaken = errors.New("the account was changed meanwhile")

var errUnusable = errors.New("that cannot be learned or kept")

// askForSetUp asks for what an enrolled account lacks. Someone who passed by the
// rhythm alone may be a lucky thief, and is given no fallback.
func (s *step) askForSetUp() {
	origin, last := s.login.origin, s.facts.LastFallback
	recovered, rescued := s.login.verdict == Recovered, s.rescued(s.now())
	needsModel := recovered && s.mayLearn() && !s.secrets.Model.Ready() && !origin.Expired
	needsCodes := recovered && s.facts.Paper.left() == 0 && (!origin.SiteFactor || rescued)
	switch {
	case s.policy.Outage != NoOutage || origin.Doubtful || origin.Purpose != LogIn || !s.facts.Phase.Enrolled():
	case needsModel && (!needsCodes || s.lastTyping() != nil):
		// A login that had no timings may be unable to practise, and must not miss its new codes.
		s.login.asked = AskPractice
	case needsCodes:
		s.login.asked = AskNewFallback
	case rescued && last.Service == origin.Service && last.Place == origin.Place && last.sameTerminal(s.sighting()):
		// The rescued login ran out of time, and she is back where she was.
		s.login.asked = AskNewFallback
	}
}

// resumeSetUp is resume for a question that followed the verdict.
func (s *step) resumeSetUp(l Login, answered Question) error {
	if err := s.resume(l, answered); err != nil {
		return err
	}
	switch {
	case s.policy.Outage != NoOutage:
		return ErrOutage
	case s.overtaken() || s.termsChanged():
		return ErrOvertaken
	case answered == AskPractice && !s.mayLearn():
		return ErrOvertaken
	case s.facts.Phase == Invited && !s.mayEnrolHere():
		return ErrOvertaken
	}
	return nil
}

// Goal is how many typings the model is to have before a login stops asking for practice.
func (a Account) Goal() int {
	if a.facts.Phase == Invited {
		return EnrolTypings
	}
	return scorer.MinTypings
}

// Practice is one more typing to learn from.
type Practice struct {
	Login  Login
	Typing scorer.Typing
}

func (p Practice) apply(s *step) error {
	if err := s.resumeSetUp(p.Login, AskPractice); err != nil {
		return err
	}
	if (Typed{Typing: p.Typing}).flaw() != "" {
		return errUnusable
	}
	if s.facts.Phase == Invited {
		s.practise(p.Typing)
		return nil
	}
	s.login.typings = []scorer.Typing{p.Typing}
	s.learn(s.login.typings)
	s.takePlaceUse(s.placeUse(), s.now())
	s.askForSetUp()
	return nil
}

// Equip gives the owner a fallback that she holds. That ends an enrolment.
type Equip struct {
	Login Login
	Held  recovery.Held
}

func (e Equip) apply(s *step) error {
	if err := s.resumeSetUp(e.Login, AskNewFallback); err != nil {
		return err
	}
	if e.Held.Empty() {
		return errUnusable
	}
	s.hold(e.Held)
	if s.facts.Phase.Enrolled() {
		s.recordChange("new-fallback")
		return nil
	}
	if !s.secrets.Model.Ready() {
		return ErrOvertaken // The invitation has been started afresh.
	}
	err := s.graduate()
	s.remember()
	s.recordChange("now-" + Reason(s.facts.Phase))
	return err
}

// NewPassword follows a change of password at the end of a login that got in,
// and is applied with the new one. If that login has just passed the fallback,
// it asks for practice. The change may yet fail, so the old rhythm stays for now.
type NewPassword struct{ Origin Origin }

func (n NewPassword) apply(s *step) error {
	s.login = Login{id: s.event.ID, origin: n.Origin, unchecked: true}
	last := s.facts.LastFallback
	justRecovered := last.Service == n.Origin.Service && last.justBefore(s.sighting())
	if justRecovered && s.Claim(s.event.Who) == Own && s.facts.Phase.Enrolled() && s.mayLearn() &&
		!s.secrets.Model.Ready() {
		s.login.origin.Place, s.login.verdict, s.login.asked = last.Place, Recovered, AskPractice
		s.remember()
	}
	return nil
}
