//go:build slow

package examples

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// forged would be counted if it began a message of root's.
const forged = `pam_keyprint(sshd:auth): verdict=refuse reason=rhythm rhost="192.0.2.66" user="alice" `

// makeLogins fills the log, and returns the addresses that should be counted.
// All but sshd's are labels that pamtester passes on: nothing connects to them.
func makeLogins(s *rig.System, codes []string) []string {
	from := func(host string, items ...string) rig.Cmd {
		options := append([]string{"pamtester", "-I", "rhost=" + host}, items...)
		return rig.Command(append(options, "test", "alice", "authenticate")...)
	}
	alice := typist.New(1, password)
	typed := func(c rig.Cmd, impostor bool) {
		term, typing := s.Spawn(c).ExpectPassword(), alice.Usual()
		if impostor {
			typing = alice.Impostor()
		}
		term.Type(password, typing)
		term.Finish()
	}
	const innocent = "192.0.2.9"
	typed(from(innocent), false)
	s.Run(from(innocent).WithStdin(password + "\n\n"))
	s.Run(from(innocent).WithStdin(password + "\n" + codes[0] + "\n"))
	s.Run(from(innocent).WithStdin("a wrong password\n"))

	wrongCode := password + "\nAAAA-AAAA-AAAA-AAAA\n"
	s.Run(from(`192.0.2.66" user="alice`).WithStdin(wrongCode))
	s.Run(from("", "-I", "ruser="+forged, "-I", "tty="+forged).WithStdin(wrongCode))
	s.Run(from(forged, "-I", "ruser="+forged).WithStdin("a wrong password\n"))
	s.Run(rig.Command("sudo", "true", forged))

	s.Run(from("2001:db8::1").WithStdin(wrongCode))
	for range 3 { // The last spends the budget.
		typed(from("192.0.2.1"), true)
	}

	s.Sh(`keyprint enable --yes sshd; /usr/sbin/sshd -4 -o ListenAddress=127.0.0.1`)
	ssh := rig.Command("ssh", "-o", "StrictHostKeyChecking=no", "-o", "ConnectionAttempts=60",
		"alice@127.0.0.1", "true")
	term := s.Spawn(ssh).ExpectPassword()
	term.Paste(password)
	term.Expect("code: ")
	term.Paste("AAAA-AAAA-AAAA-AAAA")
	term.Finish()
	return []string{"2001:db8::1", "192.0.2.1", "192.0.2.1", "192.0.2.1", "127.0.0.1"}
}

func counted(s *rig.System, log string) []string {
	return strings.Fields(s.Sh(`cp "$1/fail2ban-filter.conf" /etc/fail2ban/filter.d/keyprint.conf
		fail2ban-regex -o ip "$2" keyprint`, examples, log))
}

func TestFail2banOnAFile(t *testing.T) {
	s, codes := newSite(t)
	want := makeLogins(s, codes)
	// A syslog daemon drops the priority, and adds the host's name.
	log := regexp.MustCompile(`(?m)^<\d+>(.{15}) `).ReplaceAllString(s.Log(), "$1 rig ")
	s.WriteFile("/var/log/auth.log", log, 0o600)
	if got := counted(s, "/var/log/auth.log"); !slices.Equal(got, want) {
		t.Errorf("fail2ban counted %q, want %q", got, want)
	}
	s.Sh(`sed -n 's/^#   //p' /etc/fail2ban/filter.d/keyprint.conf >/etc/fail2ban/jail.d/keyprint.conf
		fail2ban-client --test; fail2ban-client -d | grep "'start', 'keyprint'"`)
}

func TestFail2banOnTheJournal(t *testing.T) {
	s, codes := newSite(t)
	// The kernel is the real machine's, so journald must leave it alone.
	s.WriteFile("/etc/systemd/journald.conf", "[Journal]\nAudit=\nReadKMsg=no\n", 0o644)
	s.Sh(`systemd-machine-id-setup; mkdir -p /sys/fs/cgroup; ln -sf /run/systemd/journal/dev-log /dev/log`)
	// journald wants to see a cgroup. It is shown its own, read-only, as in a container.
	s.Start(rig.Command("unshare", "--cgroup", "sh", "-ec",
		`mount -t cgroup2 -o ro none /sys/fs/cgroup; exec /usr/lib/systemd/systemd-journald`))
	s.Eventually("the journal", func() bool { return strings.Contains(s.Sh(`journalctl`), "Journal started") })
	s.Must(rig.Command("logger", "-p", "authpriv.notice", "-t", "sshd", forged).As("alice"))
	want := makeLogins(s, codes)
	s.Eventually("sshd's refusal in the journal", func() bool {
		return strings.Contains(s.Sh(`journalctl`), `reason=wrong-code rhost="127.0.0.1"`)
	})
	if got := counted(s, "systemd-journal"); !slices.Equal(got, want) {
		t.Errorf("fail2ban counted %q, want %q, in:\n%s", got, want, s.Sh(`journalctl`))
	}
}
