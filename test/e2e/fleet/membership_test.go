//go:build slow

package fleet

import (
	"slices"
	"strings"
	"testing"

	"keyprint/account"
	shared "keyprint/account/fleet"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

type joinReport struct {
	Changed         bool
	Carried, Merged []string
}

func TestJoiningWithProfilesOnBothSidesLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web1, web2 := f.machines[0], f.outsider()
	web1.expect(rig.Refused, thiefs)
	localCodes, bobsCodes := web2.seed("alice"), web2.seed("bob")
	web2.expect(rig.Refused, thiefs)
	web2.Sh("keyprint lock bob")

	url := web2.Add()
	joined := decode[joinReport](web2, site.JoinWith(url))
	if !joined.Changed || !slices.Equal(joined.Carried, []string{"bob"}) ||
		!slices.Equal(joined.Merged, []string{"alice"}) {
		t.Errorf("join reported %+v", joined)
	}
	if decode[joinReport](web2, site.JoinWith(url)).Changed {
		t.Error("joining again changed something")
	}
	if got := web1.refusedOn(); len(got) != 2 {
		t.Errorf("each side had a refusal, and now there are %q", got)
	}

	web1.Sync()
	web1.expectCode(rig.LetIn, localCodes[0])
	web2.expectCode(rig.LetIn, f.codes[0])
	web2.expectCode(rig.Refused, localCodes[0])
	web2.expect(rig.LetIn, owners)

	bob := web1.as("bob")
	bob.expect(rig.Offered, owners)
	bob.expectCode(rig.LetIn, bobsCodes[0])
	web1.Must(site.AsAdmin("unlock", "bob"))
	bob.expect(rig.LetIn, owners)
}

func TestAFailedJoinLeavesTheMachineAsItWas(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web2 := f.outsider()
	web2.seed("alice")
	url := web2.Add()
	wrongPassword := "postgres://keyprint_web2:wrong@" + site.Address + "/keyprint"
	for _, bad := range []string{"", "not a URL", f.db.AdminURL(), wrongPassword} {
		web2.mustFail(site.JoinWith(bad))
	}
	f.db.Down()
	web2.mustFail(site.JoinWith(url))
	if decode[struct{ Joined bool }](web2, site.Keyprint("fleet", "status", "--json")).Joined {
		t.Error("the machine has joined")
	}
	web2.expect(rig.Refused, thiefs)
	web2.expect(rig.LetIn, owners)
}

func TestLeavingKeepsEveryoneGuarded(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	web1, visited, unvisited := f.machines[0], f.machines[1], f.machines[2]
	visited.expect(rig.LetIn, owners)
	web1.expectCode(rig.LetIn, f.codes[0])
	leave := site.Keyprint("fleet", "leave", "--yes")
	visited.Must(leave)
	unvisited.Must(leave)

	f.db.Down()
	web1.mustFail(leave)
	web1.Must(site.Keyprint("fleet", "leave", "--yes", "--force"))

	for _, m := range []machine{web1, visited} {
		before := m.Link.Messages()
		m.expect(rig.Refused, thiefs)
		m.expect(rig.LetIn, owners)
		m.expectCode(rig.Refused, f.codes[0])
		if m.Link.Messages() != before || m.Exists("/etc/keyprint/fleet.json") || m.Exists(shared.System.Dir) {
			t.Errorf("%s still knows the database", m.Name)
		}
	}
	unvisited.expect(rig.Offered, thiefs)
	unvisited.expectCode(rig.Refused, f.codes[0])
	unvisited.recoverAndTeach(typist.New(1, password), f.codes[1])
}

func TestRejoiningBringsNoOldFallbackBack(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	oldApp := appOf(web1)
	web2.Must(site.Keyprint("fleet", "leave", "--yes"))
	renewed := rig.Codes(web1.Must(site.AsAdmin("recovery", "alice")))
	newApp := appOf(web1)
	web1.expectCode(rig.LetIn, renewed[0])

	web2.Must(site.JoinWith(web2.url))
	web2.expectCode(rig.Refused, f.codes[0])
	web2.expectCode(rig.Refused, renewed[0])
	web2.expectCode(rig.Refused, oldApp())
	web2.expectCode(rig.LetIn, renewed[1])
	web2.expectCode(rig.LetIn, newApp())
}

func TestRootsProfileStaysEachMachinesOwn(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	web1, web2 := f.machines[0].as("root"), f.machines[1].as("root")
	web1.SetPassword("root", password)
	web2.SetPassword("root", password)
	web1.seed("root")
	web1.Sync()
	web2.Sync()
	web2.expect(rig.LetIn, pasted)
	f.db.Down()
	web1.expect(rig.Refused, thiefs)
	web1.expect(rig.LetIn, owners)
	if web1.status().State != account.Enforced || strings.Contains(web1.Log(), "fleet-unreachable") {
		t.Error("root's account depends on the fleet")
	}
}
