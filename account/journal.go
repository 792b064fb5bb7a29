package account

import (
	"fmt"
	"slices"
	"strings"
)

// maxApplied is how many entries an account remembers having taken.
const maxApplied = 32

// Entry is a change that outlasts an outage. It needs no password, and can be
// taken by the account as it stands later. A login makes these changes through
// an entry whether or not there is an outage, so that there is one way to make them.
type Entry struct {
	ID ID `json:"id"`
	// Account is the one that the entry was made for. No other takes it.
	Account ID     `json:"account"`
	When    Moment `json:"when"`
	// Local says that the entry is root's help on one machine of a fleet. A
	// machine may not give that for the others, so it ends with the outage.
	Local bool `json:"local,omitempty"`

	// Exactly one of these is set.
	Try       *tryEntry       `json:"try,omitempty"`
	Miss      *missEntry      `json:"miss,omitempty"`
	Guess     *guessEntry     `json:"guess,omitempty"`
	BadCode   *badCodeEntry   `json:"bad_code,omitempty"`
	Admission *admissionEntry `json:"admission,omitempty"`
	Lock      *lockEntry      `json:"lock,omitempty"`
	Unlock    *unlockEntry    `json:"unlock,omitempty"`
	Rescue    *rescueEntry    `json:"rescue,omitempty"`
	Fork      *Account        `json:"fork,omitempty"`
}

// Binding reports whether the effects that came with the entry stand only if it
// is stored. That is so for whatever a thief would like to have forgotten.
func (e Entry) Binding() bool {
	switch {
	case e.Try != nil:
		return e.Try.Charged
	case e.BadCode != nil:
		return e.BadCode.Reason == PhoneClock
	case e.Admission != nil:
		return e.Admission.Proof.isCode()
	}
	return e.Miss == nil
}

const paperCodePrefix = "code-"

// Name is fit for a file's. Two entries that use the same code have the same
// name, so a journal that refuses a name twice lets no code work twice.
func (e Entry) Name() string {
	switch {
	case e.Admission != nil && e.Admission.Proof.Paper != "":
		return paperCodePrefix + e.Admission.Proof.Paper
	case e.Admission != nil && e.Admission.Proof.isCode():
		return fmt.Sprintf("app-%d-%d", e.Admission.Proof.App.Issued, e.Admission.Proof.App.TimeStep)
	}
	return "entry-" + string(e.ID)
}

// EntryNamed returns what the name of an entry says by itself, if anything. The
// use of a paper code is in the name, and so needs no space on a disk.
func EntryNamed(name string) (Entry, bool) {
	hash, found := strings.CutPrefix(name, paperCodePrefix)
	return Entry{Admission: &admissionEntry{Proof: proof{Paper: hash}}}, found && hash != ""
}

// makeEntry makes a change through an entry. An event makes one at most.
func (s *step) makeEntry(e Entry) {
	e.ID, e.Account, e.When = s.event.ID, s.facts.ID, s.now()
	s.out.Entry = &e
	s.take(e)
}

// take changes the account by an entry that it has not taken before.
func (s *step) take(e Entry) {
	if !s.Exists() || e.Account != s.facts.ID {
		return
	}
	switch {
	case e.Try != nil:
		s.takeTry(*e.Try)
	case e.Miss != nil:
		s.takeMiss(*e.Miss)
	case e.Guess != nil:
		s.takeGuess(*e.Guess, e.When)
	case e.BadCode != nil:
		s.takeBadCode(*e.BadCode, e.When)
	case e.Admission != nil:
		s.takeAdmission(*e.Admission)
	case e.Lock != nil:
		s.takeLock(e.ID)
	case e.Unlock != nil:
		s.takeUnlock(*e.Unlock)
	case e.Rescue != nil:
		s.takeRescue(*e.Rescue, e.Local)
	case e.Fork != nil:
		s.takeFork(e.Fork.facts, e.ID)
	}
	s.facts.Applied = appended(s.facts.Applied, maxApplied, e.ID)
}

// Replay has the account take a journal's entries, which are in their order.
// Replaying them twice changes nothing. It needs no password and no policy.
type Replay struct{ Entries []Entry }

func (r Replay) apply(s *step) error {
	known, ids := s.facts.Applied, []ID(nil)
	// Of a long journal, the account remembers having taken only the end.
	forgotten := slices.IndexFunc(r.Entries, func(e Entry) bool { return len(known) == maxApplied && e.ID == known[0] })
	for i, e := range r.Entries {
		if i > forgotten && !slices.Contains(known, e.ID) && !slices.Contains(ids, e.ID) {
			s.take(e)
		}
		if e.Account == s.facts.ID {
			ids = append(ids, e.ID)
		}
	}
	for _, e := range r.Entries {
		if e.Admission != nil {
			s.useUp(e.Admission.Proof) // The code is used even if only the entry's name was stored.
		}
	}
	if s.Exists() {
		// The journal may prove impossible to delete, so its entries are the last to be forgotten.
		others := without(known, func(id ID) bool { return slices.Contains(ids, id) })
		s.facts.Applied = appended(others, maxApplied, ids...)
	}
	return nil
}
