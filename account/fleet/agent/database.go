package agent

import (
	"context"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/registry"
	"keyprint/account/seal"
	"keyprint/account/store"
)

// Database is what an agent needs of the fleet's database. Each call is one round trip.
type Database interface {
	// Fetch returns a row for each that is wanted, in their order. It leaves out
	// the models if their serial is the wanted row's ModelsSerial, or that is NoModels.
	Fetch(ctx context.Context, wanted []fleet.Row) ([]fleet.Row, error)
	// Put replaces the row that has next's name and serial, and returns it without
	// its models. It fails with store.ErrStale if the serial is no longer that.
	// Repair says that the database had lost what the change brings.
	Put(ctx context.Context, next fleet.Row, repair bool) (fleet.Row, error)
	// Poll lists what has changed since an earlier poll, or everything for an empty cursor.
	Poll(ctx context.Context, cursor string) (News, error)
	// Append adds to the history. A record that is sent twice is kept once.
	Append(ctx context.Context, records []registry.Tally) error
	// Report describes this machine, and says which accounts' users it has or has lost.
	Report(ctx context.Context, r Report, holders []fleet.Holder) error
}

// NoModels is the ModelsSerial with which Fetch never returns models.
const NoModels = -2

// Unconfirmed is the serial of a cached row that was converted from an earlier
// release's copy. Its parts carry no order, so the database's row replaces it.
const Unconfirmed = -1

// MaxSkew is how far a machine's clock may be from the database's before that is reported.
const MaxSkew = 10 * time.Second

// News is the answer to a poll.
type News struct {
	// Serials has the names that have changed. With Whole it has every name.
	Serials map[string]int64
	Whole   bool
	Cursor  string

	Now               time.Time
	EnforcedElsewhere bool
}

// Report is what a machine says of itself.
type Report struct {
	Version string `json:"version"`
	// Mode is the config's, or empty if that cannot be read.
	Mode     string   `json:"mode"`
	Services []string `json:"services"`
	// Skew is how many seconds the machine's clock is ahead of the database's.
	Skew int64 `json:"clock_skew"`
	// Instance is new with each start of the agent. Two that take turns are clones.
	Instance string `json:"instance"`
}

// Merged applies a merge to a profile. Other is the profile that the merge brings.
func Merged(ours, other store.Profile, m account.Merge, now account.Moment) (store.Profile, account.Effects) {
	m.Other, m.HasModels = other.Account, len(other.Timings.Models) > 0
	for _, model := range other.Timings.Models {
		m.HasModels = m.HasModels && model.Fault == nil
	}
	event := account.Event{ID: store.NewID(), When: now, Who: account.Owner{Name: ours.Key}, Action: m}
	merged, effects := account.Apply(ours.Account, event, account.Policy{})
	next := store.Profile{Account: merged, Timings: ours.Timings}
	if effects.TookRhythms {
		next.Timings = other.Timings.Pruned(merged)
	}
	if next.Timings.Salt == nil {
		next.Timings.Salt = seal.NewSalt()
	}
	return next, effects
}

// Merge applies a merge to the fleet's profile as Merged does, and returns the change for the database.
func Merge(ours, other store.Profile, m account.Merge, now account.Moment) (fleet.Row, account.Effects, error) {
	next, effects := Merged(ours, other, m, now)
	if effects.Err != nil || !effects.Changed {
		return fleet.Row{}, effects, effects.Err
	}
	change, err := fleet.Change(ours, next)
	return change, effects, err
}
