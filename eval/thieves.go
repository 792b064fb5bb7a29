package eval

import "fmt"

// Thief names a way to attack an account whose password is known.
type Thief string

// These are the thieves that a protocol can run.
const (
	// Cold tries another subject's first typings.
	Cold Thief = "cold"
	// Practised tries the typings of another subject who has had as much practice as the owner.
	Practised Thief = "practised"
	// Script tries whatever opens the most accounts of invented owners.
	Script Thief = "script"
	// Informed tries the median rhythm of the other subjects.
	Informed Thief = "informed"
	// Searcher tries whatever opens the most accounts of other owners.
	Searcher Thief = "searcher"
	// Listener replays the presses that he overheard in the owner's last typing.
	Listener Thief = "listener"
)

// Thieves lists every thief, in the order of reports.
var Thieves = []Thief{Cold, Practised, Script, Informed, Searcher, Listener}

// needs says why a thief found nobody to attack.
func (t Thief) needs() string {
	need := fmt.Sprintf("a second subject with %d typings in an owner's file", Tries)
	switch t {
	case Informed:
		need = "two owners, and " + need
	case Searcher:
		need = fmt.Sprintf("a file with %d owners", SearcherOwners)
	case Cold, Practised, Script, Listener:
	}
	return fmt.Sprintf("the %s thief needs %s: add typings, or leave it out of --thieves", t, need)
}

// Breakins holds the share of each thief's logins that succeeded at the owner's own place, or nil for a
// thief that did not run.
type Breakins struct {
	Cold      *float64 `json:"breakin_cold,omitempty"`
	Practised *float64 `json:"breakin_practised,omitempty"`
	Script    *float64 `json:"breakin_script,omitempty"`
	Informed  *float64 `json:"breakin_informed,omitempty"`
	Searcher  *float64 `json:"breakin_searcher,omitempty"`
	Listener  *float64 `json:"breakin_listener,omitempty"`
}

func (b *Breakins) field(t Thief) **float64 {
	return map[Thief]**float64{
		Cold: &b.Cold, Practised: &b.Practised, Script: &b.Script,
		Informed: &b.Informed, Searcher: &b.Searcher, Listener: &b.Listener,
	}[t]
}

// Breakin returns one thief's rate, and whether that thief ran.
func (b *Breakins) Breakin(t Thief) (rate float64, ran bool) {
	if p := *b.field(t); p != nil {
		return *p, true
	}
	return 0, false
}

func (b *Breakins) set(t Thief, tally loginTally) {
	if tally.logins > 0 {
		*b.field(t) = new(tally.passRate())
	}
}
