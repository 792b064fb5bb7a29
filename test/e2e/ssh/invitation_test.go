//go:build slow

package ssh

import (
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// Twenty typings do not fit in one such login, so the enrolment must take several, and cost her none.
func TestAnInvitedUserEnrolsWithinAShortLoginGraceTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Options{Suite: rig.Trixie})
	s.configure("LoginGraceTime 30")
	s.Sh(`keyprint enroll --invite alice; keyprint enable --yes sshd`)
	s.serve()

	alice, logins := typist.New(1, password), 0
	for enrolled := false; !enrolled; logins++ {
		if logins == account.EnrolTypings {
			t.Fatalf("she has not enrolled in %d logins", logins)
		}
		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		for in := false; !in; {
			asked := term.Match(`(in as alice)|(no app: )|Password[^\n]*: \z`)
			switch {
			case asked == nil:
				t.Fatal("sshd cut a login off")
			case asked[1] != "":
				in = true
			case asked[2] != "":
				term.Paste("")
				term.KeepCodes()
				term.Expect("You are enrolled")
				enrolled = true
			default:
				term.Type(password, alice.Usual())
			}
		}
		s.wantExit(term, 0)
	}
	if logins == 1 {
		t.Error("one login was enough, so the limit was never met")
	}
}
