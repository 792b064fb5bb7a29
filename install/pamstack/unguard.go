package pamstack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyprint/install/draft"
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
	text, err := restoreIfSafe(d, file, removeOwn(d, file, c.Text))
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
	return errors.Join(append(errs, Tidy(d))...)
}

// Tidy removes passwd's notice and the support files once nothing needs them.
func Tidy(d *draft.Draft) error {
	verifies, aborts := false, false
	for _, s := range slices.Concat(everyStack(d)...) {
		verifies = verifies || s.is("verify")
		aborts = aborts || s.Target == abortFile
	}
	var err error
	if !verifies {
		err = Unguard(d, Dir+"/passwd")
	}
	for _, f := range support {
		c := draft.Content{}
		if aborts {
			c = draft.Text(f.text)
		}
		err = errors.Join(err, d.Set(f.path, c))
	}
	return err
}

// everyStack returns all that can be read of all stacks.
func everyStack(d *draft.Draft) []Stack {
	var stacks []Stack
	files, _ := Files(d)
	for _, file := range files {
		for _, t := range Types {
			stack, _ := Load(d, file, t)
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

// removeOwn deletes keyprint's lines. One that a jump counts, or that jumps for
// unenrolled users, becomes a line that does the same and nothing else.
func removeOwn(d *draft.Draft, file, text string) string {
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
		if !l.own() {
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

// placeholders returns the steps whose deletion would change where a jump
// lands, each with the number of lines that it must itself jump over.
func (s Stack) placeholders() map[int]int {
	kept := map[int]int{}
	if s.NamesKeyprint() && !slices.ContainsFunc(s, func(step Step) bool { return !step.own() }) {
		kept[0] = 0 // with no line left, libpam would turn to the service "other"
	}
	idle := make([]bool, len(s)) // lines of keyprint's that do nothing for the unenrolled
	for i, step := range slices.Backward(s) {
		reach := slices.Max(step.Control[:])
		if step.own() {
			reach = step.Control[Ignore]
		}
		if step.is("verify") && i+1 < len(s) && s[i+1].Comment == ownComment {
			reach = 0 // Guard's jump is meant to cover only its own lines, whatever is left of them
		}
		end, _ := s.jump(i, max(int(reach), 0))
		if idle[i] = step.own() && !slices.Contains(idle[i+1:end], false); idle[i] || reach <= 0 {
			continue
		}
		kept[i] = int(reach)
		for j := i + 1; j < end; j++ {
			kept[j] = max(kept[j], 0)
		}
	}
	return kept
}
