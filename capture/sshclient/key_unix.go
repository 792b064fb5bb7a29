//go:build unix

package sshclient

import (
	"fmt"
	"os"
)

// createPrivate makes a new file that only this user can open.
func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// checkPrivate refuses a key that is open to other users, as ssh does.
func checkPrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is open to other users; delete it, or run chmod 600 on it", path)
	}
	return err
}
