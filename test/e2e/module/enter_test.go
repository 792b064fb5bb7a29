package module

import (
	"strings"
	"testing"
	"time"

	"keyprint/scorer"
	"keyprint/test/rig"
)

// lingering is the owner's typing, with Enter held for nearly as long as the worker waits.
func (s *system) lingering() scorer.Typing {
	typing := s.owner.Usual()
	typing[len(typing)-1].Hold = 150 * time.Millisecond
	return typing
}

// This worker never gives the terminal back until the stack has moved on.
func TestStackRunsWhileEnterIsDown(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, passwordLine, "auth required pam_exec.so /usr/bin/touch /run/checked", verifyLine)
	s.fakeWorker(`say guard /dev/tty ''; hear; say entered; say authtok '` + password + `'; say result ignore
		until [ -e /run/checked ]; do sleep 0.05; say alive; done; say release; hear; say result success`)
	if s.Spawn(rig.Pamtester("test", enforced)).Wait() != 0 {
		t.Error("the login failed")
	}
}

// A new worker would not know how long ago the password was given.
func TestAWorkerThatIsLostWhileEnterIsDownIsNotReplaced(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, passwordLine, verifyLine)
	s.fakeWorker(`if [ -e /run/lost ]; then say result success; else : >/run/lost
		say guard /dev/tty ''; hear; say entered; say authtok '` + password + `'; say result ignore; exit; fi`)
	if s.Spawn(rig.Pamtester("test", enforced)).Wait() != 1 || !s.Exists("/run/lost") {
		t.Error("a second worker has decided the login")
	}
}

func TestNothingTakesTheTerminalWhileEnterIsDown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stack  []string
		status int
	}{
		"a host that ends at once":   {[]string{captureLine, "auth requisite pam_deny.so", verifyLine}, 1},
		"a stack that ends early":    {[]string{captureLine, "auth sufficient pam_permit.so", verifyLine}, 0},
		"a module that asks at once": {[]string{captureLine, "auth required pam_oath.so usersfile=/etc/users.oath"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t)
			s.Sh(`umask 077; echo "HOTP $1 - 00" >/etc/users.oath`, enforced)
			s.stack(c.stack...)
			term := s.prompt(rig.Pamtester("test", enforced))
			term.Type(password, s.lingering())
			if term.Next("OATH") == 0 {
				term.Paste(strings.TrimSpace(s.Sh("oathtool 00")))
			}
			if got := term.Wait(); got != c.status {
				t.Errorf("status %d, want %d", got, c.status)
			}
			term.CheckRestored()
			term.Start(rig.Shell(`read -r line; echo "[$line]"`)).Paste("")
			if line := term.Match(`\[.*\]`); line[0] != "[]" {
				t.Errorf("the next reader got %q", line[0])
			}
		})
	}
}
