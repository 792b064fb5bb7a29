//go:build slow

package examples

import (
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password = "blue-fig7"
	examples = "/usr/local/share/keyprint/examples/"
)

// newSite returns a system where alice is enforced, and her codes.
func newSite(t *testing.T) (*rig.System, []string) {
	t.Helper()
	t.Parallel()
	s := rig.New(t, rig.Options{Suite: rig.Trixie, Packages: []string{
		"fail2ban", "openssh-client", "openssh-server", "pamtester", "passwd", "python3-systemd",
		"sudo", "sudo-rs", "systemd",
	}})
	s.NoFailDelay()
	s.Guard("test")
	s.AddUser("alice", password)
	return s, s.Seed("alice", password, typist.New(1, password).Take(20))
}
