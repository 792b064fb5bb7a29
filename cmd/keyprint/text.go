package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"keyprint/capture/screen"

	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// tint colours text for a terminal that wants it.
func tint(colour, text string) string {
	if colour == "" || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(os.Stdout) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Println(screen.Fill(note, 0, 0))
	}
}

// list prints names after a title, if there are any.
func list(out io.Writer, title string, names []string) {
	if len(names) > 0 {
		_, _ = fmt.Fprintln(out, screen.Fill(title+strings.Join(names, ", "), 0, 2))
	}
}

// some returns at most so many names, and then how many more there are.
func some(names []string, most int) []string {
	if len(names) <= most {
		return names
	}
	shown := slices.Clone(names[:most])
	shown[most-1] += fmt.Sprintf(" and %d more", len(names)-most)
	return shown
}

// table lines up its columns. For 100,000 rows it takes a fraction of the memory that text/tabwriter does.
type table struct {
	// rows have tabs between their cells, which are inert.
	rows   []string
	widths []int
}

func (t *table) add(cells ...string) {
	t.widths = append(t.widths, make([]int, max(0, len(cells)-len(t.widths)))...)
	for i := range cells {
		cells[i] = screen.Inert(cells[i])
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cells[i]))
	}
	t.rows = append(t.rows, strings.Join(cells, "\t"))
}

func (t *table) print(out io.Writer) {
	const gap = 2
	var line []byte
	for _, row := range t.rows {
		line = line[:0]
		for i, cell := range strings.Split(row, "\t") {
			line = append(append(line, cell...), strings.Repeat(" ", t.widths[i]+gap-utf8.RuneCountInString(cell))...)
		}
		_, _ = out.Write(append(bytes.TrimRight(line, " "), '\n'))
	}
}
