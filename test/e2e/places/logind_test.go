//go:build slow

package places

import (
	"slices"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// newSiteWithLogind uses Debian 12, whose logind names a session after its audit
// session even in a namespace. Later ones do so only on a whole machine.
func newSiteWithLogind(t *testing.T) *site {
	s := newSite(t, rig.Options{Suite: rig.Bookworm, Packages: []string{
		"libpam-systemd", "login", "mosh", "mount", "opendoas", "openssh-client", "openssh-server", "passwd", "procps",
		"python3-dbus", "python3-gi", "sudo",
	}})
	s.CopyIn("testdata/manager.py", "/root/manager.py")
	s.Sh(`systemd-machine-id-setup
		mkdir -p /run/dbus /run/systemd/system /sys/fs/cgroup
		dbus-daemon --system --fork --syslog-only`)
	s.Start(rig.Command("python3", "/root/manager.py"))
	s.awaitOnBus("org.freedesktop.systemd1")
	// logind wants to see a cgroup. It is shown its own, read-only, as in a container.
	s.Start(rig.Command("unshare", "--cgroup", "sh", "-ec",
		`mount -t cgroup2 -o ro none /sys/fs/cgroup; exec /usr/lib/systemd/systemd-logind`))
	s.awaitOnBus("org.freedesktop.login1")
	s.Eventually("logind's seat", func() bool { return s.Exists("/run/systemd/seats/seat0") })
	return s
}

func (s *site) awaitOnBus(name string) {
	s.t.Helper()
	s.Eventually(name, func() bool { return strings.Contains(s.Sh(`busctl list --acquired`), name) })
}

func TestOnlyHerOwnNetworkIsScored(t *testing.T) {
	s := newSiteWithLogind(t)
	s.WriteFile("/etc/doas.conf", "permit alice\n", 0o400)
	s.bobsSudoAsksForAlice()
	s.serve("su sudo doas")
	s.introduce(session("alice", home, sudoAlice))
	for _, script := range []string{sudoAlice, suAlice, `doas sh -c '` + whoami + `'`} {
		s.wantFamiliar(session("alice", nextDoor, script))
		s.wantUnfamiliar(session("alice", elsewhere, script))
	}
	s.wantUnfamiliar(session("bob", home, suAlice))
	s.wantUnfamiliar(session("bob", home, sudoAlice))
	s.wantUnfamiliar(job("alice", sudoAlice))
}

func TestHerSSHLoginVouchesForItsNetwork(t *testing.T) {
	s := newSiteWithLogind(t)
	s.serve("sshd sudo")
	s.introduce(device("laptop", home))
	s.wantFamiliar(session("alice", home, sudoAlice))
	s.wantUnfamiliar(device("thief", elsewhere))
	s.wantUnfamiliar(session("alice", elsewhere, sudoAlice))

	// She travels with the laptop, and her rhythm alone is enough.
	s.wantFamiliar(device("laptop", elsewhere))
	s.wantFamiliar(session("alice", elsewhere, sudoAlice))
}

func TestTheGateKnowsHerNetwork(t *testing.T) {
	s := newSiteWithLogind(t)
	s.Sh(`groupadd gated; usermod -aG gated alice`)
	s.serve("sshd --gate gated")
	s.introduce(session("alice", home, whoami))
	s.wantFamiliar(session("alice", nextDoor, whoami))
	s.wantUnfamiliar(session("alice", elsewhere, whoami))
}

// atSeat logs alice in as a display manager would, and runs a script from her profile.
func (s *site) atSeat(script string) rig.Cmd {
	s.WriteFile("/home/alice/.bash_profile", script+"\nexit\n", 0o644)
	return rig.Urgent("env", "XDG_SEAT=seat0", "login", "-p", "-f", "alice")
}

func TestTheEnvironmentChoosesNoPlace(t *testing.T) {
	s := newSiteWithLogind(t)
	s.configure("AcceptEnv *")
	s.serve("sudo")
	s.introduce(session("alice", home, sudoAlice))
	s.introduce(s.atSeat(sudoAlice))
	s.wantFamiliar(s.atSeat(sudoAlice))
	s.wantPlaces("127.1.0.0/24", "local")

	// She is logged in at home, so there is a session to claim.
	s.Spawn(session("alice", home, `cat /proc/self/sessionid >/tmp/id; echo ready; read _`)).Expect("ready")
	claims := []string{
		"SSH_CONNECTION='" + home + " 1 127.0.0.1 22'", "SSH_CLIENT='" + home + " 1 22'", "REMOTEHOST=" + home,
		"XDG_SESSION_ID=" + s.ReadFile("/tmp/id"), "XDG_SEAT=seat0", "XDG_SESSION_TYPE=x11", "DISPLAY=:0",
	}
	// Debian 12's sshd passes this file on to logind.
	s.WriteFile("/home/alice/.pam_environment", strings.Join(claims, "\n")+"\n", 0o644)
	claiming := "export " + strings.Join(claims, " ") + "; "
	s.wantUnfamiliar(session("alice", elsewhere, claiming+sudoAlice))
	s.wantUnfamiliar(job("alice", claiming+sudoAlice))

	// From a job, su opens a session of its own, and that is not local either.
	s.wantUnfamiliar(rig.Shell(claiming+`exec su -P alice -c "$1"`, sudoAlice))
}

func TestAHostNameChoosesNoPlace(t *testing.T) {
	s := newSiteWithLogind(t)
	s.configure("UseDNS yes")
	s.serve("sshd sudo")
	name := func(lines string) { s.WriteFile("/etc/hosts", "127.0.0.1 localhost rig\n"+lines, 0o644) }
	name(home + " laptop.example\n")
	s.introduce(session("alice", home, sudoAlice))
	s.introduce(s.atSeat(sudoAlice))
	s.introduce(job("alice", sudoAlice))
	s.wantPlaces("127.1.0.0/24", "local", "unknown")
	s.wantFamiliar(session("alice", nextDoor, sudoAlice))

	// Whoever owns a network writes its reverse DNS.
	for _, claimed := range []string{"laptop.example", home, home + ".example", "desk.localhost", "local", "unknown"} {
		name(elsewhere + " " + claimed + "\n")
		s.wantUnfamiliar(session("alice", elsewhere, sudoAlice))
	}
}

// wantPlaces checks the names of alice's familiar places.
func (s *site) wantPlaces(want ...string) {
	s.t.Helper()
	var got []string
	for _, familiar := range s.status().Places {
		got = append(got, string(familiar.Place))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Fatalf("her places are %q, want %q", got, want)
	}
}
