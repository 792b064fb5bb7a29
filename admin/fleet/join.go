package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/fleet/postgres"
	"keyprint/account/registry"
	"keyprint/account/store"
	"keyprint/account/trusted"
	"keyprint/account/users"
	"keyprint/admin/journal"
)

// Joined says what a join has done.
type Joined struct {
	Machine string `json:"machine"`
	Changed bool   `json:"changed"`
	// Carried are the users whom the fleet lacked, and Merged those whom it had too.
	Carried []string `json:"carried"`
	Merged  []string `json:"merged"`
	// Removed are those whom the fleet has removed since they were enrolled here.
	Removed []string `json:"removed"`

	Accounts int `json:"-"`
	// Unproven says that a local user could pose as the server, or as this machine.
	Unproven bool `json:"-"`
}

// ErrNobodys stops a deleted user's fallback from joining a namesake's account.
var ErrNobodys = errors.New("the profile is not that of a user whom this machine has now")

// AsideDir holds the models that this machine had of users whom the fleet knew already.
func (m Machine) AsideDir() string { return filepath.Join(m.Disk.Dir, "fleet", "before-join") }

// Join makes this machine the member that a URL is for. Before a first join it asks
// agree. Every user stays guarded throughout, and a sync finishes a join that is cut short.
func (m Machine) Join(url string, agree func(machine string) error) (Joined, error) {
	j := Joined{Carried: []string{}, Merged: []string{}, Removed: []string{}}
	db, err := postgres.Open(url)
	if err != nil {
		return j, err
	}
	defer db.Close()
	role, err := db.Caller()
	j.Machine = role.Name
	if err != nil {
		return j, err
	} else if role.Admin {
		return j, errors.New(
			`that is an admin's URL, which no machine should keep: use one from "keyprint fleet add NAME"`)
	}
	if was, _ := fleet.Membership(); was == nil {
		if err := agree(role.Name); err != nil {
			return j, err
		}
	}
	err = alone(func(was *fleet.Member, _ error) error {
		if was != nil && was.Machine != role.Name {
			return fmt.Errorf(`this machine is in a fleet already, as %q: run "keyprint fleet leave" first`,
				was.Machine)
		}
		member, err := m.newMember(role.Name, url, was)
		if err != nil {
			return err
		}
		j.Changed, j.Unproven = was == nil || *was != member, !member.Proof && db.Unverified()
		if j.Changed {
			if err := m.enter(db, member, &j); err != nil {
				return err
			}
		}
		done, err := m.sync(member, &j)
		j.Accounts = done.Accounts
		return err
	})
	return j, err
}

// newMember asks the server for proof that it knows the password, if it can give that.
func (m Machine) newMember(name, url string, was *fleet.Member) (fleet.Member, error) {
	u, err := m.Agent.User()
	if err != nil {
		return fleet.Member{}, err
	}
	member := fleet.Member{Machine: name, URL: url, Proof: true, UID: u.UID, GID: u.GID}
	if err = m.Agent.Try(member); err != nil && (was == nil || was.URL != url || !was.Proof) {
		member.Proof = false
		err = m.Agent.Try(member)
	}
	if err != nil {
		err = fmt.Errorf("the agent could not use this URL, since it runs as %s and has no environment: %w",
			fleet.AgentName, err)
	}
	return member, err
}

// enter brings the fleet this machine's profiles, before any login here goes by the fleet's.
func (m Machine) enter(db *postgres.DB, member fleet.Member, j *Joined) error {
	if err := m.convertReleased(member); err != nil {
		return err
	}
	arrivals, err := m.arrivals()
	if err != nil {
		return err
	}
	for _, a := range arrivals {
		if err := m.carryUp(db, member.Machine, a, j); err != nil {
			return fmt.Errorf("%q: %w", a.now.Name, err)
		}
	}
	if err := m.Agent.Stop(); err != nil {
		return err
	}
	if err := member.Save(); err != nil {
		return err
	}
	journal.Record("fleet-join", member.Machine)
	return nil
}

// handOver carries up what has happened to the profiles on the disk since enter, and then deletes them.
func (m Machine) handOver(member fleet.Member, link *fleet.Link, j *Joined) error {
	arrivals, failures := m.arrivals()
	if len(arrivals) == 0 {
		return failures
	}
	db, err := postgres.Open(member.Address())
	if err != nil {
		return err
	}
	defer db.Close()
	for _, a := range arrivals {
		err := m.carryUp(db, member.Machine, a, j)
		if err == nil {
			_, err = link.Ask(fleet.Request{
				Operation: fleet.Fetch, Row: fleet.Row{Name: a.now.Name}, Who: a.now, Keep: true,
			})
		}
		if err != nil {
			return fmt.Errorf("%q: %w", a.now.Name, err)
		}
	}
	// A sync fails unless the markers are published, and makes them durable.
	if _, err := link.Ask(fleet.Request{Operation: fleet.Sync}); err != nil {
		return err
	}
	for _, a := range arrivals {
		failures = errors.Join(failures, m.Disk.Discard(a.filed))
	}
	return failures
}

