//go:build slow

package fleet

import (
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

func TestARenamedUserStaysGuardedWhereSheWasKnown(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	used, unused := f.machines[0], f.machines[1]
	used.expect(rig.LetIn, owners)
	newcomer := f.outsider()
	for _, m := range f.machines {
		m.Sh(`groupadd staff2; usermod -aG staff2 alice; keyprint enroll --passive --group staff2
			usermod -l alicia -d /home/alicia -m alice`)
	}
	newcomer.Join()
	used, unused, newcomer = used.as("alicia"), unused.as("alicia"), newcomer.as("alicia")
	// This machine never knew her, so it starts an account under the new name.
	newcomer.expect(rig.LetIn, thiefs)
	for _, m := range []machine{used, unused} {
		m.Sync()
		m.expect(rig.Offered, pasted)
		wantIn(t, m.Run(site.Keyprint("doctor")).Stdout, "keyprint rename alice alicia")
	}
	unused.signalAgent("KILL")
	unused.expectCode(rig.LetIn, f.codes[0])

	used.Must(site.AsAdmin("remove", "--yes", "alicia"))
	used.mustFail(site.Keyprint("rename", "alice", "alicia"))
	used.Must(site.AsAdmin("rename", "alice", "alicia"))
	unused.Sync()
	newcomer.Sync()
	newcomer.expect(rig.Offered, pasted)
	newcomer.expect(rig.LetIn, owners)
	newcomer.expectCode(rig.Refused, f.codes[0])
	newcomer.expectCode(rig.LetIn, f.codes[1])
	wantIn(t, used.Sh("keyprint log alicia"), "alice to alicia", "web1")
	if doctor := used.Run(site.Keyprint("doctor")).Stdout; strings.Contains(doctor, "keyprint rename") {
		t.Errorf("doctor still advises a rename:\n%s", doctor)
	}

	// A machine on which she has yet to be renamed follows the account too.
	used.Sh("usermod -l alice alicia")
	used.Must(site.AsAdmin("rename", "alicia", "alice"))
	unused.Sync()
	unused.expect(rig.Offered, pasted)
	unused.expectCode(rig.LetIn, f.codes[2])
	used.as("alice").expect(rig.LetIn, owners)
	if repairs := f.db.SQL(`SELECT count(*) FROM keyprint.changes WHERE change LIKE 'repair%'`); repairs != "0" {
		t.Errorf("the renames led to %s repairs", repairs)
	}
}

func TestANamesakeChangesNothingOfTheOwners(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	web1, namesake := f.machines[0], f.machines[1]
	web1.expect(rig.Refused, thiefs)
	app := appOf(web1)
	namesake.password = "her-own-9"
	namesake.SetPassword("alice", namesake.password)
	for range 11 {
		namesake.expectCode(rig.Refused, "000000")
	}
	namesake.Sh("keyprint enable --yes su")
	if card := namesake.Must(site.Keyprint("me", "--json").As("alice")); strings.Contains(card, "web1") {
		t.Errorf("the namesake is shown the owner's refusals:\n%s", card)
	}
	namesake.WriteFile("/etc/keyprint/config.toml", "mode = \"audit\"\n", 0o644)
	for _, typing := range typist.New(2, namesake.password).Take(6) {
		namesake.expect(rig.LetIn, typing)
	}
	web1.expect(rig.LetIn, owners)
	web1.expectCode(rig.LetIn, app())
}

func TestPasswordsThatDifferByMachineEachKeepTheirModel(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web2.password = "red-plum42"
	web2.SetPassword("alice", web2.password)
	other := typist.New(2, web2.password)
	web2.recoverAndTeach(other, f.codes[0])
	for range 2 {
		web1.expect(rig.LetIn, owners)
		web2.expect(rig.LetIn, other.Usual())
	}
}

func TestALeaversAccountIsAnOrphanOnceNoMachineHasThem(t *testing.T) {
	t.Parallel()
	_, web1, web2 := pair(t)
	removeOrphans := site.AsAdmin("remove", "--orphans", "--yes")
	web1.Sh("userdel --remove alice")
	web1.Sync()
	web1.Must(removeOrphans)
	if s := web2.status(); s.State != account.Enforced {
		t.Fatalf("web2 still has alice, and she is %+v", s)
	}

	web2.Sh(`uid=$(id -u alice); userdel --remove alice; useradd --create-home --uid "$uid" alice`)
	web2.SetPassword("alice", password)
	web2.Sync()
	wantIn(t, web1.Sh("keyprint status"), "remove --orphans")
	wantIn(t, web1.Must(removeOrphans), "alice")
	web2.Sync()
	web2.expect(rig.LetIn, pasted)
	wantIn(t, web1.Sh("keyprint log alice"), "web2", "remove")
}

func TestARenamedUserStaysGuardedWhenTheMachineLeaves(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web1, newcomer := f.machines[0].as("al"), f.outsider().as("al")
	web1.Sh("usermod -l al alice")
	newcomer.Sh("usermod -l al alice")
	newcomer.Join()
	newcomer.Sh("keyprint enroll --passive al")
	web1.Must(site.Keyprint("fleet", "leave", "--yes"))
	web1.expect(rig.Refused, thiefs)
	web1.expectCode(rig.LetIn, f.codes[0])
}
