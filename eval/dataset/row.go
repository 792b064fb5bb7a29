package dataset

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"keyprint/scorer"
)

// longest is the longest time in a cell. More is a timestamp or a corrupt cell.
const longest = 24 * time.Hour

// row is a typing and its place among its subject's.
type row struct {
	session, rep float64
	typing       scorer.Typing
}

// rowCells reads the cells of one row, and keeps the first error.
type rowCells struct {
	names, cells []string
	err          error
}

func (h *header) row(cells []string) (subject string, r row, err error) {
	if len(cells) > len(h.names) {
		return "", r, fmt.Errorf("%d cells under a header of %d: name every column, and quote any cell that holds %q",
			len(cells), len(h.names), h.separator)
	}
	if len(cells) == 1 {
		return "", r, fmt.Errorf("%.40q is not a row of cells separated by %q: correct it or delete it",
			cells[0], h.separator)
	}
	c := rowCells{names: h.names, cells: cells}
	subject = c.text(h.subject)
	if subject == "" {
		return "", r, errors.New("the subject is empty: name the typist in every row")
	}
	if h.session != absent {
		r.session = c.number(h.session)
		if h.rep != absent {
			r.rep = c.number(h.rep)
		}
	}
	for _, pair := range h.twins {
		c.checkNotSwapped(pair)
	}
	r.typing = make(scorer.Typing, len(h.pairs())+1)
	for i := range r.typing {
		key := scorer.Key{Interval: scorer.Unknown, Hold: scorer.Unknown}
		if len(h.holds) > 0 && (len(h.intervals) == 0 || !missing(c.text(h.holds[i]))) {
			key.Hold = c.duration(h.holds[i], 0)
		}
		if i > 0 && len(h.intervals) > 0 {
			key.Interval = c.duration(h.intervals[i-1], 0)
		} else if i > 0 {
			key.Interval = c.duration(h.gaps[i-1], r.typing[i-1].Hold)
		}
		r.typing[i] = key
	}
	// UD follows from DD and H, but text in its place shows a damaged row.
	for _, column := range h.gaps {
		if !missing(c.text(column)) {
			c.number(column)
		}
	}
	return subject, r, c.err
}

// checkNotSwapped relies on a key being released after it is pressed, which makes UD the shorter of the two.
func (c *rowCells) checkNotSwapped(pair twin) {
	// Rounding in the file may make UD the longer by this many seconds.
	const rounding = 0.002
	if c.err != nil || missing(c.text(pair.gap)) {
		return
	}
	if interval, gap := c.number(pair.interval), c.number(pair.gap); c.err == nil && gap > interval+rounding {
		c.err = fmt.Errorf("column %.40q holds more than %.40q, so they seem to be swapped: "+
			"DD is from press to press, and UD from release to press", c.names[pair.gap], c.names[pair.interval])
	}
}

func missing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null":
		return true
	}
	return false
}

func (c *rowCells) text(column int) string {
	if column >= len(c.cells) {
		return ""
	}
	return c.cells[column]
}

func (c *rowCells) fail(column int, problem string) {
	if c.err == nil {
		c.err = fmt.Errorf("column %.40q %s: correct it or delete the row", c.names[column], problem)
	}
}

// number takes a comma for a decimal mark, since no time in seconds has
// thousands, and the minus sign that Nordic locales write.
func (c *rowCells) number(column int) float64 {
	cell := c.text(column)
	x, err := strconv.ParseFloat(strings.Replace(strings.Replace(cell, ",", ".", 1), "\u2212", "-", 1), 64)
	switch {
	case cell == "":
		c.fail(column, "is empty")
	case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
		c.fail(column, fmt.Sprintf("holds %.40q, which is not a number", cell))
	default:
		return x
	}
	return 0
}

// duration returns the seconds in a cell, plus base.
func (c *rowCells) duration(column int, base time.Duration) time.Duration {
	ns := math.Round(c.number(column)*float64(time.Second)) + float64(base)
	switch {
	case ns < 0:
		c.fail(column, "makes a hold or a press-to-press interval negative")
	case ns > float64(longest):
		c.fail(column, "holds more seconds than a day has")
	}
	return time.Duration(ns)
}
