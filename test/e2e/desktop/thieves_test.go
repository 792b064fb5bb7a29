//go:build machines

package desktop

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/test/rig/qemu"
)

// thief runs a command on a terminal of its own. Once /tmp/go exists it types
// what that file holds: a byte's number and the seconds before it, on each line.
const thief = `#!/bin/sh
perl -e '$| = 1; select undef, undef, undef, 0.2 until open GO, "/tmp/go";
	for (<GO>) { ($byte, $wait) = split; select undef, undef, undef, $wait; print chr $byte }
	sleep 600' | TERM=dumb script -qc "$*" /dev/null >/dev/null
`

func (m *machine) prepareThieves() {
	s := m.system
	s.WriteFile("/usr/local/bin/thief", thief, 0o755)
	s.WriteFile("/home/bob/.bash_profile", "mkfifo /tmp/bob-next; exec sh /tmp/bob-next\n", 0o644)
	s.Sh(`ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/thief
		echo 'AuthorizedKeysFile /etc/ssh/thief.pub' >/etc/ssh/sshd_config.d/thief.conf`)
}

// Thieves who know the password hold prompts open while alice types it elsewhere.
func (m *machine) testThieves(t *testing.T) {
	const ssh = "ssh -nf -i /etc/ssh/thief -o StrictHostKeyChecking=no -o KexAlgorithms=curve25519-sha256 "
	thieves := []struct {
		name, start string
		listens     bool
	}{
		{"alice over SSH", ssh + "alice@localhost thief sudo -k true", false},
		{"bob over SSH", ssh + "bob@localhost thief su alice", false},
		{"bob at another console", "echo thief su alice | runuser -u bob -- tee /tmp/bob-next", false},
		// Nothing tells this one from GNOME Terminal.
		{"alice's systemd, over SSH", ssh + "alice@localhost systemd-run --user thief sudo -k true", true},
	}
	for _, thief := range thieves {
		m.Sh(t, thief.start+" >/dev/null 2>&1")
		m.awaitPrompt(t)
		if open := m.Sh(t, listening+" || true"); thief.listens != (open != "") {
			t.Fatalf("%s: open keyboards: %q", thief.name, open)
		}
	}

	m.run(t, "read -r once; read -r twice")
	m.typeUnread(t, m.taps(m.next()))

	// They even have one of her typings, and start when she does.
	var keys string
	for i, key := range m.next() {
		keys += fmt.Sprintf(`%d %f\n`, (m.password + "\r")[i], max(0, key.Interval).Seconds())
	}
	m.Sh(t, "printf '"+keys+"' >/tmp/keys; mv /tmp/keys /tmp/go")
	m.Play(t, qemu.MotionsOf(m.taps(m.next())))
	m.awaitVerdicts(t, len(thieves))
	for _, verdict := range m.verdicts(t) {
		if !strings.Contains(verdict, noReleases) {
			t.Errorf("a thief got %s", verdict)
		}
	}
	m.Sh(t, "kill $(pgrep -x 'script|perl')")
	m.await(t, "! "+workers)
	m.verdicts(t)
}
