package admin

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/account/users"
)

// Removable returns the owner under whom a user's profile is filed.
func (ad Admin) Removable(who account.Owner) (account.Owner, error) {
	switch a, err := ad.Read(who); {
	case err != nil:
		// A profile that is lost or cannot be read can be removed too.
	case !a.Exists():
		return who, account.ErrNotEnrolled
	case ad.Home.HomeOf(who).Fleet().Machine != "":
		// A fleet files accounts by name, so the uid does not matter.
	case a.Claim(who) == account.Moved:
		who.UID = a.Owner().UID
	case a.Owner().UID != who.UID:
		return who, account.ErrNotEnrolled // The profile is that of an earlier user who had the same name.
	default:
		return who, ad.inTheWay(a, who)
	}
	return who, nil
}

// Remove deletes the profile that Removable or Orphans has found. Its history stays.
func (ad Admin) Remove(filed account.Owner) error {
	if _, unreadable := ad.Read(filed); unreadable == nil {
		_, err := ad.Apply(filed, account.Remove{})
		return err
	}
	err := ad.Home.HomeOf(filed).Discard(filed)
	if err == nil {
		ad.Log("remove", filed.Name, "")
	}
	return err
}

// Orphan is a profile whose user NSS does not know.
type Orphan struct {
	account.Owner
	// Proven says that the user is gone, and not only out of reach. A directory
	// server that is down looks the same as one that has deleted everyone.
	Proven bool
}

// Orphans returns the profiles whose uid and name no user has. With a name, it
// returns only that user's.
func (ad Admin) Orphans(name string) ([]Orphan, error) {
	var mu sync.Mutex
	var orphans []Orphan
	var failures error
	listing, onlyFiles := ad.nss.listing(), ad.nss.onlyFiles()
	err := ad.eachFiled(ad.Home.Each, func(l store.Listing) {
		if name != "" && !l.Account.Named(name) && l.Owner.Name != name {
			return
		}
		_, err := ad.nss.userOf(l, listing)
		mu.Lock()
		defer mu.Unlock()
		if source := l.Owner.Source; errors.Is(err, users.ErrUnknown) {
			orphans = append(orphans, Orphan{l.Owner, source == account.Files || source == "" && onlyFiles})
		} else {
			failures = errors.Join(failures, err)
		}
	})
	slices.SortFunc(orphans, func(x, y Orphan) int {
		return cmp.Or(cmp.Compare(x.UID, y.UID), cmp.Compare(x.Name, y.Name))
	})
	return orphans, errors.Join(err, failures)
}
