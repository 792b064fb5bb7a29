package registry

// In format 2, each folder had its user's history. The store moves such a file to
// a directory of its own, which cannot lose it. All that wait there are converted
// as one batch, into files that are named after the batch. So a conversion that
// is cut short and run again counts nothing twice.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/store"
)

const batchPrefix, convertedPrefix = "batch-", "converted-"

// ConvertHistories converts the histories that wait. If it cannot, it warns, and they go on waiting.
func (d Disk) ConvertHistories() {
	if err := d.convertHistories(); err != nil && d.Warn != nil {
		d.Warn(fmt.Errorf("the history of an earlier release is not converted yet: %w", err))
	}
}

func (d Disk) convertHistories() error {
	dir, err := os.Open(d.HistoryPath(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return os.NewSyscallError("flock", err)
	}
	waiting := d.HistoryPath(store.ReleasedHistories)
	if _, absent := os.Lstat(waiting); absent == nil {
		if err := os.Rename(waiting, d.HistoryPath(batchPrefix+string(store.NewID()))); err != nil {
			return err
		}
	}
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, batchPrefix) {
			err = errors.Join(err, d.convertBatch(dir, name))
		} else if strings.HasPrefix(name, convertedPrefix) {
			err = errors.Join(err, os.RemoveAll(d.HistoryPath(name)))
		}
	}
	return err
}

func (d Disk) convertBatch(dir *os.File, batch string) error {
	const mostInMemory = 32 << 20
	files, err := os.ReadDir(d.HistoryPath(batch))
	earlier, _ := filepath.Glob(d.HistoryPath("*." + batch))
	for _, path := range earlier {
		err = errors.Join(err, os.Remove(path))
	}
	days, size := map[string][]byte{}, 0
	for i := 0; i < len(files) && err == nil; i++ {
		var text []byte
		text, err = os.ReadFile(d.HistoryPath(filepath.Join(batch, files[i].Name())))
		id, user, _ := strings.Cut(files[i].Name(), "@")
		for n, t := range parseFormat2History(string(text)) {
			t.ID, t.User = fmt.Sprint(id, "-", n), user
			file := store.DayName(t.When) + "." + batch
			days[file] = store.AppendLine(days[file], t.Record, t.Count)
		}
		size += len(text)
		if err == nil && (size > mostInMemory || i == len(files)-1) {
			err = d.appendAll(days)
			days, size = map[string][]byte{}, 0
		}
	}
	if err == nil {
		err = os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
	}
	if err != nil {
		return err
	}
	scrap := d.HistoryPath(convertedPrefix + batch)
	return errors.Join(os.Rename(d.HistoryPath(batch), scrap), dir.Sync(), os.RemoveAll(scrap))
}

func (d Disk) appendAll(days map[string][]byte) error {
	for name, lines := range days {
		file, err := os.OpenFile(d.HistoryPath(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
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
