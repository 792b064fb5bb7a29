package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

const (
	// Tries is how many typings an owner or a thief has for one login of the days protocol.
	Tries = scorer.DefaultBudget
	// fewestDays is the fewest logins that make a subject an owner.
	fewestDays = 3
	// These are guesses at what a retype and the fallback cost an owner.
	retypeSeconds, fallbackSeconds = 4, 15
)

// DaysOptions varies the days protocol. The zero value is the protocol itself.
type DaysOptions struct {
	// Thieves are those to run. With none named, all run that the files allow.
	Thieves []Thief
	// PressOnlyThieves leaves release times out of the thieves' tries.
	PressOnlyThieves bool
	Strictness       scorer.Strictness
	// Tuning, if set, stands in for the scorer's shipped numbers.
	Tuning   *scorer.Tuning
	Seed     uint64
	Progress Progress
}

// DaysResult holds rates as fractions, averaged over owners.
type DaysResult struct {
	Subjects int `json:"subjects"`
	DaysRates
	PerSubject []OwnerDays `json:"per_subject,omitempty"`
}

// DaysRates holds the share of first tries that were refused, and shares of logins.
type DaysRates struct {
	FRR          float64 `json:"frr"`
	Lockout      float64 `json:"lockout"`
	LockoutFirst float64 `json:"lockout_first"`
	// Retypes is how many extra typings a login takes, and Seconds how long they and the fallback take.
	Retypes float64 `json:"retypes"`
	Seconds float64 `json:"seconds"`
	Breakins
	// Unfamiliar is the break-in rate of the best of those thieves, from a place where the owner has never been.
	Unfamiliar float64 `json:"breakin_unfamiliar"`
}

// OwnerDays is one owner's part of a DaysResult.
type OwnerDays struct {
	// File is the number of the owner's file, counted from 1.
	File    int    `json:"file"`
	Subject string `json:"subject"`
	DaysRates
}

// Schedule is when a subject enrols and logs in, as positions among their typings.
type Schedule struct {
	// Enrolled is just after the enrolment's last typing.
	Enrolled int
	// Logins holds the first typing of each later session that has enough tries.
	Logins []int
}

// ScheduleOf ends the enrolment at the first change of session that has so many
// typings before it.
func ScheduleOf(s dataset.Subject, before int) Schedule {
	var plan Schedule
	ends := append(slices.Clone(s.Breaks), len(s.Typings))[1:]
	for i, start := range s.Breaks {
		if plan.Enrolled == 0 && start >= before {
			plan.Enrolled = start
		}
		if plan.Enrolled > 0 && ends[i]-start >= Tries {
			plan.Logins = append(plan.Logins, start)
		}
	}
	return plan
}

// IsOwner reports whether a subject has enough sessions to own an account in the days protocol.
func IsOwner(s dataset.Subject) bool {
	return len(ScheduleOf(s, scorer.OrdinaryEnrolment).Logins) >= fewestDays
}

// Days runs the days protocol on files of one password each: owners log in once
// a day, and before each login every thief attacks a copy of the account.
func Days(files [][]dataset.Subject, o DaysOptions) (DaysResult, error) {
	c := campaign{
		LoginOptions: LoginOptions{Budget: Tries, Strictness: o.Strictness, Tuning: o.Tuning, Progress: o.Progress},
		files:        files, pressOnly: o.PressOnlyThieves, seed: o.Seed,
	}
	for file, subjects := range files {
		for subject, s := range subjects {
			if IsOwner(s) {
				c.victims = append(c.victims, victim{file: file, subject: subject})
			}
		}
	}
	if len(c.victims) == 0 {
		return DaysResult{}, fmt.Errorf("days needs a subject with %d typings and then %d more sessions "+
			"of %d or more, and there is none: number the sittings in a sessionIndex column, "+
			"or use the logins protocol",
			scorer.OrdinaryEnrolment, fewestDays, Tries)
	}
	owners := InParallel(len(c.victims), nil, func(i int) OwnerDays {
		v := &c.victims[i]
		s := files[v.file][v.subject]
		var passedAt []int
		v.moments, passedAt = liveDays(s, c.LoginOptions)
		return OwnerDays{File: v.file + 1, Subject: s.Name, DaysRates: ownerRates(passedAt)}
	})
	if err := c.attackAll(o.Thieves, owners); err != nil {
		return DaysResult{}, err
	}
	return averaged(owners), nil
}

// liveDays enrols an owner and plays their logins. For each login it returns the account as it stood before, and the
// try that passed, counted from 1, or 0 if the fallback was needed.
func liveDays(s dataset.Subject, o LoginOptions) (moments []moment, passedAt []int) {
	plan := ScheduleOf(s, scorer.OrdinaryEnrolment)
	enrolment := s.Typings[plan.Enrolled-scorer.OrdinaryEnrolment : plan.Enrolled : plan.Enrolled]
	a, last := newLoginAccount(s.Password, enrolment, o), s.Typings[plan.Enrolled-1]
	for _, position := range plan.Logins {
		a.waitADay()
		moments = append(moments, moment{a, position, last})
		tries := s.Typings[position:][:Tries]
		try := a.login(tries)
		passedAt, last = append(passedAt, try), tries[typingsUsed(try)-1]
	}
	return moments, passedAt
}

// typingsUsed is how many typings a login took that passed at this try, or at none if it is 0.
func typingsUsed(try int) int { return cmp.Or(try, Tries) }

// ownerRates sums up the logins of liveDays.
func ownerRates(passedAt []int) (r DaysRates) {
	var tally loginTally
	for _, try := range passedAt {
		tally.add(try)
		r.Retypes += float64(typingsUsed(try)-1) / float64(len(passedAt))
	}
	r.FRR, r.Lockout = 1-tally.firstRate(), 1-tally.passRate()
	if passedAt[0] == 0 {
		r.LockoutFirst = 1
	}
	r.Seconds = retypeSeconds*r.Retypes + fallbackSeconds*r.Lockout
	return r
}

// attackAll fills in the owners' break-in rates.
func (c campaign) attackAll(named []Thief, owners []OwnerDays) error {
	for _, thief := range Thieves {
		if len(named) > 0 && !slices.Contains(named, thief) {
			continue
		}
		tallies := c.attack(thief)
		if len(named) > 0 && meanOf(tallies).logins == 0 {
			return errors.New(thief.needs())
		}
		for i, t := range tallies {
			owners[i].set(thief, t)
			if t.logins > 0 {
				owners[i].Unfamiliar = max(owners[i].Unfamiliar, t.passedElsewhere/t.logins)
			}
		}
	}
	return nil
}

func averaged(owners []OwnerDays) DaysResult {
	r, n := DaysResult{Subjects: len(owners), PerSubject: owners}, float64(len(owners))
	for _, o := range owners {
		r.FRR += o.FRR / n
		r.Lockout += o.Lockout / n
		r.LockoutFirst += o.LockoutFirst / n
		r.Retypes += o.Retypes / n
		r.Seconds += o.Seconds / n
		r.Unfamiliar += o.Unfamiliar / n
	}
	for _, thief := range Thieves {
		var all loginTally
		for _, o := range owners {
			if rate, ran := o.Breakin(thief); ran {
				all.logins, all.passed = all.logins+1, all.passed+rate
			}
		}
		r.set(thief, all)
	}
	return r
}
