package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"keyprint/account/trusted"
	"keyprint/install/draft"
	"keyprint/install/pamproof"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// Each file is replaced atomically, but a command edits several. While it does,
// unfinishedFile holds the edits that make the machine whole again: those that
// take back an enable, or those that finish a disable or a revert.
const unfinishedFile = stateDir + "/unfinished.json"

type unfinished struct {
	Command string         `json:"command"`
	Remedy  []draft.Change `json:"remedy"`
}

func (u unfinished) save() error { return saveState(unfinishedFile, u) }

// Recover makes the machine whole after a command was cut short by a kill or a
// power cut. It returns a note on what it did, if there was anything to do. It
// runs at boot, and before each command that edits.
func Recover() (notes []string, err error) {
	err = exclusively(func() error {
		notes = recoverLocked()
		return nil
	})
	return notes, err
}

// recoverLocked is Recover for a caller that holds the lock. It reports a
// failure only in its notes, so that nothing stands in the way of a disable.
func recoverLocked() (notes []string) {
	pamproof.RemoveAbandoned()
	// A disable on a full /var saves no remedy, so /etc/pam.d is always looked at.
	for _, dir := range []string{stateDir, path.Dir(unitFile), pamstack.Dir} {
		trusted.RemovePending(dir)
	}
	if _, err := os.Lstat(trialFile); errors.Is(err, fs.ErrNotExist) {
		_ = endTrial() // The timer of a trial that has ended does nothing, so a failure is harmless.
	}
	data, err := os.ReadFile(unfinishedFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var u unfinished
	if err == nil {
		err = json.Unmarshal(data, &u)
	}
	if err == nil {
		err = u.applyRemedy()
	}
	// An error of the system, such as a read-only /etc, may pass, so the remedy is kept for the next time.
	if _, mayPass := errors.AsType[syscall.Errno](err); !mayPass {
		err = errors.Join(err, dropState(unfinishedFile))
	}
	note := "An earlier " + u.Command + " was cut short, and is now finished."
	switch {
	case err != nil:
		note = fmt.Sprintf(`An earlier command was cut short, and could not be put right: %v. Run "keyprint doctor".`,
			err)
	case u.Command == "enable":
		note = "An earlier enable was cut short, and is now taken back."
	}
	return append([]string{note}, sshd.System.ReloadAfter(u.Remedy)...)
}

func (u unfinished) applyRemedy() error {
	for _, c := range u.Remedy {
		trusted.RemovePending(path.Dir(c.Path))
	}
	return errors.Join(applyEach(u.Remedy), endTrialIfUndone())
}

// checkUnfinished reports a command that was cut short.
func (r *Report) checkUnfinished() {
	if _, err := os.Lstat(unfinishedFile); err != nil {
		return
	}
	// A command that is still at work holds the lock, and will have removed the file when it lets go.
	_ = exclusively(func() error {
		if _, err := os.Lstat(unfinishedFile); err == nil {
			r.add(Fault, "PAM", "an enable or a disable was cut short", "run it again")
		}
		return nil
	})
}
