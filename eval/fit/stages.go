package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/scorer"
)

// set is one public data set: a file for each of its passwords.
type set struct {
	name  string
	files [][]dataset.Subject
}

// sessionless is the set that does not record its sessions. Runs of its typings
// stand in for them, which is good enough to learn from but not to report on.
const sessionless = "bksd"

func loadSets(dir string) ([]set, error) {
	var sets []set
	for _, name := range []string{"cmu", "own", "iiitbh", "greyc", "bksd"} {
		paths := []string{filepath.Join(dir, name+".csv")}
		if name == "own" {
			paths, _ = filepath.Glob(filepath.Join(dir, name, "*.csv"))
			if len(paths) == 0 {
				return nil, fmt.Errorf("%s has no .csv files", filepath.Join(dir, name))
			}
		}
		s := set{name: name}
		for _, path := range paths {
			subjects, err := dataset.Load(path)
			if err != nil {
				return nil, err
			}
			s.files = append(s.files, subjects)
		}
		sets = append(sets, s)
	}
	return sets, nil
}

func (s set) as(signal scorer.Signal) set {
	s.files = slices.Clone(s.files)
	if signal == scorer.Press {
		for i, subjects := range s.files {
			s.files[i] = dataset.PressOnly(subjects)
		}
	}
	return s
}

// view is one way to make accounts out of a set. There are few passwords in the
// data, so parts of each stand in for others.
type view struct {
	set    string
	weight float64
	// thiefBonus adds a share to the weight of thieves, where owners seldom need the fallback.
	thiefBonus float64
	// from and to cut the password, unless to is 0.
	from, to int
	// ticked says that the typings come through OpenSSH's ticks.
	ticked bool
	// unknown says that the scorer is not told the password's keys.
	unknown bool
	// enrol is how many typings the enrolment has. They are the last ones before the first change of session that
	// has at least enrol typings, and at least after typings, before it.
	enrol, after int
	// novice says that the enrolment takes the subject's first typings instead, when the password is new.
	novice bool
	// logins is the most logins that are played for one owner.
	logins int
	// more is how many further typings of each session are learned, as by a busy user.
	more int
}

var views = []view{
	{set: "cmu", weight: 4, logins: 7},
	{set: "cmu", weight: 2, thiefBonus: 0.3, ticked: true, logins: 7},
	{set: "cmu", weight: 1.5, unknown: true, logins: 5},
	{set: "cmu", weight: 0.6, thiefBonus: 0.6, novice: true, logins: 1},
	{set: "cmu", weight: 1, unknown: true, enrol: 6, after: 150, logins: 3},
	{set: "cmu", weight: 1, enrol: 90, after: 200, logins: 3, more: 25},
	{set: "cmu", weight: 0.5, from: 6, to: 11, after: 100, logins: 3},
	{set: "cmu", weight: 0.5, from: 0, to: 7, after: 50, logins: 3},
	{set: "own", weight: 4.5, thiefBonus: 0.4, logins: 20},
	{set: "own", weight: 1, thiefBonus: 0.4, ticked: true, logins: 6},
	{set: "own", weight: 1, thiefBonus: 0.4, unknown: true, enrol: 8, after: 8, logins: 8},
	{set: "iiitbh", weight: 1.2, logins: 9},
	{set: "iiitbh", weight: 0.3, from: 2, to: 8, unknown: true, enrol: 10, after: 50, logins: 4},
	{set: "greyc", weight: 2, logins: 4},
	{set: "greyc", weight: 0.5, from: 0, to: 9, unknown: true, logins: 2},
	{set: "greyc", weight: 0.3, from: 9, to: 13, logins: 2},
	{set: "bksd", weight: 1.5, after: 60, logins: 4},
}

// stage is one password's subjects, as a view shows them.
type stage struct {
	view
	subjects []dataset.Subject
	owners   []owner
	// share is each owner's part of the loss.
	share float64
	// chosen holds the scripts' tries from the latest round, and found the searcher's from every round so far.
	chosen, found [][]scorer.Typing
}

