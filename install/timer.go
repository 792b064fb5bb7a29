package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"
	"time"

	"keyprint/account/trusted"
)

const (
	unitName = "keyprint-revert.service"
	unitFile = "/etc/systemd/system/" + unitName
	unitLink = "/etc/systemd/system/multi-user.target.wants/" + unitName
)

const unit = `# Written by "keyprint enable --revert-after"; removed when the trial ends.
[Unit]
Description=Undo keyprint enable unless it is confirmed

[Service]
Type=exec
ExecStart=%q revert --wait
Restart=on-failure
RestartSec=10
`

// startTimer starts "keyprint revert --wait" outside the admin's session, and
// says what a reboot does to it.
func startTimer() (overReboot string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	// logind can kill all that a session leaves behind, so under systemd only a unit is safe.
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		return "The deadline holds over a reboot.", startUnit(program)
	}
	cmd := exec.Command(program, "revert", "--wait")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	return `Without systemd, a reboot stops the timer: the change then stays until you run "keyprint revert".`,
		cmd.Process.Release()
}

func startUnit(program string) error {
	err := errors.Join(
		os.MkdirAll(path.Dir(unitLink), 0o755),
		removeIfThere(unitLink),
		trusted.Replace(unitFile, fmt.Appendf(nil, unit, program), 0o644),
		os.Symlink(unitFile, unitLink),
		trusted.SyncDir(path.Dir(unitLink)))
	if err != nil {
		return err
	}
	if err := command("systemctl", "daemon-reload"); err != nil {
		return err
	}
	return command("systemctl", "restart", unitName)
}

func removeTimer() error { return removeIfThere(unitLink, unitFile) }

// TrialPeriod is how long a trial lasts if the admin names no time.
const TrialPeriod = 10 * time.Minute

// DefaultRevertAfter is the trial period of an enable that asks nothing. SELinux
// can deny a confined login what no proof run from root's shell shows.
func DefaultRevertAfter() time.Duration {
	if selinuxEnforcing() {
		return TrialPeriod
	}
	return 0
}

func selinuxEnforcing() bool {
	mode, _ := os.ReadFile("/sys/fs/selinux/enforce")
	return string(mode) == "1"
}

// command runs a program, and puts its complaint into the error.
func command(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}
