//go:build machines

package desktop

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/test/rig/qemu"
)

// runner is a terminal's only program. It runs what the test puts in a file.
const runner = `#!/bin/sh
trap : INT
mkfifo /tmp/next
while :; do
	read -r command </tmp/next
	clear
	sh -c "$command"
done
`

// run starts a command in the desktop's terminal.
func (m *machine) run(t *testing.T, command string) {
	t.Helper()
	m.await(t, "test -p /tmp/next")
	m.Sh(t, fmt.Sprintf("echo '%s' | runuser -u alice -- tee /tmp/next", command))
}

// endPrompts interrupts whatever still asks for a password.
func (m *machine) endPrompts(t *testing.T) {
	t.Helper()
	if m.Sh(t, workers+" || true") != "" {
		m.Play(t, qemu.MotionsOf([]qemu.Tap{qemu.Chord(qemu.LeftCtrl, qemu.US('c'))}))
	}
	m.await(t, "! pgrep -x 'sudo|su|keyprint-worker'")
}

// inTerminal returns the function that tries a typing on a command. A terminal
// that a busy machine holds up falls out of step with the keys, and gives presses.
func (m *machine) inTerminal(command string) func(*testing.T, []qemu.Tap) string {
	return func(t *testing.T, taps []qemu.Tap) (verdict string) {
		t.Helper()
		for range stalls {
			m.run(t, command)
			m.enter(t, taps)
			verdict = m.awaitVerdict(t)
			m.endPrompts(t)
			if !strings.Contains(verdict, noReleases) {
				break
			}
			t.Log("the terminal fell out of step")
		}
		return verdict
	}
}
