package login

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/test/rig"
)

func (d *desk) wantState(user string, want account.Phase) {
	d.t.Helper()
	if got := d.status(user).State; got != want {
		d.t.Fatalf("%s is %s, want %s", user, got, want)
	}
}

func TestPassiveEnrolmentTakesDaysAndEndsWithACodeTypedBack(t *testing.T) {
	d := newDesk(t)
	d.Sh("keyprint enroll --passive bob alice")
	d.wantState("alice", account.Enforced)
	onDay := func(day int, typing scorer.Typing) try {
		later := rig.Command("unshare", "--time", fmt.Sprint("--boottime=", day*86400), "--fork",
			"pamtester", service, "bob", "authenticate")
		return try{cmd: later, typing: typing}
	}
	for n := range account.EnrolTypings - 1 {
		d.expect(in, onDay(n/5, d.owner.Next()))
	}
	// Codes that are not typed back, as after "sudo clear", enforce no one.
	term := d.start(onDay(3, d.owner.Usual()))
	answer(term, "no app: ", "", "stays unused): ", "", "void")
	term.Wait()
	d.wantState("bob", account.Learning)

	term = d.start(onDay(3, d.owner.Usual()))
	codes := term.KeepCodes()
	term.Expect("checks your rhythm from now on")
	term.Wait()
	d.expect(out, d.asImpostor().as("bob"))
	d.expect(in, try{code: codes[0]}.as("bob"))
}

func TestGroupMembershipIsReadAtLogin(t *testing.T) {
	d := newDesk(t)
	d.SetPassword("root", password)
	d.Sh("groupadd typists; keyprint enroll --passive --group typists; usermod -aG typists root")
	d.expect(in, d.asOwner().as("bob"))
	d.expect(in, d.asOwner().as("root"))
	d.wantState("bob", admin.NotEnrolled)
	d.wantState("root", admin.NotEnrolled)

	d.Sh("usermod -aG typists bob")
	d.expect(in, d.asOwner().as("bob"))
	d.Sh("gpasswd -d bob typists")
	d.expect(in, d.asOwner().as("bob"))
	if bob := d.status("bob"); bob.State != admin.NotEnrolled || !strings.Contains(bob.Problem, "through a group") {
		t.Errorf("after he has left: %+v", bob)
	}
	d.Sh("usermod -aG typists bob")
	if bob := d.status("bob"); bob.State != account.Learning || bob.Typings != 1 {
		t.Errorf("after one login as a member: %+v", bob)
	}
}

func TestAGroupLeavesNamedUsersOutAndStatusListsTheRest(t *testing.T) {
	d := newDesk(t)
	d.AddUser("carol", password, "staff")
	d.Sh("usermod -aG staff bob; keyprint enroll --passive --group staff --except bob")
	d.expect(in, try{}.as("bob"))
	d.wantState("bob", admin.NotEnrolled)
	d.wantIn(d.Sh("keyprint status"), "not logged in yet: carol\n", "left out: bob\n")
	d.expect(in, try{}.as("carol"))
	d.wantState("carol", account.Learning)
}

func TestStatusListsStalledLearning(t *testing.T) {
	d := newDesk(t)
	d.Sh("keyprint enroll --passive bob")
	for range 5 {
		d.expect(in, try{}.as("bob"))
	}
	d.wantIn(d.Sh("keyprint status"), "bob: learning has stalled: the last 5 logins had no timings")
	if r := d.Run(rig.Command("keyprint", "enforce", "bob")); r.Code != 1 {
		t.Errorf("enforcing a user without a model: %+v", r)
	}
}

func TestAuditRefusesNoOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ on, off string }{
		"user":    {"keyprint audit alice", "keyprint enforce alice"},
		"machine": {`echo 'mode = "audit"' >/etc/keyprint/config.toml`, "rm /etc/keyprint/config.toml"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.Sh(c.on)
			for range budget + 1 {
				d.expect(in, d.asImpostor())
			}
			d.expect(in, d.asOwner())
			d.expect(in, try{})
			d.expect(out, try{password: "wrong"})
			d.wantLog("reason=audit-would-refuse", "reason=audit-would-pass", " score=")
			d.wantIn(
				d.Sh("keyprint status"),
				"2 of 6 logins would have needed the fallback, and 3 another",
				"1 on test: no timings",
			)
			d.Sh(c.off)
			d.expect(out, d.asImpostor())
		})
	}
}

func TestExportAndImport(t *testing.T) {
	from := newDesk(t)
	from.expect(out, from.asImpostor())
	export := from.Sh("keyprint export alice")

	d := &desk{System: rig.New(t, rig.Options{}), t: t, owner: from.owner}
	d.Guard(service)
	d.AddUser("bob", password) // bob comes first, so that alice has another uid here.
	d.AddUser("alice", password)
	importing := rig.Command("keyprint", "import", "--json", "alice").WithStdin(export)
	codes := rig.Codes(d.Must(importing))
	d.wantRefusals(0)
	d.expect(in, d.asOwner())
	d.expect(out, d.asImpostor())
	d.expect(out, try{code: from.codes[0]})
	d.expect(in, try{code: codes[0]})

	before := d.fingerprint()
	d.wantIn(d.Must(importing), `"changed": false`)
	if r := d.Run(importing.WithStdin(export[:len(export)/2])); r.Code != 1 || d.fingerprint() != before {
		t.Errorf("importing again, or half a file, changed the profile: %+v", r)
	}
}
