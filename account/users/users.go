// Package users looks up the machine's users and groups through NSS.
package users

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// User is an entry of the passwd database.
type User struct {
	Name, Home string
	// Shell is set only by All and Members.
	Shell    string
	UID, GID uint32
}

// Group is an entry of the group database.
type Group struct {
	Name string
	GID  uint32
	// Listed has the names in the group's entry. Members adds the users whose primary group it is.
	Listed []string
}

// ErrUnknown means that NSS has no such entry. It is no proof that there is
// none: a directory server that is down gives the same answer.
var ErrUnknown = errors.New("there is no")

// Find looks a user up under any spelling that NSS accepts.
func Find(name string) (User, error) {
	u, err := user.Lookup(name)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		return User{}, fmt.Errorf("%w user %q", ErrUnknown, name)
	}
	return convert(u, err)
}

// FindID looks a user up by uid.
func FindID(uid uint32) (User, error) {
	u, err := user.LookupId(fmt.Sprint(uid))
	if _, unknown := errors.AsType[user.UnknownUserIdError](err); unknown {
		return User{}, fmt.Errorf("%w user with uid %d", ErrUnknown, uid)
	}
	return convert(u, err)
}

func convert(u *user.User, err error) (User, error) {
	if err != nil {
		return User{}, err
	}
	return parseUser([]string{u.Username, "", u.Uid, u.Gid, "", u.HomeDir, ""})
}

func parseUser(fields []string) (User, error) {
	uid, badUID := parseID(fields[2])
	gid, badGID := parseID(fields[3])
	return User{Name: fields[0], UID: uid, GID: gid, Home: fields[5], Shell: fields[6]}, errors.Join(badUID, badGID)
}

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err
}

// All returns every user that NSS will list. A directory server may list none
// of its own. It is for many look-ups, each of which would scan /etc/passwd.
func All() ([]User, error) { return allIn(getent(7, "passwd")) }

// AllInFiles returns the users that /etc/passwd itself has.
func AllInFiles() ([]User, error) { return allIn(getentWith([]string{"-s", "files"}, 7, "passwd")) }

func allIn(rows [][]string, err error) ([]User, error) {
	all := make([]User, 0, len(rows))
	for _, fields := range rows {
		if u, err := parseUser(fields); err == nil {
			all = append(all, u)
		}
	}
	return all, err
}

// FindGroup looks a group up by name, or by gid in decimal.
func FindGroup(key string) (Group, error) {
	// This uses getent because os/user cannot list a group's members.
	rows, err := getent(4, "group", key)
	if err != nil {
		return Group{}, err
	} else if len(rows) == 0 {
		return Group{}, fmt.Errorf("%w group %q", ErrUnknown, key)
	}
	gid, err := parseID(rows[0][2])
	listed := strings.FieldsFunc(rows[0][3], func(r rune) bool { return r == ',' })
	return Group{Name: rows[0][0], GID: gid, Listed: listed}, err
}

// Members returns the users that are listed in the group or have it as their own.
// A directory server may list none of them.
func (g Group) Members() ([]User, error) {
	all, err := All()
	if err != nil {
		return nil, err
	}
	return g.MembersAmong(all)
}

// MembersAmong returns what Members does, for a caller who already has the result of [All].
func (g Group) MembersAmong(all []User) (members []User, err error) {
	const namesAtOnce = 1000
	unseen := make(map[string]bool, len(g.Listed))
	for _, name := range g.Listed {
		unseen[name] = true
	}
	for _, u := range all {
		if unseen[u.Name] || u.GID == g.GID {
			members = append(members, u)
		}
		delete(unseen, u.Name)
	}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(unseen)), namesAtOnce) {
		rows, err := getent(7, "passwd", names...)
		if err != nil {
			return nil, err
		}
		for _, fields := range rows {
			if u, err := parseUser(fields); err == nil {
				members = append(members, u)
			}
		}
	}
	return members, nil
}

// InFiles reports whether /etc/passwd itself has the user.
func InFiles(name string) (bool, error) {
	text, err := os.ReadFile("/etc/passwd")
	return bytes.HasPrefix(text, []byte(name+":")) || bytes.Contains(text, []byte("\n"+name+":")), err
}

// WithoutPassword returns the names of those whom /etc/shadow gives no password
// that could be typed, such as system users.
func WithoutPassword() map[string]bool {
	names := map[string]bool{}
	text, _ := os.ReadFile("/etc/shadow") // If the file cannot be read, anyone may have a password.
	for line := range strings.Lines(string(text)) {
		if name, hash, _ := strings.Cut(line, ":"); strings.HasPrefix(hash, "!") || strings.HasPrefix(hash, "*") {
			names[strings.Clone(name)] = true
		}
	}
	return names
}

// OnlyFiles reports whether NSS has no source of users that could be down.
func OnlyFiles() bool {
	text, err := os.ReadFile("/etc/nsswitch.conf")
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if sources, found := strings.CutPrefix(strings.TrimSpace(line), "passwd:"); found {
			return !slices.ContainsFunc(strings.Fields(sources), func(s string) bool {
				return s != "files" && s != "systemd" && !strings.ContainsAny(s, "[=]")
			})
		}
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// In reports whether the user is in a group, as NSS says of that one user.
func (u User) In(gid uint32) bool {
	// If NSS cannot say, the user counts as being in no group.
	gids, _ := (&user.User{Username: u.Name, Gid: fmt.Sprint(u.GID)}).GroupIds()
	return slices.Contains(gids, fmt.Sprint(gid))
}

// getent returns the rows of a database that have the right number of fields.
func getent(width int, database string, keys ...string) ([][]string, error) {
	return getentWith(nil, width, database, keys...)
}

func getentWith(options []string, width int, database string, keys ...string) (rows [][]string, err error) {
	const someKeyUnknown = 2
	out, err := exec.Command("getent", slices.Concat(options, []string{"--", database}, keys)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != someKeyUnknown) {
		return nil, fmt.Errorf("getent %s: %w", database, err)
	}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) == width {
			rows = append(rows, fields)
		}
	}
	return rows, nil
}
