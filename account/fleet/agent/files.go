package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/store"
	"keyprint/account/trusted"
)

// Start reads the cache, and publishes it again. It does not use the database.
func (a *Agent) Start() error {
	a.turn, a.cached = make(chan struct{}, 1), map[string]summary{}
	a.progress = progress{instance: string(store.NewID()), sent: map[string]int64{}}
	a.unpublished = map[string]error{}
	if err := Prepare(a.Cache); err != nil {
		a.Log.Print(err) // What cannot be written to the disk is kept in memory.
	}
	names, err := Names(a.Cache)
	for _, name := range names {
		a.cached[name] = a.recall(name)
	}
	if err = errors.Join(err, a.loadHolders()); err != nil {
		return err
	}
	for name := range a.cached {
		a.publish(name)
	}
	return nil
}

// recall reads a row of the cache. A power cut may have damaged it, or lost a later one
// that was only in memory. Its marker then holds until the database has been asked.
func (a *Agent) recall(name string) summary {
	row, damaged := a.Cache.Row(name)
	if damaged != nil {
		row = fleet.Row{Name: name, Serial: Unconfirmed}
	}
	s := summarise(row)
	published, found := a.Cache.Markers.Demand(account.Owner{UID: store.NoUID, Name: name})
	if found && (damaged != nil || !s.exists || published > s.demand) {
		s.exists, s.demand, s.doubtful = true, published, true
	}
	return s
}

// Prepare makes the folders of a cache, and clears away what a kill has left in them.
func Prepare(c fleet.Cache) (err error) {
	for _, folder := range []string{fleet.Accounts, fleet.Holders, fleet.History, fleet.Journal} {
		for _, dir := range c.Paths(folder) {
			err = errors.Join(err, os.MkdirAll(dir, 0o700))
			if folder != fleet.Journal {
				trusted.RemovePending(dir)
			}
		}
	}
	return errors.Join(err, os.MkdirAll(string(c.Markers), 0o700))
}

// filesIn lists one of the cache's folders.
func filesIn(c fleet.Cache, folder string) (files []string, err error) {
	for _, dir := range c.Paths(folder) {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			files = append(files, entry.Name())
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Names returns the names of the cache's rows.
func Names(c fleet.Cache) (names []string, err error) {
	files, err := filesIn(c, fleet.Accounts)
	for _, file := range files {
		if name, found := strings.CutSuffix(file, fleet.RowFile("")); found {
			names = append(names, name)
		}
	}
	return names, err
}

// Save puts a row into a cache that no agent is using, and publishes it.
func Save(c fleet.Cache, row fleet.Row) error {
	if err := writeRow(rowPaths(c, row.Name)[:1], row, false); err != nil {
		return err
	}
	return c.Markers.Publish(row.Name, summarise(row).demand)
}

// store puts a row into the cache. Its markers tighten first and loosen last. While a
// login waits, the row may go to memory, from where saveRows soon takes it to the disk.
func (a *Agent) store(row fleet.Row, hurried bool) error {
	earlier, found := a.cached[row.Name]
	s := summarise(row)
	tightens := s.exists && (!earlier.exists || s.demand > earlier.demand)
	a.cached[row.Name] = s
	if tightens {
		a.publish(row.Name)
	}
	paths := rowPaths(a.Cache, row.Name)
	if !hurried || writeRow(paths[1:], row, false) != nil {
		// A first sync writes many rows, and makes them durable together.
		if err := writeRow(paths, row, found); err != nil {
			a.cached[row.Name] = earlier
			if !found {
				delete(a.cached, row.Name)
			}
			return err
		}
	}
	if !tightens && (!found || s.exists != earlier.exists || s.demand != earlier.demand) {
		a.publish(row.Name)
	}
	a.unflushed = a.unflushed || !found || s.demand != earlier.demand
	return nil
}

func rowPaths(c fleet.Cache, name string) []string {
	return c.Paths(fleet.Accounts, fleet.RowFile(name))
}

// saveRows moves rows from memory to the disk, for as long as the context lasts.
func (a *Agent) saveRows(ctx context.Context) error {
	names, err := Names(fleet.Cache{Dir: a.Cache.Run, Run: a.Cache.Run})
	for ; len(names) > 0 && err == nil && ctx.Err() == nil; names = names[1:] {
		var row fleet.Row
		if row, err = a.Cache.Row(names[0]); err == nil {
			err = writeRow(rowPaths(a.Cache, row.Name), row, true)
		}
	}
	return err
}

// publish brings an account's markers in line with the cache.
func (a *Agent) publish(name string) {
	s := a.cached[name]
	keys := []string{name}
	if h, found := a.holders.of(name); found && !h.Vacated {
		keys = append(keys, store.UIDKey(h.Owner.UID))
	}
	var err error
	for _, key := range keys {
		if s.exists {
			err = errors.Join(err, a.Cache.Markers.Publish(key, s.demand))
		} else {
			err = errors.Join(err, a.Cache.Markers.Withdraw(key))
		}
	}
	if !s.exists {
		err = errors.Join(err, a.dropHolder(name))
	}
	delete(a.unpublished, name)
	if err != nil {
		a.unpublished[name] = err
	}
}

// republish tries again the markers that could not be written.
func (a *Agent) republish() error {
	for name := range a.unpublished {
		a.publish(name)
		if a.unpublished[name] != nil {
			return a.unpublished[name]
		}
	}
	return nil
}

// Flush makes all that has been written to a cache survive a power cut.
func Flush(c fleet.Cache) error {
	dir, err := os.Open(c.Dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close(), c.Markers.Sync())
}

func writeRow(paths []string, row fleet.Row, durable bool) error {
	text, err := fleet.Encode(&row)
	if err != nil {
		return err
	}
	return writeFile(paths, text, durable)
}

func writeJSON[T any](paths []string, value T, durable bool) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(paths, text, durable)
}

// writeFile replaces a file on the disk or, failing that, the one in memory that
// then stands for it. Unless it is durable, it has to be flushed.
func writeFile(paths []string, text []byte, durable bool) (err error) {
	replace := trusted.ReplaceUnsynced
	if durable {
		replace = trusted.Replace
	}
	for i, path := range paths {
		if err = replace(path, text, 0o600); err == nil {
			return removeFiles(paths[i+1:])
		}
	}
	return err
}

func removeFiles(paths []string) (failures error) {
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
