package hosts

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"keyprint/test/rig"
)

// Each prompt is checked against the real sudo's first, so the table cannot drift.
func TestSudoPrompts(t *testing.T) {
	t.Parallel()
	const usual = "[sudo] password for alice: "
	for _, c := range []struct{ sudoers, script, prompt string }{
		{"Defaults !use_pty", "sudo greet", usual},
		{"Defaults use_pty", "sudo greet </dev/null 2>/dev/null | cat", usual},
		{"", "sudo -S greet", usual},
		{"", "sudo greet -S -n -p x", usual},
		{"", "sudo -B greet", "\a" + usual},
		{"", "sudo -ubob -p '%u %U %p %h %H %% %%u %x>' greet", "alice bob alice rig rig % %u %x>"},
		{"", "sudo A=b -kHp -S greet", "-S"},
		{"", "sudo --us root --pro='%U?' -- greet", "root?"},
		{"", "sudo --preserve-env=LANG,UNSET --prompt here: greet", "here:"},
		{"", "SUDO_PROMPT='%p, please: ' sudo greet", "alice, please: "},
		{"", "SUDO_PROMPT=no sudo -g bob -p %U: greet", "alice:"},
		{"", "sudo -p Password: greet", "Password:"},
		{"Defaults passprompt=Password:", "sudo -k greet", "Password: "},
		{"Defaults:ALL,!bob passprompt=all:\nDefaults>bob passprompt=no", "sudo greet", "all:"},
		{"Defaults>bob passprompt=as:", "sudo -u bob greet", "as:"},
		{"Cmnd_Alias HELLO = " + greet + "\nDefaults!HELLO passprompt=hi:\nDefaults passprompt=no",
			"sudo greet", "hi:"},
		{"", "EDITOR=greet sudoedit -p edit: /etc/motd", "edit:"},
		{`Defaults:%sudo passprompt="key of %p: "` + "\n" + `Defaults:bob passprompt=no`,
			"sudo greet", "key of alice: "},
	} {
		parallel(t, c.script, func(t *testing.T) {
			m := stock(t, rig.Bookworm)
			m.sudoers(c.sudoers)
			m.wantPrompt(rig.Shell(c.script).As("alice"), c.prompt)
		})
	}
}

// wantPrompt checks the host's own prompt, guards the host, and checks keyprint's.
func (m *machine) wantPrompt(c rig.Cmd, prompt string) {
	m.t.Helper()
	ask := func() *rig.Terminal {
		term := m.Spawn(c)
		term.Expect(prompt)
		if got := term.Text(); got != prompt {
			m.t.Fatalf("the prompt is %q, want %q", got, prompt)
		}
		return term
	}
	ask().HangUp()
	m.guard()
	m.letIn(ask())
	m.wantVerdicts("pass")
}

func TestSudoShowsStars(t *testing.T) { onEach(t, []host{sudo}, stars) }

func stars(t *testing.T, m *machine, h host) {
	m.sudoers("Defaults pwfeedback")
	screen := func() string {
		term := m.ask(h, "alice")
		m.settle(term)
		term.Send("ab" + rig.Backspace + "cd" + rig.CtrlU + "wrong")
		term.Expect("*****")
		term.Send(rig.Enter)
		return m.refused(term, h)
	}
	before := screen()
	m.guard()
	if after := screen(); after != before {
		t.Errorf("the host shows %q, and keyprint %q", before, after)
	}
	m.letIn(m.ask(h, "alice"))
}

func TestSudoAsksForTheTargetsRhythm(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	m.sudoers("Defaults targetpw")
	term := m.Spawn(rig.Command("sudo", "-u", "alice", "greet").As("bob"))
	term.Expect("[sudo] password for alice: ")
	term.Type(password, m.alice.Impostor())
	term.Expect(rig.Retyping)
	m.prompted(term, sudoPrompt)
	m.letIn(term)
}

func TestSudoTimesOut(t *testing.T) {
	onEach(t, []host{sudo}, func(t *testing.T, m *machine, h host) {
		m.guard()
		m.sudoers("Defaults:alice passwd_timeout=0.02")
		term := m.Spawn(h.command("alice"))
		if code := term.Wait(); code != 1 || strings.Count(term.Text(), "[sudo] password") != 1 {
			t.Errorf("status %d; want 1 after one prompt", code)
		}
		term.CheckRestored()
		m.wantVerdicts()
	})
}

func TestSudoRemembersAPass(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	m.sudoers("Defaults timestamp_timeout=15")
	term := m.ask(sudoHost("twice", "sudo -v; sudo -n greet; exit"), "alice")
	m.letIn(term)
	m.wantVerdicts("pass")
}

// getty hangs a line up to take it from its last user. The worker is root, and
// could open it again.
func TestATerminalTakenFromTheCallerIsNotRead(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	// This holds the worker between finding the terminal and opening it.
	m.sudoers("Defaults:%unknown pwfeedback")
	m.WriteFile("/usr/bin/getent", "#!/bin/sh\n: >/tmp/found\nuntil [ -e /tmp/taken ]; do sleep 0.01; done\n", 0o755)
	term := m.Spawn(rig.Shell(`trap '' HUP; sudo -S -p reopened: greet || : >/tmp/refused`).As("alice"))
	m.Eventually("the worker to find the terminal", func() bool { return m.Exists("/tmp/found") })
	if err := m.Do(func() error {
		fd, err := unix.Open(term.Path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return unix.IoctlSetInt(fd, unix.TIOCVHANGUP, 0)
	}); err != nil {
		t.Fatal(err)
	}
	m.WriteFile("/tmp/taken", "", 0o644)
	prompted := func() bool { return strings.Contains(term.Text(), "reopened:") }
	m.Eventually("sudo to refuse or ask", func() bool { return m.Exists("/tmp/refused") || prompted() })
	if prompted() {
		t.Error("the worker asks on a terminal that is no longer its caller's")
	}
}
