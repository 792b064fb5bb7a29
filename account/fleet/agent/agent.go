// Package agent is the one process on each machine of a fleet that talks to the
// database. It answers logins, keeps the cache up to date, replays the journal,
// and repairs a database that has lost what the cache knows.
//
// It may be killed at any moment. The database is written before the cache, and
// the cache before a login is answered or a journal's entry is dropped.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/store"
)

// maxRepairs bounds how often one fetch repairs a row.
const maxRepairs = 3

// Agent serves one machine of a fleet. Its exported fields must be set before [Agent.Start].
type Agent struct {
	DB      Database
	Cache   fleet.Cache
	Machine string
	// Clock is this machine's own.
	Clock func() account.Moment
	// Describe returns the machine's version, mode and guarded services.
	Describe func() Report
	// Users returns the users of /etc/passwd, or nil if they are as at its last call.
	Users func() ([]account.Owner, error)
	Log   *log.Logger

	// turn is held by whoever uses the database, the cache, or the fields that follow.
	turn chan struct{}
	// cached has every row of the cache.
	cached map[string]summary
	// repairs counts the repairs that the agent has made since it started.
	repairs int
	holders holders
	// unpublished says why an account's markers are out of date.
	unpublished map[string]error
	// unflushed says that a power cut could lose files.
	unflushed bool

	// syncing is held for a whole sync, which gives up its turn between its parts.
	syncing sync.Mutex
	progress
}

// summary is what the agent remembers of a cached row.
type summary struct {
	serial int64
	// modelsSerial is NoModels unless the cache has the models.
	modelsSerial int64
	exists       bool
	demand       account.Demand
	// doubtful says that exists and demand are the marker's, with which the row disagrees.
	doubtful bool
}

// upToDate reports whether the cache has the row with this serial, and can be believed.
func (s summary) upToDate(serial int64) bool { return s.serial == serial && !s.doubtful }

func summarise(row fleet.Row) summary {
	p, err := row.Profile()
	s := summary{
		serial: row.Serial, modelsSerial: row.ModelsSerial, exists: p.Account.Exists(), demand: p.Account.Demand(),
	}
	if len(row.Models) == 0 {
		s.modelsSerial = NoModels
	}
	if err != nil {
		s.exists, s.demand = true, account.FallbackAlways
	}
	return s
}

// inTurn runs work once those who came earlier have finished, unless that takes too long.
func (a *Agent) inTurn(ctx context.Context, work func() error) error {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
		return work()
	case <-ctx.Done():
		return fleet.ErrLate
	}
}

// Answer serves a login's Fetch or Put.
func (a *Agent) Answer(ctx context.Context, r fleet.Request) (reply fleet.Reply) {
	err := a.inTurn(ctx, func() (err error) {
		switch {
		case a.Cache.Contact().At.Wall.IsZero(): // This machine's own clock may be wrong.
			err = fmt.Errorf("%w: it has not answered since this machine started", fleet.ErrUnreachable)
		case r.Operation == fleet.Fetch:
			reply.Row, err = a.refresh(ctx, r.Row.Name, r.Row.ModelsSerial)
			if err == nil && r.Keep && reply.Row.Models != nil {
				err = a.store(reply.Row, false)
			}
		case r.Operation == fleet.Put:
			reply.Row, err = a.put(ctx, r.Row)
			reply.Written = err == nil
			if errors.Is(err, store.ErrStale) {
				reply.Row, err = a.refresh(ctx, r.Row.Name, 0)
			}
		default:
			err = fmt.Errorf("%s does not know the operation %q", fleet.AgentName, r.Operation)
		}
		if err == nil {
			a.meet(r.Row.Name, r.Who, r.Keep || reply.Written && len(r.Row.Models) > 0)
		}
		return err
	})
	if err != nil {
		reply = fleet.Reply{Fault: err.Error(), Denied: errors.Is(err, store.ErrDenied)}
	}
	reply.Number = r.Number
	return reply
}

// put changes a row in the database and then in the cache. The cache keeps the
// models from the first time that this machine writes them.
func (a *Agent) put(ctx context.Context, next fleet.Row) (fleet.Row, error) {
	if next.Serial != a.cached[next.Name].serial {
		return fleet.Row{}, store.ErrStale // The database may have gone back to that serial.
	}
	row, err := a.DB.Put(ctx, next, false)
	if err != nil {
		return fleet.Row{}, err
	}
	kept := row
	kept.Models = next.Models
	if kept.Models == nil {
		kept.Models = a.cachedModels(row)
	}
	// The journal's entries are dropped once this returns, so then it must be on the disk.
	waiting, unknown := a.Cache.Journal().Index()
	return row, a.store(kept, unknown == nil && len(waiting) == 0)
}

// cachedModels returns a row's models, if the cache has that state of them.
func (a *Agent) cachedModels(row fleet.Row) [][]byte {
	if a.cached[row.Name].modelsSerial != row.ModelsSerial {
		return nil
	}
	cached, _ := a.Cache.Row(row.Name) // Without them, they are fetched again.
	return cached.Models
}

