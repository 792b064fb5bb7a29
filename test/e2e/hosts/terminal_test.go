package hosts

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"keyprint/test/rig"
)

// refused waits for the refusal, and returns all that the terminal was sent up to it.
func (m *machine) refused(term *rig.Terminal, h host) string {
	m.t.Helper()
	if term.Next(h.refusal, admitted) != 0 {
		m.t.Fatal("not refused")
	}
	screen, _, _ := strings.Cut(term.Raw(), h.refusal)
	if strings.HasSuffix(h.refusal, "try again.") {
		// Without this wait, the hang-up could catch the next try's worker as it starts.
		m.prompted(term, h.prompt)
	}
	term.HangUp()
	term.Wait()
	return screen
}

// refusedRhythm gives up at the retype that follows a wrong rhythm, and waits for the host's refusal.
func (m *machine) refusedRhythm(term *rig.Terminal, h host) {
	m.t.Helper()
	term.Expect("the rhythm was off")
	m.prompted(term, h.prompt)
	term.GiveUp()
	m.refused(term, h)
}

func TestOwnerInImpostorOut(t *testing.T) { onEach(t, terminalHosts, ownerInImpostorOut) }

func ownerInImpostorOut(t *testing.T, m *machine, h host) {
	m.guard()
	term := m.ask(h, "alice")
	m.letIn(term)
	if code := term.Wait(); code != 0 || strings.Contains(term.Text(), password) {
		t.Errorf("status %d, or the password was shown", code)
	}
	m.wantVerdicts("pass")

	term = m.ask(h, "alice")
	term.Type(password, m.alice.Impostor())
	m.refusedRhythm(term, h)
	m.wantVerdicts("pass", "refuse", "fallback")

	term = m.ask(h, "alice")
	term.Type(strings.ToUpper(password), m.alice.Usual())
	if screen := m.refused(term, h); strings.Contains(screen, "keyprint") {
		t.Errorf("a wrong password shows %q", screen)
	}

	term = m.ask(h, "alice")
	term.Paste(password)
	m.prompted(term, `Recovery code: \z`)
	term.Paste(m.codes[0])
	term.Expect(admitted)
	m.wantNoWorker()
}

func TestUnenrolledUserSeesNoChange(t *testing.T) {
	onEach(t, terminalHosts, unenrolledUserSeesNoChange)
}

func unenrolledUserSeesNoChange(t *testing.T, m *machine, h host) {
	session := func() string {
		right := m.ask(h, "bob")
		right.Paste(password)
		right.Expect(admitted)
		wrong := m.ask(h, "bob")
		wrong.Paste("wrong")
		return fmt.Sprintf("%d %q\n%q", right.Wait(), right.Raw(), m.refused(wrong, h))
	}
	before := session()
	m.guard()
	if after := session(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestCtrlC(t *testing.T) { onEach(t, []host{su, sudo}, ctrlC) }

func ctrlC(t *testing.T, m *machine, h host) {
	interrupt := func(user string) *rig.Terminal {
		term := m.ask(h, user)
		m.settle(term)
		term.Send("tul" + rig.CtrlC)
		term.Wait()
		return term
	}
	before := interrupt("bob")
	m.guard()
	if bob := interrupt("bob"); bob.Wait() != before.Wait() || bob.Raw() != before.Raw() {
		t.Errorf("bob saw %q, and now sees %q", before.Raw(), bob.Raw())
	}
	alice := interrupt("alice")
	if alice.Wait() != before.Wait() {
		t.Errorf("status %d, and %d at the stock prompt", alice.Wait(), before.Wait())
	}
	alice.CheckRestored()
	m.wantNoWorker()
	m.wantVerdicts()
}

// Debian 12's login dies of SIGINT. Debian 13's ignores it.
func TestCtrlCAtLogin(t *testing.T) {
	onEach(t, []host{login}, func(t *testing.T, m *machine, h host) {
		m.guard()
		term := m.ask(h, "alice")
		term.Send("tul" + rig.CtrlC)
		if term.Next(admitted, "login: ") == 0 || !term.Echoes() {
			t.Error("Ctrl-C let the user in, or left echo off")
		}
		m.wantNoWorker()
		m.wantVerdicts()
	})
}

func TestASignalFromElsewhereEndsThePrompt(t *testing.T) {
	onEach(t, []host{su, sudo}, signalEndsThePrompt)
}

func signalEndsThePrompt(t *testing.T, m *machine, h host) {
	m.guard()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		term := m.ask(h, "alice")
		term.Process.Signal(signal)
		if term.Wait() == 0 {
			t.Errorf("%v let the caller in", signal)
		}
		term.CheckRestored()
	}
	m.wantNoWorker()
	m.wantVerdicts()
}

func TestHangUp(t *testing.T) { onEach(t, []host{login, su, sudo}, hangUp) }

func hangUp(t *testing.T, m *machine, h host) {
	m.guard()
	term := m.ask(h, "alice")
	term.HangUp()
	term.Wait()
	if strings.Contains(m.Log(), "session opened") {
		t.Error("a session was opened")
	}
	m.wantNoWorker()
	m.wantVerdicts()
}

func TestTheHostNeverHearsOfARetype(t *testing.T) { onEach(t, []host{login, su, sudo}, secondTry) }

func secondTry(t *testing.T, m *machine, h host) {
	m.guard()
	term := m.ask(h, "alice")
	term.Type(password, m.alice.Impostor())
	term.Expect("the rhythm was off")
	m.prompted(term, h.prompt)
	m.letIn(term)
	m.wantVerdicts("refuse", "pass")
	if log := m.Log(); strings.Contains(term.Text(), h.refusal) || strings.Contains(strings.ToLower(log), "fail") ||
		strings.Contains(log, "incorrect password") {
		t.Error("the host saw a failure")
	}
}

func TestLoginTimesOut(t *testing.T) {
	onEach(t, []host{login}, func(t *testing.T, m *machine, h host) {
		m.guard()
		m.Sh("sed -i '/^LOGIN_TIMEOUT/d' /etc/login.defs; echo LOGIN_TIMEOUT 3 >>/etc/login.defs")
		term := m.Spawn(h.command("alice"))
		term.Expect("timed out")
		term.Wait()
		m.wantNoWorker()
		if !term.Echoes() {
			t.Error("echo was left off")
		}
	})
}

func TestKittyModeEndsBeforeTheCommand(t *testing.T) { onEach(t, []host{su, sudo}, kittyModeEnds) }

func kittyModeEnds(_ *testing.T, m *machine, h host) {
	m.guard()
	term := m.Terminal().SpeakKitty().Start(h.command("alice").WithEnv("TERM=xterm-kitty"))
	m.prompted(term, h.prompt)
	m.Eventually("kitty mode", func() bool { return term.KittyFlags() != 0 })
	m.letIn(term)
	term.Wait()
	term.CheckRestored()
}
