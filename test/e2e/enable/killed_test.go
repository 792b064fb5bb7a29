//go:build slow

package enable_test

import (
	"strings"
	"testing"

	"keyprint/install"
	"keyprint/test/rig"
)

// signalledAt returns a keyprint command that gets a unix signal as it is about to replace a file.
func signalledAt(signal, file string, args ...string) rig.Cmd {
	const calls = "?renameat,?renameat2"
	return rig.Command(append([]string{
		"strace", "-fqq", "-o/dev/null", "-P", file, "-etrace=" + calls, "-einject=" + calls + ":signal=" + signal,
		"keyprint",
	}, args...)...)
}

func (m *machine) killedAt(signal, file string, args ...string) int {
	return m.Run(signalledAt(signal, file, args...)).Code
}

func TestAKilledCommandIsTidiedUpByTheNext(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	before := m.snapshot()
	const unfinished = "/var/lib/keyprint/install/unfinished.json"
	for _, file := range []string{unfinished, "/etc/pam.d/sudo-i"} {
		if code := m.killedAt("KILL", file, "enable", "--yes", "sudo"); code != 128+9 {
			t.Fatalf("enable ended with status %d at %s", code, file)
		}
		if file == "/etc/pam.d/sudo-i" {
			m.ends("bob, meanwhile", m.login(pamtester("sudo", "bob"), paster), true)
			m.finds(install.Fault, "PAM", "cut short")
		}
		m.keyprint("disable", "--yes", "su") // Any command that edits will do.
		m.checkSame(before)
	}

	m.keyprint("enable", "--yes", "sudo")
	m.killedAt("KILL", "/etc/pam.d/sudo-i", "disable", "--yes", "sudo")
	if out := m.keyprint("disable", "--yes", "su"); !strings.Contains(out, "is now finished") {
		t.Error(out)
	}
	m.checkSame(before)

	if code := m.killedAt("TERM", "/etc/pam.d/sudo", "enable", "--yes", "sudo"); code != 0 {
		t.Errorf("SIGTERM cut the edits short: status %d", code)
	}
	m.finds(install.OK, "sudo-i", "guarded")
}

// A kill before each rename leaves what a power cut could, since every step is synced.
func TestTidyAtBootPutsRightAKilledCommand(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	enable := []string{"enable", "--yes", "sudo", "sshd"}
	edited := []string{
		"/etc/pam.d/sudo", "/etc/pam.d/sudo-i", "/etc/pam.d/sshd", "/etc/pam.d/passwd", "/etc/ssh/sshd_config",
	}
	before := m.snapshot()
	killAndBoot := func(file, note string, args ...string) {
		t.Helper()
		if code := m.killedAt("KILL", file, args...); code != 128+9 {
			t.Fatalf("%s ended with status %d at %s", args[0], code, file)
		}
		if out := m.keyprint("tidy"); !strings.Contains(out, note) {
			t.Errorf("after a kill at %s, tidy said %q", file, out)
		}
		m.checkSame(before)
	}
	for _, file := range append(edited, "/etc/keyprint/guarded") {
		killAndBoot(file, "is now taken back", enable...)
	}
	for _, file := range edited {
		m.keyprint(enable...)
		killAndBoot(file, "is now finished", "disable", "--yes", "sudo", "sshd")
	}

	// If /etc cannot be written at the first boot, the next one does the work.
	m.killedAt("KILL", "/etc/pam.d/sshd", enable...)
	m.Sh(`mount --bind -o ro /etc/pam.d /etc/pam.d; keyprint tidy; umount /etc/pam.d`)
	m.finds(install.Fault, "PAM", "cut short")
	m.keyprint("tidy")
	m.checkSame(before)
}

func TestAKilledTrialCannotBeConfirmed(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	before := m.snapshot()
	// strace follows the timer too, and so ends only with the trial.
	killed := m.Start(signalledAt("KILL", "/etc/pam.d/sudo-i", "enable", "--yes", "--revert-after", "1h", "sudo"))
	m.Eventually("the first edit", func() bool { return strings.Contains(m.ReadFile("/etc/pam.d/sudo"), "keyprint") })
	if r := m.Run(rig.Command("keyprint", "confirm")); r.Code != 1 {
		t.Errorf("%+v", r)
	}
	killed.Wait()
	m.checkSame(before)
}
