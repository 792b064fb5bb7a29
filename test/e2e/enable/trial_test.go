package enable_test

import (
	"strings"
	"testing"

	"keyprint/install"
	"keyprint/test/rig"
)

const trialFile = "/var/lib/keyprint/install/trial.json"

// timers returns the process ids of the running timers.
func (m *machine) timers() []string {
	return strings.Fields(m.Run(rig.Command("pgrep", "-f", "keyprint revert --wait$")).Stdout)
}

// reboot does to the timer what a reboot does, which lasts until the deadline is long past.
func (m *machine) reboot() {
	m.Eventually("the timer", func() bool { return len(m.timers()) == 1 })
	m.Sh(`kill -KILL "$1"; sed -i 's/"deadline":"[0-9]*/"deadline":"2001/' "$2"`, m.timers()[0], trialFile)
}

func TestRevertAfterSurvivesLogout(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	before := m.snapshot()
	term := m.Spawn(rig.Shell(`keyprint enable --yes --revert-after 3s sudo sshd; echo logged-in; read -r line`))
	term.Expect("a reboot")
	term.Expect("logged-in")
	term.HangUp()
	m.Eventually("the revert", func() bool { return !m.Exists(trialFile) && len(m.timers()) == 0 })
	m.checkSame(before)
}

func TestConfirmKeepsTheChange(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.refuses("no change is on trial", "confirm")
	m.keyprint("enable", "--yes", "--revert-after", "1h", "sudo")
	m.finds(install.Warning, "trial", "will be undone")
	m.refuses("an earlier change is on trial", "enable", "--yes", "login")
	m.keyprint("confirm")
	m.Eventually("the timer to exit", func() bool { return len(m.timers()) == 0 })
	m.finds(install.OK, "sudo", "guarded")

	before := m.snapshot()
	for _, undo := range [][]string{{"revert"}, {"disable", "--yes", "login"}} {
		m.keyprint("enable", "--yes", "--revert-after", "1h", "login")
		m.keyprint(undo...)
		m.checkSame(before)
	}
}

func TestRevertUndoesOnlyTheTrialAndKeepsEdits(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`groupadd gated; groupadd other; usermod -aG gated alice`)
	edit := func(file string) { m.Sh(`echo '# mine' >>"$1"`, file) }
	revertsTo := func(before string, edited ...string) {
		t.Helper()
		m.keyprint("revert")
		m.Sh(`for file; do grep -qx '# mine' "$file"; done; sed -i '/^# mine$/d' "$@"`, edited...)
		m.checkSame(before)
	}

	m.keyprint("enable", "--yes", "sudo")
	before := m.snapshot()
	m.keyprint("enable", "--yes", "--revert-after", "1h", "sudo", "su")
	edit("/etc/pam.d/su")
	revertsTo(before, "/etc/pam.d/su")

	// An earlier gate stays, and goes back to its group.
	m.keyprint("enable", "--yes", "sshd", "--gate", "gated")
	before = m.snapshot()
	m.keyprint("enable", "--yes", "--revert-after", "1h", "sshd", "login", "--gate", "other")
	edit("/etc/pam.d/login")
	revertsTo(before, "/etc/pam.d/login")
	m.finds(install.OK, "gate", "gated")
	m.finds(install.OK, "sudo", "guarded")
}

func TestARebootWithoutSystemdIsReported(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.keyprint("enable", "--yes", "--revert-after", "1h", "sudo")
	m.reboot()
	m.finds(install.Fault, "trial", "not undone at its deadline")
}

// A script stands in for systemd: it runs the unit that boot would.
func TestUnderSystemdTheDeadlineHoldsOverAReboot(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.WriteFile("/usr/local/bin/systemctl", `#!/bin/sh -e
[ "$1" = restart ] || exit 0
setsid -f sh -c "exec $(sed -n 's/^ExecStart=//p' "/etc/systemd/system/multi-user.target.wants/$2")" >/dev/null 2>&1
`, 0o755)
	m.Sh(`mkdir -p /run/systemd/system`)
	before := m.snapshot()
	out := m.keyprint("enable", "--yes", "--revert-after", "1h", "sudo")
	if !strings.Contains(unwrapped(out), "holds over a reboot") {
		t.Error(out)
	}
	m.reboot()
	m.Sh(`systemctl restart keyprint-revert.service`)
	m.Eventually("the revert", func() bool { return !m.Exists(trialFile) && len(m.timers()) == 0 })
	m.checkSame(before)

	m.WriteFile("/usr/local/bin/systemctl", "#!/bin/sh\necho no bus; exit 1\n", 0o755)
	m.refuses("no bus", "enable", "--yes", "--revert-after", "1h", "sudo")
}

func TestEnforcingSELinuxMeansATrial(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.WriteFile("/sys/fs/selinux/enforce", "1", 0o644)
	m.keyprint("enable", "--yes", "--revert-after", "0", "login")
	if m.Exists(trialFile) {
		t.Error("--revert-after 0 started a trial")
	}
	m.keyprint("enable", "--yes", "sudo")
	m.finds(install.Warning, "trial", "will be undone")
	m.finds(install.Warning, "SELinux", "policy")
}
