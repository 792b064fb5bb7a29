// Package store keeps profiles, which are accounts with their sealed models. It
// holds no rule of an account.
//
// A [Home] is where profiles are kept: the [Disk], or a fleet's database. A
// [Keeper] brings one user's account its events and stores what comes back, in
// the home if it can, and otherwise in the [Journal]. docs/security.md describes
// the files.
package store

import (
	"errors"

	"keyprint/account"
	"keyprint/account/seal"
)

// Profile is what a home holds of one user. It is zero if they are not enrolled.
type Profile struct {
	Account account.Account
	Timings seal.Timings
	// Key is what the home files the profile under, and so does the journal.
	Key string
	// Serial changes with each write of the profile.
	Serial int64
	// Unreadable is set for a profile that cannot be read and that root is about
	// to replace. Its account is then only a stand-in, from [account.Unreadable].
	Unreadable error
}

// ModelFault says why the present model cannot be had, if it cannot.
func (p Profile) ModelFault() error { return p.Timings.Model(p.Account.Rhythm().ID).Fault }

// Home is where profiles are kept. None of its methods holds anything once it has returned.
type Home interface {
	// Read returns the profile that is filed under the user's uid or name, as far as
	// this machine knows it, even in an outage. It is zero only if there is proven to be none.
	Read(who account.Owner) (Profile, error)
	// Write replaces was, which Read has returned, with next, and makes that durable.
	// If next is nil it changes nothing, but fails as a change would have.
	//
	// After [ErrStale], Read returns something newer. Any other error is an outage,
	// in which the write may or may not have been made.
	Write(who account.Owner, was Profile, next *Profile) error
	// Published returns what the markers say of a user, for when Read fails.
	Published(who account.Owner) account.Demand
	// Journal returns where changes wait during an outage.
	Journal() Journal
	// Append adds to the history. It need not be durable.
	Append(records []account.Record) error
	// Now returns the present by the home's clock, as far as this machine knows it.
	Now() account.Moment
	// Fleet is zero for a home that no other machine shares.
	Fleet() Fleet
}

// Fleet is what a login needs to know of the machines that share its home.
type Fleet struct {
	// Machine is this one's name.
	Machine string
	// EnforcedElsewhere is false only if every other machine is known to audit.
	EnforcedElsewhere bool
}

// Listing is one of a home's profiles, without its models.
type Listing struct {
	// Owner is the account's, or as much as is known if it cannot be read.
	Owner   account.Owner
	Account account.Account
	Fault   error
	// Shared says that the account is a fleet's, and so is whoever's has its name.
	Shared bool
	// Orphan says that a shared account's user is gone from every machine that had them.
	Orphan bool
}

var (
	// ErrStale means that the profile has changed since it was read.
	ErrStale = errors.New("other logins keep changing the account")
	// ErrNoRoom means that the home could take the account, but not with a new model.
	ErrNoRoom = errors.New("the store cannot take a new model")
	// ErrDenied is a fleet's answer to a change that this role may not make.
	ErrDenied = errors.New("the fleet's database refuses the change")
	// ErrBusy means that a process has held a profile's lock for too long.
	ErrBusy = errors.New("another process is stuck holding the profile's lock")
	// ErrLost is for an enforced user whose profile is not where it should be.
	ErrLost = errors.New("the user is enforced, and their profile is missing")
	// ErrNewer marks what a later release wrote, which must not be overwritten.
	ErrNewer = errors.New("was written by a newer keyprint: upgrade this one")
)

// NoUID stands for the uid of a fleet's user whom this machine has not met.
const NoUID = ^uint32(0)
