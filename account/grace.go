package account

import (
	"fmt"
	"time"
)

// grace lets the password alone pass for the owner's own su, sudo and doas, from
// one place, so that a tool such as Ansible can act for her.
type grace struct {
	window
	Place Place `json:"place"`
}

// clockSlack is how far a grace may seem to begin in the future, by another machine's clock.
const clockSlack = time.Minute

func (g grace) holds(now Moment, p Policy) bool {
	g.Length = min(g.Length, p.LongestGrace)
	return g.window.holds(now) && now.Since(g.From) > -clockSlack
}

// inGrace is false for a password that the account does not know, since that may
// have been changed where keyprint could not see it.
func (s *step) inGrace() bool {
	origin, g := s.login.origin, s.facts.Grace
	return origin.Purpose == LogIn && origin.Elevation && origin.Place == g.Place && g.holds(s.now(), s.policy) &&
		s.secrets.Rhythm != "" && !s.Locked() && s.Claim(s.event.Who) == Own && s.policy.Fault == ""
}

// CheckGrace says why the policy allows no grace of this length, if it does not.
func (p Policy) CheckGrace(length time.Duration) error {
	switch {
	case p.LongestGrace == 0:
		return fmt.Errorf("this machine allows no grace: longest_grace is %q", "0")
	case length <= 0 || length > p.LongestGrace:
		return fmt.Errorf("a grace can last up to %s here, as longest_grace says", p.LongestGrace)
	}
	return nil
}

// Grace starts a grace at the place of a login that was to ProveSelf, and has.
// It takes the place of any other.
type Grace struct {
	Login  Login
	Length time.Duration
}

func (g Grace) apply(s *step) error {
	if err := s.resumeVisit(g.Login, ProveSelf); err != nil {
		return err
	}
	if err := s.policy.CheckGrace(g.Length); err != nil {
		return err
	}
	if !s.familiar(s.login.origin.Place, s.now()) {
		return ErrOvertaken
	}
	s.facts.Grace = grace{window{s.now(), g.Length}, s.login.origin.Place}
	s.recordChangeWith("me-grace", g.Length.String())
	return nil
}

// EndGrace ends any grace, at the owner's word or as her password is changed. It
// only takes away, so it needs no proof.
type EndGrace struct{}

func (EndGrace) apply(s *step) error {
	if err := s.mayChange(); err != nil || !s.facts.Grace.window.holds(s.now()) {
		return err
	}
	s.facts.Grace, s.facts.Forgot = grace{}, s.stamp
	s.recordChange("me-grace-end")
	return nil
}
