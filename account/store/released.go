package store

// The files of earlier releases. Tidy converts them once, at the upgrade. Their
// records can still be read, so that no one is locked out while the package is
// half installed, or when the store cannot be written just then.

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// format1 had the account's fields and its one model in one object.
type format1 struct {
	Salt     []byte                       `json:"salt"`
	Check    []byte                       `json:"check"`
	Summary  account.Summary              `json:"summary"`
	Model    string                       `json:"model"`
	Refusals []map[string]json.RawMessage `json:"refusals"`
	Alarms   []account.Alarm              `json:"alarms"`
}

func decodeFormat1(body []byte) (r record, err error) {
	var old format1
	// The fields that are not set below have kept their names and meanings.
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(body, &old), json.Unmarshal(body, &fields)); err != nil || fields == nil {
		return record{}, errors.Join(seal.ErrDamaged, err)
	}
	var rhythms []account.Rhythm
	r.Salt = old.Salt
	if old.Model != "" {
		rhythms = []account.Rhythm{{ID: "model", Summary: old.Summary}}
		r.Models = []modelFile{{ID: "model", Check: old.Check, Name: old.Model}}
	}
	for i, refusal := range old.Refusals {
		if refusal != nil {
			refusal["id"] = fmt.Appendf(nil, `"refusal-%d"`, i)
		}
	}
	for i := range old.Alarms {
		old.Alarms[i].Reason = account.ByRhythm
	}
	var failures [4]error
	fields["rhythms"], failures[0] = json.Marshal(rhythms)
	fields["refusals"], failures[1] = json.Marshal(old.Refusals)
	fields["alarms"], failures[2] = json.Marshal(old.Alarms)
	body, failures[3] = json.Marshal(fields)
	r.Account, err = account.FromFormat2(body)
	return r, errors.Join(err, errors.Join(failures[:]...))
}

// An earlier release that could not write to a folder left a newer record in Run,
// and empty files that are named after used codes.
func (f *folder) overflowPath() string { return filepath.Join(f.disk.Run, decimal(f.uid)) }

func (f *folder) usedCodeDirs() []string {
	return []string{f.overflowPath() + ".used", f.path(".used")}
}

// loadOverflow brings the record of an earlier release up to date. The folder's
// next write keeps the result, and from then on these files are ignored.
func (f *folder) loadOverflow() error {
	if run, err := trusted.Open(f.disk.Run, unix.O_DIRECTORY); err == nil {
		defer run.Close()
		r, v, err := readRecordIn(run, decimal(f.uid))
		if err != nil && !isAbsent(err) && !errors.Is(err, seal.ErrDamaged) {
			return err // The file may hold charges.
		}
		if r.Account.ID() == f.Account.ID() && v.serial > f.version.serial {
			f.record = r
		}
	}
	for _, dir := range f.usedCodeDirs() {
		notes, err := namesIn(dir)
		if err != nil {
			return err
		}
		for _, note := range notes {
			f.Account = f.Account.WithoutFormat2Code(note)
		}
	}
	return nil
}

// convert writes the folder in the present format. One that cannot be written can
// still be read, and is converted by its next write.
func (f *folder) convert() error {
	if f.version.format < Format && f.save(f.profile()) != nil {
		if demand := f.Account.Demand(); demand < account.UnlessAudited || f.tighten(demand) == nil {
			return nil
		}
		// The overflow demands more than the marks say.
		dir := f.disk.Journal()[1]
		return errors.Join(os.MkdirAll(dir, 0o700), touch(filepath.Join(dir, decimal(f.uid)+keyEnd+lockedSuffix)))
	}
	for _, path := range append(f.usedCodeDirs(), f.overflowPath()) {
		_ = os.RemoveAll(path) // If it stays, it is ignored.
	}
	return nil
}

// convertGroups moves the groups that enrol out of Dir.
func (d Disk) convertGroups() error {
	old := filepath.Join(d.Dir, "groups")
	names, err := namesIn(old)
	if err != nil {
		return err
	} else if len(names) == 0 || exists(d.groupsDir()) {
		_ = os.RemoveAll(old) // It was converted earlier, while the disk was read-only.
		return nil
	}
	draft := d.groupsDir() + ".new"
	err = errors.Join(os.MkdirAll(d.Etc, 0o755), os.MkdirAll(draft, 0o700))
	for _, name := range names {
		err = errors.Join(err, touch(filepath.Join(draft, name)))
	}
	if err = errors.Join(err, trusted.SyncDir(draft)); err == nil {
		err = errors.Join(os.Rename(draft, d.groupsDir()), trusted.SyncDir(d.Etc))
	}
	if err == nil {
		_ = os.RemoveAll(old) // On a read-only disk it stays, and is ignored.
	}
	return err
}

// FleetSerial returns the serial that a profile of format 2 had in its fleet. It is
// 0 for any other, and negative for one that was still to be joined.
func (d Disk) FleetSerial(uid uint32) int64 {
	f, err := d.open(uid, false)
	if err != nil {
		return 0
	}
	defer f.close()
	return f.FleetSerial
}

// ReleasedHistories is the directory of the history in which those of format 2
// wait to be converted. Each is a file named ID@USER.
const ReleasedHistories = "released"

// saveHistory takes the history of format 2 out of a folder, if it has one.
func (d Disk) saveHistory(uid uint32) error {
	old := filepath.Join(d.folderPath(uid), "history")
	if !exists(old) {
		return nil
	}
	dir := d.HistoryPath(ReleasedHistories)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Rename(old, filepath.Join(dir, string(NewID())+keyEnd+FileName(d.nameOf(uid))))
}

// nameOf returns the name of a folder's user, by the roster if its record cannot be read.
func (d Disk) nameOf(uid uint32) string {
	if f, err := d.open(uid, false); err == nil {
		defer f.close()
		return f.Account.Names()[0]
	}
	rostered, _ := d.Rostered(func(string) bool { return true }) // Without the roster, the uid will do.
	if i := slices.IndexFunc(rostered, func(o account.Owner) bool { return o.UID == uid }); i >= 0 {
		return rostered[i].Name
	}
	return decimal(uid)
}
