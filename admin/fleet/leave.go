package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/store"
	"keyprint/account/trusted"
	"keyprint/account/users"
	"keyprint/admin/journal"
)

// Left says what a machine has kept of the fleet that it has left.
type Left struct {
	Changed bool `json:"changed"`
	Kept    int  `json:"kept"`
	// WithoutModel are users who have never logged in here, and will need the fallback once.
	WithoutModel []string `json:"without_model"`
	// Unknown are enforced users whom a directory server may be hiding, or whose
	// account cannot be read. Their names stay guarded, with no profile.
	Unknown []string `json:"unknown"`
}

// ErrNotLeft keeps a machine from leaving with accounts that may be out of date.
var ErrNotLeft = errors.New("this machine is still in the fleet")

// Leave gives every user of the fleet whom this machine knows a profile on its disk,
// and makes it stand alone. With force it goes by its cache if it must.
func (m Machine) Leave(force bool, agree func() error) (Left, error) {
	left := Left{WithoutModel: []string{}, Unknown: []string{}}
	if member, _ := fleet.Membership(); member != nil {
		if err := agree(); err != nil {
			return left, err
		}
	}
	err := alone(func(member *fleet.Member, damaged error) error {
		if member != nil {
			if _, err := m.sync(*member, &Joined{}); err != nil && !force {
				return fmt.Errorf("%w, since %w", ErrNotLeft, err)
			}
			// The disk must guard everyone before logins turn to it.
			if err := m.keepAll(&Left{}); err != nil {
				return err
			}
			if err := cmp.Or(os.Remove(fleet.MemberPath), trusted.SyncDir(filepath.Dir(fleet.MemberPath))); err != nil {
				return err
			}
			journal.Record("fleet-leave", member.Machine)
		} else if _, none := os.Stat(string(fleet.System.Markers)); damaged != nil || none != nil {
			return damaged // With markers, an earlier leave was cut short.
		}
		left.Changed = true
		if err := m.Agent.Stop(); err != nil {
			return err
		}
		// This adds whatever the last logins have done meanwhile.
		if err := m.keepAll(&left); err != nil {
			return err
		}
		return m.Agent.Remove()
	})
	return left, err
}

func (m Machine) keepAll(left *Left) error {
	names, errNames := agent.Names(fleet.System)
	marked, errMarked := fleet.System.Markers.Names() // A marker outlasts a row that is lost.
	holders, errHolders := agent.Holders(fleet.System)
	if err := errors.Join(errNames, errMarked, errHolders); err != nil {
		return err
	}
	held := map[string]fleet.Holder{}
	for _, h := range holders {
		held[h.Account] = h
	}
	names = append(names, marked...)
	slices.SortFunc(names, func(x, y string) int { return cmp.Or(doubt(held[x])-doubt(held[y]), cmp.Compare(x, y)) })
	for _, name := range slices.Compact(names) {
		if err := m.keep(name, held[name], left); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

// doubt ranks the accounts that may be those of one uid. First comes the one that its
// user has used here, under any name, and last the one of an earlier user of the uid.
func doubt(h fleet.Holder) int {
	switch {
	case h.Gone:
		return 2
	case h.Account == "":
		return 1
	}
	return 0
}

// keep puts one account on the disk, if this machine has its user.
func (m Machine) keep(name string, holder fleet.Holder, left *Left) error {
	byName := account.Owner{UID: store.NoUID, Name: name}
	cache := (&fleet.Home{Cache: fleet.System, Clock: m.Disk.Now}).Cached()
	shared, waiting, unreadable := store.ReadWithJournal(cache, byName)
	if unreadable == nil && !shared.Account.Exists() {
		return nil
	}
	who, unknown := localOwner(name, holder)
	switch {
	case fleet.OwnsAlone(who), errors.Is(unknown, errSpelledOtherwise),
		errors.Is(unknown, users.ErrUnknown) && users.OnlyFiles():
		return nil
	case unknown != nil || unreadable != nil:
		if cache.Published(byName) < account.UnlessAudited {
			return nil
		}
		left.Unknown = append(left.Unknown, name)
		return m.Disk.Guard(name)
	}
	shared.Account = waiting.Over(shared.Account, true).HeldBy(who)
	if err := m.Disk.Unguard(name); err != nil { // The fleet's marker guards the name until the profile does.
		return err
	}
	was, err := m.Disk.Read(who)
	if err != nil {
		return nil // It guards the uid, and doctor reports it.
	}
	// The disk has room for one account of a uid. As at a login, that is the first that guards its user.
	base := was
	if was.Account.Exists() && was.Account.ID() != shared.Account.ID() {
		if was.Account.Demand() >= min(shared.Account.Demand(), account.UnlessAudited) {
			return nil
		}
		base = store.Profile{}
	}
	next, effects := agent.Merged(base, shared, account.Merge{}, m.Disk.Now())
	left.Kept++
	if len(next.Timings.Models) == 0 && next.Account.Phase().Enrolled() {
		left.WithoutModel = append(left.WithoutModel, name)
	}
	if effects.Err != nil || !effects.Changed {
		return effects.Err
	}
	return m.Disk.Write(who, was, &next)
}

var errSpelledOtherwise = errors.New("NSS has the name in another spelling")

// localOwner returns the user who has an account's name, or else the one who had it.
func localOwner(name string, holder fleet.Holder) (account.Owner, error) {
	byName := account.Owner{UID: store.NoUID, Name: name}
	switch u, err := users.Find(name); {
	case err == nil && u.Name == name:
		return store.NewOwner(u.UID, u.Name, u.Home), nil
	case holder.Account != "" && !holder.Vacated:
		return holder.Owner, nil
	default:
		return byName, cmp.Or(err, errSpelledOtherwise)
	}
}
