//go:build slow

package enable_test

import (
	"strings"
	"testing"

	"keyprint/install/stacktest"
	"keyprint/test/rig"
)

// The modules that Debian's system lacks, pam_sss and pam_systemd_home, fail as
// they do for a local user.
func TestEveryShapeOfStack(t *testing.T) {
	t.Parallel()
	shapes := stacktest.Guardable()
	shapes["vendor"] = stacktest.Debian("pam_unix.so")
	for _, name := range []string{"login", "su", "sudo", "passwd"} {
		shapes["vendor"]["/usr/lib/pam.d/"+name] = shapes["vendor"][name]
		delete(shapes["vendor"], name)
	}
	delete(shapes["vendor"], "su-l") // Debian's libpam cannot include a vendor's file by name.
	for name, files := range shapes {
		t.Run(name, func(t *testing.T) { checkLife(newMachine(t, rig.Bookworm, files)) })
	}
	t.Run("trixie", func(t *testing.T) { checkLife(newMachine(t, rig.Trixie, nil)) })
	t.Run("fedora-on-libpam-1.7",
		func(t *testing.T) { checkLife(newMachine(t, rig.Trixie, shapes["fedora-sssd-faillock"])) })
}

func checkLife(m *machine) {
	unenrolled := func() (seen string) {
		for _, service := range []string{"login", "sudo"} {
			for _, who := range []person{stranger, paster} {
				term := m.login(pamtester(service, "bob"), who)
				term.Wait()
				seen += term.Text()
			}
		}
		return seen
	}
	before, bobSaw := m.snapshot(), unenrolled()
	m.keyprint("enable", "--yes", "login", "su", "sudo")
	once := m.snapshot()
	if out := m.keyprint("enable", "sudo", "su", "login"); !strings.Contains(out, "Nothing to change") {
		m.t.Errorf("the second run:\n%s", out)
	}
	m.checkSame(once)
	if report := m.doctor(); report.Faults > 0 {
		m.t.Errorf("doctor: %v", report.Findings)
	}

	if saw := unenrolled(); saw != bobSaw || strings.Count(saw, "successfully authenticated") != 2 {
		m.t.Errorf("bob saw:\n%s\nand now sees:\n%s", bobSaw, saw)
	}
	m.ends("root's su", m.Spawn(rig.Command("su", "alice", "-c", "true")), true)
	for service, c := range map[string]rig.Cmd{
		"login": pamtester("login", "alice"),
		"sudo":  pamtester("sudo", "alice"),
		"su":    rig.Command("su", "alice", "-c", "true").As("bob"),
	} {
		m.ends(service+", a wrong password", m.login(c, guesser), false)
		m.givesUp(service+", an impostor", m.login(c, impostor))
		m.keyprint("unlock", "alice")
		m.ends(service+", the owner", m.login(c, owner), true)
	}
	if n := strings.Count(m.Log(), "verdict=refuse"); n != 3 {
		m.t.Errorf("%d refusals: verify must judge the impostors, and no wrong password", n)
	}

	m.keyprint("disable", "--yes", "login", "su", "sudo")
	m.checkSame(before)
}

func TestFaillockAndTheFallback(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"debian-faillock", "fedora-faillock", "arch"} {
		t.Run(shape, func(t *testing.T) {
			m := newMachine(t, rig.Bookworm, stacktest.Guardable()[shape])
			m.Sh(`echo deny=2 >>/etc/security/faillock.conf`)
			m.keyprint("enable", "--yes", "login")
			try := func(who person) *rig.Terminal { return m.login(pamtester("login", "alice"), who) }

			m.ends("the code", answer(try(spendBudget), "Recovery code", m.codes[0]), true)

			m.ends("a wrong password", try(stranger), false)
			m.ends("a wrong password", try(stranger), false)
			log := m.Log()
			m.ends("the owner, while locked", try(owner), false)
			m.ends("no timings, while locked", try(paster), false)
			if news := strings.TrimPrefix(m.Log(), log); strings.Contains(news, "verdict=") {
				t.Errorf("verify ran in a failed stack:\n%s", news)
			}
		})
	}
}

func TestRetryOnOneHandleAfterAWrongPassword(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.Fedora())
	m.keyprint("enable", "--yes", "sudo")
	term := m.login(rig.Command("sudo", "-i", "true").As("alice"), guesser)
	term.Expect("password for alice")
	owner(m, term)
	m.ends("the second try", term, true)
}

