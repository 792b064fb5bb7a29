package enable_test

import (
	"testing"

	"keyprint/install"
	"keyprint/install/stacktest"
	"keyprint/test/rig"
)

// needsMore checks that a pasted password is not enough for alice.
func (m *machine) needsMore(c rig.Cmd) {
	m.t.Helper()
	term := m.login(c, paster)
	if term.Next(codePrompt, "alice@rig") != 0 {
		m.t.Errorf("%q asked for no code:\n%s", c.Args, term.Text())
	}
	term.HangUp()
}

func TestLoginFromTelnetd(t *testing.T) {
	m := newMachine(t, rig.Trixie, nil)
	before := m.snapshot()
	m.finds(install.Unguarded, "remote", "keyprint enable login")
	m.keyprint("enable", "--yes", "login")

	remote := func(user string) rig.Cmd { return rig.Command("login", "-h", "localhost", user) }
	m.needsMore(remote("alice"))
	m.login(remote("alice"), owner).Expect("alice@rig")
	m.login(remote("bob"), paster).Expect("bob@rig")

	m.Sh(`rm /etc/pam.d/remote /etc/keyprint/guarded`)
	m.finds(install.Fault, "login", "through the service remote")
	m.keyprint("enable", "--yes", "login")
	m.finds(install.OK, "login", "guarded")
	m.keyprint("disable", "--yes", "login")
	m.checkSame(before)
}

func TestServicesThatSudoersNames(t *testing.T) {
	m := newMachine(t, rig.Trixie, nil)
	before := m.snapshot()
	m.keyprint("enable", "--yes", "sudo")
	m.WriteFile("/etc/sudoers.d/site", lines("Defaults pam_service=plain", "Defaults:alice pam_login_service=/x/Shell",
		"Defaults pam_askpass_service=helper"), 0o440)
	m.WriteFile("/askpass", "#!/bin/sh\necho '"+password+"'\n", 0o755)
	askpass := rig.Command("sudo", "-A", "true").As("alice").WithEnv("SUDO_ASKPASS=/askpass")
	m.Must(askpass)
	m.finds(install.Fault, "sudo", "through the service plain")

	m.keyprint("enable", "--yes", "sudo")
	m.Sh(`rm -rf /run/sudo`)
	m.needsMore(rig.Command("sudo", "true").As("alice"))
	m.needsMore(rig.Command("sudo", "-i", "true").As("alice"))
	if r := m.Run(askpass); r.Code == 0 {
		t.Error("sudo -A took the password alone")
	}
	m.Must(askpass.As("bob"))
	m.ends("the owner", m.login(rig.Command("sudo", "-i", "true").As("alice"), owner), true)

	m.WriteFile("/etc/keyprint/config.toml", `require_releases = ["sudo"]`, 0o644)
	m.finds(install.Fault, "config", "add plain to require_releases")
	m.keyprint("disable", "--yes", "sudo")
	m.checkSame(before)

	m.WriteFile("/etc/sudoers.d/site", lines("Defaults of_a_later_version", "NOSUCH ALL=ALL", "@includedir /nowhere"),
		0o440)
	m.keyprint("enable", "--dry-run", "sudo") // sudo only warns of these.
	m.WriteFile("/etc/sudoers.d/site", "Defaults pam_service=common-auth\n", 0o440)
	m.refuses("many services share", "enable", "--yes", "sudo")
	m.WriteFile("/etc/sudoers.d/site", "Defaults pam_service=\"\n", 0o440)
	m.refuses("visudo", "enable", "--yes", "sudo")
	m.keyprint("disable", "--yes", "sudo")
}

func TestAServiceWhoseNameLooksShared(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.WriteFile("/etc/pam.d/vpn-auth", "@include common-auth\n", 0o644)
	m.finds(install.Unguarded, "vpn-auth", "keyprint enable vpn-auth")
	m.keyprint("enable", "--yes", "vpn-auth")
	m.needsMore(pamtester("vpn-auth", "alice"))
	m.refuses("includes it", "enable", "--yes", "common-auth")
}

func TestPAMFilesCopiedToAnotherMachineWork(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.Debian("pam_unix.so").With(stacktest.Files{
		"own": lines("auth sufficient pam_unix.so", "auth required pam_deny.so"),
	}))
	m.keyprint("enable", "--yes", "sudo", "own")
	other := &machine{System: rig.New(t, rig.Options{}), t: t}
	other.AddUser("bob", password)
	other.Must(rig.Shell(`base64 -d | tar -xC /`).WithStdin(m.Sh(`tar -cC / etc/pam.d | base64`)))
	for _, service := range []string{"sudo", "own"} {
		other.ends(service, other.login(pamtester(service, "bob"), paster), true)
	}
}

func TestHostsThatCannotBeTimedTrapNoOne(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.Arch().With(stacktest.Files{"sddm": "auth include system-login\n"}))
	m.refuses("cannot be timed and can ask only one question", "enable", "--yes", "sddm")
	m.refuses("a screen locker", "enable", "--yes", "swaylock")
	m.finds(install.Unguarded, "sddm", "cannot be timed")
	m.finds(install.Unguarded, "swaylock", "be timed")
	m.Guard("sddm")
	m.finds(install.Fault, "sddm", "keyprint disable sddm")
}

// With no card, or as here no module for one, Debian's gdm-smartcard asks for the password.
func TestGDMsSmartcardService(t *testing.T) {
	m := newMachine(t, rig.Trixie, nil)
	m.WriteFile("/etc/pam.d/gdm-password", lines("@include common-auth", "@include common-account"), 0o644)
	m.WriteFile("/etc/pam.d/gdm-smartcard-sssd-or-password",
		lines("auth [success=2 default=ignore] pam_sss.so allow_missing_name try_cert_auth",
			"auth substack common-auth", "auth requisite pam_nologin.so", "auth optional pam_permit.so",
			"@include common-account"), 0o644)
	m.Sh(`update-alternatives --install /etc/pam.d/gdm-smartcard gdm-smartcard ` +
		`/etc/pam.d/gdm-smartcard-sssd-or-password 50`)
	before := m.snapshot()
	m.keyprint("enable", "--yes", "gdm-password")
	m.finds(install.OK, "gdm-password", "guarded")
	m.needsMore(pamtester("gdm-smartcard", "alice"))
	m.ends("bob", m.login(pamtester("gdm-smartcard", "bob"), paster), true)
	m.ends("a wrong password", m.login(pamtester("gdm-smartcard", "bob"), stranger), false)
	m.keyprint("disable", "--yes", "gdm-password")
	m.checkSame(before)
}
