package fleet

// Release 0.2.0 kept a copy of an account in the machine's own store, and a note of
// each of the others. This file moves both into the cache, where they guard their
// users until the database answers.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/seal"
	"keyprint/account/store"
)

const noteSuffix = ".note"

func (m Machine) releasedPath(parts ...string) string {
	return filepath.Join(m.Disk.Dir, "fleet", filepath.Join(parts...))
}

// convertReleased deletes nothing until all has been converted, so it can be run again.
func (m Machine) convertReleased(member fleet.Member) error {
	all, err := m.listings()
	if err != nil {
		return err
	}
	var copies []account.Owner
	for _, l := range all {
		// A login between the upgrade and now may have written the copy in the new format.
		if l.Fault == nil &&
			(m.Disk.FleetSerial(l.Owner.UID) > 0 || m.note(l.Owner.Name).Account.ID() == l.Account.ID()) {
			copies = append(copies, l.Owner)
		}
	}
	notes, _ := filepath.Glob(m.releasedPath("users", "*"+noteSuffix))
	spools, _ := filepath.Glob(m.releasedPath("history*"))
	if len(copies)+len(notes)+len(spools) == 0 {
		return nil
	}
	if err := errors.Join(m.Agent.Stop(), os.MkdirAll(filepath.Dir(fleet.MemberPath), 0o755),
		agent.Prepare(fleet.System)); err != nil {
		return err
	}
	for _, who := range copies {
		err = errors.Join(err, m.convertCopy(who, member.Machine))
	}
	for i, path := range notes {
		notes[i] = strings.TrimSuffix(filepath.Base(path), noteSuffix)
		if err == nil {
			err = saveUnconfirmed(notes[i], m.note(notes[i]))
		}
	}
	for _, path := range spools {
		err = errors.Join(err, convertSpool(path, m.Disk.Now()))
	}
	if err = errors.Join(err, agent.Flush(fleet.System)); err != nil {
		return err
	}
	return m.deleteReleased(copies, notes, spools)
}

func (m Machine) deleteReleased(copies []account.Owner, noted, spools []string) (failures error) {
	for _, who := range copies {
		failures = errors.Join(failures, m.Disk.Discard(who))
		for _, path := range append(m.forkPaths(who.UID), filepath.Join(m.Disk.Run, fmt.Sprint(who.UID))) {
			failures = errors.Join(failures, os.RemoveAll(path))
		}
	}
	for _, name := range noted {
		if l, absent := m.Disk.Filed(name); absent == nil && errors.Is(l.Fault, store.ErrLost) {
			failures = errors.Join(failures, m.Disk.Discard(l.Owner)) // Only its name was on the roster.
		}
	}
	if failures != nil {
		return failures
	}
	for _, path := range append(spools, m.releasedPath("users"), m.releasedPath("synced")) {
		failures = errors.Join(failures, os.RemoveAll(path))
	}
	return failures
}

// note returns the profile that release 0.2.0 noted for a name. It is zero if there is no note, or if
// the note cannot be read.
func (m Machine) note(name string) (p store.Profile) {
	var note struct {
		Account json.RawMessage `json:"account"`
		Timings seal.Timings    `json:"timings"`
	}
	text, _ := os.ReadFile(m.releasedPath("users", store.FileName(name)+noteSuffix))
	if json.Unmarshal(text, &note) == nil {
		p.Account, _ = account.FromFormat2(note.Account)
		p.Timings.Salt = note.Timings.Salt
	}
	return p
}

func (m Machine) forkPaths(uid uint32) []string {
	name := fmt.Sprint(uid, ".fork")
	return []string{filepath.Join(m.Disk.Run, name), m.releasedPath(name)}
}

// forkBase returns a copy as it was before an outage changed it, if one did.
func (m Machine) forkBase(who account.Owner, copied account.Account) (base account.Account, forked bool) {
	for _, path := range m.forkPaths(who.UID) {
		var fork struct {
			Base json.RawMessage `json:"base"`
		}
		text, absent := os.ReadFile(path)
		forked = forked || absent == nil
		if json.Unmarshal(text, &fork) == nil {
			base, _ = account.FromFormat2(fork.Base)
			if base.ID() == copied.ID() {
				return base, true
			}
		}
	}
	// The note is no newer than the fork was, so nothing that the copy has gained is missed.
	return m.note(who.Name).Account, forked || m.Disk.FleetSerial(who.UID) <= 0
}

func (m Machine) convertCopy(who account.Owner, machine string) error {
	p, waiting, err := store.ReadWithJournal(m.Disk, who)
	p.Account = waiting.Over(p.Account, true)
	if err != nil {
		return err
	}
	if base, forked := m.forkBase(who, p.Account); forked {
		entry := account.ForkEntry(store.NewID(), m.Disk.Now(), machine, base, p.Account)
		if err := fleet.System.Journal()[:1].Append(who.Name, store.Waiting{}, entry); err != nil {
			return err
		}
	}
	return errors.Join(agent.SaveHolder(fleet.System, fleet.Holder{Account: who.Name, Owner: who}),
		saveUnconfirmed(who.Name, p), fleet.System.Markers.Publish(store.UIDKey(who.UID), p.Account.Demand()))
}

// saveUnconfirmed puts a profile into the cache as an unconfirmed row, but keeps a row that the cache
// has already. A profile that could not be read becomes a row that cannot be read, which keeps its
// user guarded.
func saveUnconfirmed(name string, p store.Profile) error {
	row, err := fleet.System.Row(name)
	if err != nil || row.Serial == 0 {
		if row, err = fleet.Change(store.Profile{Key: name}, p); err != nil {
			return err
		}
		row.Serial, row.ModelsSerial = agent.Unconfirmed, agent.Unconfirmed
		if len(row.Models) == 0 {
			row.Models = nil
		}
	}
	return agent.Save(fleet.System, row)
}

func convertSpool(path string, now account.Moment) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var records []account.Record
	for line := range bytes.Lines(text) {
		var old struct {
			account.Record
			Name string    `json:"name"`
			At   time.Time `json:"at"`
		}
		if json.Unmarshal(line, &old) == nil {
			old.User, old.When = old.Name, old.At
			records = append(records, old.Record)
		}
	}
	return fleet.System.Append(now, records)
}
