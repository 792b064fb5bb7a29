package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/registry"
	"keyprint/account/store"
)

const (
	// turnTime bounds each part of a sync, and batch is how many rows or records it
	// moves. Logins get their turn between the parts.
	turnTime = 5 * time.Second
	batch    = 100
	// Every so often the agent reports though nothing has changed, and compares every serial.
	reportEvery, compareEvery = time.Minute, time.Hour
)

// progress is what one sync leaves for the next. The times are uptimes.
type progress struct {
	instance   string
	cursor     string
	compared   time.Duration
	reported   time.Duration
	lastReport Report
	// repairsSeen is the count of repairs when every serial was last compared.
	repairsSeen int
	// sent says how much of each file of the history the database has.
	sent map[string]int64
}

// takeTurn does one part of a sync between logins, and gives it turnTime at most.
func (a *Agent) takeTurn(work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), turnTime)
	defer cancel()
	return a.inTurn(ctx, func() error { return work(ctx) })
}

// Sync brings the cache and the database up to date with each other. Unless it is
// thorough, it writes nothing to the database while nothing has changed.
func (a *Agent) Sync(thorough bool) (done fleet.Synced, err error) {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	users, err := a.Users()
	if users != nil {
		a.turn <- struct{}{}
		a.followUsers(users)
		<-a.turn
	}
	for _, part := range []func() error{
		func() error { return a.pull(&done) },
		func() error { return a.replayAll(&done) },
		a.sendHistory,
		func() error { return a.report(thorough) },
	} {
		failed := part()
		err = errors.Join(err, failed)
		if errors.Is(failed, fleet.ErrUnreachable) {
			break
		}
	}
	if unsaved := a.takeTurn(a.saveRows); unsaved != nil && thorough {
		a.Log.Print(unsaved) // Logins work from memory, and doctor reports it.
	}
	a.turn <- struct{}{}
	flush := a.unflushed
	err, a.unflushed = errors.Join(err, a.republish()), false
	if thorough {
		for _, s := range a.cached {
			if s.exists {
				done.Accounts++
			}
		}
	}
	<-a.turn
	if flush {
		err = errors.Join(err, Flush(a.Cache))
	}
	return done, err
}

// pull fetches the rows that have changed. A fault of one holds up no other.
func (a *Agent) pull(done *fleet.Synced) (failures error) {
	var news News
	var changed []string
	err := a.takeTurn(func(ctx context.Context) (err error) {
		if a.repairs != a.repairsSeen || a.Clock().Uptime-a.compared >= compareEvery {
			a.cursor = ""
		}
		if news, err = a.DB.Poll(ctx, a.cursor); err != nil {
			return err
		}
		contact := fleet.Contact{At: a.Clock(), EnforcedElsewhere: news.EnforcedElsewhere}
		contact.At.Wall, changed = news.Now, a.differing(news)
		if news.Whole {
			a.compared, a.repairsSeen = contact.At.Uptime, a.repairs
		}
		done.Repaired -= a.repairs
		failures = writeJSON([]string{a.Cache.ContactPath()}, contact, false)
		return nil
	})
	if err != nil {
		return err
	}
	for names := range slices.Chunk(changed, batch) {
		err = a.takeTurn(func(ctx context.Context) error { return a.pullRows(ctx, names, done) })
		failures = errors.Join(failures, err)
		if errors.Is(err, fleet.ErrUnreachable) {
			break
		}
	}
	if failures == nil {
		a.cursor = news.Cursor
	}
	a.turn <- struct{}{}
	done.Repaired += a.repairs
	<-a.turn
	return failures
}

