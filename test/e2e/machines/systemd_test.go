//go:build machines

package machines

import (
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// One story covers everything, because each boot is costly.
func TestSystemd(t *testing.T) {
	m := newPC(t)
	m.step("build the packages, and boot", func() {
		m.desk.AddUser("carol", password, "sudo")
		m.desk.Sh(`gpasswd --delete bob sudo; cp -R /home/bob/.ssh /home/carol`)
		m.desk.CopyIn(rig.Deb(t), "/srv/dist/keyprint_this.deb")
		m.desk.CopyIn(buildDeb(t, "RELEASE=99.0.0 2027-01-02"), "/srv/next.deb")
		m.writeDisk("")
		m.desk.Sh(`dpkg --install /srv/dist/*.deb`) // The desk needs keyprint-ssh.
		m.boot("")
	})
	m.step("follow the README", m.followREADME)
	m.step("guard the console, and a socket-activated sshd", m.guardConsoleAndSSH)
	m.step("score a rhythm only at a familiar place", m.visitNewPlaces)
	m.step("reboot during a trial, with a used code that is not yet in the store", m.rebootDuringTrial)
	m.step("upgrade with sessions open", m.upgradeWithSessionsOpen)
	m.step("cut the power during a login and during enable", m.cutPower)
	m.step("join a fleet", m.joinFleet)
	m.step(`follow "I am locked out"`, m.followLockedOut)
}

// stacks lists the checksums of the files that guarding a service edits.
func (m *machine) stacks() string {
	m.t.Helper()
	return m.sh(`find /etc/pam.d /etc/security /etc/ssh /etc/keyprint/guarded -type f -exec sha256sum {} + | sort`)
}

func (m *machine) wantStacks(want string) {
	m.t.Helper()
	if got := m.stacks(); got != want {
		m.t.Fatalf("the stacks were:\n%s\nand are now:\n%s", want, got)
	}
}

func (m *machine) followREADME() {
	steps := site.Procedure(m.t, "../README.md", "Start with sudo")
	_, install, _ := strings.Cut(steps[0], "make packages\n")
	audit, enforce := steps[1], steps[2]
	m.sh("cd /srv\n" + install)
	m.await(`systemctl is-active keyprint-tidy.service`)
	m.sh(audit)

	carol, term := typist.New(2, password), m.sudo("carol")
	for typed := 0; ; typed++ {
		asked := term.Match(`(no app: )|(?i:password)[^\n]*: \z`)
		if asked == nil || typed > 100 {
			m.t.Fatal("carol could not enrol at her first sudo")
		}
		if asked[1] != "" {
			break
		}
		term.Type(password, carol.Next())
	}
	term.Paste("")
	term.KeepCodes()
	term.Expect("admitted")

	m.sh(enforce)
	hangUp(m.wantPasted(m.sudo, "carol", rig.Offered))
	m.wantGuarded(m.sudo, onNetwork)
}

func (m *machine) guardConsoleAndSSH() {
	// The admin's own connection must outlive the restart of the sshd that the socket has started.
	admin := m.byKey("root", "keyprint enable --yes login sshd && read -r line && "+sayAdmitted)
	admin.Expect("sshd was reloaded")
	admin.Paste("")
	admin.Expect("admitted")
	wantAll(m.t, m.sh(`systemctl show --property=TriggeredBy ssh.service; keyprint doctor`), "ssh.socket")
	m.wantGuarded(m.ssh, onDevice)
	m.wantGuarded(m.console, atConsole)

	// keyprint has switched keyboard-interactive on, which must not outlast the admin's ban on passwords.
	const ban = "/etc/ssh/sshd_config.d/60-ban.conf"
	const withoutSocket = `systemctl stop ssh.socket ssh.service; systemctl start ssh.service; `
	for _, change := range []struct{ script, methods string }{
		{`echo 'PasswordAuthentication no' >` + ban + `; systemctl restart ssh`, "(publickey)"},
		{`rm ` + ban + `; systemctl restart ssh`, "keyboard-interactive"},
		{withoutSocket + `echo 'PasswordAuthentication no' >` + ban + `; systemctl reload ssh`, "(publickey)"},
		{`rm ` + ban + `; systemctl reload ssh`, "keyboard-interactive"},
	} {
		m.sh(change.script)
		m.desk.Eventually("sshd to offer "+change.methods, func() bool {
			refusal := m.desk.Run(rig.Command("ssh", "-o", "PreferredAuthentications=none", "bob@guest"))
			return strings.Contains(refusal.Stderr, change.methods)
		})
	}
	m.sh(`systemctl stop ssh.service; systemctl start ssh.socket`)
}

func (m *machine) visitNewPlaces() {
	m.sh(`keyprint forget alice`)
	inUnit := func(user string) *rig.Terminal {
		return m.byKey("root", "systemd-run --quiet --pty --uid="+user+" sudo -k "+sayAdmitted)
	}
	for place, start := range map[string]login{atConsole: m.console, onNetwork: m.sudo, untraced: inUnit} {
		wantAll(m.t, m.until(`reason=new-place`, start, ownersRhythm, m.wantNoEntry), place)
	}

	m.wantOwnerIn(m.console)
	m.wantOwnerIn(m.ssh)
	unused := len(m.codes)
	m.wantOwnerIn(m.sudo)
	if len(m.codes) != unused {
		m.t.Fatal("sudo needed a code, although an SSH login had come from the same network")
	}
}

func (m *machine) rebootDuringTrial() {
	m.newCodes()
	before, code := m.stacks(), m.nextCode()
	m.byKey("root", "keyprint enable --yes --revert-after 1h su && "+sayAdmitted).Expect("admitted")
	m.sh(`mount --bind -o ro /var/lib/keyprint /var/lib/keyprint`)
	m.wantCodeAtConsole(code, rig.LetIn)
	m.sh(`umount /var/lib/keyprint`)

	m.guest.Reboot(m.t, "systemctl reboot")
	m.boot("")
	m.wantCodeAtConsole(code, rig.Refused)
	m.wantOwnerIn(m.ssh)

	hangUp(m.wantPasted(m.su, "alice", rig.Offered))
	m.sh(`date --set='+1 hour'`)
	m.await(`! systemctl is-active keyprint-revert.service`)
	m.sh(`date --set='-1 hour'; test ! -e /etc/systemd/system/keyprint-revert.service`)
	m.wantStacks(before)
}

func (m *machine) upgradeWithSessionsOpen() {
	before := m.stacks()
	session := m.byKey("alice", "echo waiting; read -r line; sudo -k "+sayAdmitted)
	session.Expect("waiting")
	waiting := m.console("alice").ExpectPassword()

	wantAll(m.t, m.sh(`apt-get install --yes /srv/next.deb; keyprint --version; keyprint doctor`), "99.0.0")
	m.wantStacks(before)

	// Codes make the result independent of timing. The old worker checks the first, and the new one the second.
	session.Paste("")
	for _, term := range []*rig.Terminal{waiting, session.ExpectPassword()} {
		term.Paste(password)
		term.Match(`(?i)recovery code: `)
		m.wantCode(term, m.nextCode(), rig.LetIn)
		hangUp(term)
	}
	m.wantOwnerIn(m.ssh)
}

func (m *machine) cutPower() {
	before, code := m.stacks(), m.nextCode()
	m.sh(`sync`)

	// strace holds enable between the two stacks that it edits, and a login at its first wait for the disk.
	m.sh(`strace -f -o /run/enable.trace -P /etc/pam.d/chsh -e trace=renameat,renameat2 \
		-e inject=renameat,renameat2:delay_enter=3600s keyprint enable --yes su chsh >/run/enable.said 2>&1 &`)
	m.await(`grep renameat /run/enable.trace && grep keyprint /etc/pam.d/su`)
	m.wantCodeAtConsole(code, rig.LetIn)
	term := m.console("alice").ExpectPassword()
	m.sh(`strace -f -o /run/login.trace -p "$(pgrep -n -x keyprint-worker)" -e trace=fsync,fdatasync \
		-e inject=fsync,fdatasync:delay_enter=3600s >/run/strace.said 2>&1 &`)
	m.await(`grep attached /run/strace.said`)
	term.Type(password, ownersRhythm)
	term.Paste(m.nextCode()) // If the typing could not be timed, it is this code that makes the login write.
	m.await(`grep sync /run/login.trace`)
	m.guest.CutPower(m.t)
	hangUp(term)

	m.boot("")
	m.wantStacks(before)
	m.sh(`keyprint doctor`)
	m.wantCodeAtConsole(code, rig.Refused)
	m.wantGuarded(m.console, atConsole)
}

func (m *machine) followLockedOut() {
	// The steps before these are a code, and a trial that ends, which the story has been through.
	m.sh(`keyprint lock alice`)
	m.desk.Must(site.AsAdmin("unlock", "alice"))
	m.wantOwnerIn(m.ssh)
	rescue := rig.Codes(m.desk.Must(site.AsAdmin("rescue", "alice")))[0]
	m.await(`keyprint fleet sync`)
	term := m.wantPasted(m.console, "alice", rig.Offered)
	term.Paste(rescue)
	term.KeepCodes()
	term.Expect("admitted")
	hangUp(term)

	m.sh(`rm /usr/libexec/keyprint/keyprint-worker*`)
	term = m.console("alice")
	term.Expect("Login incorrect")
	hangUp(term)
	m.byKey("alice", sayAdmitted).Expect("admitted")

	m.guest.Reboot(m.t, "systemctl reboot")
	m.start("init=/bin/bash")
	m.guest.Reboot(m.t, site.Procedure(m.t, "troubleshooting.md", "I am locked out")[0])
	m.boot("")
	m.await(`systemctl is-active keyprint-fleet.service`)
	m.wantNothing("a stack still names keyprint", `grep -r '^[^#]*pam_keyprint' /etc/pam.d || :`)
	for _, start := range []login{m.console, m.sudo, m.ssh} {
		hangUp(m.wantPasted(start, "alice", rig.LetIn))
	}
}
