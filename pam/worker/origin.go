package worker

import (
	"time"

	"keyprint/pam"
	"keyprint/pam/host"
)

// sshdGrace is the default of sshd's LoginGraceTime.
const sshdGrace = 2 * time.Minute

// origin returns the address of the remote session that su or sudo runs in, or "".
func origin(link *pam.Link) string {
	if session := host.Trace(link.Host()); !session.Ended {
		return session.Host
	}
	return ""
}

// deadline returns when the host will give this login up, or zero for never. It
// must be asked as soon as the call has come.
func deadline(_ *pam.Link, call pam.Call) time.Time {
	if call.Alarm > 0 {
		return time.Now().Add(call.Alarm)
	}
	// For keyboard-interactive, sshd calls PAM in a child that has no alarm.
	if age, known := host.SessionAge(); known && call.TTY == "ssh" {
		return time.Now().Add(sshdGrace - age)
	}
	return time.Time{}
}
