package eval

import (
	"cmp"
	"fmt"
	"slices"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

const (
	// loginTypings is the fewest typings that a subject needs to take part.
	loginTypings = 50
	// loginGroup is how many typings are set aside for one login.
	loginGroup = 5
	// assumedDay is how many typings count as one day in a data set that records no sessions.
	assumedDay = 50
	// loginAttackers is how many other subjects attack before each login.
	loginAttackers = 5
)

// LoginOptions varies the logins protocol. The zero value is the protocol itself.
type LoginOptions struct {
	// Enrol is how many typings an account enrols on. Zero means scorer.OrdinaryEnrolment.
	Enrol int
	// Budget is how many refusals an account may gather. Zero means scorer.DefaultBudget.
	Budget     int
	Strictness scorer.Strictness
	// Fixed, if set, stands in for the product: its predicate judges each try
	// alone, and nothing is learned.
	Fixed func(enrolment []scorer.Typing) (accepts func(scorer.Typing) bool)
	// Tuning, if set, stands in for the scorer's shipped numbers.
	Tuning   *scorer.Tuning
	Progress Progress
}

// Admits reports whether a subject has enough typings to take part.
func (o LoginOptions) Admits(s dataset.Subject) bool {
	return len(s.Typings) >= loginTypings && len(s.Typings)-loginGroup >= o.Enrol
}

// LoginRates holds fractions: the first three of first tries, the rest of logins.
type LoginRates struct {
	FRR              float64 `json:"frr"`
	FARCold          float64 `json:"far_cold"`
	FARPractised     float64 `json:"far_practised"`
	Lockout          float64 `json:"lockout"`
	BreakinCold      float64 `json:"breakin_cold"`
	BreakinPractised float64 `json:"breakin_practised"`
}

// LoginsResult holds rates averaged over subjects.
type LoginsResult struct {
	Subjects int `json:"subjects"`
	LoginRates
	PerSubject []SubjectLogins `json:"per_subject,omitempty"`
}

// SubjectLogins is one subject's part of a LoginsResult.
type SubjectLogins struct {
	Subject string `json:"subject"`
	LoginRates
}

// Logins runs the logins protocol: each subject enrols and then logs in again
// and again, while other subjects attack copies of the account.
func Logins(subjects []dataset.Subject, o LoginOptions) (LoginsResult, error) {
	p, err := newLoginProtocol(subjects, o)
	if err != nil {
		return LoginsResult{}, err
	}
	return p.run(), nil
}

// loginProtocol is a run whose options have been checked and filled in.
type loginProtocol struct {
	LoginOptions
	subjects []dataset.Subject
	// lives says which accounts are made from a subject with so many typings.
	lives func(typings int) []loginLife
}

// loginLife is one account: it enrols on the typings from start to enrolled, and
// logs in with those from there to end.
type loginLife struct{ start, enrolled, end int }

func newLoginProtocol(subjects []dataset.Subject, o LoginOptions) (loginProtocol, error) {
	o.Enrol, o.Budget = cmp.Or(o.Enrol, scorer.OrdinaryEnrolment), cmp.Or(o.Budget, scorer.DefaultBudget)
	if o.Enrol < scorer.MinTypings {
		return loginProtocol{}, fmt.Errorf("cannot enrol on %d typings: use %d or more", o.Enrol, scorer.MinTypings)
	}
	if o.Budget < 1 || o.Budget > loginGroup {
		return loginProtocol{}, fmt.Errorf("cannot run a budget of %d: use 1 to %d", o.Budget, loginGroup)
	}
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s dataset.Subject) bool { return !o.Admits(s) })
	if len(subjects) < 2 {
		return loginProtocol{}, fmt.Errorf("logins need two subjects with %d or more typings each, "+
			"%d of them after the %d of enrolment, and the file has %d: add typings, or use the benchmark protocol",
			loginTypings, loginGroup, o.Enrol, len(subjects))
	}
	return loginProtocol{o, subjects, func(typings int) []loginLife { return []loginLife{{0, o.Enrol, typings}} }}, nil
}

func (p loginProtocol) run() LoginsResult {
	tallies := InParallel(len(p.subjects), p.Progress, p.attackOwner)
	r := LoginsResult{Subjects: len(tallies)}
	var all loginTallies
	for i, t := range tallies {
		r.PerSubject = append(r.PerSubject, SubjectLogins{p.subjects[i].Name, t.rates()})
		all.owner.addMean(t.owner)
		all.cold.addMean(t.cold)
		all.practised.addMean(t.practised)
	}
	r.LoginRates = all.rates()
	return r
}

func (p loginProtocol) attackOwner(owner int) loginTallies {
	var t loginTallies
	turn := 0
	t.owner = p.live(owner, func(a loginAccount, position int) {
		for range loginAttackers {
			other := p.attacker(owner, turn)
			turn++
			t.cold.add(a.attack(groupAt(other, 0)))
			t.practised.add(a.attack(groupAt(other, position)))
		}
	})
	return t
}

// attacker returns the typings of the subject whose turn it is to attack owner.
func (p loginProtocol) attacker(owner, turn int) []scorer.Typing {
	n := len(p.subjects)
	return p.subjects[(owner+1+turn%(n-1))%n].Typings
}

// groupAt returns the five typings from position on, or else the last five.
func groupAt(typings []scorer.Typing, position int) []scorer.Typing {
	return typings[min(position, len(typings)-loginGroup):][:loginGroup]
}

// live enrols a subject and plays their logins. Before each, it hands out the
// account and the position of that login's typings.
func (p loginProtocol) live(owner int, before func(a loginAccount, position int)) loginTally {
	s := p.subjects[owner]
	typings := s.Typings
	var tally loginTally
	for _, life := range p.lives(len(typings)) {
		a := newLoginAccount(s.Password, slices.Clip(typings[life.start:life.enrolled]), p.LoginOptions)
		for position := life.enrolled; position+loginGroup <= min(life.end, len(typings)); position += loginGroup {
			// A session that began among the last login's unused typings is new too.
			if len(s.Breaks) == 0 && position%assumedDay < loginGroup ||
				slices.ContainsFunc(s.Breaks, func(b int) bool { return b > position-loginGroup && b <= position }) {
				a.waitADay()
			}
			before(a, position)
			tally.add(a.login(groupAt(typings, position)))
		}
	}
	return tally
}

type loginTallies struct{ owner, cold, practised loginTally }

func (t loginTallies) rates() LoginRates {
	return LoginRates{
		FRR: 1 - t.owner.firstRate(), FARCold: t.cold.firstRate(), FARPractised: t.practised.firstRate(),
		Lockout: 1 - t.owner.passRate(), BreakinCold: t.cold.passRate(), BreakinPractised: t.practised.passRate(),
	}
}
