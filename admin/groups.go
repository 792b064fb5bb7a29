package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/account/users"
)

// Start has one user learn or be invited, from now. A member of a required group
// stays required.
func (ad Admin) Start(who account.Owner, terms account.Terms) (Result, error) {
	start := account.Start{Terms: terms}
	if terms.Phase == account.Invited && !terms.Required && ad.coverageOf(who).Required {
		start.Terms.Required, start.ByGroup, start.Afresh = true, true, true
	}
	return ad.Apply(who, start)
}

// AddGroup has a group enrol whoever is a member when they log in, but for root
// and those left out, now or earlier.
func (ad Admin) AddGroup(name string, terms account.Terms, except []account.Owner) error {
	found, before, err := ad.standingGroup(name)
	if err != nil {
		return err
	}
	g, detail := store.Group{GID: found.GID, Terms: terms, Except: before.Except}, found.Name+describeTerms(terms)
	for _, who := range except {
		detail += " except " + who.Name
		if !slices.Contains(g.Except, who.UID) {
			g.Except = append(g.Except, who.UID)
		}
	}
	if g.Terms == before.Terms && len(g.Except) == len(before.Except) {
		return nil
	}
	if err = ad.Disk.AddGroup(g); err == nil {
		ad.Log("enroll-group", "", detail)
	}
	return err
}

// InviteMembers does not wait for a login of those members of a group that NSS
// lists. It starts nobody's time again. Each result is told as it comes.
func (ad Admin) InviteMembers(name string, tell func(user string, r Result)) error {
	found, g, err := ad.standingGroup(name)
	if err != nil {
		return err
	}
	all, unlisted := ad.nss.all()
	members, err := ad.nss.members(found, all)
	failures := errors.Join(unlisted, err)
	for _, u := range members {
		if !covers(g, u.UID) {
			continue
		}
		who := ad.nss.ownerFor(u)
		start := account.Start{Terms: g.Terms.Stricter(ad.coverageOf(who).Terms), ByGroup: true}
		if r, err := ad.Apply(who, start); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", u.Name, err))
		} else {
			tell(u.Name, r)
		}
	}
	return failures
}

func describeTerms(t account.Terms) (text string) {
	if t.Phase == account.Invited {
		text = " invited within " + Period(t.Within).String()
	}
	if t.Required {
		text += " required"
	}
	return text
}

// standingGroup looks a group up. Its second result is zero if the group enrols no one.
func (ad Admin) standingGroup(name string) (users.Group, store.Group, error) {
	found, err := ad.nss.findGroup(name)
	groups, unreadable := ad.Disk.Groups()
	if i := slices.IndexFunc(groups, func(g store.Group) bool { return g.GID == found.GID }); i >= 0 {
		return found, groups[i], errors.Join(err, unreadable)
	}
	return found, store.Group{}, errors.Join(err, unreadable)
}

// ErrGroupNotEnrolled is for a group that enrols no one.
var ErrGroupNotEnrolled = errors.New("the group enrols no one")

// RemoveGroup undoes AddGroup. A group that NSS no longer has goes by its gid.
func (ad Admin) RemoveGroup(name string) error {
	groups, err := ad.Disk.Groups()
	found, lookup := ad.nss.findGroup(name)
	i := slices.IndexFunc(groups, func(g store.Group) bool {
		return lookup == nil && g.GID == found.GID || fmt.Sprint(g.GID) == name
	})
	if i < 0 {
		return cmp.Or(err, lookup, ErrGroupNotEnrolled)
	}
	if err = ad.Disk.RemoveGroup(groups[i].GID); err == nil {
		ad.Log("remove-group", "", name)
	}
	return err
}

// covers reports whether a group enrols the member who has this uid. Root is enrolled only by name.
func covers(g store.Group, uid uint32) bool { return uid != 0 && !slices.Contains(g.Except, uid) }

// coverageOf returns what the groups ask of a user. Like the module, it asks NSS
// about that one user, which works where a group lists no members.
func (ad Admin) coverageOf(who account.Owner) account.Coverage {
	groups, _ := ad.Disk.Groups() // The status and doctor commands report groups that cannot be read.
	if len(groups) == 0 {
		return account.Coverage{}
	}
	u, err := ad.nss.find(who.Name)
	if err != nil {
		return account.Coverage{Unsure: true}
	}
	return ad.coverageAmong(groups, u)
}

func (ad Admin) coverageAmong(groups []store.Group, u users.User) (c account.Coverage) {
	for _, g := range groups {
		if covers(g, u.UID) && ad.nss.in(u, g.GID) {
			c.Terms = c.Stricter(g.Terms)
		}
	}
	return c
}

// InvitedGroup is a group whose members are invited.
type InvitedGroup struct {
	Group    string        `json:"group"`
	Within   Period        `json:"within"`
	Required bool          `json:"required"`
	Then     account.Phase `json:"then"`
	Except   []string      `json:"except"`
}

// Groups describes the groups that enrol.
type Groups struct {
	Names   []string       `json:"groups"`
	Invited []InvitedGroup `json:"invited_groups"`
	// LeftOut are those whom root has excepted.
	LeftOut []string `json:"left_out,omitempty"`

	standing []store.Group
	// listed has the terms of each member that NSS lists, by name.
	listed map[string]account.Terms
	// unsure says that a required group could not be looked up.
	unsure bool
}

// groups takes the members from all the users that NSS lists, which it asks for only if there are groups.
func (ad Admin) groups(all func() []users.User) (Groups, error) {
	standing, err := ad.Disk.Groups()
	d := Groups{Names: []string{}, Invited: []InvitedGroup{}, standing: standing, listed: map[string]account.Terms{}}
	for _, g := range standing {
		found, lookup := ad.nss.findGroup(fmt.Sprint(g.GID))
		var members []users.User
		if lookup == nil {
			// The list may be incomplete, since no verdict rests on it.
			members, _ = ad.nss.members(found, all())
		}
		d.unsure = d.unsure || lookup != nil && g.Terms.Required
		for _, u := range members {
			if covers(g, u.UID) {
				d.listed[u.Name] = d.listed[u.Name].Stricter(g.Terms)
			}
		}
		name, except := cmp.Or(found.Name, fmt.Sprint(g.GID)), []string{}
		for _, uid := range g.Except {
			u, _ := ad.nss.findID(uid) // A user who is gone is shown by uid.
			except = append(except, cmp.Or(u.Name, fmt.Sprint(uid)))
		}
		d.Names, d.LeftOut = append(d.Names, name), append(d.LeftOut, except...)
		if t := g.Terms; t.Phase == account.Invited {
			d.Invited = append(d.Invited, InvitedGroup{name, Period(t.Within), t.Required, t.Then, except})
		}
	}
	return d, err
}
