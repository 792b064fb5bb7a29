package hosts

import (
	"strings"
	"testing"

	"keyprint/internal/rig"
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
		{"", "EDITOR=greet sudoedit -p edit: /etc/motd", "edit:"},
		{`Defaults:%sudo passprompt="key of %p: "` + "\n" + `Defaults:bob passprompt=no`, "sudo greet", "key of alice: "},
	} {
		parallel(t, c.script, func(t *testing.T) {
			m := stock(t, rig.Bookworm)
			m.sudoers(c.sudoers)
			ask := func() *rig.Terminal {
				term := m.Spawn(rig.Shell(c.script).As("alice"))
				term.Expect(c.prompt)
				if got := term.Text(); got != c.prompt {
					t.Fatalf("the prompt is %q, want %q", got, c.prompt)
				}
				return term
			}
			ask().HangUp()
			m.guard()
			m.letIn(ask())
			m.wantVerdicts("pass")
		})
	}
}

func TestSudoAsksForTheTargetsRhythm(t *testing.T) {
	t.Parallel()
	m := guarded(t, rig.Bookworm)
	m.sudoers("Defaults targetpw")
	term := m.Spawn(rig.Command("sudo", "-u", "alice", "greet").As("bob"))
	term.Expect("[sudo] password for alice: ")
	term.Type(password, m.alice.Impostor())
	term.Expect(sudo.refusal)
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
