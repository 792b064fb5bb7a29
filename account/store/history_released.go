package store

// In format 2, each folder had its user's history. Such a file is first moved to
// history/released, which cannot lose it. All that wait there are then converted
// as one batch, into files that are named after the batch. So a conversion that
// is cut short and run again counts nothing twice.

import (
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

const waitingHistories, batchPrefix = "released", "batch-"

// saveHistory takes the history of format 2 out of a folder, if it has one.
func (d Disk) saveHistory(uid uint32) error {
	old := filepath.Join(d.folderPath(uid), "history")
	if !exists(old) {
		return nil
	}
	dir := d.historyPath(waitingHistories)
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
	rostered, _ := d.Rostered(func(string) bool { return true }) // the uid will do
	if i := slices.IndexFunc(rostered, func(o account.Owner) bool { return o.UID == uid }); i >= 0 {
		return rostered[i].Name
	}
	return decimal(uid)
}

// convertHistories converts whatever saveHistory has saved.
func (d Disk) convertHistories() error {
	dir, err := os.Open(d.historyPath(""))
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return os.NewSyscallError("flock", err)
	}
	if waiting := d.historyPath(waitingHistories); exists(waiting) {
		if err := os.Rename(waiting, d.historyPath(batchPrefix+string(NewID()))); err != nil {
			return err
		}
	}
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, batchPrefix) {
			err = errors.Join(err, d.convertBatch(dir, name))
		}
	}
	return err
}

func (d Disk) convertBatch(dir *os.File, batch string) error {
	const mostInMemory = 32 << 20
	names, err := namesIn(d.historyPath(batch))
	earlier, _ := filepath.Glob(d.historyPath("*." + batch))
	for _, path := range earlier {
		err = errors.Join(err, os.Remove(path))
	}
	days, size := map[string][]byte{}, 0
	for i := 0; i < len(names) && err == nil; i++ {
		var text []byte
		text, err = os.ReadFile(d.historyPath(filepath.Join(batch, names[i])))
		id, user, _ := strings.Cut(names[i], keyEnd)
		for n, t := range parseFormat2History(string(text)) {
			t.ID, t.User = fmt.Sprint(id, "-", n), user
			file := dayName(t.When) + "." + batch
			days[file] = appendLine(days[file], t)
		}
		if size += len(text); err == nil && (size > mostInMemory || i == len(names)-1) {
			err = d.appendAll(days)
			days, size = map[string][]byte{}, 0
		}
	}
	if err == nil {
		err = os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
	}
	if err != nil {
		return fmt.Errorf("the history of an earlier release is not converted yet: %w", err)
	}
	scrap := filepath.Join(d.Dir, scrapPrefix+batch)
	return errors.Join(os.Rename(d.historyPath(batch), scrap), dir.Sync(), os.RemoveAll(scrap))
}

func (d Disk) appendAll(days map[string][]byte) error {
	for name, lines := range days {
		file, err := os.OpenFile(d.historyPath(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(lines)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// parseFormat2History reads lines of a time, a count, a kind, a reason and a
// quoted service. It skips any that a crash has cut short.
func parseFormat2History(text string) (tallies []Tally) {
	for line := range strings.Lines(text) {
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		if len(f) < 5 {
			continue
		}
		when, badTime := strconv.ParseInt(f[0], 10, 64)
		count, badCount := strconv.ParseUint(f[1], 10, 31)
		if service, err := strconv.Unquote(f[4]); errors.Join(err, badTime, badCount) == nil {
			r := account.Record{When: time.Unix(when, 0), Service: service}
			r.Kind, r.Reason = account.Kind(f[2]), account.Reason(f[3])
			tallies = append(tallies, Tally{r, int(count)})
		}
	}
	return tallies
}
