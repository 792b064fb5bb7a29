package agent

// The fleet knows accounts by name. This file follows the local users who have
// those names, so that one who is renamed stays guarded, and the account of one
// who is deleted everywhere can be listed as an orphan.

import (
	"context"
	"errors"
	"strconv"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/store"
)

type holders struct {
	byUID map[uint32]fleet.Holder
	uids  map[string]uint32
	// local has the users of /etc/passwd by name.
	local map[string]account.Owner
	// untold has the accounts whose holders the database has yet to hear of.
	untold map[string]fleet.Holder
}

func (hs holders) of(name string) (fleet.Holder, bool) {
	uid, found := hs.uids[name]
	return hs.byUID[uid], found
}

func (hs holders) note(h fleet.Holder) {
	hs.byUID[h.Owner.UID], hs.uids[h.Account], hs.untold[h.Account] = h, h.Owner.UID, h
}

// Holders returns the holders that a cache has, but for any that cannot be read.
func Holders(c fleet.Cache) (all []fleet.Holder, err error) {
	files, err := filesIn(c, fleet.Holders)
	for _, file := range files {
		if uid, err := strconv.ParseUint(file, 10, 32); err == nil {
			if h, err := c.Holder(uint32(uid)); err == nil && h.Account != "" {
				all = append(all, h)
			}
		}
	}
	return all, err
}

// SaveHolder puts a holder into a cache. The caller publishes the uid's marker, and flushes.
func SaveHolder(c fleet.Cache, h fleet.Holder) error {
	return writeJSON(c.Paths(fleet.Holders, fleet.HolderFile(h.Owner.UID)), h, false)
}

func (a *Agent) loadHolders() error {
	a.holders = holders{
		byUID: map[uint32]fleet.Holder{}, uids: map[string]uint32{}, untold: map[string]fleet.Holder{},
	}
	all, err := Holders(a.Cache)
	for _, h := range all {
		a.holders.note(h)
	}
	return err
}

// setHolder records a holder in the place of the account's earlier holder, and of the uid's.
func (a *Agent) setHolder(h fleet.Holder) {
	uid := h.Owner.UID
	earlier, found := a.holders.of(h.Account)
	if h == earlier {
		return
	}
	var err error
	if found && earlier.Owner.UID != uid {
		err = a.dropHolder(h.Account)
	}
	delete(a.holders.uids, a.holders.byUID[uid].Account)
	a.holders.note(h)
	a.unflushed = true
	err = errors.Join(err, SaveHolder(a.Cache, h))
	if h.Vacated {
		err = errors.Join(err, a.Cache.Markers.Withdraw(store.UIDKey(uid)))
	}
	a.publish(h.Account)
	if err != nil {
		a.Log.Print(err) // The name still leads to the account.
	}
}

func (a *Agent) dropHolder(name string) error {
	h, found := a.holders.of(name)
	if !found {
		return nil
	}
	delete(a.holders.uids, name)
	delete(a.holders.byUID, h.Owner.UID)
	return errors.Join(a.Cache.Markers.Withdraw(store.UIDKey(h.Owner.UID)),
		removeFiles(a.Cache.Paths(fleet.Holders, fleet.HolderFile(h.Owner.UID))))
}

// meet notes a local user who has an account's name. Only one whose typing has
// been learned takes the place of an earlier holder.
func (a *Agent) meet(name string, who account.Owner, learned bool) {
	if who.Name != name || who.UID == 0 || who.UID == store.NoUID || !a.cached[name].exists {
		return
	}
	earlier, known := a.holders.of(name)
	other, taken := a.holders.byUID[who.UID]
	if known && earlier.Owner.UID == who.UID && earlier.Owner.Name == name && !earlier.Gone {
		return
	}
	if learned || !known && (!taken || other.Vacated) {
		if local := a.holders.local[name]; local.UID == who.UID {
			who = local
		}
		a.setHolder(fleet.Holder{Account: name, Owner: who})
	}
}

// followRename hands the holder of a renamed account over to its new name.
func (a *Agent) followRename(ctx context.Context, left fleet.Row) error {
	h, found := a.holders.of(left.Name)
	if !found {
		return nil
	}
	row, err := a.latest(ctx, left.RenamedTo)
	h.Account = row.Name
	if err == nil && a.cached[row.Name].exists {
		a.setHolder(h)
	}
	return err
}

// followUsers compares the holders with the users of /etc/passwd.
func (a *Agent) followUsers(users []account.Owner) {
	a.holders.local = map[string]account.Owner{}
	byUID := map[uint32]account.Owner{}
	for _, u := range users {
		a.holders.local[u.Name], byUID[u.UID] = u, u
	}
	for _, h := range a.holders.byUID {
		if h.Owner.Source == account.Files { // A directory that is down looks as if it had no users.
			a.setHolder(followed(h, a.holders.local[h.Account], byUID[h.Owner.UID]))
		}
	}
	for _, u := range users {
		a.meet(u.Name, u, false)
	}
}

// followed returns a holder as it stands, given the users who now have its account's
// name and its uid. Either may be zero. A home that was made anew is a newcomer's.
func followed(h fleet.Holder, named, numbered account.Owner) fleet.Holder {
	was := h.Owner
	sameHome := func(u account.Owner) bool { return u.HomeBorn != 0 && u.HomeBorn == was.HomeBorn }
	otherHome := func(u account.Owner) bool { return u.HomeBorn != 0 && was.HomeBorn != 0 && !sameHome(u) }
	switch {
	case named.UID != 0 && (sameHome(named) || !h.Gone && named.UID == was.UID && !otherHome(named)):
		h.Owner, h.Gone, h.Vacated = named, false, false
	case numbered.Name == "":
		h.Gone, h.Vacated = true, true
	case otherHome(numbered):
		h.Gone = true
	}
	return h
}
