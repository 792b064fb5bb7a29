package install

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// Plan is a set of edits that has not been made yet.
type Plan struct {
	Scope   Scope
	Changes []draft.Change
	// Notes are consequences that the admin should read first.
	Notes []string
	// LibpamRuns counts the logins that libpam ran to prove the new stacks.
	LibpamRuns int

	again      func() (Plan, error) // again makes the same plan afresh.
	incomplete error                // incomplete says what could not be planned.
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// ordered returns d's changes so that, wherever a crash stops them, no stack
// includes a missing file.
func ordered(d *draft.Draft) []draft.Change {
	turn := func(c draft.Change) int {
		switch {
		case !pamstack.IsSupport(c.Path):
			return 1
		case c.After.Exists:
			return 0
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(d.Changes()), func(a, b draft.Change) int { return turn(a) - turn(b) })
}

// Enable makes all the edits or none. With a positive revertAfter, they are
// undone at the deadline unless Confirm is called. The notes are for the admin.
func (p Plan) Enable(revertAfter time.Duration) (notes []string, deadline time.Time, err error) {
	err = p.ifCurrent(func() error {
		if err := CheckNoTrial(); err != nil {
			return err
		}
		takeBack := unfinished{Command: "enable"}
		for _, c := range slices.Backward(p.Changes) {
			takeBack.Remedy = append(takeBack.Remedy, c.Reversed())
		}
		err := takeBack.save()
		if err == nil && revertAfter > 0 {
			// The way back is in place before anything can go wrong.
			var note string
			deadline = time.Now().Add(revertAfter)
			note, err = startTrial(Trial{Deadline: deadline, Scope: p.Scope, Changes: p.Changes})
			notes = []string{note}
		}
		if err == nil {
			err = applyAll(p.Changes)
		}
		if err != nil {
			return errors.Join(err, endTrial(), dropState(unfinishedFile))
		}
		notes = append(p.Reload(), notes...)
		return dropState(unfinishedFile)
	})
	return notes, deadline, err
}

// Reload has sshd read its config if the plan guards SSH. That is needed even
// if no file changes: the checks went by the config on disk, which the admin
// may have edited after sshd last read it.
func (p Plan) Reload() (notes []string) {
	if p.Scope.Gate || slices.Contains(p.Scope.Services, "sshd") {
		return sshd.System.Reload()
	}
	return nil
}

func applyAll(changes []draft.Change) error {
	var err error
	done := 0
	for ; done < len(changes) && err == nil; done++ {
		err = changes[done].Apply("/")
	}
	if err == nil {
		done, err = len(changes)+1, sshd.System.Test(changes)
	}
	if err == nil {
		return nil
	}
	for _, c := range slices.Backward(changes[:done-1]) {
		if stuck := c.Reversed().Apply("/"); stuck != nil {
			return fmt.Errorf(`%w; undoing failed too (%w): run "keyprint disable --all"`, err, stuck)
		}
	}
	return fmt.Errorf("%w; nothing was changed", err)
}

// Disable makes as many of the edits as it can, and returns what the admin should know.
func (p Plan) Disable() (notes []string, err error) {
	err = p.ifCurrent(func() error {
		var failed error
		notes, failed = applyRemoval("disable", p.Changes)
		failed = errors.Join(p.incomplete, failed)
		switch {
		case failed != nil:
			return failed
		case p.Scope.All:
			return endTrial()
		}
		return endTrialIfUndone()
	})
	return notes, err
}

// applyRemoval makes as many as it can of the edits that take keyprint out.
func applyRemoval(command string, changes []draft.Change) (notes []string, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	_ = unfinished{command, changes}.save() // A full or read-only /var must not block the way out.
	err = applyEach(changes)
	notes = sshd.System.ReloadAfter(changes)
	_ = dropState(unfinishedFile)
	return notes, err
}

func applyEach(changes []draft.Change) error {
	var err error
	for _, c := range changes {
		// A stack that could not be rewritten still needs the files that it includes.
		if err == nil || !pamstack.IsSupport(c.Path) {
			err = errors.Join(err, c.Apply("/"))
		}
	}
	return err
}

// ifCurrent runs apply unless the machine has changed while the admin read the plan.
func (p Plan) ifCurrent(apply func() error) error {
	return exclusively(func() error {
		recoverLocked() // Another command may have been killed while the admin read.
		fresh, err := p.again()
		if err != nil {
			return err
		}
		if !slices.Equal(fresh.Changes, p.Changes) {
			return errors.New("the files were edited meanwhile, so nothing was changed; run the command again")
		}
		return apply()
	})
}
