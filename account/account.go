// Package account holds every rule of an account. It is pure: it has no clock,
// no files and no randomness.
//
// Every change is an [Event] through [Apply], which returns the next account and
// the [Effects] that its caller must perform. Nothing else can write an
// account's fields.
//
// A login starts with [Begin]. Its effects then name a [Question], whose answer
// is the next event, until there is none left to ask. Root's events are in
// root.go. When the account's home cannot be written, a change is kept as an
// [Entry] of the journal, and [Replay] brings it home later.
package account

import (
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// ErrNotEnrolled is for a user who is proven to have no account.
var ErrNotEnrolled = errors.New("not enrolled")

// ID names an event, and whatever that event made: an account, a login, a
// refusal, a lock or a rhythm.
type ID string

// Account is all that keyprint knows of one user. It is an immutable value. The
// zero Account is that of a user who is not enrolled.
type Account struct {
	facts facts
	// secrets are what the typed password has unsealed. They are never encoded.
	secrets Secrets
	// published is set, and nothing else, for an account that cannot be read.
	published *Demand
}

// facts are the part of an account that root can read without the password.
// Copies of an account share their slices, so none is ever changed in place.
type facts struct {
	// ID tells this account from an earlier one of the same user.
	ID ID `json:"id"`
	// Born and Revision are the stamps of the first change and of the latest.
	Born     stamp `json:"born"`
	Revision stamp `json:"revision"`
	// Supersedes says that every account of this user born until then is removed.
	Supersedes stamp `json:"supersedes,omitempty"`
	// Applied has the IDs of the latest journal entries that the account has taken.
	Applied []ID `json:"applied,omitempty"`

	Owner Owner `json:"owner"`
	// Renamed is the last other name or home that logged in as the owner.
	Renamed Owner `json:"renamed,omitzero"`

	Phase      Phase `json:"state"`
	PhaseSince stamp `json:"state_since"`
	// Locks are in force. Lifted are those that root has lifted, which a copy of
	// the account therefore cannot bring back.
	Locks  []ID `json:"locks,omitempty"`
	Lifted []ID `json:"lifted,omitempty"`

	// Enrolled is when root or the owner last started the model afresh.
	Enrolled time.Time `json:"enrolled"`
	Rhythms  []Rhythm  `json:"rhythms,omitempty"`

	Places []familiarPlace `json:"places,omitempty"`
	Grace  grace           `json:"grace,omitzero"`
	// ScoredAnywhere is for an account from before there were places, whose owner
	// had no fallback and so could never make one familiar. It ends once she has one.
	ScoredAnywhere bool `json:"scored_anywhere,omitempty"`
	// Forgot is when a place or a grace was last taken away.
	Forgot stamp `json:"forgot,omitempty"`

	// Refusals are what is spent of the budget, oldest first.
	Refusals []refusal `json:"refusals,omitempty"`
	// Alarms are the tries that the owner has not heard of, oldest first.
	Alarms []Alarm `json:"alarms,omitempty"`
	// Exposed is when the owner was last told of a stranger with this password.
	Exposed time.Time `json:"exposed,omitzero"`

	Paper  paper         `json:"paper,omitzero"`
	App    authenticator `json:"authenticator,omitzero"`
	Rescue rescue        `json:"rescue,omitzero"`
	// LastFallback is the latest login that passed the fallback.
	LastFallback Sighting `json:"last_fallback,omitzero"`

	progress
	Invitation invitation `json:"invitation,omitzero"`
	Audit      AuditTally `json:"audit,omitzero"`
	lastImport
}

var errNotAnAccount = errors.New("not an account")

// MarshalJSON encodes all of the account but its secrets.
func (a Account) MarshalJSON() ([]byte, error) { return json.Marshal(a.facts) }

// UnmarshalJSON decodes what MarshalJSON wrote. It is for homes alone.
func (a *Account) UnmarshalJSON(text []byte) error {
	var f facts
	if err := json.Unmarshal(text, &f); err != nil {
		return err
	}
	if !f.valid() {
		return errNotAnAccount
	}
	*a = Account{facts: f}
	return nil
}

func (f facts) valid() bool {
	phases := []Phase{Invited, Learning, Audited, Enforced, Removed}
	return f.ID != "" && f.Revision > 0 && slices.Contains(phases, f.Phase) && len(f.Rhythms) <= MaxRhythms
}

// Unreadable stands in for an account that cannot be read, of which only the
// published demand is known. A login's events never change it, and root
// can only replace it.
func Unreadable(published Demand) Account { return Account{published: &published} }

// Exists is false for a user who is not enrolled, or whose account was removed.
func (a Account) Exists() bool { return a.facts.Phase != NoAccount && a.facts.Phase != Removed }

// ID stays the same for the account's whole life.
func (a Account) ID() ID { return a.facts.ID }

// Phase returns the account's phase.
func (a Account) Phase() Phase { return a.facts.Phase }

// Locked reports whether root has locked the account.
func (a Account) Locked() bool { return len(a.facts.Locks) > 0 }

// without returns a copy of items that lacks those to drop. It is nil if none
// are left, so that an account which has not changed compares as equal.
func without[T any](items []T, drop func(T) bool) (kept []T) {
	for _, item := range items {
		if !drop(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// appended returns a copy of items with more at its end, less the oldest of
// them if that makes more than limit.
func appended[T any](items []T, limit int, more ...T) []T {
	all := slices.Concat(items, more)
	return all[max(0, len(all)-limit):]
}

// edited returns a copy of items, each of which has been through edit.
func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}
