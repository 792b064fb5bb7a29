package account

import (
	"fmt"
	"slices"
	"time"
)

// Merge brings into a fleet's account what a machine knows of it: a profile with
// which the machine joins, or its cache, which may show that the database has
// been restored from a backup. Whatever either side has taken away stays so. It
// changes nothing if Other is an earlier state of the same account, so a machine
// may merge its cache into every account that it fetches.
type Merge struct {
	Other Account
	// Joining says that Other has lived apart from the fleet.
	Joining bool
	// HasModels says that the caller has Other's sealed models.
	HasModels bool
	// MayRemove says that the caller can vouch for a removal that only Other knows
	// of. Without it such an account is locked, and loses its fallback and places.
	MayRemove bool
	// Machine is the caller's. The tries that it brings are put in its name, since
	// no machine may write in another's.
	Machine string
}

// removedLock is the same on every machine, so that one unlock lifts it for good.
const removedLock ID = "removed"

func (m Merge) apply(s *step) error {
	m.Other = m.Other.triedOn(m.Machine)
	ours, other := s.facts, m.Other.facts
	switch {
	case s.policy.Outage != NoOutage:
		return ErrOutage
	case other.Phase == NoAccount || ours.outlives(other):
		return nil
	}
	s.stamp = max(s.stamp, other.Revision+1)
	if m.Joining {
		s.recordChange("join")
	} else {
		s.recordChange("repair")
	}
	switch {
	case !s.Exists() || other.outlives(ours) && m.MayRemove:
		m.adopt(s)
	case other.outlives(ours):
		s.lockAndRevokeAll()
	case m.Other.Exists():
		return m.combine(s)
	}
	return nil
}

// triedOn returns the account with all of its tries in one machine's name.
func (a Account) triedOn(machine string) Account {
	a.facts.Refusals = edited(a.facts.Refusals, func(r *refusal) {
		r.CutOff, r.Machine = r.CutOff && r.Machine == machine, machine
	})
	a.facts.Alarms = edited(a.facts.Alarms, func(alarm *Alarm) { alarm.Machine = machine })
	return a
}

// outlives reports whether f knows the other account to have been removed.
func (f facts) outlives(other facts) bool {
	if f.Phase == Removed {
		return f.ID == other.ID || other.Born <= f.Revision && (other.Phase != Removed || other.Revision <= f.Revision)
	}
	return f.ID != other.ID && other.Born <= f.Supersedes
}

// adopt takes the other account whole, in the place of none or of one that it outlives.
func (m Merge) adopt(s *step) {
	supersedes := max(s.facts.Supersedes, m.Other.facts.Supersedes)
	if s.facts.Phase == Removed {
		supersedes = max(supersedes, s.facts.Revision)
	}
	s.facts, s.secrets, s.out.TookRhythms = m.Other.facts, Secrets{}, true
	s.facts.Supersedes = supersedes
	if !m.HasModels {
		s.facts.Rhythms = nil
	}
}

// lockAndRevokeAll is as near as a machine may come to removing an account.
func (s *step) lockAndRevokeAll() {
	if slices.Contains(s.facts.Locks, removedLock) || slices.Contains(s.facts.Lifted, removedLock) {
		return
	}
	s.takeLock(removedLock)
	s.voidPaper()
	s.voidApp()
	s.voidRescue()
	s.forget(Nowhere)
}

// combine merges two accounts that both stand.
func (m Merge) combine(s *step) error {
	other := m.Other.facts
	same := other.ID == s.facts.ID
	// An account that has changed since the other's last change has seen all of its tries.
	if m.Joining || !same || other.Revision > s.facts.Revision {
		s.mergeTries(other)
	}
	for _, lock := range other.Locks {
		s.takeLock(lock)
	}
	s.mergePaper(other.Paper, same)
	s.mergeApp(other.App, same)
	s.mergeRescue(other.Rescue, same)
	s.mergePlaces(other, same, m.Joining)

	stricter := s.facts.Phase.mayBecome(other.Phase, byMerge) && (!same || other.PhaseSince > s.facts.PhaseSince)
	if m.HasModels && len(other.Rhythms) > 0 && (stricter || m.hasBetterModel(s.Account)) {
		s.facts.Rhythms, s.facts.Enrolled, s.facts.lastImport = other.Rhythms, other.Enrolled, other.lastImport
		s.secrets, s.out.TookRhythms = Secrets{}, true
	}
	if stricter {
		return s.move(other.Phase, byMerge)
	}
	return nil
}

// hasBetterModel reports whether the other account's rhythms should replace ours.
func (m Merge) hasBetterModel(ours Account) bool {
	other, same := m.Other.facts, m.Other.ID() == ours.ID()
	switch {
	case same && other.Enrolled.After(ours.facts.Enrolled):
		return true
	case len(ours.facts.Rhythms) == 0:
		// A machine without the models may have been the first to repair a lost account.
		return m.Joining || same && ours.Phase().Enrolled() && other.Enrolled.Equal(ours.facts.Enrolled)
	}
	return m.Joining && !ours.Phase().Enrolled() && m.Other.Rhythm().Typings > ours.Rhythm().Typings
}

