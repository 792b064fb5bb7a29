package install

import (
	"keyprint/install/sshd"
)

// FollowSSHD makes keyboard-interactive follow the admin's PasswordAuthentication
// again, and says whether that changed a file. If so, and running is not 0, it
// reloads the sshd with that process id.
//
// It runs whenever systemd starts or reloads sshd. It must not wait for the lock,
// since an enable that holds the lock may be waiting for that very start.
func FollowSSHD(running int) (changed bool, err error) {
	d := machine()
	if err := sshd.System.FollowPasswords(d); err != nil || len(d.Changes()) == 0 {
		return false, err
	}
	if err := applyAll(d.Changes()); err != nil {
		return false, err
	}
	if running != 0 {
		err = sshd.System.HangUp(running)
	}
	return true, err
}