func TestALockerThatIncludesLoginStillUnlocks(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.Arch())
	m.Must(rig.Shell(`umask 077; keyprint enable --yes login`))
	m.ends("the locker", m.login(rig.Pamtester("swaylock", "alice").As("alice"), paster), true)
}

func TestPasswdGivesNotice(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.keyprint("enable", "--yes", "sudo")
	r := m.Run(rig.Command("passwd", "alice").WithStdin(lines(wrong, wrong)))
	if r.Code != 0 || !strings.Contains(unwrapped(r.Stdout+r.Stderr), "will need the fallback") {
		t.Errorf("%+v", r)
	}
}

func TestDisableKeepsLaterEditsAndModes(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`chmod 640 /etc/pam.d/sudo; chgrp sudo /etc/pam.d/sudo`)
	want := "# mine\n" + m.ReadFile("/etc/pam.d/sudo") + "session optional pam_umask.so\n"
	m.keyprint("enable", "--yes", "sudo")
	m.Sh(`sed -i -e '1i # mine' -e '$a session optional pam_umask.so' /etc/pam.d/sudo`)
	m.keyprint("disable", "--yes", "sudo")
	if got := m.ReadFile("/etc/pam.d/sudo") + m.Sh(`stat -c '%a %G' /etc/pam.d/sudo`); got != want+"640 sudo\n" {
		t.Errorf("got:\n%s", got)
	}
}

func TestLinksAndCopiesOfAService(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.DebianFaillock())
	m.Sh(`cd /etc/pam.d; ln -sf su su-l; ln -s login alias; cp login a-copy`)
	before := m.snapshot()
	m.refuses("is a link to /etc/pam.d/login", "enable", "--yes", "alias")
	m.keyprint("enable", "--yes", "su", "login")
	m.Sh(`cd /etc/pam.d; cp login a-copy`)
	m.keyprint("disable", "--yes", "login")
	m.givesUp("an impostor at the copy", m.login(pamtester("a-copy", "alice"), impostor))
	m.ends("the owner at the copy", m.login(pamtester("a-copy", "alice"), owner), true)
	m.keyprint("disable", "--yes", "--all")
	m.checkSame(before)
}

func TestDisableAllInAnyState(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`cd /etc/pam.d; mv common-auth /etc/site-auth; ln -s /etc/site-auth common-auth
		mkfifo fifo; ln -s nowhere dangling; echo 'auth include loop' >loop; mkdir dir`)
	before := m.snapshot()
	m.keyprint("enable", "--yes", "--revert-after", "1h", "login", "su", "sudo", "sshd")
	m.Sh(`sed -i --follow-symlinks -e '1i auth requisite pam_keyprint.so capture' \
			-e '$a auth required pam_keyprint.so verify' /etc/pam.d/common-auth
		echo garbage >/var/lib/keyprint/install/trial.json
		mv /etc/security/keyprint-failed.pam /tmp
		rm /usr/local/libexec/keyprint/keyprint-worker /usr/lib/*/security/pam_keyprint.so
		rmdir /run/sshd # sshd -t fails without it`)
	m.keyprint("disable", "--all", "--yes")
	m.Sh(`mv /tmp/keyprint-failed.pam /etc/security`)
	m.checkSame(before)
	m.ends("no rhythm", m.login(pamtester("login", "alice"), paster), true)
	m.keyprint("disable", "--all", "--yes")
}

func TestDeletingKeyprintsLinesLeavesThePassword(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.DebianFaillock())
	m.keyprint("enable", "--yes", "login", "sudo", "--fallback", oathModule)
	m.Sh(`sed -i /keyprint/d /etc/pam.d/login /etc/pam.d/sudo`)
	for _, service := range []string{"login", "sudo"} {
		m.ends(service+", wrong", m.login(pamtester(service, "alice"), stranger), false)
		m.ends(service+", right", m.login(pamtester(service, "alice"), paster), true)
	}
}

// Under the guard's substack, a line that follows Fedora's "sufficient" counts.
func TestDisableKeepsALaterLineInForce(t *testing.T) {
	m := newMachine(t, rig.Bookworm, stacktest.Fedora())
	m.keyprint("enable", "--yes", "sudo")
	m.Sh(`sed -i '/^auth substack system-auth/a auth required pam_succeed_if.so user != bob' /etc/pam.d/sudo`)
	m.ends("bob, barred", m.login(pamtester("sudo", "bob"), paster), false)
	m.keyprint("disable", "--yes", "sudo")
	m.ends("bob, after disable", m.login(pamtester("sudo", "bob"), paster), false)
	m.ends("alice, after disable", m.login(pamtester("sudo", "alice"), paster), true)
}
