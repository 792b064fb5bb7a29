// Package dataset reads keystroke data sets in the layout of the CMU benchmark.
package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"keyprint/scorer"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 1 << 30

var errTooLarge = errors.New("the file is larger than the limit of 1 GiB: split it by subject")

// Subject is one typist's typings, oldest first. Throughout a data set, typings
// have the same length, every interval is known, and holds are all known or all
// unknown.
type Subject struct {
	Name    string
	Typings []scorer.Typing
	// Password is what the header spells, with U+FFFD for an unknown key.
	Password string
	// Breaks holds the position of the first typing of each session but the first.
	Breaks []int
}

// Load reads the data set at path. Subjects keep the order of their first rows.
func Load(path string) ([]Subject, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	subjects, err := read(f, MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return subjects, nil
}

// read applies the limit as it goes, since a pipe has no size.
func read(r io.Reader, limit int64) ([]Subject, error) {
	limited := &io.LimitedReader{R: r, N: limit + 1}
	subjects, err := parse(newLines(limited))
	if limited.N == 0 {
		return nil, errTooLarge
	}
	return subjects, err
}

func parse(in *lines) ([]Subject, error) {
	head, err := findHeader(in)
	if err != nil {
		return nil, err
	}
	var rows grouping
	for in.next() {
		cells, err := in.cells(head.separator)
		if err == nil && len(cells) > 0 && !slices.Equal(cells, head.names) {
			err = rows.add(head, cells)
		}
		if err != nil {
			return nil, in.blame(err)
		}
	}
	if err := in.err(); err != nil {
		return nil, err
	}
	return rows.subjects(head.password())
}

// grouping collects rows by subject.
type grouping struct {
	names []string
	rows  map[string][]row
	// holds says whether the first row had hold times.
	holds bool
	// A pause is an interval of over five seconds. When most intervals are
	// pauses, the unit is wrong.
	intervals, pauses int
}

func (g *grouping) add(head *header, cells []string) error {
	name, r, err := head.row(cells)
	if err != nil {
		return err
	}
	if g.rows == nil {
		g.rows = map[string][]row{}
		g.holds = r.typing[0].Hold != scorer.Unknown
	}
	for i, key := range r.typing {
		if (key.Hold != scorer.Unknown) != g.holds {
			here, there := "is empty", "is not"
			if !g.holds {
				here, there = "has a time", "is empty"
			}
			return fmt.Errorf("column %.40q %s, but the file's first hold %s: give every hold, or none",
				head.names[head.holds[i]], here, there)
		}
		if key.Interval > 5*time.Second {
			g.pauses++
		}
	}
	g.intervals += len(r.typing) - 1
	if _, seen := g.rows[name]; !seen {
		g.names = append(g.names, name)
	}
	// The clone lets go of the line that the name was cut from.
	g.rows[strings.Clone(name)] = append(g.rows[name], r)
	return nil
}

func (g *grouping) subjects(password string) ([]Subject, error) {
	if len(g.names) == 0 {
		return nil, errors.New("no typings below the header: add a row for each")
	}
	if g.pauses > g.intervals/2 {
		return nil, errors.New("most intervals are over 5, so they cannot be seconds: divide milliseconds by 1000")
	}
	subjects := make([]Subject, len(g.names))
	for i, name := range g.names {
		rows := g.rows[name]
		slices.SortStableFunc(rows, func(a, b row) int {
			return cmp.Or(cmp.Compare(a.session, b.session), cmp.Compare(a.rep, b.rep))
		})
		subjects[i] = Subject{Name: name, Typings: make([]scorer.Typing, len(rows)), Password: password}
		for j, r := range rows {
			subjects[i].Typings[j] = r.typing
			if j > 0 && r.session != rows[j-1].session {
				subjects[i].Breaks = append(subjects[i].Breaks, j)
			}
		}
	}
	return subjects, nil
}

// Signal says which times a data set carries.
func Signal(subjects []Subject) scorer.Signal {
	if subjects[0].Typings[0][0].Hold == scorer.Unknown {
		return scorer.Press
	}
	return scorer.Full
}

// PressOnly returns a copy of subjects without holds, as a plain terminal would
// have timed them.
func PressOnly(subjects []Subject) []Subject { return changed(subjects, scorer.Typing.PressOnly) }

// changed returns a copy of subjects in which every typing has been through change.
func changed(subjects []Subject, change func(scorer.Typing) scorer.Typing) []Subject {
	out := slices.Clone(subjects)
	for i, s := range subjects {
		out[i].Typings = make([]scorer.Typing, len(s.Typings))
		for j, t := range s.Typings {
			out[i].Typings[j] = change(t)
		}
	}
	return out
}
