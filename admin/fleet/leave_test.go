package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/scorer/typist"
)

// present is a user whom every Linux machine has. The tests only look the name up.
const present = "daemon"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchDisk(t *testing.T) store.Disk {
	dir := t.TempDir()
	return store.Disk{Dir: dir + "/store", Run: dir + "/run", Etc: dir + "/etc", LockWait: time.Minute}
}

// newMachine returns a member with an empty cache, and its user.
func newMachine(t *testing.T) (Machine, account.Owner) {
	system, dir := fleet.System, t.TempDir()
	t.Cleanup(func() { fleet.System = system })
	fleet.System = fleet.Cache{Dir: dir + "/cache", Run: dir + "/run", Markers: store.Markers(dir + "/markers")}
	must(t, agent.Prepare(fleet.System))
	who, err := localOwner(present, fleet.Holder{})
	must(t, err)
	return Machine{Disk: scratchDisk(t)}, who
}

// cacheEnforced puts an enforced account into the cache, after any further actions of root's.
func cacheEnforced(t *testing.T, name string, then ...account.Action) account.ID {
	password := []byte("blue-fig7")
	keeper := store.Keeper{
		Home: scratchDisk(t), Who: account.Owner{UID: 1, Name: name}, Password: password, Key: seal.KeyOf(password),
	}
	var enrol account.Action = account.Enrol{
		Typings: typist.New(1, string(password)).Take(account.EnrolTypings), Phase: account.Enforced,
		Held: recovery.NewSheet(1).ForRoot(),
	}
	for _, action := range slices.Insert(then, 0, enrol) {
		_, err := keeper.Apply(action)
		must(t, err)
	}
	profile, err := keeper.Home.Read(keeper.Who)
	must(t, err)
	row, err := fleet.Change(store.Profile{Key: name}, profile)
	must(t, err)
	row.Serial, row.ModelsSerial = 1, 1
	must(t, agent.Save(fleet.System, row))
	return profile.Account.ID()
}

// keepTwice does to the disk what a leave does.
func keepTwice(t *testing.T, m Machine) (left Left) {
	must(t, m.keepAll(&Left{}))
	must(t, m.keepAll(&left))
	return left
}

func wantAccount(t *testing.T, m Machine, who account.Owner, want account.ID) {
	t.Helper()
	profile, err := m.Disk.Read(who)
	must(t, err)
	if profile.Account.ID() != want {
		t.Errorf("the disk has the account of %q", profile.Account.Owner().Name)
	}
}

func TestLeavingKeepsTheAccountThatGuardsAUID(t *testing.T) {
	// One name sorts before the user's, and the other after it.
	for _, other := range []string{"aaa-no-such-user", "zzz-no-such-user"} {
		for _, deleted := range []bool{true, false} {
			m, who := newMachine(t)
			named, held := cacheEnforced(t, present), cacheEnforced(t, other, account.Lock{})
			holder := fleet.Holder{Account: other, Owner: account.Owner{UID: who.UID, Name: other}, Gone: deleted}
			must(t, agent.SaveHolder(fleet.System, holder))
			keepTwice(t, m)
			if deleted {
				wantAccount(t, m, who, named)
			} else { // The user has been renamed, and a thief may have enrolled the new name elsewhere.
				wantAccount(t, m, who, held)
			}
		}
	}
}

func TestLeavingGuardsAUserWhoseRowIsLost(t *testing.T) {
	m, who := newMachine(t)
	cacheEnforced(t, present)
	must(t, os.RemoveAll(filepath.Join(fleet.System.Dir, fleet.Accounts)))
	left := keepTwice(t, m)
	if !slices.Equal(left.Unknown, []string{present}) || m.Disk.Published(who) < account.UnlessAudited {
		t.Errorf("the user is not guarded, or not named in %+v", left)
	}
}

func TestAProfileTakesThePlaceOfANameThatWasOnlyGuarded(t *testing.T) {
	m, who := newMachine(t)
	must(t, m.Disk.Guard(present))
	id := cacheEnforced(t, present)
	keepTwice(t, m)
	wantAccount(t, m, who, id)
}

func TestJoiningEndsTheGuardOfNamesThatTheFleetKnows(t *testing.T) {
	m, _ := newMachine(t)
	must(t, m.Disk.Guard(present))
	must(t, m.Disk.Guard("of-another-fleet"))
	cacheEnforced(t, present)
	must(t, m.handOverNames())
	guarded, err := m.Disk.Rostered(func(string) bool { return true })
	must(t, err)
	if len(guarded) != 1 || guarded[0].Name != "of-another-fleet" {
		t.Errorf("the roster has %+v", guarded)
	}
}
