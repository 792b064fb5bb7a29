package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"keyprint/install/draft"
)

const trialFile = stateDir + "/trial.json"

// ErrNoTrial means that no change waits for confirmation.
var ErrNoTrial = errors.New(`no change is on trial; "keyprint doctor" shows what is guarded`)

// Trial is an enable that is undone unless it is confirmed in time.
type Trial struct {
	Deadline time.Time      `json:"deadline"`
	Scope    Scope          `json:"scope"`
	Changes  []draft.Change `json:"changes"`
}

// Pending returns the trial that is under way, or nil.
func Pending() (*Trial, error) {
	data, err := os.ReadFile(trialFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var t Trial
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return nil, fmt.Errorf(`cannot read %s: %w; run "keyprint confirm" to drop it`, trialFile, err)
	}
	return &t, nil
}

// CheckNoTrial refuses a new change while an earlier one is on trial.
func CheckNoTrial() error {
	if waiting, err := Pending(); waiting == nil {
		return err
	}
	return errors.New(`an earlier change is on trial; run "keyprint confirm" or "keyprint revert" first`)
}

// startTrial records the trial, starts its timer, and says what to do next.
func startTrial(t Trial) (string, error) {
	if err := saveState(trialFile, t); err != nil {
		return "", err
	}
	overReboot, err := startTimer()
	return fmt.Sprintf(`This is undone at %s, even if you log out, unless you run "keyprint confirm". `+
		"First try a new login. %s", t.Deadline.Format("15:04:05 MST"), overReboot), err
}

// endTrial forgets the trial. Its timer notices, and exits.
func endTrial() error {
	return errors.Join(dropState(trialFile), removeTimer())
}

func endTrialIfUndone() error {
	if trial, _ := Pending(); trial != nil && trial.undone() {
		return endTrial()
	}
	return nil
}

// Confirm keeps the change that is on trial, and returns what it guards.
func Confirm() (kept Scope, err error) {
	err = exclusively(func() error {
		recoverLocked()
		t, unreadable := Pending()
		if t == nil && unreadable == nil {
			return ErrNoTrial
		}
		if t != nil {
			kept = t.Scope
		}
		return endTrial()
	})
	return kept, err
}

// Revert undoes the change that is on trial, and returns what it guarded and
// what the admin should know. With wait, it does so at the deadline, unless the
// trial ends first.
func Revert(wait bool) (undone Scope, notes []string, err error) {
	t, err := Pending()
	if t == nil {
		return Scope{}, nil, errors.Join(err, ErrNoTrial)
	}
	stillOn := func() bool {
		now, err := Pending()
		return err != nil || now != nil && now.Deadline.Equal(t.Deadline)
	}
	// The monotonic clock keeps a clock that is set back from putting the revert off.
	limit := time.Now().Add(time.Until(t.Deadline))
	for wait && time.Now().Before(limit) && time.Now().Before(t.Deadline) && stillOn() {
		time.Sleep(min(time.Second, time.Until(limit)))
	}
	err = exclusively(func() error {
		if !stillOn() {
			return ErrNoTrial
		}
		notes = recoverLocked()
		if !stillOn() {
			return nil
		}
		d := machine()
		warnings, incomplete := t.undo(d)
		reloaded, err := applyRemoval("revert", ordered(d))
		notes = slices.Concat(notes, warnings, reloaded)
		if incomplete != nil || err != nil {
			return errors.Join(incomplete, err)
		}
		return endTrial()
	})
	return t.Scope, notes, err
}
