//go:build slow

package packages

import (
	"testing"

	"keyprint/test/rig"
)

// imitateFedora gives Debian two of Fedora's paths, which is enough to run the
// package's scripts and programs under the real rpm.
func (m machine) imitateFedora() {
	m.t.Helper()
	m.Sh(`mkdir -p /usr/lib64; ln -s /usr/lib/*/security /usr/lib64/security
		cp /etc/pam.d/common-auth /etc/pam.d/system-auth`)
}

func TestRPMFromInstallToErase(t *testing.T) {
	t.Parallel()
	m := newMachine(t, rig.Options{Packages: smallRoot})
	m.imitateFedora()
	m.CopyIn(artefact(t, "dist/*.rpm"), "/srv/keyprint.rpm")
	m.CopyIn(artefact(t, "next/*.rpm"), "/srv/next.rpm")
	rpm := func(args ...string) {
		t.Helper()
		m.Must(rig.Command(append([]string{"rpm", "--force-debian", "--nodeps"}, args...)...))
	}

	stock := m.stacks()
	rpm("--install", "/srv/keyprint.rpm")
	m.wantSame("installing changed a login", stock, m.stacks())
	m.Sh(`keyprint enable --yes sudo`)
	m.Enrol("alice", password, m.alice.Take(10))

	rpm("--upgrade", "/srv/next.rpm")
	m.wantGuarded(sudo("alice"))

	rpm("--erase", "keyprint")
	m.wantSame("erasing did not restore the stacks", stock, m.stacks())
	if !m.admits(sudo("alice"), m.alice.Impostor()) {
		t.Error("sudo refused alice's password")
	}
	m.Sh(`test -d "/var/lib/keyprint/$(id -u alice)"`)
}
