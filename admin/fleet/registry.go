// Package fleet is what root's commands do in a fleet: they work on its accounts,
// and have this machine join it, sync with it and leave it.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"keyprint/account"
	"keyprint/account/clock"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/fleet/postgres"
	"keyprint/account/registry"
	"keyprint/account/store"
)

const (
	// contactTime is how long a command waits to learn whether the database answers.
	contactTime = 3 * time.Second
	// queryTime bounds a query that may read every account, or much of the history.
	queryTime = 2 * time.Minute
)

// Registry is a fleet as the home of root's commands.
//
// With the machine's own role it changes accounts as a login does, through the
// agent. With an admin's it writes to the database itself, and turns to the
// machine's cache and journal if that stops answering.
type Registry struct {
	// Home is this machine's. On a computer that only manages the fleet, it has nothing.
	*fleet.Home
	disk   registry.Disk
	member bool
	db     *postgres.DB
	// admin is the name of the admin's role, for as long as that is in use.
	admin string
	// mu guards the first contact, since a report lists the accounts while it counts their records.
	mu     sync.Mutex
	caller postgres.Caller
	// unreachable is why the database was given up, if it was.
	unreachable error
	// read has the serial of each row that the admin has read.
	read map[string]int64
}

// Open returns the fleet's registry. It returns nil on a machine that stands alone, unless there is an admin's URL.
func Open(disk store.Disk, adminURL string) (*Registry, error) {
	member, err := fleet.Membership()
	if err != nil || member == nil && adminURL == "" {
		return nil, err
	}
	r := &Registry{disk: registry.Disk{Disk: disk}, member: member != nil, read: map[string]int64{}}
	r.Home = &fleet.Home{Cache: fleet.System, Agent: fleet.Dial(fleet.System), Clock: clock.Now}
	url := adminURL
	if r.member {
		r.Machine, url = member.Machine, cmp.Or(url, member.Address())
	}
	if r.db, err = postgres.Open(url); err != nil {
		return nil, err
	} else if adminURL == "" {
		return r, nil
	}
	caller, err := r.contact()
	if err == nil {
		r.admin, r.Machine = caller.Name, cmp.Or(r.Machine, caller.Name)
		return r, nil
	}
	// If the machine reaches the database, it is the admin's URL that is wrong.
	if _, cutOff := r.Agent.Ask(fleet.Request{Operation: fleet.Fetch}); cutOff == nil || !r.member {
		return nil, err
	}
	r.giveUp(err)
	return r, nil
}

// contact returns the role that the registry uses, and fails at once after an earlier failure.
func (r *Registry) contact() (postgres.Caller, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unreachable == nil && r.caller.Name == "" {
		r.db.Timeout = contactTime
		r.caller, r.unreachable = r.db.Caller()
		r.db.Timeout = queryTime
	}
	return r.caller, r.unreachable
}

// giveUp makes the rest of the command meet an outage.
func (r *Registry) giveUp(cause error) {
	r.admin, r.unreachable, r.Agent = "", cause, fleet.Absent{Cause: cause}
}

// Now goes by the database's clock, even on a computer that has not joined.
func (r *Registry) Now() account.Moment {
	if r.admin == "" {
		return r.Home.Now()
	}
	now := r.Clock()
	now.Wall = now.Wall.Round(0).Add(r.caller.ClockAhead)
	return now
}

// HomeOf returns the disk for root, and for a profile that has yet to be carried up.
func (r *Registry) HomeOf(who account.Owner) registry.Registry {
	if fleet.OwnsAlone(who) || r.member && !r.Cache.Keeps(who, r.disk.Disk, true) {
		return r.disk
	}
	return r
}

// Journal is empty while an admin writes to the database, because only the agent
// keeps the cache in step with the entries that are dropped.
func (r *Registry) Journal() store.Journal {
	if r.admin != "" {
		return nil
	}
	return r.Home.Journal()
}

// Read returns the user's profile, with its models unless the database is out of reach.
func (r *Registry) Read(who account.Owner) (store.Profile, error) {
	if r.admin == "" {
		return r.Home.Read(who)
	}
	holder, err := r.Holder(who)
	if err != nil {
		return store.Profile{}, err
	}
	row, err := r.fetch(holder.Account)
	if r.lost(err) {
		return r.Home.Read(who)
	} else if err != nil {
		return store.Profile{}, err
	}
	p, err := row.Profile()
	p.Account = p.Account.HeldBy(holder.Owner)
	return p, err
}

