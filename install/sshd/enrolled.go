package sshd

import (
	"errors"
	"slices"
	"sync"

	"keyprint/account/fleet"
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
	names, unlisted := fleet.System.Markers.Names() // These are enrolled in the fleet.
	err = errors.Join(err, unlisted)
	listed := map[uint32]string{}
	all, _ := users.All() // Whoever is missing is asked for singly.
	for _, u := range slices.Backward(all) {
		listed[u.UID] = u.Name
	}
	for _, uid := range uids {
		name, found := listed[uid]
		if !found {
			u, unknown := users.FindID(uid)
			name, err = u.Name, errors.Join(err, unknown)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
