//go:build slow

package accounts

import (
	"strings"
	"testing"

	"keyprint/test/rig"
)

// A directory server deletes and makes accounts without running any hook.
const noHooks = `rm -rf /etc/shadow-maint; `

// replaceAlice deletes alice, and gives her uid to carol, who has another password.
func (o office) replaceAlice() {
	o.t.Helper()
	o.Sh(noHooks + `userdel -r alice; useradd -m -u 1000 -G sudo,staff carol`)
	o.SetPassword("carol", otherPassword)
}

// exportForCarol leaves an export of a model of otherPassword in /srv/carol, as made on another machine.
func (o office) exportForCarol() {
	o.t.Helper()
	elsewhere := rig.New(o.t, rig.Options{})
	elsewhere.AddUser("carol", otherPassword)
	elsewhere.Seed("carol", otherPassword, rhythm().Take(enrolled))
	o.WriteFile("/srv/carol", elsewhere.Sh(`keyprint export carol`), 0o600)
}

func (o office) typeAsCarol(want rig.Outcome) {
	o.t.Helper()
	term := o.atPassword(login("carol"))
	term.Type(otherPassword, owner)
	o.wantEnd(want, term)
}

func TestAReusedUIDLearnsAfresh(t *testing.T) {
	each(t, map[string]string{
		"by name":  `keyprint enroll --passive carol`,
		"by group": `keyprint remove --yes carol; keyprint enroll --passive --group staff`,
	}, func(o office, enrol string) {
		o.wantTyped(refused, login("alice"), impostor)
		o.replaceAlice()
		o.Sh(enrol)
		o.typeAsCarol(in)
		got := o.status("carol")
		if got.State != "learning" || got.Typings != 1 || len(got.Refusals) > 0 || got.CodesLeft > 0 {
			o.t.Errorf("carol is %+v", got)
		}
	})
}

// A login cannot know that the earlier user is gone for good, so root is asked.
func TestAGroupDoesNotReplaceAnEarlierUsersProfile(t *testing.T) {
	o := newOffice(t)
	o.replaceAlice()
	o.Sh(`keyprint enroll --passive --group staff`)
	o.typeAsCarol(in)
	o.wantSaid(o.status("carol").Problem, `made for "alice"`)
}

// Whatever a command makes of a profile that another account left, what it says is what a login does.
func TestAReusedUIDIsEnforcedIfItIsSaidToBe(t *testing.T) {
	each(t, map[string]string{
		"nothing":          `true`,
		"enforce":          `keyprint enforce carol`,
		"passive, enforce": `keyprint enroll --passive carol; keyprint enforce carol`,
		"audit, enforce":   `keyprint audit carol; keyprint enforce carol`,
		"recovery":         `keyprint recovery carol`,
		"unlock":           `keyprint unlock carol`,
	}, func(o office, script string) {
		o.replaceAlice()
		r := o.Run(rig.Shell(script))
		said := strings.Contains(script, "enforce") && r.Code == 0 || o.status("carol").State == "enforced"
		if open := o.admits("carol", otherPassword); open == said {
			o.t.Fatalf("said to be enforced: %t, and the password alone gets in: %t\n%s%s",
				said, open, r.Stdout, r.Stderr)
		}
		if said {
			o.wantOut("carol", otherPassword, o.codes[0])
		}
	})
}

func TestAnImportOverAReusedUIDInheritsNothing(t *testing.T) {
	o := newOffice(t)
	o.spend()
	o.replaceAlice()
	o.exportForCarol()
	codes := rig.Codes(o.Sh(`keyprint import carol /srv/carol`))
	if got := o.status("carol"); len(codes) == 0 || len(got.Refusals) > 0 || got.Problem != "" {
		t.Fatalf("carol was given %d codes, and is %+v", len(codes), got)
	}
	o.wantOut("carol", otherPassword)
	o.wantOut("carol", otherPassword, o.codes[0])
	o.typeAsCarol(in)
	o.wantIn("carol", otherPassword, codes[0])
}

func TestAReusedUIDCannotExportTheOldModel(t *testing.T) {
	o := newOffice(t)
	o.replaceAlice()
	o.fails(`keyprint export carol >/srv/export`)
}

func TestALostProfileIsNoWayIn(t *testing.T) {
	each(t, map[string]struct{ lose, mend string }{
		"her uid changes":   {`usermod -u 2000 alice`, `usermod -u 1000 alice`},
		"the store is gone": {`mv /var/lib/keyprint /srv`, `rm -rf /var/lib/keyprint; mv /srv/keyprint /var/lib`},
		"it is not mounted": {`mount -t tmpfs -o mode=700 none /var/lib/keyprint`, `umount /var/lib/keyprint`},
		"her profile is gone": {
			`mv /var/lib/keyprint/1000 /srv`, `rm -rf /var/lib/keyprint/1000; mv /srv/1000 /var/lib/keyprint`,
		},
		"the store is a file": {
			`mv /var/lib/keyprint /srv; : >/var/lib/keyprint`, `rm /var/lib/keyprint; mv /srv/keyprint /var/lib`,
		},
		"a group would adopt her": {
			`usermod -aG staff alice; keyprint enroll --passive --group staff; mv /var/lib/keyprint/1000 /srv`,
			`rm -rf /var/lib/keyprint/1000; mv /srv/1000 /var/lib/keyprint`,
		},
	}, func(o office, c struct{ lose, mend string }) {
		o.Sh(noHooks + c.lose)
		o.wantOut("alice", password)
		o.wantSaid(o.Log(), `pam_keyprint[^"]*verdict=.*user="alice"`)
		for _, c := range []rig.Cmd{suToAlice, sudo("alice")} {
			term := o.atPassword(c)
			term.Paste(password)
			if term.Outcome() == in {
				o.t.Fatalf("%s took the password alone", c.Args[0])
			}
			term.HangUp()
		}
		o.wantIn("bob", password)
		o.wantSaid(o.fails(`keyprint doctor`), `alice|/var/lib/keyprint`)
		if said := o.Run(rig.Command("keyprint", "status", "alice")).Stdout; strings.Contains(said, "not enrolled") {
			o.t.Errorf("status says:\n%s", said)
		}

		// Neither the boot's tidying nor a try takes the loss for a removal.
		o.Run(rig.Command("keyprint", "tidy"))
		o.wantOut("alice", password)
		o.Sh(c.mend)
		o.wantTyped(in, login("alice"), owner)
	})
}

