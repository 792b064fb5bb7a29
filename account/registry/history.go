package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/store"
)

const (
	lineFields = 13
	// countedFields are those from the kind to the count.
	countedFields = 5
	followPause   = 250 * time.Millisecond
)

// parseLine undoes store.AppendLine. It refuses a line that was cut short.
func parseLine(line string) (t Tally, whole bool) {
	f := strings.Split(line, "\t")
	if len(f) != lineFields {
		return t, false
	}
	for i := range f {
		f[i] = unquoted(f[i])
	}
	when, badTime := strconv.ParseInt(f[0], 10, 64)
	count, badCount := strconv.ParseUint(f[6], 10, 31)
	t.Record = account.Record{
		When: time.UnixMilli(when), User: f[1], Kind: account.Kind(f[2]), Reason: account.Reason(f[3]),
		Service: f[4], Machine: f[5], Place: account.Place(f[7]), Address: f[8], Login: account.ID(f[9]),
		By: f[10], Detail: f[11], ID: f[12],
	}
	t.Count = int(count)
	return t, badTime == nil && badCount == nil
}

func unquoted(field string) string {
	if strings.HasPrefix(field, `"`) {
		field, _ = strconv.Unquote(field)
	}
	return field
}

// reader goes through the lines that a query may want, each of them once.
type reader struct {
	disk Disk
	Query
	// renames has the records of renames by the old name, oldest first.
	renames map[string][]Tally
	// needles has every name that the query's users have had, as it stands between two tabs in a line.
	needles [][]byte
	// done is how much of each file has been read.
	done   map[string]int64
	buffer []byte
}