// mergeTries adds the other's refusals and alarms, and keeps the larger count of guesses.
func (s *step) mergeTries(other facts) {
	for _, r := range other.Refusals {
		s.charge(r)
	}
	for _, alarm := range other.Alarms {
		s.raise(alarm)
	}
	if other.Exposed.After(s.facts.Exposed) {
		s.facts.Exposed = other.Exposed
	}
	if app := &s.facts.App; app.Issued == other.App.Issued {
		app.Guesses = app.Guesses.orMore(other.App.Guesses, s.now())
		app.NewPasswordGuesses = app.NewPasswordGuesses.orMore(other.App.NewPasswordGuesses, s.now())
	}
}

func (d debt) orMore(other debt, now Moment) debt {
	if other.owed(now) > d.owed(now) {
		return other
	}
	return d
}

// mergePaper keeps, of a sheet that both have, the codes that neither has used.
// A sheet that only a copy of the same account has is either newer than ours, or void.
func (s *step) mergePaper(other paper, same bool) {
	ours := s.facts.Paper
	newest := ours.Voided
	for _, sh := range ours.Sheets {
		newest = max(newest, sh.Issued)
	}
	var added []sheet
	for _, theirs := range other.Sheets {
		i := slices.IndexFunc(ours.Sheets, func(sh sheet) bool { return sh.Salt == theirs.Salt })
		if i >= 0 {
			ours.Sheets = slices.Clone(ours.Sheets)
			ours.Sheets[i].Codes = ours.Sheets[i].Common(theirs.Codes)
		} else if !same || theirs.Issued > newest {
			added = append(added, theirs)
		}
	}
	if same {
		ours.Voided = max(ours.Voided, other.Voided)
	}
	s.facts.Paper = ours.with(added...)
}

// mergeApp keeps the later of two copies' apps, and the fleet's of two accounts'.
func (s *step) mergeApp(other authenticator, same bool) {
	switch ours := &s.facts.App; {
	case ours.Secret != "" && ours.Secret == other.Secret:
		ours.TimeStep = max(ours.TimeStep, other.TimeStep)
	case other.Issued > ours.Issued && (same || ours.Secret == "" && other.Secret != ""):
		*ours = other
	}
}

// mergeRescue never brings a rescue code in, since a machine may not issue one.
func (s *step) mergeRescue(other rescue, same bool) {
	switch ours := &s.facts.Rescue; {
	case !same || ours.Length == 0:
	case other.Issued > ours.Issued:
		*ours = rescue{Issued: other.Issued}
	case other.Issued == ours.Issued:
		ours.Code = ours.Code.Common(other.Code)
	}
}

// mergePlaces drops the places that the other has forgotten, and adds those that
// only it has, unless they may have been forgotten here.
func (s *step) mergePlaces(other facts, same, joining bool) {
	forgot := s.facts.Forgot
	if same && other.Forgot > forgot {
		s.facts.Forgot, s.facts.Grace = other.Forgot, grace{}
	}
	if same {
		s.facts.Places = without(s.facts.Places, func(f familiarPlace) bool {
			return f.Since <= other.Forgot && !other.hasPlace(f.Place)
		})
	}
	if !joining && other.Revision <= s.facts.Revision {
		return
	}
	for _, f := range other.Places {
		if f.Since > forgot && !s.facts.hasPlace(f.Place) {
			s.keepPlace(f)
		}
	}
}

func (f facts) hasPlace(p Place) bool {
	return slices.ContainsFunc(f.Places, func(kept familiarPlace) bool { return kept.Place == p })
}

// HeldBy returns a fleet's account as that of one machine's user. The fleet knows
// its accounts by name alone.
func (a Account) HeldBy(owner Owner) Account {
	if a.facts.Phase != NoAccount {
		a.facts.Owner, a.facts.Renamed = owner, Owner{}
	}
	return a
}

// RemovedAt returns what is left under a name whose accounts until then are all gone.
func RemovedAt(when time.Time) Account {
	at := stamp(0).next(Moment{Wall: when})
	return Account{facts: facts{ID: ID(fmt.Sprint("removed-", at)), Born: at, Revision: at, Phase: Removed}}
}

// Moving returns a fleet's account as it is filed under a new name, and what it
// leaves under the old. Each outlives whatever a machine has cached under its
// name, including earlier, which is what the new name had.
func (a Account) Moving(earlier Account) (moved, leftBehind Account) {
	at := max(a.facts.Revision, earlier.facts.Revision+1)
	a.facts.Revision, a.facts.Supersedes = at, at
	return a, RemovedAt(time.UnixMicro(int64(at)))
}
