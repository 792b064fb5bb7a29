package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"keyprint/capture/screen"
	"keyprint/eval"
	"keyprint/eval/dataset"
)

// heading starts every JSON report.
type heading struct {
	Protocol string   `json:"protocol"`
	Signal   string   `json:"signal"`
	Tick     float64  `json:"tick,omitempty"` // Tick is in seconds.
	LeftOut  []string `json:"left_out,omitempty"`
}

func (e *evaluation) heading() heading {
	return heading{e.Protocol, e.Signal, e.Tick.Seconds(), e.leftOut}
}

// noteLeftOut names the subjects that a protocol does not use, on standard error and for a JSON report.
func (e *evaluation) noteLeftOut(
	paths []string, files [][]dataset.Subject, used func(dataset.Subject) bool, why string,
) {
	const mostShown = 10
	for file, subjects := range files {
		for _, s := range subjects {
			if !used(s) {
				e.leftOut = append(e.leftOut, subjectName(paths, file, s.Name))
			}
		}
	}
	if len(e.leftOut) == 0 {
		return
	}
	names := screen.Inert(strings.Join(e.leftOut[:min(len(e.leftOut), mostShown)], ", "))
	if more := len(e.leftOut) - mostShown; more > 0 {
		names += fmt.Sprintf(", and %d more that --json lists", more)
	}
	warn(fmt.Sprintf("these subjects have %s: %s", why, names))
}

// subjectName puts the file's name first when there are several files, since they may use the same names.
func subjectName(paths []string, file int, name string) string {
	if len(paths) > 1 {
		return filepath.Base(paths[file]) + " " + name
	}
	return name
}

func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// several returns the rows for a JSON report's list. The first detector's figures
// stand at the top level, so a list of one would only repeat them.
func several[Row any](rows []Row) []Row {
	if len(rows) == 1 {
		return nil
	}
	return rows
}

type table struct{ *tabwriter.Writer }

func (e *evaluation) newTable(detail string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	if e.Tick > 0 {
		detail += fmt.Sprintf(", ticks of %v", e.Tick)
	}
	fmt.Fprintf(t, "%s protocol, %s signal, %s\n", e.Protocol, e.Signal, detail)
	return t
}

// section starts a block of rows, under a title if there is one.
func (t table) section(title, first string, columns ...string) {
	fmt.Fprintln(t)
	if title != "" {
		fmt.Fprintln(t, title)
	}
	t.row(first, columns...)
}

func (t table) row(name string, cells ...string) {
	fmt.Fprintf(t, "%s\t%s\n", screen.Inert(name), strings.Join(cells, "\t"))
}

func rateCells(rates ...float64) []string {
	cells := make([]string, len(rates))
	for i, rate := range rates {
		cells[i] = fmt.Sprintf("%.4f", rate)
	}
	return cells
}

// progress reports a long run on standard error, and says nothing of a short one.
type progress struct {
	last time.Time
	// showing says that the terminal shows a line of progress, which must be wiped at the end.
	showing bool
}

func (p *progress) of(task string) eval.Progress {
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	if p.last.IsZero() {
		p.last = time.Now()
	}
	return func(done, total int) {
		switch since := time.Since(p.last); {
		case done == total && p.showing:
			fmt.Fprint(os.Stderr, "\r\x1b[K")
			p.showing = false
		case done == total:
		case terminal && since > time.Second/2:
			fmt.Fprintf(os.Stderr, "\r%s: %d of %d done\x1b[K", task, done, total)
			p.last, p.showing = time.Now(), true
		case since > 5*time.Second:
			fmt.Fprintf(os.Stderr, "%s: %d of %d done\n", task, done, total)
			p.last = time.Now()
		}
	}
}
