//go:build slow

package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// released starts a machine that has the package of release 0.2.0.
func (f *fleet) released() machine {
	f.t.Helper()
	options := site.Options
	options.NoKeyprint = true
	s := rig.New(f.t, options)
	s.CopyIn(rig.Releases[1].Deb(f.t), "/srv/old.deb")
	s.CopyIn(rig.Deb(f.t), "/srv/new.deb")
	s.Sh("dpkg --install /srv/old.deb")
	m := f.add(f.db.Attach(fmt.Sprint("web", len(f.machines)+1), s))
	m.AddUser("carol", password)
	m.Join()
	return m
}

func (m machine) upgrade() {
	m.t.Helper()
	if r := m.Run(rig.Command("dpkg", "--install", "/srv/new.deb")); r.Code != 0 || r.Stderr != "" {
		m.t.Fatalf("the upgrade of %s ended with status %d:\n%s%s", m.Name, r.Code, r.Stdout, r.Stderr)
	}
}

func TestAFleetOfTheLastReleaseUpgradesWithNothingLost(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, db: site.NewDatabase(t)}
	web1, web2, web3 := f.released(), f.released(), f.released()
	typings := typist.New(1, password).Take(account.EnrolTypings)
	voided := web1.Enrol("alice", password, typings)
	web1.Enrol("carol", password, typings[:scorer.MinTypings])
	web2.Sync()
	web2.expect(rig.LetIn, owners)
	// web2's copy is left with a sheet that has been voided.
	codes := rig.Codes(web1.Must(site.AsAdmin("recovery", "alice")))
	web1.Must(site.AsAdmin("remove", "--yes", "carol"))
	web1.expectCode(rig.LetIn, codes[0])
	web3.Sync()

	// web1 is upgraded in an outage, with a used code and a refusal that the fleet lacks.
	f.db.Down()
	web1.expectCode(rig.LetIn, codes[1])
	web1.expect(rig.Offered, thiefs)
	web1.upgrade()
	web1.expectCode(rig.Refused, codes[1])
	f.db.Up()
	wantIn(t, web1.mustFail(site.Keyprint("fleet", "sync")), "fleet init")
	web1.expect(rig.Offered, pasted)
	web1.Must(site.AsAdmin("fleet", "init"))
	web1.Sync()

	// The others meet an outage, and go on guarding her, whether or not she has used them.
	web2.expect(rig.Offered, pasted)
	web3.expect(rig.Offered, pasted)
	if flags := web1.flags(); !slices.Equal(flags["web3"], []string{"not upgraded"}) {
		t.Errorf("the flags are %q", flags)
	}
	if got := web1.refusedOn(); !slices.Equal(got, []string{"web1"}) {
		t.Errorf("the refusals are on %q", got)
	}
	web3.expectCode(rig.LetIn, codes[2])
	for _, m := range []machine{web2, web3} {
		m.upgrade()
		m.Sync()
		m.as("carol").expect(rig.LetIn, pasted)
		left := m.Sh("find /var/lib/keyprint /etc/keyprint/enforced -name 'a*' -o -name 'c*.uid' -o -name '*.fork'")
		if left != "" {
			t.Errorf("%s still has\n%s", m.Name, left)
		}
	}
	for _, dead := range []string{voided[0], codes[0], codes[1], codes[2]} {
		web2.expectCode(rig.Refused, dead)
	}
	web2.recoverAndTeach(typist.New(1, password), codes[3])
	web3.expect(rig.LetIn, owners)
	log := web3.Sh("keyprint log alice")
	if strings.Count(log, "web1") < 3 || !strings.Contains(log, "web2") {
		t.Errorf("the history lacks logins of the earlier release:\n%s", log)
	}
	if repairs := f.db.SQL(`SELECT count(*) FROM keyprint.changes WHERE change LIKE 'repair%'`); repairs != "0" {
		t.Errorf("the upgrade led to %s repairs", repairs)
	}

	purge := web3.Run(rig.Command("dpkg", "--purge", "keyprint"))
	wantIn(t, purge.Stderr, "keyprint fleet revoke web3")
	if web3.Run(rig.Command("id", "keyprint-fleet")).Code == 0 || web3.Exists("/var/lib/keyprint-fleet") {
		t.Error("purging has left the agent's user or its cache")
	}
	web3.Eventually("the agent to end", func() bool { return web3.Sh("ss -Hxl src /run/keyprint-fleet/agent") == "" })
}
