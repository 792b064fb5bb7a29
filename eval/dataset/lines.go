package dataset

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is many times the longest row of the longest password.
const maxLine = 1 << 20

// lines reads a file a line at a time, so that a stray quote cannot swallow the
// rest of it and every error has a line number.
type lines struct {
	scanner *bufio.Scanner
	number  int
	line    bytes.Reader
	// csv reads from the field line, so it never sees more than one line.
	csv *csv.Reader
}

func newLines(r io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	l.scanner.Buffer(make([]byte, 64<<10), maxLine)
	l.scanner.Split(scanLine)
	l.csv = csv.NewReader(&l.line)
	l.csv.FieldsPerRecord = -1
	l.csv.LazyQuotes = true
	l.csv.ReuseRecord = true
	return l
}

// scanLine is bufio.ScanLines, plus the lone CR that spreadsheets for the Mac write.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lines) next() bool {
	l.number++
	return l.scanner.Scan()
}

// cells splits the current line, and drops padding and empty cells at its end.
// The result is good until the next call.
func (l *lines) cells(separator rune) ([]string, error) {
	l.line.Reset(l.scanner.Bytes())
	l.csv.Comma = separator
	// A run of spaces is one separator, but a run of tabs holds empty cells.
	l.csv.TrimLeadingSpace = separator != '\t'
	cells, err := l.csv.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	end := 0
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		if cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end], nil
}

func (l *lines) blame(err error) error {
	return fmt.Errorf("line %d: %w", l.number, err)
}

// err says why next returned false, unless the file ended.
func (l *lines) err() error {
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return l.blame(errors.New("longer than the limit of 1 MiB: save the file as text with one typing a line"))
	}
	return l.scanner.Err()
}
