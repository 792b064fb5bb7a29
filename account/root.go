package account

// This file has root's events. Only [Lock], [Unlock] and [Rescue] work in an outage.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyprint/account/recovery"
	"keyprint/scorer"
)

var (
	// ErrNoFallback stops root from enforcing a user who could then be locked out.
	ErrNoFallback = errors.New("the user has no recovery codes and no authenticator")
	// ErrStillEnrolling refuses a fallback to a user whose password alone still teaches the model.
	ErrStillEnrolling = errors.New("the user has not finished enrolling, and sets up a fallback at the end of that")
	// ErrUnknownPlace is for a place that is not one of the account's.
	ErrUnknownPlace = errors.New("there is no such familiar place")

	errNoSuchTerms = errors.New("an invitation must lead to being enforced or audited")
)

// mayChange says why root cannot change the account as that of the event's user.
func (s *step) mayChange() error {
	if s.policy.Outage != NoOutage {
		return ErrOutage
	}
	return s.ownedBy(s.event.Who)
}

// takeOver makes the account the event's user's: their own, under a new uid if
// need be, or else a new one in the place of an earlier user's.
func (s *step) takeOver() error {
	if s.policy.Outage != NoOutage {
		return ErrOutage
	}
	s.followOwner()
	if s.Claim(s.event.Who) == Unrelated {
		s.create()
	}
	s.noteOwner()
	return nil
}

// setPhase never enforces a user who lacks a model or a fallback.
func (s *step) setPhase(phase Phase) error {
	switch rhythm := s.Rhythm(); {
	case phase == Enforced && !rhythm.ready():
		return fmt.Errorf("enforcing needs %d typings, and the profile has %d: wait for more logins, or enrol the user",
			scorer.MinTypings, rhythm.Typings)
	case phase == Enforced && !s.hasFallback():
		return ErrNoFallback
	}
	return s.move(phase, byRoot)
}

// Enrol is a user's typings, made at one sitting in root's presence. It is
// applied with their password. It replaces the model, the fallback, the places
// and the budget, any of which may have been a stranger's. A lock stays.
type Enrol struct {
	Typings []scorer.Typing
	// Phase is Enforced or Audited.
	Phase Phase
	Held  recovery.Held
	// Places become familiar.
	Places []Place
	// Machine is empty outside a fleet.
	Machine string
}

func (e Enrol) apply(s *step) error {
	if err := s.takeOver(); err != nil {
		return err
	}
	if s.facts.Phase != NoAccount {
		s.voidPaper()
		s.voidApp()
		s.voidRescue()
		s.forget(Nowhere)
	}
	s.facts.Owner, s.facts.Renamed = s.event.Who, Owner{}
	s.facts.Rhythms, s.secrets = nil, Secrets{Password: s.secrets.Password}
	s.facts.Refusals, s.facts.Alarms = nil, nil
	s.login.origin.Machine = e.Machine
	if err := s.train(e.Typings); err != nil {
		return err
	}
	for _, place := range e.Places {
		s.usePlace(place, s.leastSignal(), s.now())
	}
	s.hold(e.Held)
	s.recordChange("enroll")
	return s.setPhase(e.Phase)
}

// Start has a user learn or be invited. It leaves an audited or enforced user as they are.
type Start struct {
	Terms Terms
	// ByGroup makes the terms hold only while a group covers the user. An
	// enrolment that has begun then goes on as a login of theirs would find it.
	ByGroup bool
	// Afresh starts the time to enrol again, even with ByGroup.
	Afresh bool
}

func (st Start) apply(s *step) error {
	if s.Claim(s.event.Who) == Moved {
		return s.ownedBy(s.event.Who)
	}
	if err := s.takeOver(); err != nil || s.facts.Phase.Enrolled() {
		return err
	}
	if st.Terms.Phase == Invited {
		s.recordChange("invite")
	} else {
		s.recordChange("enroll-passive")
	}
	if st.ByGroup && !st.Afresh && s.Exists() {
		return s.enrolByGroup(Coverage{Terms: st.Terms})
	}
	return s.start(st.Terms, st.ByGroup)
}

// SetPhase audits or enforces a user. Held may be empty unless that fails with ErrNoFallback.
type SetPhase struct {
	Phase Phase
	Held  recovery.Held
}

func (sp SetPhase) apply(s *step) error {
	if err := s.mayChange(); err != nil {
		return err
	}
	s.hold(sp.Held)
	if sp.Phase == Audited {
		s.recordChange("audit")
	} else {
		s.recordChange("enforce")
	}
	return s.setPhase(sp.Phase)
}

// RenewFallback replaces a user's paper codes, their authenticator, or both.
type RenewFallback struct{ Held recovery.Held }