// fetch reads a row as the admin. The agent first brings it whatever this machine knows.
func (r *Registry) fetch(name string) (fleet.Row, error) {
	if len(r.read) == 0 {
		if waiting, _ := r.Home.Journal().Index(); len(waiting) > 0 {
			_, _ = r.Agent.Ask(fleet.Request{Operation: fleet.Sync}) // What it cannot replay now, it replays later.
		}
	}
	if _, again := r.read[name]; !again {
		r.refresh(name, account.Owner{})
	}
	ctx, cancel := context.WithTimeout(context.Background(), contactTime)
	defer cancel()
	rows, err := r.db.Fetch(ctx, []fleet.Row{{Name: name}})
	if err != nil {
		return fleet.Row{}, err
	}
	r.read[name] = rows[0].Serial
	return rows[0], nil
}

// refresh has this machine's cache take a change at once, and not at the agent's next poll.
func (r *Registry) refresh(name string, who account.Owner) {
	wanted := fleet.Row{Name: name, ModelsSerial: agent.NoModels}
	_, _ = r.Agent.Ask(fleet.Request{Operation: fleet.Fetch, Row: wanted, Who: who})
}

// lost gives the database up if it has stopped answering, and this machine can go on without it.
func (r *Registry) lost(err error) bool {
	if !r.member || !errors.Is(err, fleet.ErrUnreachable) {
		return false
	}
	r.giveUp(err)
	return true
}

// Write replaces a profile, if it has not changed since it was read.
func (r *Registry) Write(who account.Owner, was store.Profile, next *store.Profile) error {
	if r.admin == "" {
		return r.Home.Write(who, was, next)
	} else if next == nil {
		return nil
	}
	if was.Unreadable != nil {
		was.Key, was.Serial = who.Name, r.read[who.Name]
	}
	change, err := fleet.Change(was, *next)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), contactTime)
	defer cancel()
	if _, err = r.db.Put(ctx, change, false); r.lost(err) {
		return store.ErrStale // The next read is the cache's, with the journal.
	} else if err == nil {
		// This machine keeps the model of a user who has been enrolled on it.
		kept := fleet.Request{
			Operation: fleet.Fetch, Row: fleet.Row{Name: was.Key}, Who: who, Keep: len(change.Models) > 0,
		}
		_, _ = r.Agent.Ask(kept) // The agent's next poll finds the change in any case.
	}
	return err
}

// Append adds to the history in the name of the role that made the change.
func (r *Registry) Append(records []account.Record) error {
	if r.admin == "" {
		return r.Home.Append(records)
	}
	tallies := make([]registry.Tally, len(records))
	for i, record := range records {
		tallies[i] = registry.Tally{Record: record, Count: 1}
	}
	return r.db.Append(context.Background(), tallies)
}

// owners returns the local user of each account that this machine has met one of.
func (r *Registry) owners() (func(name string) account.Owner, error) {
	holders, err := agent.Holders(r.Cache)
	met := map[string]account.Owner{}
	for _, h := range holders {
		met[h.Account] = h.Owner
	}
	return func(name string) account.Owner {
		owner, found := met[name]
		owner.Name = name
		if !found {
			owner.UID = store.NoUID
		}
		return owner
	}, err
}

// Each visits the fleet's accounts, and then those on this machine's disk. In an
// outage it visits the cache's, as this machine's logins meet them.
func (r *Registry) Each(visit func(store.Listing)) error {
	ownerOf, err := r.owners()
	if err != nil {
		return err
	}
	journal, _ := r.Home.Journal().Index() // Doctor reports one that cannot be read.
	held := func(l store.Listing) {
		waiting, _ := journal.Waiting(l.Owner.Name) // Then it has just been replayed.
		l.Owner = ownerOf(l.Owner.Name)
		l.Account = waiting.Over(l.Account, true).HeldBy(l.Owner)
		visit(l)
	}
	if _, err = r.contact(); err == nil {
		err = r.db.Each(context.Background(), held)
	} else if r.member {
		err = eachCached(r.Cache, held)
	}
	return errors.Join(err, r.disk.Each(func(l store.Listing) {
		if r.member || fleet.OwnsAlone(l.Owner) {
			visit(l)
		}
	}))
}

