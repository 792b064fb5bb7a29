package capture

import (
	"strings"
	"testing"

	"keyprint/scorer"
)

func TestReach(t *testing.T) {
	presses := &Entry{Typing: scorer.Typing{{Interval: none, Hold: none}, {Interval: beat, Hold: none}}}
	releases := &Entry{Typing: scorer.Typing{{Interval: none, Hold: beat}, {Interval: beat, Hold: beat}}}
	pasted := &Entry{}
	terminal := must(Open(newDesk(t).slave.Name()))
	defer terminal.Close()
	for _, c := range []struct {
		term   string
		typed  *Entry
		signal scorer.Signal
		known  bool
		says   string
	}{
		{commonTerm, releases, scorer.Full, true, "the full signal"},
		{commonTerm, presses, scorer.Press, true, "Windows Terminal"},
		{commonTerm, pasted, scorer.Press, false, "only typing can show"},
		{commonTerm, nil, scorer.Press, false, "only typing can show"},
		{"xterm-kitty", nil, scorer.Full, true, "the full signal"},
		{"alacritty", presses, scorer.Press, true, "the press signal"},
		{"tmux-256color", nil, scorer.Press, true, "outside them"},
		{"screen", presses, scorer.Press, true, "outside them"},
		{"xterm", nil, scorer.Press, true, "set TERM="},
	} {
		terminal.Term = c.term
		got := terminal.Reach(c.typed)
		if got.Signal != c.signal || got.Known != c.known || !strings.Contains(got.String(), c.says) ||
			(got.Advice == "") != (c.signal == scorer.Full) {
			t.Errorf("%+v: got %#v", c, got)
		}
	}
}
