package hosts

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/test/rig"
)

// i3lock and swaylock include the login stack, run as the user, and have no timings.
func TestLockerStillUnlocks(t *testing.T) {
	t.Parallel()
	for _, suite := range rig.Suites {
		parallel(t, string(suite), func(t *testing.T) {
			m := guarded(t, suite)
			m.WriteFile("/etc/pam.d/locker", "auth include login\n", 0o644)
			for _, user := range []string{"alice", "bob"} {
				for answer, want := range map[string]int{password: 0, "wrong": 1} {
					if got := m.Run(rig.Pamtester("locker", user).As(user).WithStdin(answer + "\n")); got.Code != want {
						t.Errorf("%s with %q: %+v, want status %d", user, answer, got, want)
					}
				}
			}
		})
	}
}

// The two layouts of pam_faillock(8). Two failures lock the account, which is
// fewer than the budget.
var faillockStacks = map[string]string{
	"authsucc": `auth [success=1 default=bad] pam_unix.so nodelay
auth [default=die] pam_faillock.so authfail deny=2 nodelay
auth sufficient pam_faillock.so authsucc deny=2
auth required pam_deny.so
`,
	"preauth": `auth required pam_faillock.so preauth deny=2 nodelay
auth sufficient pam_unix.so nodelay
auth [default=die] pam_faillock.so authfail deny=2 nodelay
auth required pam_deny.so
`,
}

// faillockTally returns what faillock lists for a user, and whether that includes a failure that still counts.
// faillock marks such a failure with V, for valid.
func (m *machine) faillockTally(user string) (tally string, hasFailure bool) {
	m.t.Helper()
	tally = m.Sh(`faillock --user "$1"`, user)
	return tally, strings.Contains(tally, " V\n")
}

func TestFaillock(t *testing.T) {
	t.Parallel()
	su := su
	su.refusal = "su: " // pam_faillock's authfail can turn the rest of the message into "Permission denied".
	for name, stack := range faillockStacks {
		start := func(t *testing.T) *machine {
			m := stock(t, rig.Bookworm)
			m.WriteFile("/etc/pam.d/common-auth", stack, 0o644)
			m.guard()
			return m
		}
		parallel(t, name+"/the owner reaches the fallback", func(t *testing.T) {
			m := start(t)
			term := m.ask(su, "alice")
			for range scorer.DefaultBudget - 1 {
				term.Type(password, m.alice.Impostor())
				term.ExpectRetype()
			}
			term.Type(password, m.alice.Impostor())
			term.Expect("Recovery code: ")
			term.Paste(m.codes[0])
			term.Expect(admitted)
			if tally, hasFailure := m.faillockTally("alice"); hasFailure {
				t.Errorf("faillock holds her retypes against her:\n%s", tally)
			}
		})
		parallel(t, name+"/a locked account stays locked", func(t *testing.T) {
			m := start(t)
			for range 2 {
				term := m.ask(su, "alice")
				term.Paste("wrong")
				m.refused(term, su)
			}
			term := m.ask(su, "alice")
			term.Type(password, m.alice.Usual())
			m.refused(term, su)
			m.wantVerdicts()
			if tally, hasFailure := m.faillockTally("alice"); !hasFailure {
				t.Errorf("faillock lists no failure:\n%s", tally)
			}

			m.Sh("faillock --user alice --reset")
			m.letIn(m.ask(su, "alice"))
		})
	}
}

func TestHostsOwnSIGCHLD(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "host")
	cc := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "-o", program, "testdata/sigchld.c", "-lpam", "-lpam_misc")
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, mode := range []string{"default", "ignore", "reap"} {
		parallel(t, mode, func(t *testing.T) {
			m := guarded(t, rig.Bookworm)
			m.CopyIn(program, "/usr/local/bin/host")
			h := host{
				mode,
				func(user string) rig.Cmd { return rig.Command("host", mode, user) },
				stockPrompt,
				"refused",
			}
			term := m.ask(h, "alice")
			m.letIn(term)
			term = m.ask(h, "alice")
			term.Type(password, m.alice.Impostor())
			m.refusedRhythm(term, h)
		})
	}
}
