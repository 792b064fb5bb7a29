package pamstack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack/support"
)

// Unguard takes keyprint out of one file, so that everyone meets the stack that
// unenrolled users met. It needs no record: Guard's edits describe themselves,
// and lines written by hand go too.
func Unguard(d *draft.Draft, file string) error {
	file = d.Resolve(file)
	c, err := d.Read(file)
	if err != nil || !strings.Contains(c.Text, "keyprint") {
		return err
	}
	text, err := restoreIfSafe(d, file, restorePassword(d, file, undelegate(removeOwn(d, file, c.Text, anyLine))))
	if err != nil {
		return err
	}
	c = draft.Text(text)
	if first, rest, _ := strings.Cut(text, "\n"); first == madeLine(rest) {
		c = draft.Content{}
	} else if strings.HasPrefix(first, madePrefix) {
		c = draft.Text(rest)
	}
	return d.Set(file, c)
}

// UnguardAll takes keyprint out of every file that libpam can read. It goes on
// past files that it cannot read itself.
func UnguardAll(d *draft.Draft) error {
	files, err := Files(d)
	errs := []error{err}
	for _, file := range files {
		if _, unreadable := d.Read(file); unreadable == nil {
			errs = append(errs, Unguard(d, file))
		}
	}
	included := map[string]bool{}
	for _, stack := range everyStack(d) {
		for _, s := range stack {
			if s.own() && s.Path != abortFile && s.Path != failedFile {
				included[s.Path] = true
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(included)) {
		errs = append(errs, Unguard(d, file))
	}
	return errors.Join(append(errs, UpdateShared(d))...)
}

// UpdateShared removes passwd's notice once nothing is guarded, and until then keeps the
// support files whole.
func UpdateShared(d *draft.Draft) error {
	verifies, aborts := false, false
	for _, s := range slices.Concat(everyStack(d)...) {
		verifies = verifies || s.is("verify")
		aborts = aborts || s.Target == abortFile
	}
	var err error
	if !verifies {
		err = Unguard(d, Dir+"/"+Passwd)
	}
	if aborts {
		err = errors.Join(err, MendSupport(d))
	}
	return err
}

// MendSupport puts back the files that guards include, if they are missing or changed.
func MendSupport(d *draft.Draft) error {
	var err error
	for _, f := range support.Files {
		err = errors.Join(err, d.Set(f.Path, draft.Text(f.Text)))
	}
	return err
}

// RetireMoved puts a service's moved lines aside if no stack includes them, as
// after the service's file was overwritten. They may hold the admin's edits.
func RetireMoved(d *draft.Draft, service string) error {
	var err error
	for _, file := range movedPlaces(service) {
		includes := func(s StackedLine) bool { return s.Target == file }
		if !isOwnMoved(d, file) || slices.ContainsFunc(slices.Concat(everyStack(d)...), includes) {
			continue
		}
		moved, _ := d.Read(file)
		older, _ := d.Read(file + ".old")
		err = errors.Join(err, d.Set(file+".old", draft.Text(older.Text+strings.TrimPrefix(moved.Text, movedHeader))),
			d.Set(file, draft.Content{}))
	}
	return err
}

func isOwnMoved(d *draft.Draft, file string) bool {
	c, _ := d.Read(file)
	return strings.HasPrefix(c.Text, movedHeader)
}

// everyStack returns all that can be read of all stacks.
func everyStack(d *draft.Draft) []Stack {
	var stacks []Stack
	files, _ := Files(d)
	r := newReader(d)
	for _, file := range files {
		for _, t := range Types {
			stack, _ := r.load(file, t)
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

func anyLine(Line) bool { return true }

// removeOwn deletes the chosen lines of keyprint's. One that a jump counts, or that
// jumps for unenrolled users, becomes a line that does the same and nothing else.
func removeOwn(d *draft.Draft, file, text string, chosen func(Line) bool) string {
	kept := map[int]int{}
	for _, stack := range everyStack(d) {
		for i, jump := range stack.placeholders() {
			if s := stack[i]; s.Path == file {
				kept[s.First] = max(kept[s.First], jump)
			}
		}
	}
	e := newEditor(text)
	for _, l := range Parse(file, text) {
		if !l.own() || !chosen(l) {
			continue
		}
		e.replace(l)
		if jump, ok := kept[l.First]; ok && l.Type != "" {
			action := "ignore"
			if jump > 0 {
				action = fmt.Sprint(jump)
			}
			e.replace(l, fmt.Sprintf("%s [default=%s] pam_permit.so # keeps the jumps right", l.Type, action))
		}
	}
	return e.String()
}

// placeholders returns the indexes of the lines whose deletion would change where a jump lands, each
// with the number of lines that it must itself jump over.
func (s Stack) placeholders() map[int]int {
	kept := map[int]int{}
	if s.NamesKeyprint() && !slices.ContainsFunc(s, func(line StackedLine) bool { return !line.own() }) {
		kept[0] = 0 // With no line left, libpam would turn to the service "other".
	}
	idle := make([]bool, len(s)) // These lines of keyprint's do nothing for unenrolled users.
	for i, line := range slices.Backward(s) {
		reach := slices.Max(line.Control[:])
		if line.own() {
			reach = line.Control[Ignore]
		}
		if line.is("verify") && i+1 < len(s) && s[i+1].Comment == ownComment {
			reach = 0 // Guard's jump is meant to cover only its own lines, whatever is left of them.
		}
		end, _ := s.jump(i, max(int(reach), 0))
		idle[i] = line.own() && !slices.Contains(idle[i+1:end], false)
		if idle[i] || reach <= 0 {
			continue
		}
		kept[i] = int(reach)
		for j := i + 1; j < end; j++ {
			if s[j].Depth == line.Depth { // A substack counts as one, whatever it holds.
				kept[j] = max(kept[j], 0)
			}
		}
	}
	return kept
}
