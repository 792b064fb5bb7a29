package install

// What a machine needs to be one of a fleet: a user for the helper, and a timer.

import (
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"keyprint/account/fleet"
	"keyprint/account/store"
	"keyprint/account/trusted"
	"keyprint/account/users"
)

const (
	syncTimer   = "keyprint-sync.timer"
	syncService = "/etc/systemd/system/keyprint-sync.service"
	timerFile   = "/etc/systemd/system/" + syncTimer
	timerLink   = "/etc/systemd/system/timers.target.wants/" + syncTimer
	cronFile    = "/etc/cron.d/keyprint-sync"

	syncHeader = `# Written by "keyprint fleet join"; removed by "keyprint fleet leave".` + "\n"

	syncServiceText = syncHeader + `[Unit]
Description=Sync keyprint's accounts with the fleet
ConditionFileIsExecutable=%s
RequiresMountsFor=/var/lib/keyprint

[Service]
Type=oneshot
ExecStart=%[1]q fleet sync
StandardOutput=null
SyslogLevel=warning
LogLevelMax=notice
TimeoutStartSec=10min
`
	timerText = syncHeader + `[Unit]
Description=Sync keyprint's accounts with the fleet twice a minute

[Timer]
OnActiveSec=1
OnUnitInactiveSec=30
AccuracySec=1

[Install]
WantedBy=timers.target
`
	// doctor reports a sync that keeps failing, which cron would mail twice a minute.
	cronText = syncHeader + `* * * * * root '%s' fleet sync >/dev/null 2>&1
* * * * * root sleep 30; '%[1]s' fleet sync >/dev/null 2>&1
`
)

func hasSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// ScheduleSync has "keyprint fleet sync" run every 30 seconds. It reports false
// on a machine with neither systemd nor cron.
func ScheduleSync() (scheduled bool, err error) {
	program, err := os.Executable()
	if err != nil {
		return false, err
	}
	if !hasSystemd() {
		if err := os.MkdirAll(path.Dir(cronFile), 0o755); err != nil {
			return false, err
		}
		return hasCron(), trusted.Edit(cronFile, []byte(fmt.Sprintf(cronText, program)), 0o644)
	}
	err = errors.Join(
		os.MkdirAll(path.Dir(timerLink), 0o755),
		removeIfThere(timerLink, cronFile),
		trusted.Edit(syncService, []byte(fmt.Sprintf(syncServiceText, program)), 0o644),
		trusted.Edit(timerFile, []byte(timerText), 0o644),
		os.Symlink(timerFile, timerLink))
	if err == nil {
		err = command("systemctl", "daemon-reload")
	}
	if err == nil {
		err = command("systemctl", "start", syncTimer)
	}
	return true, err
}

func hasCron() bool {
	_, debian := os.Stat("/usr/sbin/cron")
	_, fedora := os.Stat("/usr/sbin/crond")
	return debian == nil || fedora == nil
}

// UnscheduleSync undoes ScheduleSync.
func UnscheduleSync() error {
	if _, err := os.Stat(timerFile); err == nil && hasSystemd() {
		if err := command("systemctl", "stop", syncTimer); err != nil {
			return err
		}
	}
	return removeIfThere(timerLink, timerFile, syncService, cronFile)
}

// HelperUser returns the user that the fleet's helper runs as, and makes it if need be.
func HelperUser() (users.User, error) {
	u, err := users.Find(fleet.HelperName)
	if errors.Is(err, users.ErrUnknown) {
		err = command("/usr/sbin/useradd", "--system", "--user-group", "--no-create-home", "--home-dir", "/nonexistent",
			"--shell", "/usr/sbin/nologin", fleet.HelperName)
		if err == nil {
			u, err = users.Find(fleet.HelperName)
		}
	}
	if err == nil && (u.UID == 0 || u.GID == 0) {
		err = fmt.Errorf("the user %s must not have root's uid or group", fleet.HelperName)
	}
	return u, err
}

// TryFleet reaches the database as a login would: through the helper, which has
// neither root's rights nor root's environment.
func TryFleet(m fleet.Member) error {
	p, err := findParts()
	if err != nil {
		return err
	}
	link := m.Start(path.Join(path.Dir(p.worker), fleet.HelperName))
	defer link.Close()
	link.Allow(6 * time.Second)
	_, err = link.Fetch("", 0)
	return err
}

// overdue is how long after the last sync a machine is taken not to be syncing.
const overdue = 3 * time.Minute

func (r *Report) checkFleet() {
	const subject = "fleet"
	m, err := fleet.Membership()
	if r.failed(subject, err) || m == nil {
		return
	}
	if u, err := users.FindID(m.UID); err != nil || u.Name != fleet.HelperName {
		r.add(Fault, subject, fmt.Sprintf("uid %d, which gets the machine's password, is not the user %s", m.UID, fleet.HelperName),
			`run "keyprint fleet join" again`)
	}
	if info, err := os.Stat(fleet.MemberPath); err == nil && info.Mode().Perm()&0o077 != 0 {
		r.add(Fault, subject, fleet.MemberPath+" is open to other users", `chmod 600 it, and give the machine a new password with "keyprint fleet add --replace"`)
	}
	switch last, err := fleet.LastSync(store.System), TryFleet(*m); {
	case errors.Is(err, fleet.ErrNoHelper):
		r.add(Fault, subject, err.Error(), "install keyprint again; until then every enforced login needs the fallback")
	case err != nil:
		r.add(Fault, subject, err.Error(), "until it is back, logins go by this machine's copies")
	case time.Since(last) > overdue:
		r.add(Fault, subject, "the machine is not syncing, so users enrolled elsewhere are not guarded here",
			`run "keyprint fleet sync", and see that systemd or cron runs it`)
	default:
		r.add(OK, subject, "this machine is "+m.Machine+", and reaches the database", "")
	}
}
