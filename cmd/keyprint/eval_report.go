package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"keyprint/internal/eval"
)

// evalHeading starts every JSON report.
type evalHeading struct {
	Protocol string `json:"protocol"`
	Signal   string `json:"signal"`
}

func (e *evaluation) heading() evalHeading { return evalHeading{e.protocol, e.signal} }

// several returns the rows for a JSON report's list. The first detector's figures
// stand at the top level, so a list of one would only repeat them.
func several[Row any](rows []Row) []Row {
	if len(rows) == 1 {
		return nil
	}
	return rows
}

type evalTable struct{ *tabwriter.Writer }

func (e *evaluation) newTable(subjects int) evalTable {
	t := evalTable{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	fmt.Fprintf(t, "%s protocol, %s signal, %d subjects\n\n", e.protocol, e.signal, subjects)
	return t
}

func (t evalTable) row(name string, cells ...string) {
	fmt.Fprintf(t, "%s\t%s\n", asText(name), strings.Join(cells, "\t"))
}

func rateCells(rates ...float64) []string {
	cells := make([]string, len(rates))
	for i, rate := range rates {
		cells[i] = fmt.Sprintf("%.4f", rate)
	}
	return cells
}

// asText quotes a name from a file if it could act on a terminal or break an SVG.
func asText(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

// evalProgress reports a long run on standard error, and says nothing of a short one.
type evalProgress struct {
	last    time.Time
	showing bool // a terminal's line is to be wiped
}

func (p *evalProgress) of(task string) eval.Progress {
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
			fmt.Fprintf(os.Stderr, "\r%s: %d of %d subjects\x1b[K", task, done, total)
			p.last, p.showing = time.Now(), true
		case since > 5*time.Second:
			fmt.Fprintf(os.Stderr, "%s: %d of %d subjects\n", task, done, total)
			p.last = time.Now()
		}
	}
}