// wanted asks for a row, with the models only if the cache keeps them and they have changed.
func (a *Agent) wanted(name string) fleet.Row {
	if cached, found := a.cached[name]; found {
		return fleet.Row{Name: name, ModelsSerial: cached.modelsSerial}
	}
	return fleet.Row{Name: name, ModelsSerial: NoModels}
}

// refresh brings a row up to date in the cache, and returns it. It has its models
// unless the caller has them already, or asks for NoModels.
func (a *Agent) refresh(ctx context.Context, name string, haveModels int64) (fleet.Row, error) {
	cached, damaged := a.Cache.Row(name)
	if known := a.cached[name]; damaged != nil || cached.Serial != known.serial {
		delete(a.cached, name) // Its file has been damaged or deleted, and is written anew.
	}
	want := a.wanted(name)
	if want.ModelsSerial == NoModels {
		want.ModelsSerial = haveModels
	}
	for repairs := a.repairs; ; {
		rows, err := a.DB.Fetch(ctx, []fleet.Row{want})
		if err != nil {
			return fleet.Row{}, err
		} else if a.repairs > repairs+maxRepairs {
			return fleet.Row{}, fmt.Errorf("%w: the repair of %q does not hold", fleet.ErrUnreachable, name)
		}
		row := rows[0]
		if err := a.accept(ctx, row); errors.Is(err, store.ErrStale) {
			continue
		} else if err != nil {
			return fleet.Row{}, err
		}
		if haveModels == NoModels || haveModels == row.ModelsSerial {
			row.Models = nil
		} else if row.Models == nil {
			row.Models = cached.Models
		}
		return row, nil
	}
}

// accept puts a fetched row into the cache, unless the cache knows something that
// the database has lost. Then it repairs the row, and fails with store.ErrStale.
func (a *Agent) accept(ctx context.Context, row fleet.Row) error {
	known, found := a.cached[row.Name]
	if known.upToDate(row.Serial) {
		return nil
	}
	if found {
		if err := a.repair(ctx, row); err != nil {
			return err
		}
	}
	if row.RenamedTo != "" && row.RenamedTo != row.Name {
		if err := a.followRename(ctx, row); err != nil {
			return err
		}
	}
	if !found || known.modelsSerial == NoModels {
		row.Models = nil
	} else if row.Models == nil {
		row.Models = a.cachedModels(row)
	}
	return a.store(row, false)
}

// repair merges the cache into a fetched row. That changes nothing unless the
// database has been restored, or has failed over to a standby that lagged.
func (a *Agent) repair(ctx context.Context, row fleet.Row) error {
	cached, unreadable := a.Cache.Row(row.Name)
	other, damaged := cached.Profile()
	ours, undecodable := row.Profile()
	if unreadable != nil || damaged != nil {
		if row.Serial == 0 { // The markers go on guarding the user.
			return fmt.Errorf("%w: it has lost %q, and this machine's copy is damaged", fleet.ErrUnreachable, row.Name)
		}
		return nil
	}
	if undecodable != nil || cached.Serial == Unconfirmed && row.Serial != 0 {
		return nil
	}
	var err error
	for _, mayRemove := range []bool{true, false} { // The database says whether the receipts are good.
		merge := account.Merge{MayRemove: mayRemove, Machine: a.Machine}
		change, effects, failed := Merge(ours, other, merge, a.now())
		if failed != nil || !effects.Changed {
			return failed
		}
		change.Receipts = cached.Receipts
		// The cache takes the row when it is fetched again, with whichever models it then has.
		if _, err = a.DB.Put(ctx, change, true); err == nil {
			a.repairs++
			a.Log.Printf("the database had lost changes to %q, and this machine has repaired that", row.Name)
			for i := range effects.Records {
				effects.Records[i].By = fleet.AgentName
			}
			_ = a.Cache.Append(a.Clock(), effects.Records) // The database has noted the repair too.
			return store.ErrStale
		} else if !errors.Is(err, store.ErrDenied) {
			break
		}
	}
	return err
}

// latest returns the row of the account that had this name, under the name that it has now.
func (a *Agent) latest(ctx context.Context, name string) (fleet.Row, error) {
	for {
		row, err := a.refresh(ctx, name, NoModels)
		name = row.RenamedTo
		if err != nil || name == "" {
			return row, err
		}
	}
}

// replay has the database take what waits in the journal under one name. What
// root did for this machine alone ends here.
func (a *Agent) replay(ctx context.Context, name string, waiting store.Waiting) error {
	for {
		row, err := a.latest(ctx, name)
		was, damaged := row.Profile()
		if err = errors.Join(err, damaged); err != nil {
			return err
		}
		if next := was; was.Account.Exists() {
			next.Account = waiting.MadeOn(a.Machine).Over(was.Account, false)
			change, err := fleet.Change(was, next)
			if err == nil {
				_, err = a.put(ctx, change)
			}
			if errors.Is(err, store.ErrStale) {
				continue
			} else if err != nil {
				return err
			}
		}
		waiting.Drop()
		return nil
	}
}

func (a *Agent) now() account.Moment { return a.Cache.Contact().Correct(a.Clock()) }
