// Package registry is what root's commands need of a home beyond what a login
// does: a list of its accounts, and its history. No login links it.
package registry

import (
	"context"
	"time"

	"keyprint/account"
	"keyprint/account/store"
)

// Registry is a home as root's commands need it.
type Registry interface {
	store.Home
	// HomeOf returns where one user's account is kept. A fleet leaves root's on the disk.
	HomeOf(who account.Owner) Registry
	// Each visits every account, in no order and perhaps from several goroutines at once.
	Each(visit func(store.Listing)) error
	// Filed returns the account that has a name, whether or not NSS knows that
	// name. Its owner is one that Read finds it by. It fails with [account.ErrNotEnrolled].
	Filed(name string) (store.Listing, error)
	// Rename applies [account.Rename] in an admin's name. The user's history is
	// found under the new name from then on.
	Rename(from, to account.Owner, admin string) error
	// Discard removes a profile that cannot be read, which [account.Remove] cannot reach.
	Discard(who account.Owner) error

	// Records visits the history, oldest first.
	Records(q Query, visit func(Tally) error) error
	// Follow visits what Records does, and then each new record until the context ends.
	Follow(ctx context.Context, q Query, visit func(Tally) error) error
	// Count visits every record twice, from one goroutine, and may add like records
	// up first. Both visits need the kind, the reason, the service and the machine.
	// The first also needs the user, and may be nil. The second also needs a time
	// within the record's local day. It may be called while Each runs.
	Count(q Query, byUser, byDay func(Tally)) error

	// Contacts lists the machines that share the home. It fails if this one is cut off.
	Contacts() ([]Contact, error)
}

// Query chooses records of the history.
type Query struct {
	// Users is empty for everyone's records, and those of no user.
	Users []string
	Since time.Time
}

// Tally is a record that stands for one event, or for several that are alike.
type Tally struct {
	account.Record
	Count int `json:"count"`
}

// Contact says when a machine was last in touch with its fleet.
type Contact struct {
	Machine string
	Last    time.Time
}
