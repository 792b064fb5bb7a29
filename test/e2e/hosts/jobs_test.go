package hosts

import (
	"testing"

	"keyprint/test/rig"
)

const shellPrompt = "ready$ "

// shell starts an interactive shell, which reports a stopped job at once.
func (m *machine) shell(user string) *rig.Terminal {
	m.t.Helper()
	term := m.Spawn(rig.Command("bash", "--norc", "--noediting", "-ib").As(user).WithEnv("PS1=" + shellPrompt))
	term.Expect(shellPrompt)
	return term
}

func TestSudoSuspendsAndAsksAgain(t *testing.T) { onEach(t, []host{sudo}, suspendAndAskAgain) }

func suspendAndAskAgain(t *testing.T, m *machine, h host) {
	m.guard()
	term := m.shell("alice")
	term.Paste("sudo greet")
	for range 2 {
		m.prompted(term, h.prompt)
		term.Send("tul" + rig.CtrlZ)
		term.Expect("Stopped")
		term.Expect(shellPrompt)
		if !term.Echoes() {
			t.Error("the shell has no echo")
		}
		term.Paste("fg")
	}
	m.prompted(term, h.prompt)
	m.letIn(term)
	m.wantVerdicts("pass")
}

func TestSudoInTheBackgroundWaitsForTheTerminal(t *testing.T) {
	onEach(t, []host{sudo}, waitInTheBackground)
}

func waitInTheBackground(_ *testing.T, m *machine, h host) {
	m.guard()
	term := m.shell("alice")
	term.Paste("sudo greet &")
	term.Expect("Stopped")
	term.CheckRestored()
	term.Paste("fg")
	m.prompted(term, h.prompt)
	m.letIn(term)
}

func TestKillingASuspendedSudoLeavesNothing(t *testing.T) {
	onEach(t, []host{sudo}, func(t *testing.T, m *machine, h host) {
		m.guard()
		term := m.shell("alice")
		term.Paste("sudo greet")
		m.prompted(term, h.prompt)
		term.Send(rig.CtrlZ)
		term.Expect("Stopped")
		// bash may leave the zombie unreaped until its next command.
		living := rig.Command("pgrep", "--runstates", "D,R,S,T", "-x", "sudo")
		if m.Run(living).Code != 0 {
			t.Fatal("the stopped sudo is not seen")
		}
		term.Paste("kill -9 %1")
		m.Eventually("sudo to die", func() bool { return m.Run(living).Code == 1 })
		m.wantNoWorker()
		term.CheckRestored()
	})
}

func TestSuSuspendsAndAsksAgain(t *testing.T) {
	onEach(t, []host{su}, func(_ *testing.T, m *machine, h host) {
		m.guard()
		term := m.shell("bob")
		term.Paste("su -c " + greet + " alice")
		m.prompted(term, h.prompt)
		term.Send(rig.CtrlZ)
		term.Expect("Stopped")
		term.Expect(shellPrompt)
		term.CheckRestored()
		term.Paste("fg")
		m.prompted(term, h.prompt)
		m.letIn(term)
	})
}
