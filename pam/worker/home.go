package worker

import (
	"errors"

	"keyprint/account"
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
	return s.disk.Prepare()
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
