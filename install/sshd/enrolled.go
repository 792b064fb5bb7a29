package sshd

import (
	"errors"
	"slices"
	"sync"

	"keyprint/account/store"
	"keyprint/account/users"
)

// enrolledUsers returns the names of all who have a profile: each is enforced,
// or may be at any moment.
func enrolledUsers() ([]string, error) {
	var mu sync.Mutex
	var uids []uint32
	err := store.System.Each(func(l store.Listing) {
		mu.Lock()
		defer mu.Unlock()
		uids = append(uids, l.Owner.UID)
	})
	var names []string
	for _, uid := range uids {
		u, unknown := users.FindID(uid)
		names, err = append(names, u.Name), errors.Join(err, unknown)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