// handOverNames leaves to the fleet those of its names that an earlier leave has guarded without a profile.
func (m Machine) handOverNames() error {
	known, failures := m.Disk.Rostered(func(name string) bool {
		row, err := fleet.System.Row(name)
		return err == nil && row.Serial > 0
	})
	for _, who := range known {
		failures = errors.Join(failures, m.Disk.Unguard(who.Name))
	}
	return failures
}

// arrival is the owner of a profile on the disk, as it is filed and as NSS has them now.
type arrival struct{ filed, now account.Owner }

// listings returns the profiles on the disk but for root's, by name.
func (m Machine) listings() (all []store.Listing, err error) {
	var mu sync.Mutex
	err = m.Disk.Each(func(l store.Listing) {
		mu.Lock()
		defer mu.Unlock()
		if !fleet.OwnsAlone(l.Owner) {
			all = append(all, l)
		}
	})
	slices.SortFunc(all, func(x, y store.Listing) int { return strings.Compare(x.Owner.Name, y.Owner.Name) })
	return all, err
}

func (m Machine) arrivals() (arrivals []arrival, failures error) {
	all, failures := m.listings()
	for _, l := range all {
		if l.Fault != nil {
			failures = errors.Join(failures, l.Fault)
		} else if now, err := presentOwner(l.Account); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%q: %w", l.Owner.Name, err))
		} else {
			arrivals = append(arrivals, arrival{l.Owner, now})
		}
	}
	return arrivals, failures
}

// presentOwner returns the owner of an account as NSS has them now.
func presentOwner(a account.Account) (account.Owner, error) {
	was := a.Owner()
	u, err := users.Find(was.Name)
	if errors.Is(err, users.ErrUnknown) {
		u, err = users.FindID(was.UID)
	}
	switch {
	case errors.Is(err, users.ErrUnknown) && (was.Source == account.Files || users.OnlyFiles()):
		return was, ErrNobodys
	case errors.Is(err, users.ErrUnknown):
		return was, nil // A directory server may be down.
	case err != nil:
		return was, err
	}
	now := store.NewOwner(u.UID, u.Name, u.Home)
	if a.Claim(now) == account.Unrelated {
		return was, ErrNobodys
	}
	return now, nil
}

// carryUp merges a profile and its history into the fleet's. Doing so twice changes nothing.
func (m Machine) carryUp(db *postgres.DB, machine string, a arrival, j *Joined) error {
	ctx, name := context.Background(), a.now.Name
	local, waiting, err := store.ReadWithJournal(m.Disk, a.filed)
	local.Account = waiting.Over(local.Account, true)
	if err != nil {
		return err
	}
	for {
		rows, err := db.Fetch(ctx, []fleet.Row{{Name: name}})
		if err != nil {
			return err
		}
		shared, err := rows[0].Profile()
		if err != nil {
			return err
		}
		merge := account.Merge{Joining: true, Machine: machine}
		change, effects, err := agent.Merge(shared, local, merge, m.Disk.Now())
		if err == nil && rows[0].RenamedTo != "" && !effects.Changed {
			return fmt.Errorf(`the fleet has renamed the user to %q: rename them here too`, rows[0].RenamedTo)
		}
		if err == nil && rows[0].Serial != 0 && !slices.Contains(j.Carried, name) {
			err = m.setAside(local, a.now)
		}
		if err == nil && effects.Changed {
			_, err = db.Put(ctx, change, false)
		}
		if errors.Is(err, store.ErrStale) {
			continue
		} else if err != nil {
			return err
		}
		j.note(name, shared.Account.Exists(), effects.Changed)
		return m.sendHistory(db, a, effects.Records)
	}
}

func (j *Joined) note(name string, known, changed bool) {
	switch {
	case slices.Contains(j.Carried, name) || slices.Contains(j.Merged, name) || slices.Contains(j.Removed, name):
	case known:
		j.Merged = append(j.Merged, name)
	case changed:
		j.Carried = append(j.Carried, name)
	default:
		j.Removed = append(j.Removed, name)
	}
}

// setAside keeps the machine's own model in the form that import takes.
func (m Machine) setAside(local store.Profile, who account.Owner) error {
	export, err := local.Export(who, m.Disk.Now())
	if err != nil || len(export.Model) == 0 {
		return nil // There is no model to lose.
	}
	text, err := json.Marshal(export)
	if err = errors.Join(err, os.MkdirAll(m.AsideDir(), 0o700)); err != nil {
		return err
	}
	return trusted.Replace(filepath.Join(m.AsideDir(), store.FileName(who.Name)+".json"), text, 0o600)
}

func (m Machine) sendHistory(db *postgres.DB, a arrival, more []account.Record) error {
	var records []registry.Tally
	theirs := registry.Query{Users: []string{a.filed.Name, a.now.Name}}
	err := registry.Disk{Disk: m.Disk}.Records(theirs, func(t registry.Tally) error {
		t.User = a.now.Name
		if t.ID == "" { // The ID must be the same if the machine joins again.
			t.ID = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, len(records), t.User, t.When.Unix(), t.Kind)))
		}
		records = append(records, t)
		return nil
	})
	for _, r := range more {
		r.By = journal.Actor()
		records = append(records, registry.Tally{Record: r, Count: 1})
	}
	for part := range slices.Chunk(records, 1000) {
		if err == nil {
			err = db.Append(context.Background(), part)
		}
	}
	return err
}
