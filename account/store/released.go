package store

// The files of earlier releases. Tidy converts them once, at the upgrade. Their
// records can still be read, so that no one is locked out while the package is
// half installed, or when the store cannot be written just then.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"keyprint/account"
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
	var fields map[string]json.RawMessage // those that are not set below have kept their names and meanings
	if err := errors.Join(json.Unmarshal(body, &old), json.Unmarshal(body, &fields)); err != nil || fields == nil {
		return record{}, err
	}
	var rhythms []account.Rhythm
	if r.Salt = old.Salt; old.Model != "" {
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

// convertOverflow puts into the journal what an earlier release could not write
// to a user's folder: a newer record in Run, and files named after used codes.
func (d Disk) convertOverflow(uid uint32) error {
	key := decimal(uid)
	overflow := filepath.Join(d.Run, key)
	usedDirs := []string{overflow + ".used", filepath.Join(d.folderPath(uid), ".used")}
	if !exists(overflow) && !exists(usedDirs[0]) && !exists(usedDirs[1]) {
		return nil
	}
	f, err := d.open(uid, false)
	if err != nil {
		return nil // status and doctor report it
	}
	defer f.close()
	if run, err := trusted.Open(d.Run, unix.O_DIRECTORY); err == nil {
		defer run.Close()
		r, v, err := readRecordIn(run, key)
		if err == nil && r.Account.ID() == f.Account.ID() && (v.serial > f.version.serial || f.version.format == Format) {
			if err := d.Journal().Append(key, Waiting{}, account.ReleasedEntry(NewID(), d.Now(), r.Account)); err != nil {
				return err
			}
		}
		if err := removeIfThere(overflow); err != nil {
			return err
		}
	}
	for _, dir := range usedDirs {
		hashes, err := namesIn(dir)
		for _, hash := range hashes {
			if failed := d.Journal().Append(key, Waiting{}, account.UsedCodeEntry(hash)); !errors.Is(failed, fs.ErrExist) {
				err = errors.Join(err, failed)
			}
		}
		if err != nil {
			return err
		}
		_ = os.RemoveAll(dir) // on a read-only disk it stays, and is converted again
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
		_ = os.RemoveAll(old) // it has been converted, on a disk that was read-only then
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
		_ = os.RemoveAll(old) // on a read-only disk it stays, and is ignored
	}
	return err
}
