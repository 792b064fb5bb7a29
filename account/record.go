package account

import (
	"strconv"
	"time"
)

// Record is one line of the history. It holds no score and no timing.
type Record struct {
	// ID lets a record be sent twice, and counted once.
	ID   string    `json:"id"`
	When time.Time `json:"when"`
	User string    `json:"user"`
	Kind Kind      `json:"kind"`
	// Reason is the name of the change for Changed. It is empty for a login that
	// needed no fallback, and would not have.
	Reason Reason `json:"reason,omitempty"`
	// Login is the same for all the records of one login.
	Login   ID     `json:"login,omitempty"`
	Machine string `json:"machine,omitempty"`
	Service string `json:"service,omitempty"`
	Place   Place  `json:"place,omitempty"`
	// Address is the remote host, if there is one.
	Address string `json:"address,omitempty"`
	// Detail says more of a change: a new name, a place, a group or a length of time.
	Detail string `json:"detail,omitempty"`
	// By is the admin who made a change. Whoever stores the record fills it in.
	By string `json:"by,omitempty"`
}

// Kind is what a record tells of.
type Kind string

// Each login that gets in is one of these.
const (
	FirstTry Kind = "first-try"
	Retried  Kind = "retried"
	FellBack Kind = "fallback"
	Graced   Kind = "grace"
	// Unchecked is a login of a user who is still enrolling.
	Unchecked     Kind = "unchecked"
	WouldPassOnce Kind = "would-pass"
	WouldRetry    Kind = "would-retry"
	WouldFallBack Kind = "would-fall-back"
)

// The other kinds.
const (
	// Refused is a try with the right password that did not get in by its rhythm.
	Refused Kind = "refused"
	// Explained takes back a Refused of the same login and reason, which has
	// proved to be the owner's.
	Explained Kind = "explained"
	// Scripted is in the place of Refused for a program that gave the password to
	// the owner's own su, sudo or doas without a grace.
	Scripted Kind = "scripted"
	// CodeRefused is a code that let no one in.
	CodeRefused Kind = "code-refused"
	// Barred is a login of a user who was required to enrol, and has not.
	Barred Kind = "barred"
	// Changed is a change that root or the owner has asked for. It is kept only if
	// the event has changed the account.
	Changed Kind = "changed"
)

// Renamed is the reason of the change whose Detail is the user's new name.
const Renamed Reason = "rename"

func (s *step) recordAt(at Sighting, kind Kind, reason Reason) {
	r := Record{
		ID:   string(s.event.ID) + "-" + strconv.Itoa(len(s.out.Records)),
		When: at.When.Wall, User: s.event.Who.Name, Kind: kind, Reason: reason,
		Login: at.Login, Machine: at.Machine, Service: at.Service, Place: at.Place,
	}
	if at.Remote {
		r.Address = at.From
	}
	s.out.Records = append(s.out.Records, r)
}

func (s *step) record(kind Kind, reason Reason) { s.recordAt(s.sighting(), kind, reason) }

func (s *step) recordChange(name Reason) { s.record(Changed, name) }

func (s *step) recordChangeWith(name Reason, detail string) {
	s.recordChange(name)
	s.out.Records[len(s.out.Records)-1].Detail = detail
}

func (s *step) recordTry(reason Reason) {
	if s.byScript() {
		s.record(Scripted, reason)
	} else {
		s.record(Refused, reason)
	}
}

func (s *step) recordExplained(alarm Alarm) {
	if !alarm.Script && !alarm.Cleared {
		s.recordAt(alarm.Sighting, Explained, alarm.Reason)
	}
}