func TestARenamedUserIsStillKnownToBeEnforced(t *testing.T) {
	each(t, map[string]string{
		"the store is gone": `rm -r /var/lib/keyprint`,
		"her uid changes":   `usermod -u 2000 alicia`,
	}, func(o office, lose string) {
		o.Sh(`usermod -l alicia alice`)
		o.wantTyped(in, login("alicia"), owner)
		o.Sh(lose)
		o.wantOut("alicia", password)
	})
}

func TestRootCanReleaseAUserWhoseProfileIsLost(t *testing.T) {
	each(t, map[string]string{
		"her uid changes":   `usermod -u 2000 alice`,
		"the store is gone": `rm -r /var/lib/keyprint`,
	}, func(o office, lose string) {
		o.Sh(`(umask 077; keyprint export alice >/srv/alice); ` + lose + `; keyprint remove --yes alice`)
		o.wantIn("alice", password)
		o.Sh(`keyprint import alice /srv/alice`)
		o.wantOut("alice", password)
		o.wantTyped(in, login("alice"), owner)
	})
}

func TestThoseWhoAreNotEnforcedOutliveTheStore(t *testing.T) {
	each(t, map[string]string{
		"audited":       `keyprint audit alice`,
		"removed":       `keyprint remove --yes alice`,
		"learning":      `keyprint remove --yes alice; keyprint enroll --passive alice`,
		"in audit mode": `echo 'mode = "audit"' >/etc/keyprint/config.toml`,
		"deleted, made anew": `hash=$(getent shadow alice | cut -d: -f2)
			userdel alice; useradd -u 2000 -p "$hash" alice`,
	}, func(o office, release string) {
		o.Sh(release + `; rm -r /var/lib/keyprint`)
		o.wantIn("alice", password)
	})
}

// bob now has the uid of alice's profile, and she has none under hers.
func TestSwappedUIDsLeaveHerGuarded(t *testing.T) {
	o := newOffice(t)
	o.SetPassword("bob", otherPassword)
	o.Sh(`usermod -u 3000 alice; usermod -u 1000 bob; usermod -u 1001 alice`)
	o.wantIn("bob", otherPassword)
	o.wantOut("alice", password)
	o.wantSaid(o.fails(`keyprint enroll --passive bob`), `keyprint rename`)
	o.Sh(`keyprint rename alice alice; keyprint enroll --passive bob`)
	o.wantIn("bob", otherPassword)
	o.wantOut("alice", password)
	o.wantTyped(in, login("alice"), owner)
}

func TestLeavingAndRejoiningLearning(t *testing.T) {
	each(t, map[string]struct{ leave, rejoin string }{
		"the group is removed": {`keyprint remove --yes --group staff`, `keyprint enroll --passive bob`},
		"he leaves the group":  {`gpasswd -d bob staff`, `keyprint enroll --passive bob`},
		"the group is deleted": {`groupdel staff`, `keyprint enroll --passive bob`},
		"the group returns":    {`keyprint remove --yes --group staff`, `keyprint enroll --passive --group staff`},
		"named before leaving": {`keyprint enroll --passive bob`, `keyprint remove --yes --group staff`},
		"another group":        {`keyprint remove --yes --group staff`, `keyprint enroll --passive --group sudo`},
	}, func(o office, c struct{ leave, rejoin string }) {
		o.Sh(`usermod -aG staff bob; keyprint enroll --passive --group staff`)
		o.wantTyped(in, login("bob"), owner)
		o.Sh(c.leave + "; " + c.rejoin)
		before := o.status("bob").Typings
		o.wantTyped(in, sudo("bob"), rhythm().Next())
		o.wantState("bob", "learning", before+1)
	})
}

func TestOneWhoLeftTheGroupIsNotSaidToLearn(t *testing.T) {
	o := newOffice(t)
	o.Sh(`usermod -aG staff bob; keyprint enroll --passive --group staff`)
	o.wantTyped(in, login("bob"), owner)
	o.Sh(`keyprint remove --yes --group staff`)
	before := o.status("bob")
	o.wantTyped(in, login("bob"), rhythm().Next())
	after := o.status("bob")
	if after.Typings > before.Typings || before.State == "learning" && before.Problem == "" {
		t.Errorf("before a login, bob is %+v; after it, %+v", before, after)
	}
}
