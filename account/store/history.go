package store

// The history has a file for each day, in UTC, with one record to a line. It is
// apart from the users' folders, so that it outlasts their accounts. Files are
// only appended to, so a writer needs no lock, and no flood reaches an earlier day.
// Package registry reads them.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
)

// HistoryDays is how many days the history keeps. Only days with a record count,
// so a clock that jumps ahead deletes no more than one.
const HistoryDays = 400

// LeftOut is the kind of a record which says that more records of the kind in its
// Reason have come than the history keeps.
const LeftOut account.Kind = "left-out"

const (
	// Once a day's file has busyDay bytes, a user's records of one kind are left
	// out while its last floodWindow bytes hold floodRecords of them.
	busyDay, floodWindow, floodRecords = 4 << 20, 256 << 10, 100
	// A day's file of fullDay bytes takes nothing but changes.
	fullDay = 256 << 20

	longestField = 1024
	// RenamesFile is the file that has a copy of each record of a rename.
	RenamesFile = "renames"
)

// HistoryPath returns the path of one of the history's files.
func (d Disk) HistoryPath(name string) string { return filepath.Join(d.Dir, "history", name) }

// DayName returns the name of the file that takes the records of a time.
func DayName(when time.Time) string { return when.UTC().Format(time.DateOnly) }

// Append adds each record to the file of its day. It syncs nothing, and goes on after a failure.
func (d Disk) Append(records []account.Record) (failures error) {
	// If a directory cannot be made, the file's own error says what is wrong.
	_, _ = os.Mkdir(d.Dir, 0o700), os.Mkdir(d.HistoryPath(""), 0o700)
	for _, r := range records {
		failures = errors.Join(failures, d.appendTo(DayName(r.When), r))
		if r.Kind == account.Changed && r.Reason == account.Renamed {
			failures = errors.Join(failures, d.appendTo(RenamesFile, r))
		}
	}
	return failures
}

func (d Disk) appendTo(name string, r account.Record) error {
	file, err := os.OpenFile(d.HistoryPath(name), os.O_RDWR|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size, tail := info.Size(), make([]byte, 1)
	if size >= busyDay {
		tail = make([]byte, floodWindow)
	}
	var line []byte
	if size == 0 {
		d.pruneHistory()
	} else if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return err
	} else if tail[len(tail)-1] != '\n' { // A full disk or a crash has cut the last line short.
		line = append(line, '\n')
	}
	if r, kept := limitFlood(r, size, tail); kept {
		_, err = file.Write(AppendLine(line, r, 1))
	}
	return err
}

// limitFlood returns the record that a file of this size and with this end is to
// take for r, if any. Each kind has its own limit, so that a flood of refusals
// hides no login that got in.
func limitFlood(r account.Record, size int64, tail []byte) (_ account.Record, kept bool) {
	like := func(kind string) int {
		return bytes.Count(tail, fmt.Appendf(nil, "\t%s\t%s\t", HistoryField(r.User), kind))
	}
	switch {
	case r.Kind == account.Changed:
		return r, true
	case size >= fullDay:
		return r, false
	case like(string(r.Kind)) < floodRecords:
		return r, true
	}
	note := account.Record{ID: r.ID, When: r.When, User: r.User, Kind: LeftOut, Reason: account.Reason(r.Kind)}
	return note, like(string(LeftOut)+"\t"+string(r.Kind)) == 0
}

// AppendLine writes a record as fields with tabs between them. The time, the user
// and what is counted come first.
func AppendLine(line []byte, r account.Record, count int) []byte {
	line = strconv.AppendInt(line, r.When.UnixMilli(), 10)
	for _, text := range [...]string{
		r.User, string(r.Kind), string(r.Reason), r.Service, r.Machine, strconv.Itoa(count),
		string(r.Place), r.Address, string(r.Login), r.By, r.Detail, r.ID,
	} {
		line = append(append(line, '\t'), HistoryField(text)...)
	}
	return append(line, '\n')
}

// HistoryField quotes a text only if it could be mistaken otherwise.
func HistoryField(text string) string {
	text = text[:min(len(text), longestField)]
	if strings.ContainsAny(text, "\t\n\"") {
		return strconv.Quote(text)
	}
	return text
}

// DayFiles returns the names of the files of each day, oldest first. A day has
// more than one if an earlier release's history was converted.
func (d Disk) DayFiles() (days [][]string, err error) {
	names, err := namesIn(d.HistoryPath(""))
	slices.Sort(names)
	var last string
	for _, name := range names {
		day, _, _ := strings.Cut(name, ".")
		if _, err := time.Parse(time.DateOnly, day); err != nil {
			continue
		} else if day != last {
			days, last = append(days, nil), day
		}
		days[len(days)-1] = append(days[len(days)-1], name)
	}
	return days, err
}

func (d Disk) pruneHistory() {
	days, _ := d.DayFiles() // Tomorrow's first record tries again.
	for _, name := range slices.Concat(days[:max(0, len(days)-HistoryDays)]...) {
		_ = os.Remove(d.HistoryPath(name))
	}
}
