package store

// A group that enrols its members is a file, groups/GID, that holds its terms.
// An empty file GID.required tells the module that they are required, and one
// named GID.UID leaves that member out. pam/module/user.c reads the names.

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keyprint/account"
	"keyprint/account/trusted"
)

const requiredSuffix = ".required"

func (d Disk) groupsDir() string           { return filepath.Join(d.Etc, "groups") }
func (d Disk) groupPath(gid uint32) string { return filepath.Join(d.groupsDir(), decimal(gid)) }

// Group is one whose members are enrolled as they log in.
type Group struct {
	GID   uint32
	Terms account.Terms
	// Except has the uids of the members who are left out.
	Except []uint32
}

// terms are those of passive learning if the file has none. A required group
// whose file cannot be read gives no time to enrol.
func (d Disk) terms(gid uint32) account.Terms {
	var t account.Terms
	text, _ := os.ReadFile(d.groupPath(gid))
	if json.Unmarshal(text, &t) != nil || t.Phase != account.Invited || !t.Then.Enrolled() {
		t = account.Terms{Phase: account.Learning}
	}
	t.Required = exists(d.groupPath(gid) + requiredSuffix)
	if t.Required {
		t.Phase, t.Then = account.Invited, cmp.Or(t.Then, account.Enforced)
	}
	return t
}

// Groups returns the groups that enrol.
func (d Disk) Groups() ([]Group, error) {
	gids, err := numbersIn(d.groupsDir())
	names, _ := namesIn(d.groupsDir())
	groups := make([]Group, len(gids))
	for i, gid := range gids {
		groups[i] = Group{GID: gid, Terms: d.terms(gid)}
		for _, name := range names {
			rest, found := strings.CutPrefix(name, decimal(gid)+".")
			if uid, ok := parseID(rest); found && ok {
				groups[i].Except = append(groups[i].Except, uid)
			}
		}
		slices.Sort(groups[i].Except)
	}
	return groups, err
}

// Coverage returns what is asked of a member of these groups, all of which enrol them.
func (d Disk) Coverage(gids []uint32, unsure bool) account.Coverage {
	c := account.Coverage{Unsure: unsure}
	for _, gid := range gids {
		c.Terms = c.Stricter(d.terms(gid))
	}
	return c
}

// AddGroup has a group's members enrolled as they log in, or gives it new terms.
// Whoever was left out before stays so.
func (d Disk) AddGroup(g Group) error {
	terms, err := json.Marshal(g.Terms)
	if err = errors.Join(err, os.MkdirAll(d.Etc, 0o755), os.MkdirAll(d.groupsDir(), 0o700)); err != nil {
		return err
	}
	path := d.groupPath(g.GID)
	for _, uid := range g.Except {
		if err := touch(path + "." + decimal(uid)); err != nil {
			return err
		}
	}
	if err := trusted.Replace(path, append(terms, '\n'), 0o600); err != nil {
		return err
	}
	if g.Terms.Required {
		err = touch(path + requiredSuffix)
	} else {
		err = removeIfThere(path + requiredSuffix)
	}
	return errors.Join(err, trusted.SyncDir(d.groupsDir()))
}

// RemoveGroup undoes AddGroup. Members keep the profiles that they have.
func (d Disk) RemoveGroup(gid uint32) error {
	err := os.Remove(d.groupPath(gid))
	if isAbsent(err) {
		return account.ErrNotEnrolled
	} else if err != nil {
		return err
	}
	others, err := filepath.Glob(d.groupPath(gid) + ".*")
	for _, other := range others {
		err = errors.Join(err, os.Remove(other))
	}
	return errors.Join(err, trusted.SyncDir(d.groupsDir()))
}