type owner struct {
	subject int
	eval.Schedule
}

func stagesOf(sets []set, signal scorer.Signal) []*stage {
	// files holds each set's files under the set's name.
	files := make(map[string][][]dataset.Subject)
	for _, s := range sets {
		files[s.name] = s.as(signal).files
	}
	var stages []*stage
	for _, v := range views {
		if v.enrol == 0 {
			v.enrol = scorer.OrdinaryEnrolment
		}
		first, owners := len(stages), 0
		for _, subjects := range files[v.set] {
			if s := v.stage(subjects); len(s.owners) > 0 && len(s.subjects) > 1 {
				stages, owners = append(stages, s), owners+len(s.owners)
			}
		}
		for _, s := range stages[first:] {
			s.share = v.weight / float64(owners)
		}
	}
	return stages
}

func (v view) stage(subjects []dataset.Subject) *stage {
	s := &stage{view: v}
	if v.ticked {
		subjects = dataset.Ticked(subjects, dataset.SSHTick, seed)
	}
	for _, subject := range subjects {
		subject = v.show(subject)
		if len(subject.Typings) < eval.Tries {
			continue
		}
		if plan := eval.ScheduleOf(subject, max(v.enrol, v.after)); len(plan.Logins) > 1 {
			plan.Logins = plan.Logins[:min(len(plan.Logins), v.logins)]
			if v.novice {
				plan.Enrolled = v.enrol
			}
			s.owners = append(s.owners, owner{len(s.subjects), plan})
		}
		s.subjects = append(s.subjects, subject)
	}
	return s
}

func (v view) show(s dataset.Subject) dataset.Subject {
	for at := 60; v.set == sessionless && at < len(s.Typings); at += 60 {
		s.Breaks = append(slices.Clip(s.Breaks), at)
	}
	if v.to > 0 {
		s.Password, s.Typings = s.Password[v.from:min(v.to, len(s.Password))], slices.Clone(s.Typings)
		for i, t := range s.Typings {
			s.Typings[i] = slices.Clone(t[v.from:v.to])
			s.Typings[i][0].Interval = scorer.Unknown
		}
	}
	return s
}

// moment is an account just before one of its owner's logins.
type moment struct {
	model             scorer.Model
	subject, position int
	first             bool
	share             float64
}

func (s *stage) enrolled(typings []scorer.Typing, subject int, tuning *scorer.Tuning) scorer.Model {
	model := scorer.Train(typings).Tuned(tuning)
	if s.unknown {
		return model
	}
	return model.For(s.subjects[subject].Password)
}

// live plays each owner's logins, as the tuning so far would answer them.
func (s *stage) live(tuning *scorer.Tuning) (moments []moment) {
	for _, o := range s.owners {
		subject := s.subjects[o.subject]
		model := s.enrolled(subject.Typings[o.Enrolled-s.enrol:o.Enrolled], o.subject, tuning)
		for day, position := range o.Logins {
			if model.Ready() {
				share := s.share / float64(len(o.Logins))
				moments = append(moments, moment{model, o.subject, position, day == 0, share})
			}
			tries := subject.Typings[position:][:eval.Tries]
			if passed := passesAt(model, tries); passed > 0 {
				tries = tries[:passed]
			}
			model = model.At(time.Time{}.AddDate(0, 0, day)).Learn(tries)
			for _, t := range subject.Typings[position+len(tries):][:s.more] {
				model = model.Learn([]scorer.Typing{t})
			}
		}
	}
	return moments
}

// passesAt returns the try that passes, counted from 1, or 0 if none does.
func passesAt(model scorer.Model, tries []scorer.Typing) int {
	var misses []float64
	for i, t := range tries {
		j := model.Judge(t, misses, 0)
		if j.Pass {
			return i + 1
		}
		misses = append(misses, j.Miss)
	}
	return 0
}
