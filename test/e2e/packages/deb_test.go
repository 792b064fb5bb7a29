//go:build slow

package packages

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/test/rig"
)

func (m machine) installDeb() {
	m.t.Helper()
	m.CopyIn(artefact(m.t, "dist/*.deb"), "/srv/keyprint.deb")
	m.Sh(`apt-get install -y /srv/keyprint.deb`)
}

func eachSuite(t *testing.T, test func(t *testing.T, m machine)) {
	t.Parallel()
	for _, suite := range rig.Suites {
		t.Run(string(suite), func(t *testing.T) {
			t.Parallel()
			test(t, newMachine(t, rig.Options{Suite: suite}))
		})
	}
}

func TestDebFromInstallToPurge(t *testing.T) {
	eachSuite(t, func(t *testing.T, m machine) {
		etc, stock := m.snapshot("/etc"), m.stacks()
		m.installDeb()
		m.wantSame("installing changed a login", stock, m.stacks())
		m.mainJob()
		m.upgrade()

		m.Sh(`apt-get remove -y keyprint`)
		m.wantSame("removing did not restore the stacks", stock, m.stacks())
		m.wantAnyRhythm("alice")
		m.Sh(`test -n "$(ls -A /etc/keyprint/enforced)"`)

		// The profile survived the removal.
		m.installDeb()
		m.Sh(`keyprint enable --yes login`)
		m.wantGuarded(rig.Pamtester("login", "alice"))

		m.Sh(`sed -i '/^mode/s/enforce/audit/' /etc/keyprint/config.toml; keyprint enroll --invite --group sudo
			apt-get purge -y keyprint`)
		m.wantSame("purging did not restore /etc", etc, m.snapshot("/etc"))
		if left := m.leftovers(); left != "" {
			t.Errorf("purging left:\n%s", left)
		}
		m.wantAnyRhythm("alice")
	})
}

// upgrade installs the next version, with logins before, across and during it.
func (m machine) upgrade() {
	m.t.Helper()
	m.CopyIn(artefact(m.t, "next/*.deb"), "/srv/next.deb")
	m.Sh(`echo 'mode = "enforce"' >>/etc/keyprint/config.toml`)
	kept := []string{"/etc/keyprint", "/etc/pam.d", "/etc/security", "/etc/ssh"}
	before := m.snapshot(kept...)

	// One login has the old module and no worker yet; the other has both.
	atName := m.Spawn(rig.Command("login"))
	atName.Expect("login: ")
	atPassword := m.Spawn(rig.Pamtester("login", "alice"))
	atPassword.Expect("Password: ")

	m.Sh(`dpkg --unpack /srv/next.deb`)
	if !answer(atPassword, m.alice.Usual()) {
		m.t.Error("a prompt that was open during the upgrade refused the owner")
	}
	atName.Paste("alice")
	atName.Expect("Password: ")
	atName.Type(password, m.alice.Usual())
	atName.Expect("alice@")
	atName.HangUp()
	m.wantGuarded(rig.Pamtester("login", "alice"))

	m.Sh(`dpkg --configure keyprint`)
	if version := m.Sh(`keyprint --version`); !strings.Contains(version, nextVersion) {
		m.t.Errorf("after the upgrade: %s", version)
	}
	m.wantSame("upgrading changed the settings", before, m.snapshot(kept...))
	m.wantGuarded(sudo("alice"))
}

// The system has no systemd, so a script stands in for systemctl, and fails.
func TestInstallingSurvivesItsLastSteps(t *testing.T) {
	t.Parallel()
	m := newMachine(t, rig.Options{})
	m.WriteFile("/usr/local/bin/systemctl", "#!/bin/sh\necho \"$*\" >>/srv/calls; exit 1\n", 0o755)
	m.CopyIn(artefact(t, "dist/*.deb"), "/srv/keyprint.deb")
	m.Sh(`mkdir -p /run/systemd/system; dpkg --unpack /srv/keyprint.deb
		mount --bind /bin/false /usr/bin/keyprint; dpkg --configure keyprint 2>/srv/said; umount /usr/bin/keyprint
		dpkg --remove keyprint`)
	wantAll(t, "the warning", m.ReadFile("/srv/said"), "keyprint doctor")
	m.wantSame("systemctl's calls",
		"daemon-reload\nstart --no-block keyprint-tidy.service\nstop keyprint-tidy.service\n", m.ReadFile("/srv/calls"))
}

func TestRemovalStopsWhileAStackNeedsTheModule(t *testing.T) {
	t.Parallel()
	m := newMachine(t, rig.Options{})
	m.installDeb()
	m.Sh(`keyprint enable --yes login; mount --bind -o ro /etc/pam.d /etc/pam.d`)
	if r := m.Run(rig.Command("dpkg", "--remove", "keyprint")); r.Code == 0 {
		t.Fatalf("the package was removed from under a guarded stack:\n%s%s", r.Stdout, r.Stderr)
	}
	m.wantAnyRhythm("bob")
	m.Sh(`umount /etc/pam.d; dpkg --remove keyprint`)
	m.wantAnyRhythm("bob")
}

// The rescue in docs/troubleshooting.md, for a machine that has lost keyprint's files.
func TestRescueByHand(t *testing.T) {
	eachSuite(t, func(t *testing.T, m machine) {
		m.installDeb()
		m.Sh(`keyprint enable --yes login su sudo sshd; rm /usr/bin/keyprint /usr/lib/*/security/pam_keyprint.so`)
		m.Sh(`sed -i /keyprint/d $(grep -l pam_keyprint /etc/pam.d/*)`)
		m.wantAnyRhythm("alice")
		if m.Run(rig.Pamtester("login", "alice").WithStdin("wrong\n")).Code == 0 {
			t.Error("after the rescue, login takes a wrong password")
		}
	})
}

func TestAccountHooks(t *testing.T) {
	eachSuite(t, func(t *testing.T, m machine) {
		m.installDeb()
		uid := fmt.Sprint(m.User("alice").UID)
		step := func(script string, wantProfile bool) {
			t.Helper()
			r := m.Run(rig.Shell(script, uid))
			if r.Code != 0 || strings.Contains(r.Stdout+r.Stderr, "keyprint") {
				t.Fatalf("%s: exit status %d\n%s%s", script, r.Code, r.Stdout, r.Stderr)
			}
			if got := m.Exists("/var/lib/keyprint/" + uid); got != wantProfile {
				t.Fatalf("%s: the profile exists: %t, want %t", script, got, wantProfile)
			}
		}
		const enrol = `keyprint enroll --passive alice >/dev/null`
		step(enrol, true)
		step(`useradd -o -u "$1" alias; userdel alias`, true)
		step(`if useradd alice; then exit 1; fi`, true)
		step(`mkdir /srv/other; cp -a /etc /srv/other
			userdel --prefix /srv/other alice; useradd --prefix /srv/other alice`, true)
		step(`mount --bind -o ro /etc /etc; if userdel alice; then exit 1; fi; umount /etc`, true)
		step(`userdel alice`, false)

		// An account that went without userdel is caught when its name comes back.
		step(`useradd -u "$1" alice; `+enrol, true)
		step(`sed -i /^alice:/d /etc/passwd /etc/shadow /etc/group /etc/gshadow; useradd -u "$1" alice`, false)

		// The hooks are conffiles, and so outlive the program.
		step(`dpkg --remove keyprint >/dev/null; userdel alice; useradd alice`, false)
	})
}
