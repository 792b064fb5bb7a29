//go:build slow

package enable_test

import (
	"strings"
	"testing"

	"keyprint/install"
	"keyprint/test/rig"
)

// Classic sudo is left out, since it would bring PAM files for sudo-rs.
var otherHosts = rig.Options{Suite: rig.Trixie, Packages: []string{
	"dbus", "login", "opendoas", "pamtester", "passwd", "pkexec", "polkitd", "sudo-rs", "xrdp",
}}

func TestSudoRSAndDoasHaveNoPAMFile(t *testing.T) {
	m := newMachineWith(t, otherHosts)
	m.WriteFile("/etc/sudoers", "%sudo ALL=(ALL) ALL\n", 0o440)
	m.WriteFile("/etc/doas.conf", "permit :sudo\n", 0o400)
	before := m.snapshot()
	for _, service := range []string{"sudo", "sudo-i", "doas"} {
		m.finds(install.Unguarded, service, "keyprint enable")
	}
	if out := m.keyprint("enable", "--yes", "sudo", "doas"); !strings.Contains(unwrapped(out), "pkexec, run0") {
		t.Errorf("no word of polkit:\n%s", out)
	}
	for _, args := range [][]string{{"sudo-rs", "-k", "true"}, {"sudo-rs", "-k", "-i", "true"}, {"doas", "true"}} {
		m.needsMore(rig.Command(args...).As("alice"))
		m.ends("the owner", m.login(rig.Command(args...).As("alice"), owner), true)
		m.ends("bob", m.login(rig.Command(args...).As("bob"), paster), true)
	}
	// Debian builds sudo-rs to use sudo for -i as well; Ubuntu's asks for sudo-i.
	m.needsMore(pamtester("sudo-i", "alice"))
	m.keyprint("disable", "--yes", "sudo", "doas")
	m.checkSame(before)
}

func TestXRDPIsRefusedAndGoesOnWorking(t *testing.T) {
	m := newMachineWith(t, otherHosts)
	m.refuses("can ask only one question", "enable", "--yes", "xrdp-sesman")
	m.keyprint("enable", "--yes", "login", "su")
	m.finds(install.Unguarded, "xrdp-sesman", "notingroup")

	m.Sh(`mkdir -p /run/xrdp/sockdir`)
	m.Start(rig.Command("xrdp-sesman", "--nodaemon"))
	admits := func(user string) bool {
		// There is no X server, so the session fails after the login.
		log := m.Log()
		m.Run(rig.Command("xrdp-sesrun", "-p", password, user))
		return strings.Contains(strings.TrimPrefix(m.Log(), log), "Access permitted for user: "+user)
	}
	m.Eventually("xrdp-sesman", func() bool { return admits("alice") })

	// This is the cure that the refusal gives.
	m.Sh(`groupadd enforced; usermod -aG enforced alice
		sed -i '1a auth requisite pam_succeed_if.so user notingroup enforced' /etc/pam.d/xrdp-sesman`)
	if admits("alice") || !admits("bob") {
		t.Error("the cure does not keep out alice alone")
	}
}

func TestPkexec(t *testing.T) {
	m := newMachineWith(t, otherHosts)
	m.finds(install.Unguarded, "polkit-1", "pkexec, run0")
	m.finds(install.Unguarded, "polkit-1", "keyprint enable polkit-1")
	m.keyprint("enable", "--yes", "polkit-1")
	m.finds(install.OK, "polkit-1", "need the fallback each time")

	// This is the program that pkexec's and run0's agents start. With no
	// session to report to, it goes no further than PAM.
	passes := func(user string, answers ...string) bool {
		helper := rig.Command("/usr/lib/polkit-1/polkit-agent-helper-1", user).As(user)
		return !strings.Contains(m.Run(helper.WithStdin("cookie\n"+lines(answers...))).Stderr,
			"pam_authenticate failed")
	}
	if passes("alice", password, "") || !passes("alice", password, m.codes[0]) ||
		passes("alice", password, m.codes[0]) {
		t.Error("alice does not get in by a code, once")
	}
	if passes("bob", wrong) || !passes("bob", password) {
		t.Error("bob's password does not decide")
	}

	// Debian has no polkit 127 yet, so this is the line of its unit that matters.
	const unit = "/systemd/system/polkit-agent-helper@.service"
	m.WriteFile("/usr/lib"+unit, "[Service]\nProtectSystem=strict\n", 0o644)
	m.finds(install.Fault, "polkit-1", "ReadWritePaths=/var/lib/keyprint")
	m.WriteFile("/etc"+unit+".d/override.conf", "[Service]\nReadWritePaths=/var/lib/keyprint -/run/keyprint\n", 0o644)
	m.finds(install.OK, "polkit-1", "guarded")
}

func TestAPackageUpgradeReplacesAGuardedFile(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	upgrade := func(version string) {
		m.Sh(`mkdir -p /tmp/p/DEBIAN /tmp/p/etc/pam.d; cd /tmp/p
			printf 'Package: host\nVersion: %s\nArchitecture: all\nMaintainer: x <x@example.org>\nDescription: x\n' \
				"$1" >DEBIAN/control
			echo /etc/pam.d/host >DEBIAN/conffiles
			printf '# %s\n@include common-auth\n' "$1" >etc/pam.d/host
			dpkg-deb -b . /tmp/host.deb; dpkg -i --force-confnew /tmp/host.deb`, version)
	}
	upgrade("1")
	m.keyprint("enable", "--yes", "host")
	upgrade("2")
	m.finds(install.Fault, "host", "keyprint enable host")
	m.finds(install.Fault, "host", "its guard is gone")
	m.keyprint("enable", "--yes", "host")
	m.needsMore(pamtester("host", "alice"))
}

func TestGuardsThatRelease010Wrote(t *testing.T) {
	m := newMachine(t, rig.Trixie, nil)
	before := m.snapshot()
	m.CopyIn(rig.Releases[0].Deb(t), "/tmp/old.deb")
	m.Sh(`dpkg -x /tmp/old.deb /tmp/old; /tmp/old/usr/bin/keyprint enable --yes login su sudo`)
	m.finds(install.OK, "su", "guarded")
	m.finds(install.Fault, "login", "through the service remote")
	m.finds(install.Warning, "passwd", "keyprint enable")

	m.keyprint("enable", "--yes", "login", "su", "sudo")
	for _, f := range m.doctor().Findings {
		if f.Level == install.Fault || f.Level == install.Warning && f.Subject != "places" { // There is no logind.
			t.Errorf("after enable: %v", f)
		}
	}
	m.keyprint("disable", "--yes", "login", "su", "sudo")
	m.checkSame(before)
}
