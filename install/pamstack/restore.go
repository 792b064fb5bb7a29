package pamstack

import (
	"slices"
	"strings"

	"keyprint/install/draft"
)

// restoreIfSafe restores the saved lines, unless the admin's later edits rely on
// Guard's substack. Without it, a "sufficient" would skip a factor added below,
// and a jump over it would land inside.
func restoreIfSafe(d *draft.Draft, file, text string) (string, error) {
	next := d.Clone()
	restored, err := restore(next, file, text)
	if err != nil || restored == text {
		return text, err
	}
	was, wasFaulty := Load(withText(d, file, text), file, "auth")
	now, nowFaulty := Load(withText(next, file, restored), file, "auth")
	if wasFaulty == nil && nowFaulty == nil && !(Comparison{Before: was, After: now}).admitsAlike() {
		return keepSubstack(d, file, text)
	}
	*d = *next
	return restored, nil
}

// keepSubstack makes Guard's substack the site's own.
func keepSubstack(d *draft.Draft, file, text string) (string, error) {
	var err error
	for _, l := range Parse(file, text) {
		if !isMoved(l.Target) {
			continue
		}
		if moved, _ := d.Read(l.Target); strings.HasPrefix(moved.Text, movedHeader) {
			err = d.Set(l.Target, draft.Text(strings.TrimPrefix(moved.Text, movedHeader)))
		}
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.HasPrefix(line, savedPrefix)
	})
	return strings.Join(lines, "\n"), err
}

// restore brings back the lines that Guard saved as comments. Where the admin
// has since edited what stood in for them, that edit is kept instead.
func restore(d *draft.Draft, file, text string) (string, error) {
	e := newEditor(text)
	saved := make([]string, len(e.was)) // All but the saved lines stay blank, so that line numbers agree.
	for i, line := range e.was {
		if rest, ok := strings.CutPrefix(line, savedPrefix); ok {
			saved[i], e.now[i] = rest, nil
		}
	}
	savedText := strings.Join(saved, "\n")
	originals, live := Parse(file, savedText), Parse(file, text)
	standIn := func(want string, from int) int {
		return slices.IndexFunc(live, func(l Line) bool { return l.First >= from && e.was[l.First] == want })
	}

	i := slices.IndexFunc(live, func(l Line) bool { return isMoved(l.Target) })
	if i < 0 {
		for _, l := range originals {
			if i := standIn(asSubstack(l), l.Last); i >= 0 {
				e.replace(live[i], saved[l.First:l.Last+1]...)
			}
		}
		return e.String(), nil
	}

	moved := live[i].Target
	now, err := d.Read(moved)
	if err != nil {
		return "", err
	}
	if len(originals) == 0 && now.Exists && !strings.HasPrefix(now.Text, movedHeader) {
		return text, nil // keepSubstack has given the file to the site.
	}
	was := ""
	for _, l := range originals {
		was += strings.Join(saved[l.First:l.Last+1], "\n") + "\n"
	}
	if body := strings.TrimPrefix(now.Text, movedHeader); now.Exists && body != was {
		e.replace(live[i], strings.TrimSuffix(body, "\n"))
	} else {
		e.replace(live[i])
		for _, l := range originals {
			e.replace(l, saved[l.First:l.Last+1]...)
		}
	}
	for _, s := range slices.Concat(everyStack(d)...) {
		if s.Target == moved && s.Path != file {
			return e.String(), nil // A copy of this service still needs it.
		}
	}
	return e.String(), d.Set(moved, draft.Content{})
}