// differing returns the names whose rows in the cache are not the database's.
func (a *Agent) differing(news News) (names []string) {
	for name, serial := range news.Serials {
		if !a.cached[name].upToDate(serial) {
			names = append(names, name)
		}
	}
	if news.Whole {
		for name := range a.cached {
			if _, listed := news.Serials[name]; !listed {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (a *Agent) pullRows(ctx context.Context, names []string, done *fleet.Synced) (failures error) {
	wanted := make([]fleet.Row, len(names))
	for i, name := range names {
		wanted[i] = a.wanted(name)
	}
	rows, err := a.DB.Fetch(ctx, wanted)
	if err != nil {
		return err
	}
	for _, row := range rows {
		existed := a.cached[row.Name].exists
		if err = a.accept(ctx, row); errors.Is(err, store.ErrStale) {
			_, err = a.refresh(ctx, row.Name, NoModels)
		}
		switch {
		case errors.Is(err, fleet.ErrUnreachable):
			return err
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("%q: %w", row.Name, err))
		case a.cached[row.Name].exists:
			done.Updated++
			a.meet(row.Name, a.holders.local[row.Name], false)
		case existed:
			done.Removed++
		}
	}
	return failures
}

func (a *Agent) replayAll(done *fleet.Synced) error {
	index, failures := a.Cache.Journal().Index()
	for _, name := range slices.Sorted(maps.Keys(index)) {
		waiting, err := index.Waiting(name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && waiting.Empty() {
			continue // A login has taken the entries home, or is writing the first.
		} else if err == nil {
			err = a.takeTurn(func(ctx context.Context) error { return a.replay(ctx, name, waiting) })
		}
		if err == nil {
			done.Merged++
		} else {
			failures = errors.Join(failures, fmt.Errorf("%q: %w", name, err))
		}
	}
	return failures
}

// AfterLogin does what no login waits for: it saves the rows that logins have
// changed, and sends their records.
func (a *Agent) AfterLogin() error {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	return errors.Join(a.takeTurn(a.saveRows), a.sendHistory())
}

func (a *Agent) sendHistory() error {
	files, err := filesIn(a.Cache, fleet.History)
	for _, file := range files {
		for _, path := range a.Cache.Paths(fleet.History, file) {
			if err := a.sendFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return err
}

// sendFile sends a file's new lines, and deletes it once logins have moved on from it.
func (a *Agent) sendFile(path string) error {
	now := a.Clock()
	lately := account.Moment{Boot: now.Boot, Uptime: max(0, now.Uptime-time.Minute)}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, a.sent[path], 1<<40))
	if err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	var records []registry.Tally
	for line := range bytes.Lines(text) {
		if t := (registry.Tally{Count: 1}); json.Unmarshal(line, &t) == nil {
			records = append(records, t)
		}
	}
	for part := range slices.Chunk(records, 10*batch) {
		if err := a.takeTurn(func(ctx context.Context) error { return a.DB.Append(ctx, part) }); err != nil {
			return err
		}
	}
	a.sent[path] += int64(len(text))
	if name := filepath.Base(path); name != fleet.HistoryFile(now) && name != fleet.HistoryFile(lately) &&
		os.Remove(path) == nil {
		delete(a.sent, path)
	}
	return nil
}

func (a *Agent) report(always bool) error {
	r, now := a.Describe(), a.Clock()
	r.Instance = a.instance
	due := always || now.Uptime-a.reported >= reportEvery || !reflect.DeepEqual(r, a.lastReport)
	skewed := r
	skewed.Skew = int64(now.Wall.Round(0).Sub(a.Cache.Contact().Correct(now).Wall).Round(time.Second).Seconds())
	return a.takeTurn(func(ctx context.Context) error {
		if !due && len(a.holders.untold) == 0 {
			return nil
		}
		holders := slices.SortedFunc(maps.Values(a.holders.untold), func(x, y fleet.Holder) int {
			return cmp.Compare(x.Account, y.Account)
		})
		if err := a.DB.Report(ctx, skewed, holders); err != nil {
			return err
		}
		clear(a.holders.untold)
		a.lastReport, a.reported = r, now.Uptime
		return nil
	})
}
