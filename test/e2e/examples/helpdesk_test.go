//go:build slow

package examples

import (
	"regexp"
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func withCode(code string) rig.Cmd {
	return rig.Pamtester("test", "alice").WithStdin(password + "\n" + code + "\n")
}

func TestHelpDesk(t *testing.T) {
	t.Parallel()
	for _, sudo := range []string{"sudo", "sudo-rs"} {
		t.Run(sudo, func(t *testing.T) {
			s, codes := newSite(t)
			s.Sh(`groupadd helpdesk; useradd -o -u 0 toor; cd "$1"
				eval "$(sed -n 's/^# *\(install .*\)/\1/p' helpdesk.sudoers)"`, examples)
			s.AddUser("hal", password, "helpdesk")
			s.AddUser("bob", password)
			as := func(user string, args ...string) rig.Result {
				command := rig.Command(append([]string{sudo, "-S"}, args...)...)
				return s.Run(command.As(user).WithStdin(password + "\n"))
			}
			store := func() string { return s.Sh(`find /var/lib/keyprint -type f -exec sha256sum {} + | sort`) }

			before := store()
			for _, args := range []string{
				"", "remove alice", "audit alice", "export alice", "recovery alice", "enroll alice", "disable --all",
				"rescue root", "lock root", "invite root", "invite toor", "invite 0", "invite daemon", "invite hal",
				"invite nemo", "rescue alice --within 999d", "rescue --json", "invite --group=helpdesk",
				"unlock alice bob", "rescue", "revoke alice", "revoke alice --all", "revoke --codes alice",
				"revoke hal --codes", "revoke root --authenticator", "clear hal", "log --follow",
			} {
				r := as("hal", append([]string{"keyprint-helpdesk"}, strings.Fields(args)...)...)
				if r.Code == 0 || !strings.Contains(r.Stderr, "keyprint-helpdesk") {
					t.Errorf("keyprint-helpdesk %s: %+v", args, r)
				}
			}
			if as("hal", "keyprint", "lock", "alice").Code == 0 ||
				as("bob", "keyprint-helpdesk", "lock", "alice").Code == 0 {
				t.Error("the rule grants more than the script, or to more than the group")
			}
			if store() != before {
				t.Fatal("a refused command changed the store")
			}

			do := func(args ...string) string {
				t.Helper()
				r := as("hal", append([]string{"keyprint-helpdesk"}, args...)...)
				if r.Code != 0 {
					t.Fatalf("keyprint-helpdesk %s: %+v", args, r)
				}
				return r.Stdout
			}
			wantLogin := func(want rig.Outcome) {
				t.Helper()
				term := s.Spawn(rig.Pamtester("test", "alice")).ExpectPassword()
				term.Type(password, typist.New(1, password).Usual())
				if got := term.Finish(); got != want {
					t.Fatalf("alice was %s, but should have been %s", got, want)
				}
			}
			do("lock", "alice")
			wantLogin(rig.Offered)
			do("unlock", "alice")
			wantLogin(rig.LetIn)
			do("invite", "bob")
			if shown := do("status"); !regexp.MustCompile(`bob .*invited`).MatchString(shown) {
				t.Errorf("bob is not invited:\n%s", shown)
			}
			if shown := do("report", "alice"); !strings.Contains(shown, "alice") {
				t.Errorf("the report lacks alice:\n%s", shown)
			}

			// An invitation must be no way to take an enforced user's rhythm off.
			as("hal", "keyprint-helpdesk", "invite", "alice")
			if s.Run(rig.Pamtester("test", "alice").WithStdin(password+"\n")).Code == 0 {
				t.Error("after an invitation, alice's password alone gets in")
			}
			do("revoke", "alice", "--codes")
			if s.Run(withCode(codes[0])).Code == 0 {
				t.Error("a code of the revoked sheet works")
			}
			code := rig.Codes(do("rescue", "alice"))[0]
			s.Must(withCode(code))
			do("forget", "alice")
			do("clear", "alice")
			if shown := do("log", "alice"); !regexp.MustCompile(`action=revoke.* by=hal`).MatchString(shown) {
				t.Errorf("alice's log does not say who revoked her codes:\n%s", shown)
			}
			if !regexp.MustCompile(`keyprint.*rescue.*hal`).MatchString(s.Log()) {
				t.Error("keyprint's log does not say who rescued alice")
			}
		})
	}
}
