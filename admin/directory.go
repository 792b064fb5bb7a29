package admin

import (
	"errors"
	"fmt"
	"sync"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/account/users"
)

// directory is one listing of NSS, for many look-ups. A directory server may list no one.
type directory struct {
	all []users.User
	// byUID has the index in all of the first user with each uid.
	byUID map[uint32]int
}

// listing returns a function that lists NSS when it is first called.
func (nss nameService) listing() func() directory {
	return sync.OnceValue(func() directory {
		all, _ := nss.all() // A user who is missing from the list is looked up singly.
		d := directory{all, make(map[uint32]int, len(all))}
		for i := len(all) - 1; i >= 0; i-- {
			d.byUID[all[i].UID] = i
		}
		return d
	})
}

// userOf returns the user whose logins meet a listed profile: the one with its
// name if it has one, and else the one with its uid.
func (nss nameService) userOf(l store.Listing, listing func() directory) (who account.Owner, err error) {
	if l.Orphan {
		return l.Owner, users.ErrUnknown
	} else if l.Shared {
		return l.Owner, nil
	}
	var u users.User
	if i, listed := listing().byUID[l.Owner.UID]; listed {
		u = listing().all[i]
	} else {
		u, err = nss.findID(l.Owner.UID)
	}
	name := l.Owner.Name
	if l.Account.Exists() {
		name = l.Account.Names()[0]
	}
	if name != "" && u.Name != name && !l.Account.Named(u.Name) {
		named, lookup := nss.find(name)
		moved := lookup == nil &&
			(!l.Account.Exists() || l.Account.Claim(describe(named, l.Account)) != account.Unrelated)
		if moved || lookup != nil && err != nil {
			u, err = named, lookup
		}
	}
	return describe(u, l.Account), err
}

func ownerOf(u users.User) account.Owner {
	return account.Owner{UID: u.UID, Name: u.Name, Home: u.Home}
}

// describe returns a user as the owner of an account. It looks at the home directory only if the
// account needs that.
func describe(u users.User, a account.Account) account.Owner {
	if who := ownerOf(u); !a.Exists() || a.Unchanged(who) {
		return who
	}
	return store.NewOwner(u.UID, u.Name, u.Home)
}

// lister is [registry.Registry.Each], or another function like it.
type lister func(visit func(store.Listing)) error

// eachFiled visits the home's profiles, and then the enforced users who have none.
func (ad Admin) eachFiled(each lister, visit func(store.Listing)) error {
	var mu sync.Mutex
	named, faulty := map[string]bool{}, map[uint32]bool{}
	err := each(func(l store.Listing) {
		mu.Lock()
		for _, name := range l.Account.Names() {
			named[name] = true
		}
		if l.Fault != nil {
			faulty[l.Owner.UID] = true
		}
		mu.Unlock()
		visit(l)
	})
	rostered, rosterErr := ad.Disk.Rostered(func(name string) bool { return !named[name] })
	for _, who := range rostered {
		if _, lost := ad.Home.HomeOf(who).Read(who); lost != nil && !faulty[who.UID] {
			visit(store.Listing{Owner: who, Fault: lost})
		}
	}
	return errors.Join(err, rosterErr)
}

func nameOrUID(l store.Listing) string {
	if l.Account.Exists() {
		return l.Account.Names()[0]
	} else if l.Owner.Name != "" {
		return l.Owner.Name
	}
	return fmt.Sprint(l.Owner.UID)
}
