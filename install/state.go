package install

import (
	"encoding/json"
	"os"
	"os/signal"
	"path"

	"golang.org/x/sys/unix"

	"keyprint/account/trusted"
)

const (
	storeDir = "/var/lib/keyprint"
	// stateDir exists only while a command is editing files or a change is on trial.
	stateDir = storeDir + "/install"
)

// saveState writes one of the files in stateDir.
func saveState[State Trial | unfinished](file string, state State) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return err
	}
	if err := trusted.SyncDir(storeDir); err != nil {
		return err
	}
	return trusted.Replace(file, data, 0o600)
}

// dropState removes one of the files in stateDir, and the directory with its last file.
func dropState(file string) error {
	err := removeIfThere(file)
	_ = os.Remove(stateDir) // This fails while another file is there.
	return err
}

// removeIfThere removes files so that they stay removed after a power cut.
func removeIfThere(files ...string) error {
	for _, file := range files {
		// Looking first avoids an error on a read-only file system.
		if _, err := os.Lstat(file); err != nil {
			continue
		}
		if err := os.RemoveAll(file); err != nil {
			return err
		}
		if err := trusted.SyncDir(path.Dir(file)); err != nil {
			return err
		}
	}
	return nil
}

// exclusively keeps two keyprint commands from editing at once. Only root can
// open the lock, so no user can hold up a revert.
func exclusively(edit func() error) error {
	lock, err := os.OpenFile("/run/keyprint-install.lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	// Ctrl-C, a hang-up and kill are ignored: the edits take a moment, and half of them help no one.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, unix.SIGINT, unix.SIGHUP, unix.SIGTERM, unix.SIGQUIT, unix.SIGPIPE)
	defer signal.Stop(ignored)
	return edit()
}
