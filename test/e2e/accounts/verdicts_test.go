//go:build slow

package accounts

import (
	"reflect"
	"strings"
	"testing"

	"keyprint/test/rig"
)

func TestTheTestCommandForetellsALogin(t *testing.T) {
	type situation struct {
		arrange func(office)
		want    rig.Outcome // The owner's usual typing should have this outcome.
	}
	each(t, map[string]situation{
		"nothing is amiss":    {func(office) {}, in},
		"the budget is spent": {office.spend, offered},
		"the budget was lowered": {func(o office) {
			o.wantTyped(refused, login("alice"), impostor)
			o.configure("budget = 1")
		}, offered},
		"spent, and unlocked": {func(o office) { o.spend(); o.Sh(`keyprint unlock alice`) }, in},
		"spent, and audited":  {func(o office) { o.spend(); o.Sh(`keyprint audit alice`) }, in},
	}, func(o office, c situation) {
		c.arrange(o)
		before := o.status("alice")
		term := o.atPassword(rig.Command("keyprint", "test", "alice"))
		term.Type(password, owner)
		term.Wait()
		said := strings.Join(strings.Fields(term.Text()), " ")
		fallback := strings.Contains(said, "fallback") || strings.Contains(said, "code")
		if c.want == offered && (!fallback || strings.Contains(said, "login would pass")) ||
			c.want == in && !strings.Contains(said, "pass") {
			o.t.Errorf("a login is %s, but the test said:\n%s", c.want, term.Text())
		}
		if after := o.status("alice"); !reflect.DeepEqual(before, after) {
			o.t.Errorf("the test changed alice from %+v to %+v", before, after)
		}
		o.wantTyped(c.want, login("alice"), owner)
	})
}

func TestASettingCoversAServicesCompanions(t *testing.T) {
	each(t, map[string]rig.Cmd{
		"su":      suToAlice,
		"su -":    rig.Command("su", "-", "alice", "-c", "true").As("bob"),
		"sudo":    sudo("alice"),
		"sudo -i": rig.Command("sudo", "-k", "-i", "true").As("alice"),
		"sudo -s": rig.Command("sudo", "-k", "-s", "true").As("alice"),
	}, func(o office, c rig.Cmd) {
		o.wantTyped(in, c, owner)
		o.configure(`require_releases = ["su", "sudo"]`)
		o.wantTyped(offered, c, owner)
		o.wantTyped(in, login("alice"), owner)
	})
}

func TestDoctorFlagsANameThatIsNoService(t *testing.T) {
	o := newOffice(t)
	o.configure(`require_releases = ["su", "sduo"]`)
	r := o.Run(rig.Command("keyprint", "doctor"))
	o.wantSaid(r.Stdout, `sduo`)
}

func TestALoginAtThePasswordPromptMeetsRootsChange(t *testing.T) {
	type change struct {
		before, meanwhile string
		isOwner           bool
		want              rig.Outcome
	}
	const export = `(umask 077; keyprint export alice >/srv/alice); `
	each(t, map[string]change{
		"enforced": {`keyprint audit alice`, `keyprint enforce alice`, false, refused},
		"audited":  {`true`, `keyprint audit alice`, false, in},
		"removed":  {`true`, `keyprint remove --yes alice`, false, in},
		"imported": {
			export + `keyprint remove --yes alice; keyprint enroll --passive alice`, `keyprint import alice /srv/alice`,
			false, refused,
		},
		"replaced": {export + `true`, `keyprint remove --yes alice; keyprint import alice /srv/alice`, true, in},
		"audit mode ended": {
			`echo 'mode = "audit"' >/etc/keyprint/config.toml`, `rm /etc/keyprint/config.toml`, false, refused,
		},
		// No one was timing this typing, so it cannot pass.
		"first enrolled": {export + `keyprint remove --yes alice`, `keyprint import alice /srv/alice`, false, offered},
	}, func(o office, c change) {
		o.Sh(c.before)
		term := o.atPassword(login("alice"))
		o.Sh(c.meanwhile)
		state := o.status("alice").State
		if c.isOwner {
			term.Type(password, owner)
		} else {
			term.Type(password, impostor)
		}
		if got := term.Outcome(); got != c.want && (c.want != offered || got == in) {
			o.t.Errorf("the login was %s, but should have been %s", got, c.want)
		}
		if got := o.status("alice").State; got != state {
			o.t.Errorf("root left alice %s, and the login made her %s", state, got)
		}
	})
}

func (o office) atCode(c rig.Cmd) *rig.Terminal {
	o.t.Helper()
	term := o.atPassword(c)
	term.Paste(password)
	if got := term.Outcome(); got != offered {
		o.t.Fatalf("a pasted password was %s", got)
	}
	return term
}

func TestALoginAtTheCodePromptMeetsRootsChange(t *testing.T) {
	t.Parallel()
	t.Run("new codes", func(t *testing.T) {
		o := newOffice(t)
		thief, alice := o.atCode(suToAlice), o.atCode(sudo("alice"))
		fresh := rig.Codes(o.Sh(`keyprint recovery --json alice`))
		thief.Paste(o.codes[0])
		if thief.Outcome() == in {
			t.Fatal("a code that root had replaced was taken")
		}
		alice.Paste(fresh[0])
		o.wantEnd(in, alice)
		o.wantOut("alice", password, o.codes[1])
		o.wantIn("alice", password, fresh[1])
	})
	t.Run("the same code twice", func(t *testing.T) {
		o := newOffice(t)
		first, second := o.atCode(suToAlice), o.atCode(sudo("alice"))
		first.Paste(o.codes[0])
		second.Paste(o.codes[0])
		if a, b := first.Outcome(), second.Outcome(); (a == in) == (b == in) {
			t.Errorf("one login was %s, and the other %s", a, b)
		}
	})
	for command, state := range map[string]string{"remove --yes": "not enrolled", "audit": "audited"} {
		t.Run(command, func(t *testing.T) {
			o := newOffice(t)
			term := o.atCode(login("alice"))
			o.Sh(`keyprint ` + command + ` alice`)
			term.Paste("anything")
			if term.Outcome() == in {
				t.Error("a password that was checked before root's change got in alone")
			}
			if got := o.status("alice").State; got != state {
				t.Errorf("root left alice %s, and the login made her %s", state, got)
			}
		})
	}
}

func TestAPasswordThatIsChangedBackFindsItsModel(t *testing.T) {
	each(t, map[string]string{"enforced": `true`, "audited": `keyprint audit alice`}, func(o office, arrange string) {
		o.Sh(arrange)
		o.SetPassword("alice", otherPassword)
		term := o.atPassword(login("alice"))
		term.Type(otherPassword, owner)
		if term.Outcome() == offered {
			term.Paste(o.codes[0])
			// She gives one more typing of the new password, and no more.
			if term.Match(rig.PasswordPrompt) != nil {
				term.Type(otherPassword, rhythm().Next())
				term.Match(rig.PasswordPrompt)
				term.Send(rig.CtrlD)
			}
		}
		if term.Wait() != 0 {
			o.t.Fatal("the new password did not get in")
		}
		o.SetPassword("alice", password)
		o.wantTyped(in, login("alice"), owner)
		if got := o.status("alice"); got.Typings < enrolled {
			o.t.Errorf("the old model is gone: %+v", got)
		}
	})
}
