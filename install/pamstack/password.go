package pamstack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/install/draft"
)

// These are keyprint's lines in a password stack. notice comes first, where no
// "sufficient" can skip it; it ends the stack only for "keyprint me".
const (
	noticeLine  = "password [abort=die default=ignore] " + ModuleName + " notice"
	changedLine = "password [default=ignore] " + ModuleName + " changed"

	// savedPasswordPrefix stands before an include that a substack replaces.
	savedPasswordPrefix = "#keyprint-password# "
)

// Passwd is the service of the passwd program.
const Passwd = "passwd"

// GivesNotice says whether a service's password stack starts with keyprint's notice.
func GivesNotice(d *draft.Draft, service string) bool {
	stack, _ := Load(d, service, "password")
	return len(stack) > 0 && stack[0].is("notice") && stack[0].Control[abort] == actDie
}

// AddNotice has a service tell enrolled users what a new password means for
// them. A service that logs people in also tells keyprint of the change, where
// that alters nothing else. Earlier lines of either kind are replaced.
func AddNotice(d *draft.Draft, service string) error {
	file, edited := path.Join(Dir, service), d.Clone()
	if stack, _ := Load(d, service, "password"); len(stack) == 0 {
		return nil // A first line of keyprint's would hide the service "other".
	}
	bases, err := bases(d, service)
	if err != nil {
		return err
	}
	isPassword := func(l Line) bool { return l.Type == "password" }
	base := restorePassword(d, file, removeOwn(d, file, bases[0], isPassword))
	if err := edited.Set(file, draft.Text(base)); err != nil {
		return err
	}
	stack, err := Load(edited, file, "password")
	if err != nil || len(stack) == 0 {
		return err
	}
	if stack.NamesKeyprint() {
		return nil // It includes another service's lines.
	}
	for _, text := range noticeEdits(file, base, stack) {
		if changesNoPasswordStack(edited, file, text) &&
			removeOwn(withText(edited, file, text), file, text, isPassword) == withoutLines(text) {
			return d.Set(file, draft.Text(text))
		}
	}
	return fmt.Errorf("%s: a jump, here or in a service that includes this one, would count keyprint's line",
		stack[0].Where())
}

// withoutLines returns a text less the lines that AddNotice writes.
func withoutLines(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return line == noticeLine || line == changedLine
	}), "\n")
}

// noticeEdits returns the texts to try, best first.
func noticeEdits(file, base string, stack Stack) []string {
	lines := Parse(file, base)
	top := func(s StackedLine) Line {
		return lines[slices.IndexFunc(lines, func(l Line) bool { return l.First == s.Top })]
	}
	first, last := top(stack[0]), top(stack[len(stack)-1])
	edit := func(change func(*editor)) string {
		e := newEditor(base)
		change(e)
		e.insertBefore(first, noticeLine)
		return e.String()
	}
	alone := edit(func(*editor) {})
	// A "sufficient" outside any substack ends the stack before its last line.
	early := slices.IndexFunc(stack, func(s StackedLine) bool { return s.Depth == 0 && s.Control[Success] == actDone })
	switch {
	case path.Base(file) == Passwd:
	case early < 0:
		return []string{edit(func(e *editor) { e.insertAfter(last, changedLine) }), alone}
	case stack[early].Top == last.First && last.Kind == Include && last.Type != "" && last.First == last.Last:
		return []string{edit(func(e *editor) {
			e.replace(last, savedPasswordPrefix+e.was[last.First], asPasswordSubstack(last), changedLine)
		}), alone}
	}
	return []string{alone}
}

func asPasswordSubstack(l Line) string { return "password substack " + l.Target }

// restorePassword brings back an include that AddNotice replaced, unless later
// edits rely on the substack.
func restorePassword(d *draft.Draft, file, text string) string {
	lines := strings.Split(text, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, savedPasswordPrefix) })
	if i < 0 {
		return text
	}
	saved := strings.TrimPrefix(lines[i], savedPasswordPrefix)
	lines = slices.Delete(lines, i, i+1)
	kept := strings.Join(lines, "\n")
	if was := Parse(file, saved); len(was) == 1 && i < len(lines) && lines[i] == asPasswordSubstack(was[0]) {
		lines[i] = saved
		if restored := strings.Join(lines, "\n"); changesNoPasswordStack(withText(d, file, kept), file, restored) {
			return restored
		}
	}
	return kept
}

// changesNoPasswordStack says whether every password stack would run as it
// does now, if file had this text.
func changesNoPasswordStack(d *draft.Draft, file, text string) bool {
	edited := withText(d, file, text)
	files, _ := Files(d)
	return !slices.ContainsFunc(files, func(name string) bool {
		before, _ := Load(d, name, "password")
		after, _ := Load(edited, name, "password")
		return !before.Same(after) && (Comparison{Before: before, After: after}).Harmless() != nil
	})
}

// withText returns a copy of d in which a file that has been read has this text.
func withText(d *draft.Draft, file, text string) *draft.Draft {
	d = d.Clone()
	_ = d.Set(file, draft.Text(text)) // It fails only if the file cannot be read.
	return d
}
