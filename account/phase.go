package account

import (
	"fmt"
	"slices"
)

// Phase is how far an account has come. Its lock and its owner stand outside the phase.
type Phase string

// The phases.
const (
	NoAccount Phase = ""
	// Invited users are asked to enrol at their next logins.
	Invited Phase = "invited"
	// Learning users teach a model by their ordinary logins.
	Learning Phase = "learning"
	// Audited users are scored, and get in on their password.
	Audited Phase = "audited"
	// Enforced users need the rhythm or the fallback.
	Enforced Phase = "enforced"
	// Removed is what is left of an account, so that no copy of it can bring it back.
	Removed Phase = "removed"
)

// cause is why an account changes its phase.
type cause string

const (
	// byStart is an invitation or the start of passive learning, by root or by a group.
	byStart      cause = "starting an enrolment"
	byGraduation cause = "finishing an enrolment"
	// byRoot is one of the commands enroll, import, audit and enforce.
	byRoot    cause = "root's command"
	byMerge   cause = "a merge"
	byRemoval cause = "removal"
)

// transitions lists every change of phase that there is.
var transitions = []struct {
	by       cause
	from, to []Phase
}{
	{byStart, []Phase{NoAccount, Invited, Learning}, []Phase{Invited, Learning}},
	{byGraduation, []Phase{Invited, Learning}, []Phase{Audited, Enforced}},
	{byRoot, []Phase{NoAccount, Invited, Learning, Audited, Enforced}, []Phase{Audited, Enforced}},
	{byMerge, []Phase{Invited, Learning}, []Phase{Audited, Enforced}},
	{byMerge, []Phase{Audited}, []Phase{Enforced}},
	{byRemoval, []Phase{NoAccount, Invited, Learning, Audited, Enforced}, []Phase{Removed}},
}

func (p Phase) mayBecome(to Phase, by cause) bool {
	for _, t := range transitions {
		if t.by == by && slices.Contains(t.from, p) && slices.Contains(t.to, to) {
			return true
		}
	}
	return false
}

// Enrolled reports whether an account in this phase has finished its enrolment.
func (p Phase) Enrolled() bool { return p == Audited || p == Enforced }

// move is the only function that changes an account's phase.
func (s *step) move(to Phase, by cause) error {
	from := s.facts.Phase
	if !from.mayBecome(to, by) {
		return fmt.Errorf("%s cannot make an account %q that is %q", by, to, from)
	}
	if from != to {
		s.facts.Phase, s.facts.PhaseSince = to, s.stamp
	}
	if to.Enrolled() {
		s.facts.progress, s.facts.Invitation = progress{LearnedAt: s.facts.LearnedAt}, invitation{}
	}
	return nil
}

// create starts an account for the event's user, which has yet to be moved to a
// phase. It inherits nothing from the one that it replaces, but for the lock of
// one that cannot be read, and so may be the same user's.
func (s *step) create() {
	earlier := s.facts
	s.facts = facts{ID: s.event.ID, Born: s.stamp, Owner: s.event.Who, Enrolled: s.now().Wall}
	if earlier.Phase == Removed {
		s.facts.Supersedes = earlier.Revision
	}
	if s.published != nil && *s.published == FallbackAlways {
		s.takeLock(s.event.ID)
	}
	s.secrets, s.published = Secrets{Password: s.secrets.Password}, nil
}
