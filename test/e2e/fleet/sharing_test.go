//go:build slow

package fleet

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// Carol exists only in the directory, and has a different uid on each machine.
func TestADirectoryUserEnrolsOnceAndPaysOneFallbackForANewPassword(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	directory := site.NewDirectory(t, f.db.System)
	directory.AddUser("carol", password)
	web1, web2 := f.machines[0].as("carol"), f.machines[1].as("carol")
	directory.Serve(web1.Machine, service, site.UsualUIDs)
	directory.Serve(web2.Machine, service, site.OtherUIDs)
	if uid := web1.Sh("id -u carol"); uid == web2.Sh("id -u carol") {
		t.Fatalf("carol has the uid %s on both machines", uid)
	}

	codes := web1.Enrol("carol", password, typist.New(1, password).Take(scorer.MinTypings))
	web2.Sync()
	web2.expect(rig.Refused, thiefs)
	web2.expect(rig.LetIn, owners)

	const changed = "red-plum42"
	directory.SetPassword("carol", changed)
	web1.password, web2.password = changed, changed
	carol := typist.New(2, changed)
	web1.expect(rig.Offered, carol.Usual())
	web2.recoverAndTeach(carol, codes[0])
	web1.expect(rig.LetIn, carol.Usual())
	web1.expect(rig.Refused, carol.Impostor())
	if left := web1.status().CodesLeft; left != len(codes)-1 {
		t.Errorf("%d of %d codes are left", left, len(codes))
	}
}

func TestTheAgentGuardsSomeoneEnrolledElsewhere(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	web1, web2 := f.machines[0].as("bob"), f.machines[1].as("bob")
	web2.expect(rig.LetIn, pasted)
	web1.Enrol("bob", password, typist.New(1, password).Take(scorer.MinTypings))
	web2.Eventually("bob to be guarded", func() bool { return web2.try(pasted).Finish() == rig.Offered })
	web1.Must(site.AsAdmin("remove", "--yes", "bob"))
	web2.Eventually("bob to be let alone", func() bool { return web2.try(pasted).Finish() == rig.LetIn })
}

// Every machine has alice's model, and so could score a try by itself. This test
// runs alone, since it starts more logins than a small machine has cores for.
func TestFortyThievesGetThreeScoredTries(t *testing.T) {
	f := newFleet(t, 1)
	for range 39 {
		m := f.outsider()
		m.seed("alice")
		m.Join()
	}
	var terms []*rig.Terminal
	for _, m := range f.machines {
		terms = append(terms, m.prompt())
	}
	var thieves sync.WaitGroup
	for i, m := range f.machines {
		thieves.Go(func() {
			if m.enter(terms[i], thiefs).Finish() == rig.LetIn {
				t.Errorf("the thief on %s was let in", m.Name)
			}
		})
	}
	thieves.Wait()
	// Whatever the rush has left of the budget is still there for the taking.
	for _, m := range f.machines[:budget] {
		m.try(thiefs).Finish()
	}

	// A database that is starved of CPU for long enough is out of reach like any other.
	scored, cutOff := 0, 0
	for _, m := range f.machines {
		scored += m.failedScores()
		if strings.Contains(m.Log(), "out of reach") {
			cutOff++
		}
	}
	t.Logf("%d tries were scored, and %d machines were cut off", scored, cutOff)
	if scored < budget-cutOff || scored > budget+cutOff {
		t.Errorf("want %d scored tries", budget)
	}
	f.machines[len(f.machines)-1].expect(rig.Offered, owners)
}

func TestACodeTypedOnTwoMachinesAtOnceWorksOnce(t *testing.T) {
	t.Parallel()
	f, web1, _ := pair(t)
	app := appOf(web1)
	race := func(code func() string) {
		t.Helper()
		terms := []*rig.Terminal{f.machines[0].offer(pasted), f.machines[1].offer(pasted)}
		typed := code()
		for _, term := range terms {
			term.Paste(typed)
		}
		if first, second := terms[0].Finish(), terms[1].Finish(); (first == rig.LetIn) == (second == rig.LetIn) {
			t.Errorf("with the code %s, one was %s and the other %s", typed, first, second)
		}
	}
	for _, code := range f.codes[:3] {
		race(func() string { return code })
	}
	race(app)
}

func TestLocksAlarmsAndReportsSpanTheFleet(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web2.expect(rig.Refused, thiefs)
	if got := web1.refusedOn(); !slices.Equal(got, []string{"web2"}) {
		t.Errorf("status names %q as the machines that refused", got)
	}
	wantIn(t, web1.Sh("keyprint status"), "on web2")
	wantIn(t, web1.expect(rig.LetIn, owners), "web2")
	if again := web2.expect(rig.LetIn, owners); strings.Contains(again, "web2") {
		t.Errorf("the alarm was told twice:\n%s", again)
	}

	web1.Must(site.AsAdmin("lock", "alice"))
	web2.expect(rig.Offered, owners)
	web2.expectCode(rig.LetIn, f.codes[0])
	web1.expect(rig.Offered, owners)
	web2.Must(site.AsAdmin("unlock", "alice"))
	web1.expect(rig.LetIn, owners)

	web2.Sync()
	total := decode[admin.Report](web1, site.Keyprint("report", "--since", "1d", "--json")).Total
	if total.FirstTry != 5 || total.Fallbacks != 1 || total.FallbacksBy[0].Machine != "web2" {
		t.Errorf("want 5 first tries, and 1 fallback on web2: %+v", total)
	}
	thief := admin.Cause{Reason: account.ByRhythm, Service: service, Machine: "web2", Count: 1}
	if !slices.Contains(total.UnexplainedBy, thief) {
		t.Errorf("the thief's try is not among %+v", total.UnexplainedBy)
	}
}

func TestAFleetBehindPgBouncer(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, db: site.NewDatabase(t)}
	f.db.Pool()
	web1, web2 := f.outsider(), f.outsider()
	codes := web1.seed("alice")
	web1.Join()
	web2.Join()
	web2.expect(rig.LetIn, owners)
	web1.expect(rig.Refused, thiefs)
	if got := web2.refusedOn(); !slices.Equal(got, []string{"web1"}) {
		t.Errorf("status names %q as the machines that refused", got)
	}
	web1.expectCode(rig.LetIn, codes[0])
	web2.expectCode(rig.Refused, codes[0])
	web1.Must(site.AsAdmin("fleet", "revoke", "web2"))
	web2.mustFail(site.Keyprint("fleet", "sync"))
}

func TestSudoIsGuardedOnAMachineThatJoined(t *testing.T) {
	t.Parallel()
	web2 := newFleet(t, 2).machines[1]
	web2.NoFailDelay()
	web2.Sh("usermod -aG sudo alice; keyprint enable --yes sudo")
	term := web2.Spawn(rig.Command("sudo", "true").As("alice")).ExpectPassword()
	if got := web2.enter(term, thiefs).Outcome(); got != rig.Refused {
		t.Fatalf("the thief was %s", got)
	}
	if got := web2.enter(term, owners).Finish(); got != rig.LetIn {
		t.Fatalf("the owner was %s", got)
	}
	if got := web2.refusedOn(); len(got) != 0 {
		t.Errorf("the same login's refusal still counts: %q", got)
	}
}
