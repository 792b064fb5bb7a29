package account

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyprint/account/recovery"
)

// format2 has what an account of profile format 2 spelled differently. Every
// other field has kept its name and its meaning.
type format2 struct {
	Locked bool           `json:"locked"`
	Codes  recovery.Codes `json:"codes"`
	App    struct {
		Secret   string        `json:"secret"`
		TimeStep int64         `json:"step"`
		Debt     time.Duration `json:"debt"`
		Last     Sighting      `json:"last"`
	} `json:"app"`
}

// FromFormat2 converts the account of a profile of format 2, or of a fleet of
// schema 1. It has no places, and its refusals count as never scored. Converting
// the same text twice gives the same account.
func FromFormat2(text []byte) (Account, error) {
	var f facts
	var old format2
	if err := json.Unmarshal(text, &f); err != nil {
		return Account{}, err
	}
	if err := json.Unmarshal(text, &old); err != nil {
		return Account{}, err
	}
	// Nothing says when each part was issued, so all are as old as the enrolment.
	at := stamp(0).next(Moment{Wall: f.Enrolled})
	f.Born, f.Revision, f.PhaseSince = at, at, at
	if old.Locked {
		f.Locks = []ID{"converted"}
	}
	f.Paper.Sheets = sheetsOf(old.Codes, at)
	if old.App.Secret != "" {
		guesses := debt{old.App.Debt, old.App.Last.When}
		f.App = authenticator{Issued: at, Secret: old.App.Secret, TimeStep: old.App.TimeStep, Guesses: guesses}
	}
	if f.Rescue.Length > 0 {
		f.Rescue.Issued = at
	}
	if f.Phase == Enforced && len(f.Paper.Sheets) == 0 {
		f.Paper.Voided = at
	}
	f.ScoredAnywhere = f.Phase == Enforced && !Account{facts: f}.hasFallback()
	for i := range f.Rhythms {
		f.Rhythms[i].Used = f.Enrolled
		if f.LearnedAt.After(f.Enrolled) {
			f.Rhythms[i].Used = f.LearnedAt
		}
	}
	for i := range f.Alarms {
		if f.Alarms[i].ID == "" {
			f.Alarms[i].ID = ID(fmt.Sprint("converted-", i))
		}
	}
	f.Refusals = appended(f.Refusals, maxRefusals)
	if !f.valid() {
		return Account{}, errNotAnAccount
	}
	return Account{facts: f}, nil
}

// sheetsOf parts codes by their salt. A hash with a salt of its own began "SALT+".
func sheetsOf(codes recovery.Codes, issued stamp) (sheets []sheet) {
	if codes.Salt != "" {
		sheets = []sheet{{issued, recovery.Codes{Salt: codes.Salt}}}
	}
	for _, hash := range codes.Hashes {
		salt := codes.Salt
		if own, rest, found := strings.Cut(hash, "+"); found {
			salt, hash = own, rest
		}
		i := slices.IndexFunc(sheets, func(sh sheet) bool { return sh.Salt == salt })
		if i < 0 {
			i, sheets = len(sheets), append(sheets, sheet{issued, recovery.Codes{Salt: salt}})
		}
		sheets[i].Hashes = append(sheets[i].Hashes, hash)
	}
	return sheets
}

// WithoutFormat2Code returns a converted account less a code that an earlier
// release had noted as used, outside the account. The note is the code's hash.
func (a Account) WithoutFormat2Code(note string) Account {
	s := step{Account: a}
	s.useUp(proof{Paper: note[strings.LastIndex(note, "+")+1:]})
	return s.Account
}

// ForkEntry returns the entry for what a machine of a fleet of schema 1 did to its
// copy of an account during an outage. Base is the copy as it was before. Both
// have been converted. The entry only takes away, and forgives nothing.
func ForkEntry(id ID, when Moment, machine string, base, forked Account) Entry {
	f := &forked.facts
	f.Refusals = without(f.Refusals, func(r refusal) bool {
		return slices.Contains(refusalIDs(base.facts.Refusals), r.ID)
	})
	f.Alarms = without(f.Alarms, func(alarm Alarm) bool {
		return slices.ContainsFunc(base.facts.Alarms, func(old Alarm) bool {
			return old.When.Wall.Equal(alarm.When.Wall)
		})
	})
	if base.Locked() {
		f.Locks = nil
	}
	if f.Exposed.Equal(base.facts.Exposed) {
		f.Exposed = noTime
	}
	return Entry{ID: id, Account: f.ID, When: when, Fork: new(forked.triedOn(machine))}
}

func (s *step) takeFork(forked facts, id ID) {
	s.mergeTries(forked)
	if len(forked.Locks) > 0 {
		s.takeLock(id)
	}
	s.facts.Paper.Sheets = edited(s.facts.Paper.Sheets, func(ours *sheet) {
		for _, theirs := range forked.Paper.Sheets {
			if theirs.Salt == ours.Salt {
				ours.Codes = ours.Common(theirs.Codes)
			}
		}
	})
	if ours := &s.facts.Rescue.Code; ours.Salt == forked.Rescue.Code.Salt {
		*ours = ours.Common(forked.Rescue.Code)
	}
	if ours := &s.facts.App; ours.Secret == forked.App.Secret {
		ours.TimeStep = max(ours.TimeStep, forked.App.TimeStep)
	}
}
