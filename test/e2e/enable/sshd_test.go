package enable_test

import (
	"strings"
	"testing"

	"keyprint/install"
	"keyprint/test/rig"
)

// offers says whether the running sshd offers a method.
func (m *machine) offers(method string) bool {
	return strings.Contains(m.Run(rig.Command("ssh", "-oStrictHostKeyChecking=no", "-oPreferredAuthentications=none",
		"alice@127.0.0.1")).Stderr, method)
}

func TestSSHD(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Seed("alice", password, m.owner.Take(20), m.Device("root"))
	m.Start(rig.Command("/usr/sbin/sshd", "-D"))
	m.Eventually("sshd", func() bool { return m.offers("password") && m.Exists("/run/sshd.pid") })
	before := m.snapshot()
	m.finds(install.Unguarded, "sshd", "keyprint enable sshd")

	m.keyprint("enable", "--yes", "sshd")
	m.Eventually("the reload", func() bool { return m.offers("keyboard-interactive") })
	ssh := rig.Command("keyprint-ssh", "-oNumberOfPasswordPrompts=1", "-oPreferredAuthentications=keyboard-interactive",
		"alice@127.0.0.1", "true")
	m.ends("the owner", m.login(ssh, owner), true)
	m.givesUp("an impostor", m.login(ssh, impostor))

	m.keyprint("unlock", "alice")

	// Some clients try the password method first, which always fails an enforced user.
	ssh.Args[2] = "-oPreferredAuthentications=password,keyboard-interactive"
	secondTry := func(first, second person) *rig.Terminal {
		term := m.login(ssh, first)
		term.Expect("Password")
		second(m, term)
		return term
	}
	m.ends("the owner, after the right password", secondTry(paster, owner), true)
	m.ends("the owner, after a wrong password", secondTry(stranger, owner), true)
	m.ends("a wrong password, after the right one", secondTry(paster, guesser), false)
	m.givesUp("an impostor, after the right password", secondTry(paster, impostor))

	otp := m.tokens("alice")
	m.keyprint("enable", "--yes", "sshd", "--fallback", oathModule)
	m.ends("the owner, with a fallback module", secondTry(paster, owner), true)
	m.ends("a wrong token", answer(secondTry(stranger, paster), oathPrompt, "000000"), false)
	m.ends("the token", answer(secondTry(stranger, paster), oathPrompt, otp[0]), true)

	m.keyprint("disable", "--yes", "sshd")
	m.Eventually("the reload", func() bool { return m.offers("password") && !m.offers("keyboard-interactive") })
	m.checkSame(before)
}

func TestSSHDWithoutDropInsOrPAM(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.WriteFile("/etc/ssh/sshd_config", "UsePAM no\nMatch User bob\n\tX11Forwarding no", 0o600)
	m.Sh(`groupadd gated; usermod -aG gated alice`)
	before := m.snapshot()
	m.Sh(`usermod -L bob`)
	m.refuses(`the password of "bob" is locked`, "enable", "--yes", "sshd")
	m.Sh(`chage -E 0 bob`)
	m.keyprint("enable", "--yes", "sshd")
	m.keyprint("enable", "--yes", "sshd", "--gate", "gated")
	m.finds(install.OK, "sshd", "guarded")
	m.Sh(`sed -i '/^UsePAM yes/d' /etc/ssh/sshd_config`)
	m.finds(install.Fault, "sshd", "UsePAM is off")
	m.keyprint("disable", "--yes", "sshd", "su")
	m.checkSame(before)

	m.Sh(`echo 'NoSuchKeyword yes' >/etc/ssh/sshd_config`)
	m.refuses("NoSuchKeyword", "enable", "--yes", "sshd")
}

func TestGate(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`groupadd gated; usermod -aG gated alice`)
	before := m.snapshot()
	m.refuses("no group", "enable", "--yes", "--gate", "nosuch")
	m.keyprint("enable", "--yes", "sshd", "--gate", "gated")
	for user, gated := range map[string]bool{"alice": true, "bob": false} {
		settings := m.Sh(`sshd -T -C "user=$1,host=localhost,addr=127.0.0.1"`, user)
		if strings.Contains(settings, "forcecommand /usr/local/bin/keyprint gate") != gated {
			t.Errorf("%s:\n%s", user, settings)
		}
	}
	m.finds(install.OK, "gate", "gated")
	m.finds(install.OK, "su", "guarded")
	m.finds(install.Unguarded, "sshd", "")
	m.refuses("the SSH gate relies on su", "disable", "--yes", "su")

	m.Sh(`cp /etc/pam.d/su /tmp; sed -i '1i auth sufficient pam_wheel.so trust' /etc/pam.d/su`)
	m.finds(install.Fault, "gate", "without a password")
	m.Sh(`cp /tmp/su /etc/pam.d`)
	m.keyprint("disable", "--yes", "su", "--gate")
	m.checkSame(before)
}
