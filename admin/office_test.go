package admin

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/registry"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/account/users"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

const password, staffGID = "blue-fig7", 50

var (
	owner    = typist.New(1, password).Usual()
	impostor = typist.New(1, password).Impostor()
	required = account.Terms{Phase: account.Invited, Then: account.Enforced, Within: time.Hour, Required: true}
)

// laterDisk is a store whose clock a test can put forward.
type laterDisk struct {
	registry.Disk
	ahead *time.Duration
}

func (d laterDisk) Now() account.Moment {
	return account.Moment{Wall: time.Now().Add(*d.ahead).Round(0)}
}

func (d laterDisk) HomeOf(account.Owner) registry.Registry { return d }

// office is a real store, with users and a group called staff that are only in memory.
type office struct {
	Admin
	t     *testing.T
	ahead time.Duration
	users []users.User
	staff []string
	// hidesMembers has staff list no one, as sssd's ignore_group_members does.
	hidesMembers bool
	logged       []string
	keys         map[string]seal.Key
}

func newOffice(t *testing.T) *office {
	t.Parallel()
	dir := t.TempDir()
	disk := store.Disk{Dir: dir + "/lib", Run: dir + "/run", Etc: dir + "/etc", LockWait: time.Minute}
	o := &office{t: t, keys: map[string]seal.Key{}, users: []users.User{
		{Name: "root", Shell: "/bin/sh"}, {Name: "daemon", UID: 1, Shell: "/usr/sbin/nologin"},
	}}
	o.Admin = Admin{
		Home: laterDisk{registry.Disk{Disk: disk}, &o.ahead}, Disk: disk, By: "ada", nss: o.nameService(),
		Policy:  account.Policy{Budget: 3, LongestGrace: time.Hour},
		authLog: func(action, subject string) { o.logged = append(o.logged, action+" "+subject) },
	}
	o.hire("alice", "bob")
	return o
}

func (o *office) hire(names ...string) {
	for _, name := range names {
		uid := uint32(998 + len(o.users))
		u := users.User{Name: name, UID: uid, GID: uid, Home: "/nowhere/" + name, Shell: "/bin/sh"}
		o.users = append(o.users, u)
	}
}

func (o *office) nameService() nameService {
	find := func(matches func(users.User) bool) (users.User, error) {
		if i := slices.IndexFunc(o.users, matches); i >= 0 {
			return o.users[i], nil
		}
		return users.User{}, fmt.Errorf("%w such user", users.ErrUnknown)
	}
	return nameService{
		find: func(name string) (users.User, error) {
			return find(func(u users.User) bool { return u.Name == name })
		},
		findID: func(uid uint32) (users.User, error) { return find(func(u users.User) bool { return u.UID == uid }) },
		all:    func() ([]users.User, error) { return slices.Clone(o.users), nil },
		findGroup: func(key string) (users.Group, error) {
			if key != "staff" && key != strconv.Itoa(staffGID) {
				return users.Group{}, fmt.Errorf("%w such group", users.ErrUnknown)
			} else if o.hidesMembers {
				return users.Group{Name: "staff", GID: staffGID}, nil
			}
			return users.Group{Name: "staff", GID: staffGID, Listed: o.staff}, nil
		},
		members: users.Group.MembersAmong,
		in: func(u users.User, gid uint32) bool {
			return gid == staffGID && slices.Contains(o.staff, u.Name)
		},
		inFiles:         func(string) (bool, error) { return true, nil },
		onlyFiles:       func() bool { return true },
		withoutPassword: func() map[string]bool { return map[string]bool{"root": true} },
	}
}

func (o *office) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

// did takes what one of Admin's changes returns.
func (o *office) did(r Result, err error) Result {
	o.t.Helper()
	o.must(err)
	return r
}

func (o *office) who(name string) account.Owner {
	o.t.Helper()
	who, err := o.Find(name)
	o.must(err)
	return who
}

// as applies an action as a login of the user would.
func (o *office) as(name string, action account.Action) store.Result {
	o.t.Helper()
	k := store.Keeper{Home: o.Home, Who: o.who(name), Policy: o.Policy, Password: []byte(password)}
	k.Key = func(salt []byte) seal.Key {
		if _, known := o.keys[string(salt)]; !known {
			o.keys[string(salt)] = seal.DeriveKey(k.Password, salt)
		}
		return o.keys[string(salt)]
	}
	r, err := k.Apply(action)
	o.must(err)
	return r
}

// enrol enforces a user at the place Local, and returns the recovery codes.
func (o *office) enrol(name string) []string {
	o.t.Helper()
	sheet := recovery.NewSheet(recovery.Count)
	o.as(name, account.Enrol{
		Typings: typist.New(1, password).Take(account.EnrolTypings), Phase: account.Enforced, Held: sheet.ForRoot(),
		Places: []account.Place{account.Local},
	})
	return sheet.Codes()
}

// try begins a login at the place Local. A nil typing is a paste.
func (o *office) try(name string, typing scorer.Typing) store.Result {
	o.t.Helper()
	origin := account.Origin{
		Service: "sshd", From: "192.0.2.7", Remote: true, Place: account.Local, Coverage: o.coverageOf(o.who(name)),
	}
	return o.as(name, account.Begin{Origin: origin, Typed: account.Typed{Typing: typing}})
}

// withCode pastes the password, and gives a code.
func (o *office) withCode(name, code string) account.Verdict {
	o.t.Helper()
	return o.as(name, account.Code{Login: o.try(name, nil).Login, Typed: code}).Verdict
}

func (o *office) status(name string) *Status {
	o.t.Helper()
	overview, err := o.StatusOf([]account.Owner{o.who(name)})
	o.must(err)
	return overview.Users[0]
}

func (o *office) overview() Overview {
	o.t.Helper()
	overview, err := o.StatusOfAll()
	o.must(err)
	return overview
}

func (o *office) wantAlone(want ...Unprotected) {
	o.t.Helper()
	if got := o.overview().PasswordAlone; !slices.Equal(got, want) {
		o.t.Errorf("on a password alone: %v, want %v", got, want)
	}
}

func (o *office) log(names ...string) (lines []Activity) {
	o.t.Helper()
	names, err := o.HistoryNames(names)
	o.must(err)
	o.must(o.ReadLog(registry.Query{Users: names}, func(l Activity) error { lines = append(lines, l); return nil }))
	return lines
}

func (o *office) report() Report {
	o.t.Helper()
	r, err := o.Report(o.Ago(7*Day), nil)
	o.must(err)
	return r
}

// handing returns a Handover of a sheet.
func handing(sheet recovery.Sheet) Handover {
	return func(account.Owner) (recovery.Held, error) { return sheet.ForRoot(), nil }
}

func (o *office) handingNothing(account.Owner) (recovery.Held, error) {
	o.t.Error("a fallback was handed over")
	return recovery.Held{}, nil
}
