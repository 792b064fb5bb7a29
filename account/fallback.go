package account

import (
	"cmp"
	"slices"

	"keyprint/account/recovery"
)

// maxSheets is how many sheets stand at once. Two logins may each issue one, and
// a machine that joins a fleet brings its own.
const maxSheets = 4

// paper is the owner's paper codes.
type paper struct {
	// Sheets are in the order of their issue. One that is used up stays, so that
	// no copy of the account can bring its codes back.
	Sheets []sheet `json:"sheets,omitempty"`
	// Voided says that no sheet issued before then works.
	Voided stamp `json:"voided,omitempty"`
}

type sheet struct {
	Issued stamp `json:"issued"`
	recovery.Codes
}

func (p paper) left() (codes int) {
	for _, sh := range p.Sheets {
		codes += sh.Left()
	}
	return codes
}

// with returns the paper with more sheets, less those that are void.
func (p paper) with(more ...sheet) paper {
	all := slices.Concat(p.Sheets, more)
	slices.SortStableFunc(all, func(x, y sheet) int { return cmp.Compare(x.Issued, y.Issued) })
	if excess := len(all) - maxSheets; excess > 0 {
		p.Voided, all = max(p.Voided, min(all[excess-1].Issued+1, all[excess].Issued)), all[excess:]
	}
	p.Sheets = without(all, func(sh sheet) bool { return sh.Issued < p.Voided })
	return p
}

// rescue is a code that root has read out to an owner who has no other.
type rescue struct {
	window
	// Issued is also set once the rescue has been taken away.
	Issued stamp          `json:"issued"`
	Code   recovery.Codes `json:"code"`
}

func (a Account) hasRescue(now Moment) bool {
	return a.facts.Rescue.holds(now) && a.facts.Rescue.Code.Left() > 0
}

// rescued reports an owner who has used a rescue code, and has no new fallback yet.
func (a Account) rescued(now Moment) bool {
	return a.facts.Rescue.holds(now) && a.facts.Rescue.Code.Left() == 0
}

// hasFallback reports whether the owner holds anything that lets her in.
func (a Account) hasFallback() bool { return a.facts.Paper.left() > 0 || a.facts.App.Secret != "" }

// everHadFallback stays true when the fallback is used up or revoked.
func (a Account) everHadFallback() bool {
	return len(a.facts.Paper.Sheets) > 0 || a.facts.Paper.Voided != 0 || a.facts.App.Issued != 0
}

// findPaperCode returns the hash of a typed code, if it is one that works now.
func (a Account) findPaperCode(typed string, now Moment) (hash string, found bool) {
	for _, sh := range a.facts.Paper.Sheets {
		if hash, found = sh.Find(typed); found {
			return hash, true
		}
	}
	hash, found = a.facts.Rescue.Code.Find(typed)
	return hash, found && a.facts.Rescue.holds(now)
}

// useUp takes a proof's code away, and reports whether it was still there.
func (s *step) useUp(p proof) bool {
	if app := &s.facts.App; p.Paper == "" {
		fresh := app.Secret != "" && app.Issued == p.App.Issued && p.App.TimeStep > app.TimeStep
		if fresh {
			app.TimeStep, app.ClockOff = p.App.TimeStep, noTime
		}
		return fresh
	}
	before := s.facts.Paper.left() + s.facts.Rescue.Code.Left()
	s.facts.Paper.Sheets = edited(s.facts.Paper.Sheets, func(sh *sheet) { sh.Codes = sh.Without(p.Paper) })
	s.facts.Rescue.Code = s.facts.Rescue.Code.Without(p.Paper)
	return s.facts.Paper.left()+s.facts.Rescue.Code.Left() < before
}

// voidPaper also forgets the last login that passed the fallback, which may have been a thief's.
func (s *step) voidPaper() {
	s.facts.Paper, s.facts.LastFallback = paper{Voided: s.stamp}, Sighting{}
}

// voidApp forgets that login too.
func (s *step) voidApp() {
	s.facts.App, s.facts.LastFallback = authenticator{Issued: s.stamp}, Sighting{}
}

func (s *step) voidRescue() {
	if s.facts.Rescue.Length > 0 {
		s.facts.Rescue = rescue{Issued: s.stamp}
	}
}

// hold adds paper codes to the account's, and takes an app in the place of any other.
func (s *step) hold(held recovery.Held) {
	if codes := held.Codes(); codes.Left() > 0 {
		s.facts.Paper = s.facts.Paper.with(sheet{s.stamp, codes})
	}
	if secret, timeStep := held.App(); secret != "" {
		s.facts.App = authenticator{Issued: s.stamp, Secret: secret, TimeStep: timeStep}
	}
	if !held.Empty() {
		s.voidRescue()
		s.facts.ScoredAnywhere = false
	}
}

// renew is hold, but new paper codes also end the old ones.
func (s *step) renew(held recovery.Held) {
	if held.Codes().Left() > 0 {
		s.voidPaper()
	}
	if secret, _ := held.App(); secret != "" {
		s.voidApp()
	}
	s.hold(held)
}
