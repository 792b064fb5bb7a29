//go:build slow

package packages

import (
	"os/exec"
	"path/filepath"
	"testing"

	"keyprint/test/rig"
)

// The clone holds the last commit, not the working tree. It is built here and
// installed in a system that has no Go, as with `sudo make install`.
func TestCloneAndMakeInstall(t *testing.T) {
	t.Parallel()
	m := newMachine(t, rig.Options{})
	dir := t.TempDir()
	sh(t, `cd "$2"; git clone -q "file://$1" src; make -C src build
		tar -cf src.tar --format=posix --exclude=.git src`, rig.Repo(t), dir)
	m.CopyIn(filepath.Join(dir, "src.tar"), "/srv/src.tar")
	makeProgram, err := exec.LookPath("make")
	if err != nil {
		t.Fatal(err)
	}
	m.CopyIn(makeProgram, "/usr/bin/make")
	m.Sh(`tar -C /srv -xf /srv/src.tar`)
	// The system has no pkg-config to find libpam's directory with.
	run := func(target string) {
		t.Helper()
		m.Sh(`make -C /srv/src "$1" PAMDIR="$(echo /usr/lib/*/security)"`, target)
	}

	etc, stock := m.snapshot("/etc"), m.stacks()
	run("install")
	m.wantSame("installing changed a login", stock, m.stacks())
	m.followREADME()
	m.mainJob()

	m.Sh(`echo '# edited' | tee -a /etc/keyprint/config.toml /etc/pam.d/keyprint`)
	edited := m.snapshot("/etc")
	run("install")
	m.wantSame("installing again changed /etc", edited, m.snapshot("/etc"))
	m.wantGuarded(sudo("alice"))

	run("uninstall")
	m.wantAnyRhythm("alice")
	// These were spared: two edited files, the store, and the record of who is enforced.
	m.Sh(`rm /etc/keyprint/config.toml /etc/pam.d/keyprint
		rm -r /etc/keyprint/enforced /var/lib/keyprint /run/keyprint*; rmdir /etc/keyprint`)
	m.wantSame("uninstalling did not restore /etc", etc, m.snapshot("/etc"))
	if left := m.leftovers(); left != "" {
		t.Errorf("uninstalling left:\n%s", left)
	}
}