func eachCached(c fleet.Cache, visit func(store.Listing)) error {
	names, err := agent.Names(c)
	for _, name := range names {
		row, unreadable := c.Row(name)
		p, damaged := row.Profile()
		l := store.Listing{Owner: account.Owner{Name: name}, Account: p.Account, Shared: true}
		if l.Fault = cmp.Or(unreadable, damaged); l.Fault != nil || l.Account.Exists() {
			visit(l)
		}
	}
	return err
}

// Filed returns the account of a name.
func (r *Registry) Filed(name string) (store.Listing, error) {
	ownerOf, err := r.owners()
	if err != nil {
		return store.Listing{}, err
	}
	l := store.Listing{Owner: ownerOf(name), Shared: true}
	if r.HomeOf(l.Owner) != r {
		return r.disk.Filed(name)
	}
	p, err := r.Read(l.Owner)
	l.Account, l.Fault = p.Account, err
	if err == nil && !l.Account.Exists() {
		return store.Listing{}, account.ErrNotEnrolled
	}
	return l, nil
}

// Rename moves an account to a new name, with its models and its history. Each
// machine then has its local user follow, and takes the journal's entries along.
func (r *Registry) Rename(from, to account.Owner, admin string) error {
	switch {
	case r.unreachable != nil:
		return r.unreachable
	case r.admin == "":
		return fmt.Errorf("%w: a machine's role cannot rename a user", store.ErrDenied)
	case from.Name == to.Name:
		return nil // A fleet knows no uids.
	}
	for start := time.Now(); ; {
		records, err := r.move(from, to)
		if errors.Is(err, store.ErrStale) && time.Since(start) < contactTime {
			continue
		} else if err != nil {
			return err
		}
		r.refresh(from.Name, account.Owner{})
		r.refresh(to.Name, to)
		for i := range records {
			records[i].User, records[i].Detail, records[i].By = to.Name, from.Name+" to "+to.Name, admin
		}
		return r.Append(records)
	}
}

func (r *Registry) move(from, to account.Owner) ([]account.Record, error) {
	var profiles [2]store.Profile
	for i, name := range []string{from.Name, to.Name} {
		row, err := r.fetch(name)
		if err == nil {
			profiles[i], err = row.Profile()
		}
		if err != nil {
			return nil, err
		}
	}
	old, target := profiles[0], profiles[1]
	if target.Account.Exists() {
		return nil, fmt.Errorf("%s has an account already", to.Name)
	}
	event := account.Event{ID: store.NewID(), When: r.Now(), Who: from, Action: account.Rename{To: to}}
	renamed, effects := account.Apply(old.Account, event, account.Policy{})
	if effects.Err != nil {
		return nil, effects.Err
	}
	moved, leftBehind := renamed.Moving(target.Account)
	arriving, errArriving := fleet.Change(target, store.Profile{Account: moved, Timings: old.Timings})
	leaving, errLeaving := fleet.Change(old, store.Profile{Account: leftBehind})
	if err := errors.Join(errArriving, errLeaving); err != nil {
		return nil, err
	}
	return effects.Records, r.db.Rename(context.Background(), leaving, arriving)
}

// Discard removes an account that cannot be read.
func (r *Registry) Discard(who account.Owner) error {
	if _, err := r.contact(); err != nil {
		return err
	}
	was, unreadable := r.Read(who)
	was.Unreadable = unreadable
	return r.Write(who, was, &store.Profile{Account: account.RemovedAt(r.Now().Wall)})
}

// Contacts lists the machines that have not been revoked.
func (r *Registry) Contacts() (contacts []registry.Contact, err error) {
	if _, err := r.contact(); err != nil {
		return nil, err
	}
	roles, err := r.db.Roles()
	for _, role := range roles {
		if contact := (registry.Contact{Machine: role.Name}); !role.Admin && !role.Revoked {
			if role.LastSync != nil {
				contact.Last = *role.LastSync
			}
			contacts = append(contacts, contact)
		}
	}
	if link := fleet.Dial(r.Cache); r.member && err == nil {
		defer link.Close()
		err = link.Broken()
	}
	return contacts, err
}
