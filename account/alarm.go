package account

import (
	"slices"
	"time"
)

const (
	maxAlarms = 8
	// exposureLife is how long a password counts as known to a stranger who has
	// not come back.
	exposureLife = 90 * day
	// shortWhile is how long an owner may take to finish a login, or to start another.
	shortWhile = 3 * time.Minute
)

// Sighting says when and where the right password was typed.
type Sighting struct {
	When    Moment `json:"when"`
	Login   ID     `json:"login,omitempty"`
	Service string `json:"service"`
	// From is the remote host if Remote is set, and else the terminal's name.
	From   string `json:"from"`
	Remote bool   `json:"remote,omitempty"`
	// Machine is empty outside a fleet.
	Machine string `json:"machine,omitempty"`
	Place   Place  `json:"place,omitempty"`
}

func (s *step) sighting() Sighting {
	o := s.login.origin
	return Sighting{
		When: s.now(), Login: s.login.id, Service: o.Service, From: o.From, Remote: o.Remote, Machine: o.Machine,
		Place: o.Place,
	}
}

// sameTerminal reports whether two sightings were at one terminal, or from one remote host.
func (s Sighting) sameTerminal(other Sighting) bool {
	return s.From == other.From && s.Remote == other.Remote && s.Machine == other.Machine
}

// justBefore reports whether s was at the same terminal as next, a short while earlier.
func (s Sighting) justBefore(next Sighting) bool {
	gap := next.When.Since(s.When)
	return s.sameTerminal(next) && gap >= 0 && gap <= shortWhile
}

// Alarm is a try with the right password that did not get in.
type Alarm struct {
	Sighting
	ID ID `json:"id,omitempty"`
	// Reason is ByRhythm, or why the try was not scored.
	Reason    Reason `json:"reason,omitempty"`
	WrongCode bool   `json:"wrong_code,omitempty"`
	// Script says that a program gave the password to the owner's own su, sudo or
	// doas, as Ansible does. She is told, but that is no sign of theft.
	Script bool `json:"script,omitempty"`
	// Cleared says that root has looked into it.
	Cleared bool `json:"cleared,omitempty"`
}

func (s *step) byScript() bool { return s.login.origin.Elevation && s.login.origin.Unattended }

// raise adds an alarm. Only a script's latest is kept, so that one run of a tool
// over many machines pushes no other alarm out.
func (s *step) raise(alarm Alarm) {
	if slices.ContainsFunc(s.facts.Alarms, func(old Alarm) bool { return old.ID == alarm.ID }) {
		return
	}
	others := without(s.facts.Alarms, func(old Alarm) bool { return alarm.Script && old.Script && !old.WrongCode })
	s.facts.Alarms = appended(others, maxAlarms, alarm)
}

// ownAlarms returns those of the present login.
func (s *step) ownAlarms() []Alarm {
	return without(s.facts.Alarms, func(alarm Alarm) bool { return alarm.Login != s.login.id })
}

// showsTheft reports whether an alarm is a stranger's, as far as can be told at
// a later login of the owner's. She may have given up a login and begun another.
func (alarm Alarm) showsTheft(later Sighting) bool {
	herOwn := alarm.Script || alarm.justBefore(later) && (alarm.Place == later.Place || alarm.Place == Nowhere)
	return !alarm.Cleared && (alarm.WrongCode || !herOwn)
}

// exposed reports whether a stranger seems to know the present password.
func (a Account) exposed(now Moment) bool {
	if !a.facts.Exposed.IsZero() && now.Wall.Sub(a.facts.Exposed) < exposureLife {
		return true
	}
	return slices.ContainsFunc(a.facts.Alarms, func(alarm Alarm) bool {
		return !alarm.Cleared && (alarm.WrongCode || !alarm.Script && now.Since(alarm.When) > shortWhile)
	})
}
