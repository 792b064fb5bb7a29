//go:build unix

package capture

import (
	"strings"

	"keyprint/scorer"
)

// Reach says which signal a terminal gives.
type Reach struct {
	// Signal is the one that the terminal gives at least.
	Signal scorer.Signal
	// Known is false if only a typing can show whether it gives a better one.
	Known bool
	// Advice says how to get the better signal. It is empty if there is none.
	Advice string
}

const betterPlaces = "Release times let fewer impostors in. To get them, type at a text console, " +
	"on this machine's own desktop, or in a terminal that reports them, such as " +
	"Windows Terminal, VS Code, iTerm2 or kitty."

// Reach says which signal this terminal gave for an entry that was just typed
// at it. Without one, or if it has no timings, it goes by the terminal's kind.
// It sends the terminal nothing.
func (t *Terminal) Reach(typed *Entry) Reach {
	seat := t.seat()
	inFront := seat != nil && seat.InFront()
	asked := t.Undo() != ""
	full, known := inFront || asked && t.Term != commonTerm, true
	if typed != nil && typed.Typing != nil {
		full = typed.Typing.Signal() == scorer.Full
	} else if !full && asked {
		known = false
	}
	if full {
		return Reach{Signal: scorer.Full, Known: true}
	}
	var cause string
	switch {
	case !known:
	case inFront:
		cause = "The keys could not be matched to a keyboard in /dev/input, which only root can read. "
	case !isPseudo(t.in):
		cause = "A serial line carries no key releases. "
	case strings.HasPrefix(t.Term, "tmux"), strings.HasPrefix(t.Term, "screen"):
		cause = "tmux and screen do not pass key releases on: try outside them. "
	case !asked && t.Term != "linux": // "linux" is a text console, seen through another program's pty.
		cause = "With this TERM it is not asked for key releases: if it has them, set TERM=" + commonTerm + ". "
	}
	return Reach{Signal: scorer.Press, Known: known, Advice: cause + betterPlaces}
}

// String gives the reach in sentences, on one line.
func (r Reach) String() string {
	switch {
	case r.Signal == scorer.Full:
		return "This terminal gives presses and releases (the full signal)."
	case r.Known:
		return "This terminal gives presses alone (the press signal). " + r.Advice
	}
	return "This terminal gives presses, and only typing can show whether it gives releases too. " + r.Advice
}
