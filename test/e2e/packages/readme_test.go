//go:build slow

package packages

import (
	"path/filepath"
	"strings"
	"testing"

	"keyprint/test/rig"
	"keyprint/test/site"
)

// readmeSteps returns the README's scripts that install the built package, audit and enforce.
func readmeSteps(t *testing.T) (install, audit, enforce string) {
	t.Helper()
	steps := site.Procedure(t, "../README.md", "Start with sudo")
	if len(steps) != 3 {
		t.Fatalf("the README has %d scripts", len(steps))
	}
	_, install, _ = strings.Cut(steps[0], "make packages\n")
	return install, steps[1], steps[2]
}

// followREADME takes an installed machine through the README, and back to where it was.
func (m machine) followREADME() {
	m.t.Helper()
	_, audit, enforce := readmeSteps(m.t)
	m.Sh(`cp -p /etc/keyprint/config.toml /srv`)
	m.Sh(audit)
	term := m.Spawn(sudo("alice"))
	for term.Match(`(no app: )|Password[^\n]*: \z`)[1] == "" {
		term.Type(password, m.alice.Next())
	}
	term.Paste("")
	term.KeepCodes()
	if term.Wait() != 0 || !m.admits(sudo("alice"), m.alice.Impostor()) {
		m.t.Fatal("audit mode refused someone")
	}
	if shown := m.Sh(enforce); !strings.Contains(shown, "0 of 1 logins would have needed the fallback, and 1 another") {
		m.t.Errorf("the report:\n%s", shown)
	}
	m.wantGuarded(sudo("alice"))
	m.Sh(`cmp /srv/config.toml /etc/keyprint/config.toml
		keyprint remove --yes --group sudo; keyprint remove --yes alice; keyprint remove --yes bob
		 keyprint disable --yes sudo`)
}

func TestTheREADMEFromThePackage(t *testing.T) {
	t.Parallel()
	m := newMachine(t, rig.Options{Suite: rig.Trixie})
	install, _, _ := readmeSteps(t)
	deb := artefact(t, "dist/*.deb")
	m.CopyIn(deb, "/srv/dist/"+filepath.Base(deb))
	m.Sh("cd /srv; " + install)
	m.followREADME()
}
