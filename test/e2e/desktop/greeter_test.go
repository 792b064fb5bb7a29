//go:build machines

package desktop

import (
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/test/rig/qemu"
)

// testGreeter starts at alice's password prompt, and ends with her logged in.
func (m *machine) testGreeter(t *testing.T) bool {
	return t.Run("an alarm waits to be read", m.testAlarm) &&
		t.Run("rhythm", func(t *testing.T) { m.testRhythm(t, m.inGreeter) }) &&
		t.Run("one correction", func(t *testing.T) {
			// This also forgives the refusal before it: a new alarm would hold up the next step.
			m.letIn(t, withTypos(m.taps(m.next()), 4))
		}) &&
		t.Run("two corrections", func(t *testing.T) {
			m.summon(t)
			m.enter(t, withTypos(m.taps(m.next()), 7, 3))
			m.typeAgain(t)
		}) &&
		t.Run("a new password", m.testNewPassword)
}

// inGreeter tries a typing. A greeter that a busy machine holds up answers too
// long after Enter, and is asked again.
func (m *machine) inGreeter(t *testing.T, taps []qemu.Tap) (verdict string) {
	t.Helper()
	m.summon(t)
	for range 3 {
		m.enter(t, taps)
		verdict = m.awaitVerdict(t)
		if !strings.Contains(verdict, noTimings) {
			break
		}
		t.Log("the greeter was late")
	}
	return verdict
}

// letIn has the owner pass at the next prompt.
func (m *machine) letIn(t *testing.T, taps []qemu.Tap) {
	t.Helper()
	if got := m.inGreeter(t, taps); !strings.HasPrefix(got, passed) {
		t.Fatalf("the owner got %s", got)
	}
}

func (m *machine) testAlarm(t *testing.T) {
	m.summon(t)
	m.await(t, listening)
	worker := m.Sh(t, workers)
	m.letIn(t, m.taps(m.next()))
	m.Sh(t, "kill -0 "+worker)
	m.write(t, "\r")
	m.await(t, "! kill -0 "+worker)
}

// typeAgain follows a typing that could not be timed, which must cost nothing.
func (m *machine) typeAgain(t *testing.T) {
	t.Helper()
	m.expect(t, noTimings)
	m.letIn(t, m.taps(m.next()))
}

// testNewPassword takes the fallback, and makes a new model at the greeter.
func (m *machine) testNewPassword(t *testing.T) {
	m.password = ".tie5Roanm"
	m.Sh(t, "echo alice:"+m.password+" | chpasswd; rm "+closed)
	m.summon(t)
	m.enter(t, m.taps(m.next()))
	m.expect(t, "reason=password-changed")
	m.write(t, strings.ToLower(m.codes[0])+"\r")
	m.expect(t, recovered)
	const relearned = "grep reason=relearned /run/auth.log"
	for range 2 * scorer.MinTypings {
		m.await(t, relearned+" || "+newPrompt)
		if m.Sh(t, relearned+" || true") == "" {
			m.enter(t, m.taps(m.next()))
		}
	}
	m.expect(t, "reason=relearned")
	sortByScore(m.model(t), m.unused)
}
