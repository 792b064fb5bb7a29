package account

// A visit is a run of "keyprint me", in which an owner changes her own account.
// Each change follows a login whose purpose was to prove who she is.

import (
	"errors"
	"fmt"

	"keyprint/account/recovery"
	"keyprint/scorer"
)

var (
	errVisitorUnknown = errors.New("you are not enrolled: ask an administrator for an invitation")
	errVisitorLocked  = errors.New("an administrator has locked your account")
	errNoneToProve    = errors.New("a change needs your present fallback, and you have none: ask an administrator")
	errLastCode       = errors.New(`that would use your last code: run "keyprint me --codes" first`)
)

// mayVisit says why the user can change nothing of their account, if they cannot.
func (s *step) mayVisit() error {
	switch {
	case s.Claim(s.event.Who) != Own || !s.facts.Phase.Enrolled():
		return errVisitorUnknown
	case s.Locked():
		return errVisitorLocked
	case s.policy.Outage != NoOutage:
		return ErrOutage
	}
	return nil
}

// CheckVisit changes nothing. It fails if a change that the owner is about to ask
// for would, so that she is not asked for a code in vain.
type CheckVisit struct {
	Purpose Purpose
	// RenewsFallback says that the change leaves her with a fallback in any case.
	RenewsFallback bool
}

func (c CheckVisit) apply(s *step) error {
	switch err := s.mayVisit(); {
	case err != nil || c.Purpose != ProveFallback:
		return err
	case !s.hasFallback():
		return errNoneToProve
	case s.facts.Paper.left() == 1 && s.facts.App.Secret == "" && !c.RenewsFallback:
		return errLastCode
	}
	return nil
}

// resumeVisit takes up a login that has given the proof which its purpose needs.
func (s *step) resumeVisit(l Login, purpose Purpose) error {
	if l.origin.Purpose != purpose || l.verdict != Pass && l.verdict != Recovered {
		return errNotAsked
	}
	if err := errors.Join(s.resume(l, NoQuestion), s.mayVisit()); err != nil {
		return err
	}
	if s.overtaken() {
		return ErrOvertaken
	}
	return nil
}

// Renew replaces the owner's paper codes or her app.
type Renew struct {
	Login Login
	Held  recovery.Held
}

func (r Renew) apply(s *step) error {
	if err := s.resumeVisit(r.Login, ProveFallback); err != nil {
		return err
	}
	if r.Held.Empty() {
		return errUnusable
	}
	s.renew(r.Held)
	if secret, _ := r.Held.App(); secret != "" {
		s.recordChange("me-authenticator")
	} else {
		s.recordChange("me-codes")
	}
	return nil
}

// Retrain replaces the owner's model.
type Retrain struct {
	Login   Login
	Typings []scorer.Typing
}

func (r Retrain) apply(s *step) error {
	if err := s.resumeVisit(r.Login, ProveFallback); err != nil {
		return err
	}
	if len(r.Typings) < EnrolTypings {
		return fmt.Errorf("a new enrolment needs %d typings", EnrolTypings)
	}
	s.recordChange("me-enroll")
	if err := s.train(r.Typings); err != nil || s.secrets.Model.Ready() {
		return err
	}
	return errUnusable
}

// ForgetOwn forgets one of the owner's places, or all of them for Nowhere.
type ForgetOwn struct {
	Login Login
	Place Place
}

func (f ForgetOwn) apply(s *step) error {
	if err := s.resumeVisit(f.Login, ProveSelf); err != nil {
		return err
	}
	s.recordChangeWith("me-forget", string(f.Place))
	return s.forgetNamed(f.Place)
}
