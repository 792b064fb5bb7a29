package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"keyprint/scorer"
)

// headerWithin bounds the search, so that a file of another kind is refused quickly.
const headerWithin = 100

const absent = -1

// header says which column holds what.
type header struct {
	separator rune
	names     []string
	// These are the numbers of three columns. The session and the repetition may be absent.
	subject, session, rep int
	// holds lists the columns named H.key, in the order of the keys.
	holds []int
	// intervals lists the columns named DD.key.next, which run from a press to the next press.
	intervals []int
	// gaps lists the columns named UD.key.next, which run from a release to the next press.
	gaps  []int
	twins []twin
}

// twin is the DD column and the UD column of one pair of keys.
type twin struct{ interval, gap int }

// findTwins pairs the columns by name. Where a password repeats a pair of keys, it takes them in order.
func (h *header) findTwins() {
	gaps := slices.Clone(h.gaps)
	for _, interval := range h.intervals {
		if i := slices.IndexFunc(gaps, func(gap int) bool { return h.keys(gap) == h.keys(interval) }); i >= 0 {
			h.twins = append(h.twins, twin{interval, gaps[i]})
			gaps = slices.Delete(gaps, i, i+1)
		}
	}
}

// findHeader skips any title, and takes the separator from the header itself.
func findHeader(in *lines) (*header, error) {
	for in.number < headerWithin && in.next() {
		for _, separator := range ",;\t| " {
			cells, err := in.cells(separator)
			if err != nil {
				return nil, in.blame(err)
			}
			h := classify(cells)
			times := len(h.holds) + len(h.intervals) + len(h.gaps)
			// A title may mention one of the names; it does not list them.
			if times > 1 || times == 1 && h.subject != absent {
				h.separator, h.names = separator, slices.Clone(cells)
				if err := h.check(); err != nil {
					return nil, in.blame(err)
				}
				h.findTwins()
				return h, nil
			}
		}
	}
	if err := in.err(); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("no header in lines 1 to %d: "+
		"save the data as CSV text under a line such as subject,H.a,DD.a.b,UD.a.b,H.b", headerWithin)
}

var sessionName = regexp.MustCompile(`^session[ _-]?index$`)

func classify(names []string) *header {
	h := &header{subject: absent, session: absent, rep: absent}
	for i, name := range names {
		name = strings.ToLower(name)
		switch {
		case name == "subject":
			h.subject = i
		case sessionName.MatchString(name):
			h.session = i
		case name == "rep":
			h.rep = i
		case strings.HasPrefix(name, "h."):
			h.holds = append(h.holds, i)
		case strings.HasPrefix(name, "dd."):
			h.intervals = append(h.intervals, i)
		case strings.HasPrefix(name, "ud."):
			h.gaps = append(h.gaps, i)
		}
	}
	return h
}

// pairs returns the columns that intervals come from: DD, or else UD.
func (h *header) pairs() []int {
	if len(h.intervals) > 0 {
		return h.intervals
	}
	return h.gaps
}

var endsInEnter = regexp.MustCompile(`(?i)\.(return|enter)$`)

func (h *header) check() error {
	pairs := h.pairs()
	switch {
	case h.subject == absent:
		return errors.New(`the header has no "subject" column: give that name to the column of typists`)
	case len(h.intervals) == 0 && (len(h.gaps) == 0 || len(h.holds) == 0):
		return errors.New("the header has no intervals: add DD.key.next columns, or both H.key and UD.key.next")
	}
	keys := len(pairs) + 1
	if endsInEnter.MatchString(h.names[pairs[len(pairs)-1]]) {
		keys--
	}
	if keys > scorer.MaxKeys {
		return fmt.Errorf("the password has %d keys, over the limit of %d: delete the columns of the later keys",
			keys, scorer.MaxKeys)
	}
	if len(h.holds) == 0 {
		return nil
	}
	if len(h.holds) != len(pairs)+1 {
		return fmt.Errorf("the header has %d holds and %d intervals: "+
			"give an H column for each key and an interval between each two",
			len(h.holds), len(pairs))
	}
	return h.order()
}