func (d Disk) newReader(q Query) (*reader, error) {
	d.ConvertHistories()
	r := &reader{disk: d, renames: map[string][]Tally{}, done: map[string]int64{}, buffer: make([]byte, 256<<10)}
	var renames []Tally
	err := r.scan(store.RenamesFile, func(line []byte) {
		if t, whole := parseLine(string(line)); whole {
			renames, r.renames[t.User] = append(renames, t), append(r.renames[t.User], t)
		}
	})
	names := slices.Clone(q.Users)
	for _, rename := range slices.Backward(renames) {
		if slices.Contains(names, rename.Detail) {
			names = append(names, rename.User)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		r.needles = append(r.needles, []byte("\t"+store.HistoryField(name)+"\t"))
	}
	r.Query = q
	return r, err
}

// presentName returns today's name of the user who had a name at a time, by following the renames since then.
func (r *reader) presentName(name string, when time.Time) string {
	for _, rename := range r.renames[name] {
		if !rename.When.Before(when) {
			return r.presentName(rename.Detail, rename.When.Add(time.Millisecond))
		}
	}
	return name
}

// chosen returns a line's record, under its user's present name, if the query wants it.
func (r *reader) chosen(line []byte) (Tally, bool) {
	t, whole := parseLine(string(line))
	name := r.presentName(t.User, t.When)
	wanted := whole && !t.When.Before(r.Since) && (len(r.Users) == 0 || slices.Contains(r.Users, name))
	// The record of a rename holds both the old name and the new one, so it is left as it is.
	if t.Reason != account.Renamed {
		t.User = name
	}
	return t, wanted
}

// days returns the files of each day that the query reaches.
func (r *reader) days() ([][]string, error) {
	days, err := r.disk.DayFiles()
	first := store.DayName(r.Since)
	return slices.DeleteFunc(days, func(files []string) bool { return files[0] < first }), err
}

// scan visits the whole lines that a file has gained since it was last scanned.
func (r *reader) scan(name string, visit func(line []byte)) error {
	file, err := os.OpenFile(r.disk.HistoryPath(name), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for {
		size, err := file.ReadAt(r.buffer, r.done[name])
		end := bytes.LastIndexByte(r.buffer[:size], '\n') + 1
		r.eachLine(r.buffer[:end], visit)
		// A line that fills the whole buffer is too long to be a record, so it is skipped.
		if end == 0 && size == len(r.buffer) {
			end = size
		}
		r.done[name] += int64(end)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// eachLine searches for the users' names, which is many times quicker than splitting every line.
func (r *reader) eachLine(text []byte, visit func(line []byte)) {
	if len(r.needles) == 0 {
		for line := range bytes.Lines(text) {
			visit(line[:len(line)-1])
		}
	}
	for _, needle := range r.needles {
		for rest := text; ; {
			// Tabs are too common to start a search with, so the leading one is checked afterwards.
			at := bytes.Index(rest, needle[1:])
			if at < 0 {
				break
			}
			start, end := bytes.LastIndexByte(rest[:at], '\n')+1, at+bytes.IndexByte(rest[at:], '\n')
			line := rest[start:end]
			if bytes.HasPrefix(line[max(0, bytes.IndexByte(line, '\t')):], needle) {
				visit(line)
			}
			rest = rest[end+1:]
		}
	}
}

// newRecords visits the records that it has not visited before. It holds one day's records in memory at a time.
func (r *reader) newRecords(visit func(Tally) error) error {
	days, err := r.days()
	for _, files := range days {
		var day []*Tally
		for _, name := range files {
			err := r.scan(name, func(line []byte) {
				if t, wanted := r.chosen(line); wanted {
					day = append(day, &t)
				}
			})
			if err != nil {
				return err
			}
		}
		slices.SortStableFunc(day, func(x, y *Tally) int { return x.When.Compare(y.When) })
		for _, t := range day {
			if err := visit(*t); err != nil {
				return err
			}
		}
	}
	return err
}

// Records visits the records that the query chooses, oldest first. It stops at the first error that
// visit returns, and returns that error.
func (d Disk) Records(q Query, visit func(Tally) error) error {
	r, err := d.newReader(q)
	if err != nil {
		return err
	}
	return r.newRecords(visit)
}

// Follow visits what Records does, and then each new record. It returns nil when the context ends, or
// else the first error of reading or of visit.
func (d Disk) Follow(ctx context.Context, q Query, visit func(Tally) error) error {
	r, err := d.newReader(q)
	for err == nil && ctx.Err() == nil {
		err = r.newRecords(visit)
		select {
		case <-ctx.Done():
		case <-time.After(followPause):
		}
	}
	return err
}

// Count passes each record that the query chooses to byUser, unless that is nil, and then to byDay. It
// sets only the time, the user, the kind, the reason, the service, the machine and the count.
func (d Disk) Count(q Query, byUser, byDay func(Tally)) error {
	r, err := d.newReader(q)
	if err != nil {
		return err
	}
	days, err := r.days()
	alike := map[string]Tally{}
	for _, name := range slices.Concat(days...) {
		err := r.scan(name, func(line []byte) {
			t, wanted := r.counted(line, alike)
			if wanted && byUser != nil {
				byUser(t)
			}
			if wanted {
				byDay(t)
			}
		})
		if err != nil {
			return err
		}
	}
	return err
}

// counted does what chosen does, but fills in only the fields that Count needs. Most lines have the
// same counted fields as an earlier one, whose record it takes from alike.
func (r *reader) counted(line []byte, alike map[string]Tally) (Tally, bool) {
	tab := []byte{'\t'}
	if bytes.Count(line, tab) != lineFields-1 {
		return Tally{}, false
	}
	when, rest, _ := bytes.Cut(line, tab)
	user, rest, _ := bytes.Cut(rest, tab)
	end := 0
	for range countedFields {
		end += bytes.IndexByte(rest[end:], '\t') + 1
	}
	t, known := alike[string(rest[:end])]
	if !known {
		first, whole := parseLine(string(line))
		if !whole {
			return Tally{}, false
		}
		t.Kind, t.Reason, t.Service, t.Machine = first.Kind, first.Reason, first.Service, first.Machine
		t.Count = first.Count
		alike[string(rest[:end])] = t
	}
	milliseconds, err := strconv.ParseInt(string(when), 10, 64)
	t.When = time.UnixMilli(milliseconds)
	t.User = r.presentName(unquoted(string(user)), t.When)
	return t, err == nil && !t.When.Before(r.Since) && (len(r.Users) == 0 || slices.Contains(r.Users, t.User))
}
