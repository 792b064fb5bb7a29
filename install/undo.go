package install

import (
	"errors"
	"fmt"
	"slices"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// undo takes back, in d, what the trial changed and nothing else. It returns
// what the admin should know.
func (t Trial) undo(d *draft.Draft) (notes []string, err error) {
	earlier := d.Clone()
	if err := restoreFiles(earlier, t.Changes); err != nil || editedSince(d, t.Changes) {
		return t.undoAroundEdits(d, earlier)
	}
	*d = *earlier
	return nil, pamstack.UpdateShared(d)
}

// undone says whether nothing of the trial's change is left.
func (t Trial) undone() bool {
	d := machine()
	_, err := t.undo(d)
	return err == nil && len(d.Changes()) == 0
}

// restoreFiles gives each file the content that it had before its change.
func restoreFiles(d *draft.Draft, changes []draft.Change) (err error) {
	for _, c := range slices.Backward(changes) {
		err = errors.Join(err, d.Set(c.Path, c.Before))
	}
	return err
}

// editedSince says whether someone else has edited a file after its change.
func editedSince(d *draft.Draft, changes []draft.Change) bool {
	return slices.ContainsFunc(changes, func(c draft.Change) bool {
		now, _ := d.Read(c.Path)
		return now != c.After && now != c.Before
	})
}

// undoAroundEdits is undo for files that cannot simply be put back, because the
// admin's edits would be lost. It removes the guards that the trial added, and
// gives the others the fallback that they have in earlier.
func (t Trial) undoAroundEdits(d, earlier *draft.Draft) (notes []string, err error) {
	listed := readRecord(d)
	added := Scope{Gate: t.Scope.Gate && sshd.System.GateGroup(earlier) == ""}
	var older []string
	for _, name := range t.Scope.Services {
		if stack, _ := pamstack.Load(earlier, name, "auth"); stack.NamesKeyprint() {
			older = append(older, name)
		} else {
			added.Services = append(added.Services, name)
		}
	}
	err = errors.Join(t.restoreSSHD(d, earlier), unguard(d, added))
	for _, name := range includedFirst(d, older) {
		if failed := restoreFallback(d, earlier, name); failed != nil {
			notes = append(notes, fmt.Sprintf("%s is no longer guarded, because its earlier guard does not fit "+
				"its edited stack: %v.", name, failed))
		}
	}
	// An entry that is no longer listed was disabled by the admin during the trial, and stays so.
	restored := readRecord(d)
	for name, value := range readRecord(earlier) {
		if listed.has(name) {
			restored[name] = value
		}
	}
	return notes, errors.Join(err, restored.write(d), pamstack.UpdateShared(d))
}

// restoreSSHD puts sshd's files back if none has been edited. Otherwise it only
// returns the gate to its earlier group.
func (t Trial) restoreSSHD(d, earlier *draft.Draft) error {
	changes := sshd.System.ConfigChanges(t.Changes)
	if !editedSince(d, changes) {
		return restoreFiles(d, changes)
	}
	if was, now := sshd.System.GateGroup(earlier), sshd.System.GateGroup(d); was != "" && now != "" && was != now {
		_, err := sshd.System.EnableGate(d, was)
		return err
	}
	return nil
}

// restoreFallback gives a guarded service the fallback that it has in earlier.
// If that fails, the service is left unguarded, since the trial's guard may be
// what keeps the admin out.
func restoreFallback(d, earlier *draft.Draft, name string) error {
	was, _ := pamstack.Load(earlier, name, "auth")
	if now, _ := pamstack.Load(d, name, "auth"); !now.NamesKeyprint() || now.Fallback() == was.Fallback() {
		return nil
	}
	options := pamstack.Options{Fallback: was.Fallback()}
	if fallback, err := options.FallbackLine(); err == nil {
		options.Waive = was.Demands(fallback)
	}
	if _, err := guardService(d, name, options); err != nil {
		return err
	}
	addNotices(d, []string{name}) // Any note about them was shown when the service was first enabled.
	return nil
}
