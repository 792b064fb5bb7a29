//go:build machines

package machines

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/rig/qemu"
)

var selinuxPackages = []string{"auditd", "policycoreutils", "selinux-policy-default", "selinux-utils", "setools"}

// Debian leaves users unconfined. These two are confined, so that their su and sudo have domains of their own.
const confineUsers = `printf '%s:staff_u:s0-s0:c0.c1023\n' alice bob >/var/lib/selinux/default/active/seusers.local`

// With or without keyprint, Debian's policy keeps logind from taking a descriptor that a confined su passes to it.
// logind then drops off the bus, and no later login gets a session.
const mendLogind = `(allow systemd_logind_t privfd (fd (use)))`

// Left to itself, setfiles would take the files of an overlay to be on another filesystem, and pass them over.
const label = `find /mnt -print0 | setfiles -F -m -r /mnt -0 -f - /etc/selinux/default/contexts/files/file_contexts`

func TestSELinux(t *testing.T) {
	m := newPC(t, selinuxPackages...)
	m.step("install the package, which adds the policy module, and boot", func() {
		m.desk.CopyIn(rig.Deb(t), "/srv/keyprint.deb")
		m.desk.WriteFile("/srv/logind.cil", mendLogind, 0o644)
		m.desk.Sh(confineUsers + `
			semodule -i /srv/logind.cil
			sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
			dpkg --install /srv/keyprint.deb`)
		m.writeDisk(label)
		m.boot("security=selinux audit=1 audit_backlog_limit=8192")
		wantAll(t, m.sh(`getenforce; semodule --list; id -Z`), "Enforcing", "keyprint", "unconfined_t")
	})

	logins := map[string]login{atConsole: m.console, throughBob: m.su, onNetwork: m.sudo, onDevice: m.ssh}
	var stock []string
	m.step("note what Debian's policy denies to logins without keyprint", func() {
		for _, start := range logins {
			hangUp(m.wantPasted(start, "alice", rig.LetIn))
			term := start("alice").ExpectPassword()
			term.Paste("a wrong password")
			outcome(term)
			hangUp(term)
		}
		m.sh(`useradd dave; userdel dave`)
		stock = m.denials()
	})
	m.step("guard the console, su, sudo and sshd", func() {
		m.sh(`keyprint enable --yes login su sudo sshd; keyprint confirm; keyprint doctor`)
		for place, start := range logins {
			m.wantGuarded(start, place)
		}
		m.wantCodeAtConsole(m.nextCode(), rig.LetIn)
	})
	m.step("audit, which the worker notes in /etc/keyprint, and enforce again", func() {
		m.sh(`echo 'mode = "audit"' >>/etc/keyprint/config.toml`)
		hangUp(m.wantPasted(m.console, "alice", rig.LetIn))
		m.sh(`test -d /etc/keyprint/audit; sed -i '/^mode/d' /etc/keyprint/config.toml`)
		hangUp(m.wantPasted(m.console, "alice", rig.Offered))
	})
	m.step("delete an account, and so its profile", func() {
		m.sh(`useradd --uid 2000 dave; keyprint enroll --passive dave; test -e /var/lib/keyprint/2000
			userdel dave; test ! -e /var/lib/keyprint/2000`)
	})
	m.step("join a fleet", m.joinFleet)
	m.step("read the keyboard at a text console", func() {
		m.await(`pgrep -t tty1 agetty`)
		m.guest.Play(t, qemu.MotionsOf(qemu.Taps("alice\r", nil)))
		m.await(`readlink /proc/"$(pgrep -n -x keyprint-worker)"/fd/* | grep /dev/input/`)
		m.guest.Play(t, qemu.MotionsOf(qemu.Taps(password+"\r", typist.New(1, password).Impostor())))
		m.await(m.readLog + ` | grep 'verdict=.*tty1'`)
	})
	m.step("nothing more was denied", func() {
		for _, denial := range m.denials() {
			if !slices.Contains(stock, denial) || strings.Contains(denial, "keyprint") {
				t.Errorf("denied: %s", denial)
			}
		}
		m.wantNothing("a part of the cage was missing", m.readLog+` | grep cage-incomplete || :`)
	})
}

var denial = regexp.MustCompile(
	`denied +(\{.*?\})(?:.* comm="(keyprint))?.* scontext=\w+:\w+:(\w+)\S* tcontext=\w+:\w+:(\w+)\S* tclass=(\w+)`)

// denials lists each kind of access that SELinux has denied.
func (m *machine) denials() (kinds []string) {
	m.t.Helper()
	for line := range strings.Lines(m.sh(`grep -h 'avc: *denied' /var/log/audit/audit.log* || :`)) {
		parts := denial.FindStringSubmatch(line)
		if parts == nil {
			m.t.Fatalf("this denial cannot be read: %s", line)
		}
		kinds = append(kinds, strings.Join(parts[1:], " "))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
