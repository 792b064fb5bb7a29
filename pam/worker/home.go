package worker

import (
	"errors"
	"slices"

	"keyprint/account"
	"keyprint/account/clock"
	"keyprint/account/fleet"
	"keyprint/account/store"
)

const (
	cureStore   = "make room in /var/lib/keyprint, or mount it read-write"
	cureProfile = "run keyprint doctor; keyprint enroll or keyprint remove mends a lost profile"
	cureFleet   = "run keyprint doctor; until then logins go by this machine's copy"
)

// reachHome finds the home of the user's account, before the cage closes. It
// returns the directories that the login may have to write to.
func (s *session) reachHome() (writable []string) {
	s.home = s.disk
	member, damaged := fleet.Membership()
	if !fleet.System.Keeps(s.user(), s.disk, member != nil || damaged != nil) {
		return s.disk.Prepare()
	}
	// Without the machine's name the database refuses every try, which is an outage.
	shared := &fleet.Home{
		Cache: fleet.System, Agent: fleet.Dial(fleet.System), Machine: "unnamed", Clock: clock.Now, Login: true,
	}
	if member != nil {
		shared.Machine = member.Machine
	}
	shared.Prefetch(s.user())
	s.home = shared
	return slices.Concat(s.disk.Prepare(), fleet.System.Paths(fleet.Journal), fleet.System.Paths(fleet.History))
}

// homeAtHand returns the home as far as it can be read without waiting for a fleet.
func (s *session) homeAtHand() store.Home {
	if shared, inFleet := s.home.(*fleet.Home); inFleet {
		return shared.Cached()
	}
	return s.home
}

// mayBeNamesake reports a fleet's user whose typing this machine has never learned.
// They may have no more than their name in common with the account's owner.
func (s *session) mayBeNamesake() bool {
	shared, inFleet := s.home.(*fleet.Home)
	if !inFleet {
		return false
	}
	p, _ := shared.Cached().Read(s.user())
	holder, _ := shared.Cache.Holder(s.call.UID)
	return holder.Account != p.Key || holder.Gone || len(p.Timings.Models) == 0 || p.ModelFault() != nil
}

// warnOfOutage logs why the home did not take a change.
func (s *session) warnOfOutage(cause error) {
	switch {
	case errors.Is(cause, store.ErrStale):
		s.warn(account.CannotCharge, cause, "keyprint log shows where the other logins come from")
	case errors.Is(cause, store.ErrBusy):
		s.warn(account.CannotCharge, cause, "find it with lslocks, and end it")
	case s.home.Fleet().Machine != "":
		s.warn(account.FleetUnreachable, cause, cureFleet)
	default:
		s.warn(account.CannotCharge, cause, cureStore)
	}
}
