package account

import "slices"

// Each lock has an ID, and unlocking names the locks that it lifts. So no clock,
// replay or older copy of the account can lift one, or bring one back. A lock
// that has dropped out of maxLifted could come back, which is the safe way round.
const maxLocks, maxLifted = 16, 32

// Lock has every login need the fallback, in any phase and under any audit.
type Lock struct{}

type lockEntry struct{}

func (Lock) apply(s *step) error {
	if s.policy.Outage == TotalOutage {
		return ErrOutage
	} else if err := s.ownedBy(s.event.Who); err != nil && s.Claim(s.event.Who) != Moved {
		return err
	}
	// A machine that is cut off cannot know that the lock which it sees still stands.
	if !s.Locked() || s.policy.Outage == FleetOutage {
		s.makeEntry(Entry{Lock: &lockEntry{}})
		s.recordChange("lock")
	}
	return nil
}

// Tightens reports whether the entry may raise the account's [Demand].
func (e Entry) Tightens() bool { return e.Lock != nil }

func (s *step) takeLock(id ID) {
	if !slices.Contains(s.facts.Locks, id) && !slices.Contains(s.facts.Lifted, id) {
		s.facts.Locks, s.facts.Grace = appended(s.facts.Locks, maxLocks, id), grace{}
	}
}

// Unlock lifts a lock, refills the budget and the authenticator's guesses, and
// accepts a changed uid. On a machine that is cut off from its fleet, it holds
// only there, and only until the outage ends.
type Unlock struct{}

type unlockEntry struct {
	Locks    []ID `json:"locks,omitempty"`
	Forgiven []ID `json:"forgiven,omitempty"`
}

func (Unlock) apply(s *step) error {
	if err := s.mayHelp(); err != nil {
		return err
	}
	f := s.facts
	if s.Locked() || len(f.Refusals) > 0 || f.App.Guesses.Owed > 0 || f.App.NewPasswordGuesses.Owed > 0 {
		e := unlockEntry{Locks: f.Locks, Forgiven: refusalIDs(f.Refusals)}
		s.makeEntry(Entry{Unlock: &e, Local: s.policy.Outage == FleetOutage})
	}
	s.recordChange("unlock")
	return nil
}

func (s *step) takeUnlock(e unlockEntry) {
	s.facts.Locks = without(s.facts.Locks, func(id ID) bool { return slices.Contains(e.Locks, id) })
	s.facts.Lifted = appended(s.facts.Lifted, maxLifted, e.Locks...)
	s.facts.App.Guesses, s.facts.App.NewPasswordGuesses = debt{}, debt{}
	s.forgive(e.Forgiven)
}