func (r RenewFallback) apply(s *step) error {
	if err := s.mayChange(); err != nil {
		return err
	}
	if !s.facts.Phase.Enrolled() {
		return ErrStillEnrolling
	}
	s.renew(r.Held)
	if r.Held.Codes().Left() > 0 {
		s.recordChange("recovery")
	} else {
		s.recordChange("authenticator")
	}
	return nil
}

// Revoke voids a lost sheet or a stolen phone, and leaves the other as it is.
type Revoke struct{ Codes, App bool }

func (r Revoke) apply(s *step) error {
	if err := s.mayChange(); err != nil {
		return err
	}
	// A sheet that is used up is voided too, since whoever used its last code may be waiting for a new one.
	if r.Codes && len(s.facts.Paper.Sheets) > 0 {
		s.voidPaper()
		s.recordChange("revoke-codes")
	}
	if r.App && s.facts.App.Secret != "" {
		s.voidApp()
		s.recordChange("revoke-authenticator")
	}
	return nil
}

// Forget forgets one of a user's places, or all of them for Nowhere.
type Forget struct{ Place Place }

func (f Forget) apply(s *step) error {
	if err := s.mayChange(); err != nil {
		return err
	}
	s.recordChangeWith("forget", string(f.Place))
	return s.forgetNamed(f.Place)
}

func (s *step) forgetNamed(p Place) error {
	named := func(f familiarPlace) bool { return strings.EqualFold(string(f.Place), string(p)) }
	if p != Nowhere && !slices.ContainsFunc(s.facts.Places, named) {
		return fmt.Errorf("%w: %q", ErrUnknownPlace, p)
	}
	s.forget(p)
	return nil
}

// Clear marks a user's alarms as looked into. The owner still hears of them, and
// the budget stays as it is.
type Clear struct{}

func (Clear) apply(s *step) error {
	if err := s.mayChange(); err != nil {
		return err
	}
	s.facts.Exposed = noTime
	s.facts.Alarms = edited(s.facts.Alarms, func(alarm *Alarm) { alarm.Cleared = true })
	s.recordChange("clear")
	return nil
}

// Rename gives the account to a user who has a new name. The event's user is the
// one under whom it is filed, whom NSS need no longer know.
type Rename struct{ To Owner }

func (r Rename) apply(s *step) error {
	switch {
	case s.policy.Outage != NoOutage:
		return ErrOutage
	case !s.Exists():
		return ErrNotEnrolled
	}
	s.facts.Owner, s.facts.Renamed = r.To, Owner{}
	s.recordChangeWith(Renamed, r.To.Name)
	return nil
}

// Remove ends the account, whoever's it is.
type Remove struct{}

func (Remove) apply(s *step) error {
	switch {
	case s.policy.Outage != NoOutage:
		return ErrOutage
	case !s.Exists():
		return ErrNotEnrolled
	}
	s.recordChange("remove")
	return s.remove()
}

func (s *step) remove() error {
	f := s.facts
	s.facts, s.secrets = facts{ID: f.ID, Born: f.Born, Revision: f.Revision, Owner: f.Owner, Phase: f.Phase}, Secrets{}
	return s.move(Removed, byRemoval)
}

// Rescue gives an owner who has lost her fallback one code that works for a
// while, and the login that uses it sets up a new fallback. What she had stops
// working at once, since a stranger may find it. A machine that is cut off from
// its fleet voids nothing, and takes the code only until the outage ends.
type Rescue struct {
	Code   recovery.Held
	Within time.Duration
}

type rescueEntry struct {
	Rescue rescue `json:"rescue"`
}

func (r Rescue) apply(s *step) error {
	if err := s.mayHelp(); err != nil {
		return err
	}
	issued := rescue{window{s.now(), r.Within}, s.stamp, r.Code.Codes()}
	s.makeEntry(Entry{Rescue: &rescueEntry{issued}, Local: s.policy.Outage == FleetOutage})
	s.recordChange("rescue")
	return nil
}

func (s *step) takeRescue(e rescueEntry, local bool) {
	if e.Rescue.Issued <= s.facts.Rescue.Issued {
		return
	}
	s.facts.Rescue, s.facts.LastFallback, s.stamp = e.Rescue, Sighting{}, max(s.stamp, e.Rescue.Issued)
	if !local && s.everHadFallback() {
		s.voidPaper()
		s.voidApp()
	}
}

// mayHelp is mayChange for what root can do in an outage too. It accepts a changed uid.
func (s *step) mayHelp() error {
	if s.policy.Outage == TotalOutage {
		return ErrOutage
	}
	s.followOwner()
	return s.ownedBy(s.event.Who)
}
