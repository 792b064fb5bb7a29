//go:build slow

package upgrade

import (
	"reflect"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// codes holds the recovery codes that the earlier release gave out.
type codes struct{ fay, pat, rex, sam, wes []string }

func TestLoginsOutliveTheUpgrade(t *testing.T) {
	eachUpgrade(t, func(t *testing.T, suite rig.Suite, from *rig.Release) {
		s := newSite(t, suite, from)
		s.installOld()
		given := s.populate()
		finish := s.startLogins(given)
		before := s.statuses()
		s.upgrade()
		if after := s.statuses(); len(before) < 7 || !reflect.DeepEqual(before, after) {
			t.Errorf("the upgrade changed the accounts:\nbefore %+v\n after %+v", before, after)
		}
		s.checkLostStore()
		finish()
		s.checkAccounts(given)
	})
}

// populate guards four services, and makes an account of each kind:
//
//	fay  enforced, with release times      cat  audited
//	pat  enforced, with presses only       lea  learning through the group staff
//	rex  one code used, then one refusal   max  in staff, and has never logged in
//	sam  the budget is spent               bob  not enrolled
//	wes  enforced, and is at a prompt during the upgrade
func (s site) populate() (given codes) {
	s.t.Helper()
	for _, user := range []string{"fay", "pat", "rex", "sam", "wes", "cat", "bob"} {
		s.AddUser(user, password, "sudo")
	}
	s.AddUser("lea", password, "staff")
	s.AddUser("max", password, "staff")
	s.Sh(`keyprint enable --yes login su sudo sshd; keyprint enroll --passive --group staff`)
	s.Start(rig.Command("/usr/sbin/sshd", "-D", "-4", "-o", "ListenAddress=127.0.0.1"))
	s.Eventually("sshd to listen", func() bool { return strings.Contains(s.Log(), "Server listening on") })

	const samples = 12
	// The rig enrols with TERM=xterm, for which keyprint does not ask for release times.
	s.WriteFile("/usr/local/bin/keyprint", "#!/bin/sh\nTERM=xterm-kitty exec /usr/bin/keyprint \"$@\"\n", 0o755)
	s.together("enrol", map[string]func(site){
		"fay": func(s site) {
			given.fay = s.Terminal().SpeakKitty().Enrol("fay", password, rhythm().Take(samples))
		},
		"pat": func(s site) { given.pat = s.Enrol("pat", password, rhythm().Take(samples)) },
		"lea": func(s site) {
			for _, typing := range rhythm().Take(3) {
				s.want(true, byLogin("lea"), typing, false)
			}
		},
	})
	s.Sh(`rm /usr/local/bin/keyprint`)
	s.Sh(`keyprint export pat >/srv/pat.keyprint; chmod 600 /srv/pat.keyprint`)
	adopt := func(args ...string) []string { // Release 0.1.0 has no --force, and needs none.
		return rig.Codes(
			s.Sh(`keyprint import --force "$@" /srv/pat.keyprint || keyprint import "$@" /srv/pat.keyprint`,
				args...),
		)
	}
	adopt("--audit", "cat")
	given.rex, given.sam, given.wes = adopt("rex"), adopt("sam"), adopt("wes")
	s.together("use", map[string]func(site){
		"fay": func(s site) { s.want(true, byLogin("fay"), owner, true) },
		"rex": func(s site) {
			s.wantCode(true, byLogin("rex"), given.rex[0])
			s.want(false, bySu("rex"), impostor, false)
		},
		"sam": func(s site) {
			for range 3 {
				s.want(false, byLogin("sam"), impostor, false)
			}
		},
	})
	if fay, pat := s.statuses("fay")[0], s.statuses("pat")[0]; fay.Signal != "full" || pat.Signal != "press" {
		s.t.Fatalf("fay was enrolled with the signal %q, and pat with %q", fay.Signal, pat.Signal)
	}
	return given
}

// startLogins leaves logins waiting at each kind of prompt. The function that it
// returns ends them.
func (s site) startLogins(given codes) (finish func()) {
	s.t.Helper()
	// login has loaded the old module, and will start the new worker.
	atName := s.Spawn(rig.Command("login"))
	atName.Expect("login: ")
	// These have the old worker too.
	atPassword := s.prompt(bySudo("wes"), false)
	thief := s.prompt(byLogin("wes"), false)
	atCode := s.atCodePrompt(byLogin("wes"))
	unenrolled := s.prompt(bySudo("bob"), false)

	// Each may fail its one try, and none lets a stranger in.
	return func() {
		s.t.Helper()
		end := func(what string, term *rig.Terminal, want bool) {
			s.t.Helper()
			if got := term.Finish() == rig.LetIn; got != want {
				s.t.Errorf("%s, begun before the upgrade, got in: %t, want %t", what, got, want)
			}
		}
		thief.Type(password, impostor)
		thief.Wait()
		thief.CheckRestored()
		end("an impostor's login", thief, false)
		atCode.Paste("7KQ2-M9XD-4TRB-W1HC")
		end("a wrong code", atCode, false)
		atPassword.Paste(password)
		end("a pasted password", atPassword, false)
		unenrolled.Paste(password)
		end("bob's sudo", unenrolled, true)
		atName.Paste("wes")
		if atName.Next("Login incorrect", "Password", "wes@") != 0 {
			s.t.Error("the old module went on without a worker")
		}
		atName.HangUp()
		s.wantCode(true, bySudo("wes"), given.wes[0])
	}
}

func (s site) checkAccounts(given codes) {
	s.t.Helper()
	enforced := func(user string, kitty bool, codes []string) func(site) {
		return func(s site) {
			for i, by := range ways {
				s.introduce(by(user), kitty, codes[i])
				s.want(true, by(user), owner, kitty)
			}
			s.want(true, bySudo(user), owner, kitty)
			s.want(false, bySudo(user), impostor, kitty)
			s.want(false, bySSH(oldClient)(user), owner, kitty)
			s.wantCode(true, bySSH(oldClient)(user), codes[len(ways)])
		}
	}
	wantState := func(s site, user, want string) {
		s.t.Helper()
		if got := s.statuses(user)[0].State; got != want {
			s.t.Errorf("%s is %s, want %s", user, got, want)
		}
	}
	s.together("upgraded", map[string]func(site){
		"release times": enforced("fay", true, given.fay),
		"presses":       enforced("pat", false, given.pat),
		"each code works once": func(s site) {
			s.wantCode(false, byLogin("rex"), given.rex[0])
			for _, code := range given.rex[1:] {
				s.Must(byLogin("rex").WithStdin(password + "\n" + code + "\n"))
			}
			s.wantCode(false, byLogin("rex"), given.rex[1])
		},
		"a spent budget stays spent": func(s site) {
			s.want(false, byLogin("sam"), owner, false)
			s.wantCode(true, byLogin("sam"), given.sam[0])
			s.want(true, byLogin("sam"), owner, false)
		},
		"those who are not enforced": func(s site) {
			states := map[string]string{"cat": "audited", "lea": "learning", "max": "learning", "bob": "not enrolled"}
			for user, state := range states {
				s.want(true, byLogin(user), impostor, false)
				wantState(s, user, state)
			}
			s.want(true, bySSH("ssh")("bob"), impostor, false)
		},
	})

	fresh := rig.Codes(s.Sh(`keyprint remove --yes pat; keyprint import pat /srv/pat.keyprint`))
	s.introduce(byLogin("pat"), false, fresh[0])
	s.want(true, byLogin("pat"), owner, false)
	s.want(false, byLogin("pat"), impostor, false)
}

// The upgrade itself must record who is enforced: no login has done so yet.
func (s site) checkLostStore() {
	s.t.Helper()
	s.Sh(`mv /var/lib/keyprint /var/lib/keyprint.lost`)
	for user, want := range map[string]bool{"pat": false, "bob": true} {
		if in := s.Run(byLogin(user).WithStdin(password+"\n")).Code == 0; in != want {
			s.t.Errorf("with the store lost, the password alone let %s in: %t, want %t", user, in, want)
		}
	}
	s.Sh(`rm -rf /var/lib/keyprint; mv /var/lib/keyprint.lost /var/lib/keyprint`)
}
