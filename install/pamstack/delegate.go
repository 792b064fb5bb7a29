package pamstack

import (
	"slices"
	"strings"

	"keyprint/install/draft"
)

// delegatedPrefix stands before a substack line that Delegate has replaced.
const delegatedPrefix = "#keyprint-delegated# "

// Delegate is for a stack that takes a card or else the password, and so cannot
// be guarded as a whole. It sends the password through another service's guard,
// by replacing each substack that checks one. No jump changes its meaning.
func Delegate(d *draft.Draft, service, to string) error {
	file, text, err := Find(d, service)
	if err != nil {
		return err
	}
	e := newEditor(text)
	for _, l := range Parse(file, text) {
		if inner, _ := Load(d, l.Target, "auth"); l.Type == "auth" && l.Kind == Substack && l.First == l.Last &&
			inner.TakesPassword() && !inner.NamesKeyprint() && l.Target != to {
			e.replace(l, delegatedPrefix+e.was[l.First], "auth substack "+to)
		}
	}
	return d.Set(file, draft.Text(e.String()))
}

// undelegate takes Delegate's edits back.
func undelegate(text string) string {
	lines := strings.Split(text, "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		saved, ok := strings.CutPrefix(lines[i], delegatedPrefix)
		if !ok {
			continue
		}
		lines = slices.Delete(lines, i, i+1)
		if i < len(lines) && strings.HasPrefix(lines[i], "auth substack ") {
			lines[i] = saved
		}
	}
	return strings.Join(lines, "\n")
}

// CheckDelegated proves that an enforced user who is asked for the password must pass verify.
func (s Stack) CheckDelegated() error {
	_, err := Comparison{Before: s, After: s, Waived: true, onlyBypass: true}.explore(true)
	return err
}
