package hosts

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// askpass prints the next line of ~/answers.
const askpass = "#!/bin/sh\nhead -n 1 ~/answers | grep . && sed -i 1d ~/answers\n"

// scripted are the ways to give a password with no typing. Each runs on a
// terminal, where a prompt in the wrong place would wait for ever.
var scripted = map[string]string{
	"sudo -S":              "sudo -S greet <~/answers",
	"sudo -kS":             "cat ~/answers | sudo A=b -kSp '' greet",
	"sudo --stdin":         "sudo --preserve-env=LANG,TERM --std greet <~/answers",
	"sudo -A":              "sudo -A greet",
	"setsid sudo -S":       "setsid -w sudo -S greet <~/answers",
	"setsid sudo, askpass": "DISPLAY=:0 setsid -w sudo greet",
	"piped su":             `cat ~/answers | su -c ` + greet + ` "$USER"`,
}

// script returns the exit status and the screen.
func (m *machine) script(script, user string, answers ...string) (int, string) {
	m.t.Helper()
	m.WriteFile("/usr/local/bin/askpass", askpass, 0o755)
	m.Must(rig.Shell(`printf '%s\n' "$@" >~/answers`, answers...).As(user))
	// The last command is not exec'd, as at an interactive shell.
	term := m.Spawn(rig.Shell(script + "; exit").As(user).WithEnv("SUDO_ASKPASS=/usr/local/bin/askpass"))
	code := term.Wait()
	term.CheckRestored()
	return code, term.Raw()
}

func TestScriptsNeedTheFallback(t *testing.T) {
	t.Parallel()
	for _, suite := range rig.Suites {
		for name, script := range scripted {
			parallel(t, string(suite)+"/"+name, func(t *testing.T) {
				m := stock(t, suite)
				unenrolled := func() string {
					return fmt.Sprint(m.script(script, "bob", password)) + fmt.Sprint(m.script(script, "bob", "wrong"))
				}
				before := unenrolled()
				m.guard()
				if after := unenrolled(); after != before || !strings.Contains(after, admitted) {
					t.Errorf("bob saw %q, and now sees %q", before, after)
				}
				code, screen := m.script(script, "alice", password)
				if code == 0 || strings.Contains(screen, admitted) {
					t.Error("the password alone was enough")
				}
				if code, _ := m.script(script, "alice", password, m.codes[0]); code != 0 {
					t.Error("the password and a recovery code were not enough")
				}
			})
		}
	}
}

func TestSudoThatCannotAskFailsAsBefore(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ sudoers, script string }{
		{"", "sudo -n greet"},
		{"Defaults noninteractive_auth", "sudo --non-interactive greet"},
		{"", "setsid -w sudo greet"},
	} {
		parallel(t, c.script, func(t *testing.T) {
			m := stock(t, rig.Bookworm)
			m.sudoers(c.sudoers)
			_, before := m.script(c.script, "alice")
			m.guard()
			for _, user := range []string{"alice", "bob"} {
				if code, after := m.script(c.script, user); code != 1 || after != before {
					t.Errorf("%s: status %d and %q, want 1 and %q", user, code, after, before)
				}
			}
		})
	}
}

// Ansible gives sudo -S a terminal, and waits for its own prompt on a pipe.
func TestAuditedUserKeepsAScriptsPrompt(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	m.Sh("keyprint audit alice")
	term := m.Spawn(rig.Shell("sudo -S -p '[key=abc] password:' greet 2>~/stderr").As("alice"))
	m.Eventually("the prompt", func() bool {
		return m.Exists("/home/alice/stderr") && m.ReadFile("/home/alice/stderr") == "[key=abc] password:"
	})
	term.Paste(password)
	term.Expect(admitted)
}

func TestRootNeedsNoPassword(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	m.sudoers("alice ALL=NOPASSWD: " + greet)
	for _, c := range []rig.Cmd{
		rig.Command("su", "-c", greet, "alice"),
		rig.Command("su", "-", "alice"),
		rig.Command("sudo", "-u", "alice", "greet"),
		rig.Command("login", "-f", "alice"),
		rig.Command("sudo", "greet").As("alice"),
	} {
		term := m.Spawn(c)
		if term.Next(admitted, "assword") != 0 || term.Wait() != 0 {
			t.Errorf("%q asked or failed", c.Args)
		}
	}
	m.wantVerdicts()
}
