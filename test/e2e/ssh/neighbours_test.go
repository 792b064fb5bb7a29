//go:build slow

package ssh

import (
	"strconv"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// neighbours are the programs that keyprint must get along with on an SSH server.
var neighbours = []string{
	"db-util", "fish", "krb5-admin-server", "krb5-kdc", "krb5-user", "libnss-sss", "libpam-mount",
	"login", "mksh", "mosh", "mount", "openssh-client", "openssh-server", "pamtester", "passwd", "procps",
	"python3-pexpect", "sssd-proxy", "systemd", "tcsh", "zsh",
}

// withNeighbours returns a site that has them, with pam_mount not yet in use.
func withNeighbours(t *testing.T) *site {
	t.Parallel()
	s := newSite(t, rig.Options{Suite: rig.Trixie, Packages: neighbours})
	s.Sh(`sed -i '/pam_mount\.so/s/^/#/' /etc/pam.d/common-*`)
	return s
}

// startKDC makes a realm on loopback, in which alice and bob have their passwords.
func (s *site) startKDC() {
	s.WriteFile("/etc/krb5.conf", `[libdefaults]
default_realm = RIG.TEST
dns_lookup_kdc = false
dns_canonicalize_hostname = false
qualify_shortname = ""
ignore_acceptor_hostname = true
[realms]
RIG.TEST = {
	kdc = 127.0.0.1
}
`, 0o644)
	s.WriteFile("/etc/krb5kdc/kdc.conf", "[kdcdefaults]\nkdc_listen = 127.0.0.1:88\nkdc_tcp_listen = 127.0.0.1:88\n",
		0o644)
	s.Sh(`kdb5_util create -s -P master
		kadmin.local addprinc -pw "$1" alice
		kadmin.local addprinc -pw "$2" bob
		for host in localhost "$(uname -n)"; do
			kadmin.local addprinc -randkey host/$host
			kadmin.local ktadd host/$host
		done`, password, bobPassword)
	s.Start(rig.Command("krb5kdc", "-n"))
	s.Eventually("the KDC", func() bool {
		return s.Run(rig.Command("kinit", "bob").WithStdin(bobPassword+"\n")).Code == 0
	})
}

func TestKerberosAndGSSAPI(t *testing.T) {
	s := withNeighbours(t)
	s.startKDC()
	s.guard()
	s.Sh(`groupadd rhythm; usermod -aG rhythm alice`)
	for setting, getsIn := range map[string]func(user, password string) bool{
		"KerberosAuthentication": func(user, password string) bool {
			term := s.spawn("ssh", "-oPreferredAuthentications=password", "-oNumberOfPasswordPrompts=1",
				user+"@localhost", "true")
			answer(term, "password: ", password)
			return term.Wait() == 0
		},
		"GSSAPIAuthentication": func(user, password string) bool {
			s.Must(rig.Command("kinit", user).WithStdin(password + "\n"))
			return s.Run(rig.Command("ssh", "-oPreferredAuthentications=gssapi-with-mic", user+"@localhost",
				"true")).Code == 0
		},
	} {
		const closed = "Match Group rhythm\nKerberosAuthentication no\nGSSAPIAuthentication no\n"
		for _, c := range []struct {
			config string
			open   bool
		}{
			{setting + " yes\n", true},
			{"Match Address 127.0.0.1\n" + setting + " yes\n" + closed, true},
			{setting + " yes\n" + closed, false},
		} {
			s.WriteFile("/etc/ssh/sshd_config.d/60-kerberos.conf", c.config, 0o644)
			stop := s.serveWith("/usr/sbin/sshd")
			if alice, bob := getsIn("alice", password), getsIn("bob", bobPassword); alice != c.open || !bob {
				t.Fatalf("alice got in: %t; bob: %t; with\n%s", alice, bob, c.config)
			}
			if c.open {
				s.wantUnguarded(setting)
			} else {
				s.wantSound("sshd")
			}
			stop()
		}
	}
	// The block no longer covers all who are enrolled.
	s.Seed("bob", password, s.alice.enrolment)
	s.wantUnguarded(`for "bob"`)
}

func TestVolumesThatOpenWithThePassword(t *testing.T) {
	s := withNeighbours(t)
	s.WriteFile("/usr/local/bin/unlock", "#!/bin/sh\ncat >/tmp/key-$1\n", 0o755)
	s.WriteFile("/etc/security/pam_mount.conf.xml", `<pam_mount>
<cryptmount>/usr/local/bin/unlock %(USER)</cryptmount>
<volume fstype="crypt" path="/dev/null" mountpoint="/mnt" />
</pam_mount>`, 0o644)
	const usePAMMount = `sed -i '/pam_mount\.so/s/^#//' /etc/pam.d/common-*`
	opens := func(user, password string, then func(*rig.Terminal)) bool {
		s.Sh(`: >/tmp/key-$1`, user)
		term := s.spawn("ssh", "-t", user+"@localhost", whoami)
		answer(term, "assword: ", password)
		then(term)
		s.wantIn(term, user)
		return strings.TrimSpace(s.ReadFile("/tmp/key-"+user)) == password
	}
	bobsOpens := func() bool { return opens("bob", bobPassword, func(*rig.Terminal) {}) }

	// It is installed after enable: the fault is real, and is reported.
	s.guard()
	s.Sh(usePAMMount)
	stop := s.serveWith("/usr/sbin/sshd")
	if bobsOpens() {
		t.Error("pam_mount works with keyboard-interactive, so enable need not refuse it")
	}
	s.wantFault("sshd", "pam_mount.so")
	stop()

	s.Must(rig.Command("keyprint", "disable", "--yes", "sshd"))
	s.wantRefusal("pam_mount.so")

	// This is the cure that the refusal names.
	s.Sh(`groupadd gated; usermod -aG gated alice`)
	s.Must(rig.Command("keyprint", "enable", "--yes", "sshd", "--gate", "gated"))
	s.serveWith("/usr/sbin/sshd")
	if !bobsOpens() || !opens("alice", password, func(term *rig.Terminal) { s.owner(term, gatePrompt) }) {
		t.Error("a volume stayed locked")
	}
}

func TestShellsOfTheGatesMembers(t *testing.T) {
	s := withNeighbours(t)
	for _, file := range []string{".config/fish/config.fish", ".cshrc", ".zshenv", ".zshrc", ".mkshrc", ".profile",
		".bashrc"} {
		s.WriteFile("/home/alice/"+file, touch+"\n", 0o644)
	}
	s.Sh(`chown -R alice /home/alice; ln -s /usr/bin/fish /opt/bash`)
	s.gate()
	for shell, early := range map[string]bool{
		"/usr/bin/fish": true, "/usr/bin/tcsh": true, "/bin/csh": true, "/opt/bash": true,
		"/bin/zsh": false, "/bin/mksh": false, "/bin/sh": false, "/bin/bash": false,
	} {
		s.Sh(`rm -f `+marker+`; usermod -s $1 alice`, shell)
		term := s.spawn(stock("-t", "alice@localhost", "true")...)
		term.Expect(gatePrompt)
		if s.Exists(marker) != early {
			t.Errorf("%s read the user's files before the gate: %t", shell, !early)
		}
		if shell == "/usr/bin/fish" {
			s.owner(term, "")
			term.Expect("may run your own files")
		}
		term.HangUp()
		if early {
			s.wantFault("gate", shell)
			s.wantRefusal(shell, "--gate", "gated")
		} else {
			s.wantSound("gate")
		}
	}
	s.Sh(`usermod -s /bin/rbash alice`)
	s.wantRefusal("/bin/rbash", "--gate", "gated")
}

func TestMembersOfAGroupThatListsNone(t *testing.T) {
	s := withNeighbours(t)
	// The directory is a longer /etc/passwd and /etc/group, which only sssd sees.
	s.WriteFile("/srv/passwd", s.ReadFile("/etc/passwd")+"carol:x:5001:5001::/srv/carol:/usr/bin/fish\n"+
		"dora:x:5002:5002::/home/dora:/usr/bin/tcsh\nerin:x:5003:5003::/home/erin:/usr/bin/fish\n", 0o644)
	s.WriteFile("/srv/group", s.ReadFile("/etc/group")+"gated:x:5000:carol,dora\n", 0o644)
	s.WriteFile("/etc/sssd/sssd.conf", `[sssd]
services = nss
domains = site
[domain/site]
id_provider = proxy
proxy_lib_name = files
auth_provider = none
ignore_group_members = true
`, 0o600)
	s.Sh(`sed -Ei 's/^(passwd|group):.*/\1: files sss/' /etc/nsswitch.conf; mkdir /home/erin`)
	s.Start(rig.Command("unshare", "--mount", "sh", "-ec",
		`mount --bind /srv/passwd /etc/passwd; mount --bind /srv/group /etc/group; exec sssd -i`))
	s.Eventually("sssd", func() bool { return strings.Contains(s.Run(rig.Command("id", "carol")).Stdout, "(gated)") })
	if listed := s.Sh(`getent group gated; getent passwd`); strings.Contains(listed, "carol") {
		t.Fatalf("the directory lists its users:\n%s", listed)
	}

	s.Sh(`mkdir /home/dora`)
	s.wantRefusal(`"dora" has the shell`, "--gate", "gated")
	s.Sh(`rmdir /home/dora`)
	s.guard("--gate", "gated") // erin has fish, but is no member.
	s.Must(rig.Command("keyprint", "enroll", "--passive", "carol"))
	s.wantFault("gate", `"carol" has the shell`)
}

func TestMoshIsRefusedAtOnceBehindTheGate(t *testing.T) {
	s := withNeighbours(t)
	s.gate()
	mosh := func(user string, options ...string) *rig.Terminal {
		command := append([]string{"mosh", "--ssh=ssh -i /root/key"}, options...)
		command = append(command, user+"@127.0.0.1", "--", "sh", "-c", touch+"; sleep 1")
		return s.Spawn(rig.Command(command...).WithEnv("LC_ALL=C.UTF-8", "TERM=xterm"))
	}
	for _, options := range [][]string{nil, {"--experimental-remote-ip=remote"}, {"--no-ssh-pty"}} {
		term := mosh("alice", options...)
		s.wantOut(term)
		if !strings.Contains(unwrapped(term.Text()), "mosh passes on no keys") {
			t.Errorf("with %q, no reason was given", options)
		}
		s.wantNothingRan()
	}
	mosh("bob")
	s.Eventually("bob's command", func() bool { return s.Exists(marker) })
}

func TestUsersWithNoAccount(t *testing.T) {
	s := withNeighbours(t)
	s.Sh(`printf '%s\n' guest "$1" bob "$1" | db_load -T -t hash /etc/virtual.db`, password)
	s.WriteFile("/etc/pam.d/vpn", "auth sufficient pam_userdb.so db=/etc/virtual\n@include common-auth\n", 0o644)
	getsIn := func(user string) bool { return s.Run(rig.Pamtester("vpn", user).WithStdin(password+"\n")).Code == 0 }
	r := s.keyprint("enable", "--yes", "vpn")
	if r.Code != 1 || !strings.Contains(unwrapped(r.Stderr), "/etc/pam.d/vpn:1: pam_userdb.so") || !getsIn("guest") {
		t.Fatalf("want a refusal that leaves guest able to log in; got %+v", r)
	}

	// The cure that the refusal names keeps guest out by the admin's own choice.
	s.Sh(`sed -i '1i auth requisite pam_succeed_if.so quiet uid >= 0' /etc/pam.d/vpn`)
	if getsIn("guest") {
		t.Error("the cure does not keep out a user who has no account")
	}
	s.Must(rig.Command("keyprint", "enable", "--yes", "vpn"))
	if !getsIn("bob") {
		t.Error("bob, who has an account, is locked out")
	}
}

func TestSystemdAcceptsTheDropIn(t *testing.T) {
	s := withNeighbours(t)
	if complaints := s.Sh(`systemd-analyze verify --man=no ssh.service multi-user.target 2>&1`); complaints != "" {
		t.Error(complaints)
	}
	// Debian's unit also goes by the name sshd, and must get the commands only once.
	unit := s.Sh(`SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no ssh.service 2>/dev/null`)
	if strings.Count(unit, "keyprint follow-sshd") != 2 || !strings.Contains(unit, "After: keyprint-tidy.service") {
		t.Error(unit)
	}
}

func TestPxssh(t *testing.T) {
	s := withNeighbours(t)
	s.guard()
	s.AddUser("carol", password)
	s.Seed("carol", password, s.alice.enrolment)
	s.AddUser("dora", password)
	s.Sh(`keyprint audit carol; keyprint enroll --passive dora`)
	s.serve()
	const script = `import sys
from pexpect import pxssh
session = pxssh.pxssh(timeout=100)
session.login("localhost", sys.argv[1], sys.argv[2], login_timeout=100,
              sync_original_prompt=False, auto_prompt_reset=False)
session.sendline('echo "in as $(id -un)"')
session.expect("in as " + sys.argv[1])`
	for user, password := range map[string]string{"bob": bobPassword, "carol": password, "dora": password} {
		if r := s.Run(rig.Command("python3", "-c", script, user, password)); r.Code != 0 {
			t.Errorf("%s: %+v", user, r)
		}
	}
}

func TestSocketActivatedServerGoesOnServing(t *testing.T) {
	s := withNeighbours(t)
	activate := func() *rig.Process {
		server := s.Start(rig.Command("systemd-socket-activate", "-l", "127.0.0.1:22", "/usr/sbin/sshd", "-D"))
		s.Eventually("the socket", func() bool { return s.offered("bob") != "" })
		return server
	}
	server := activate()
	s.enrol()
	out := s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
	if !strings.Contains(unwrapped(out), "it is socket-activated") {
		t.Errorf("enable did not ask for a restart:\n%s", out)
	}
	s.wantIn(s.spawn(stock("bob@localhost", whoami)...), "bob")

	// The rig cannot run systemd, so a script stands in for it.
	s.WriteFile("/usr/local/bin/systemctl", "#!/bin/sh\necho \"$*\" >>/root/calls\necho MainPID="+
		strconv.Itoa(server.PID())+"\necho KillMode=process\n", 0o755)
	s.Must(rig.Command("keyprint", "disable", "--yes", "sshd"))
	if calls := s.ReadFile("/root/calls"); !strings.Contains(calls, "try-restart ssh.service\n") {
		t.Errorf("systemctl was called with:\n%s", calls)
	}
	s.wantIn(s.spawn(stock("bob@localhost", whoami)...), "bob")
	if strings.Contains(s.Log(), "SIGHUP") {
		t.Error("sshd was sent SIGHUP")
	}

	// Until its first connection, such a server has no directory in /run.
	s.Sh(`rmdir /run/sshd`)
	s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
}
