package account

import (
	"time"

	"keyprint/scorer"
)

// Policy is what the machine asks of an event, and what it can do for it.
type Policy struct {
	Audit           Audit
	Strictness      scorer.Strictness
	Budget          int
	RequireReleases bool
	// ScoreNewPlaces has a typing scored at a place that is not familiar.
	ScoreNewPlaces bool
	LongestGrace   time.Duration
	// Fault, if set, is a reason why no rhythm can be trusted just now.
	Fault  Reason
	Outage Outage
}

// Audit says where enforced users are let in on their password.
type Audit int

// The kinds of audit.
const (
	NoAudit Audit = iota
	// AuditEverywhere holds when no service on any machine that shares the account enforces.
	AuditEverywhere
	// AuditHere holds when another service or machine enforces, or may do so.
	AuditHere
)

// Outage says why the account's home cannot be written, if it cannot.
type Outage int

// The kinds of outage.
const (
	NoOutage Outage = iota
	// DiskOutage leaves the journal, which no other machine needs to see.
	DiskOutage
	// FleetOutage leaves the journal, while other machines go on without this one.
	FleetOutage
	// TotalOutage leaves nowhere to write.
	TotalOutage
)

// Demand is the most that any policy can ask of an account's logins. A home
// publishes it, for the module to go by if the worker cannot run.
type Demand int

// The demands, from the least to the most.
const (
	// PasswordOnly is for an audited account.
	PasswordOnly Demand = iota
	// IfRequired is for a user who has not enrolled, and whom a group may require to.
	IfRequired
	// WhileRequired is for one who was in a required group when last seen, and so
	// still counts as a member if the group cannot be looked up.
	WhileRequired
	// UnlessAudited asks for the rhythm or the fallback, unless the machine only audits.
	UnlessAudited
	// FallbackAlways is for a locked account.
	FallbackAlways
)

// Demand says what the account's logins need.
func (a Account) Demand() Demand {
	switch f := a.facts; {
	case a.published != nil:
		return *a.published
	case a.Locked():
		return FallbackAlways
	case f.Phase == Enforced, f.Phase == Invited && f.Invitation.Required && !f.ByGroup:
		return UnlessAudited
	case f.Phase == Audited:
		return PasswordOnly
	case f.Phase == Invited && f.Invitation.Required:
		return WhileRequired
	}
	return IfRequired
}

// enforced reports whether a login needs the rhythm or the fallback.
func (a Account) enforced(p Policy) bool {
	return a.Locked() || a.facts.Phase == Enforced && p.Audit == NoAudit
}
