package sshd

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"keyprint/account/users"
)

// membersOf returns the members of a group that can be found. It refuses root's
// groups: su asks root for nothing, so the gate never admits root.
func membersOf(group string) ([]users.User, error) {
	g, err := users.FindGroup(group)
	if errors.Is(err, users.ErrUnknown) || err == nil && g.Name != group {
		return nil, fmt.Errorf("there is no group %q; create it with groupadd", group)
	} else if err != nil {
		return nil, err
	}
	// A directory may list no members, as SSSD does with ignore_group_members. It
	// still knows the groups of any one user, and that is what sshd goes by.
	if !users.OnlyFiles() {
		for _, u := range knownUsers() {
			if u.In(g.GID) {
				g.Listed = append(g.Listed, u.Name)
			}
		}
		slices.Sort(g.Listed)
		g.Listed = slices.Compact(g.Listed)
	}
	members, err := g.Members()
	if slices.ContainsFunc(members, func(u users.User) bool { return u.UID == 0 }) {
		return nil, fmt.Errorf("root is in the group %s, and the gate would lock root out; "+
			"choose a group without root", group)
	}
	return members, err
}

// knownUsers returns all whom NSS lists, all who are enrolled, and all who have a
// directory in /home. A source that cannot be read adds no one.
func knownUsers() []users.User {
	known, _ := users.All()
	listed := map[string]bool{}
	for _, u := range known {
		listed[u.Name] = true
	}
	names, _ := enrolledUsers()
	homes, _ := os.ReadDir("/home")
	for _, home := range homes {
		names = append(names, home.Name())
	}
	for _, name := range names {
		if listed[name] {
			continue
		}
		listed[name] = true
		if u, err := users.Find(name); err == nil {
			known = append(known, u)
		}
	}
	return known
}
