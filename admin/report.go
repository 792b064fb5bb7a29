package admin

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"keyprint/account"
	"keyprint/account/registry"
	"keyprint/scorer"
)

// UserReport holds one user's counts for the period of a report.
type UserReport struct {
	User string `json:"user"`
	Counts
	ChangePassword bool `json:"change_password"`
}

// DayReport holds the counts of one day, for all the users of a report together.
type DayReport struct {
	Date string `json:"date"`
	Counts
}

// Unready is a user whom enforcing would hurt, or would leave unguarded.
type Unready struct {
	User string    `json:"user"`
	Why  Hindrance `json:"why"`
}

// Hindrance is why a user is not ready to be enforced.
type Hindrance string

// These are the hindrances that a report can name.
const (
	StillEnrolling Hindrance = "enrolling"
	NoFallback     Hindrance = "no-fallback"
	NoLogins       Hindrance = "no-logins"
	ManyCodes      Hindrance = "many-codes"
)

// Meaning puts a hindrance into words.
func (h Hindrance) Meaning() string {
	return map[Hindrance]string{
		StillEnrolling: "still enrolling", NoFallback: "no fallback", NoLogins: "no audited login",
		ManyCodes: "a code for over 1 login in 5",
	}[h]
}

// tolerableShare is the largest share of a user's logins that may need a code, if the user is to count as ready.
const tolerableShare = 1.0 / 5

// Report says what logins have been like since a time.
type Report struct {
	Since time.Time `json:"since"`
	Total Counts    `json:"total"`
	// Users has those with anything to report, by name.
	Users []*UserReport `json:"users"`
	Days  []DayReport   `json:"days"`
	// ChangePassword names those whose present password a stranger seems to know.
	ChangePassword []string `json:"change_password"`
	// Ready counts the audited users who can be enforced, and NotReady has everyone
	// else who is enrolled or enrolling, and is not enforced.
	Ready    int       `json:"ready"`
	NotReady []Unready `json:"not_ready"`
	Exposure
}

// Report counts the history of the named users, or else of all.
func (ad Admin) Report(since time.Time, only []string) (Report, error) {
	r := Report{Since: since, Users: []*UserReport{}, ChangePassword: []string{}, NotReady: []Unready{}}
	var byName map[string]*UserReport
	var counting sync.WaitGroup
	var uncounted error
	counting.Go(func() { byName, uncounted = ad.count(registry.Query{Users: only, Since: since}, &r) })

	var audited []string
	formerNames := map[string]string{}
	s, err := ad.newSurvey()
	err = errors.Join(err, s.each(ad.Home.Each, func(st *Status) {
		if len(only) > 0 && !slices.Contains(only, st.User) {
			return
		}
		for _, name := range st.formerNames {
			formerNames[name] = st.User
		}
		if st.ChangePassword {
			r.ChangePassword = append(r.ChangePassword, st.User)
		}
		if why := st.hindrance(); why != "" {
			r.NotReady = append(r.NotReady, Unready{st.User, why})
		} else if st.Shown() == account.Audited && !st.Ownerless {
			audited = append(audited, st.User)
		}
	}))
	r.Exposure, _ = s.exposure()
	if len(only) > 0 {
		unnamed := func(u Unprotected) bool { return !slices.Contains(only, u.User) }
		r.PasswordAlone = slices.DeleteFunc(r.PasswordAlone, unnamed)
	}
	counting.Wait()
	for former, present := range formerNames {
		if u := byName[former]; u != nil && !s.met[former] {
			userIn(byName, present).merge(u.Counts)
			delete(byName, former)
		}
	}
	r.finish(byName, audited)
	return r, errors.Join(err, uncounted)
}

func userIn(byName map[string]*UserReport, name string) *UserReport {
	u := byName[name]
	if u == nil {
		u = &UserReport{User: name}
		byName[name] = u
	}
	return u
}

// count fills in the report's days, and returns each user's counts, which are not settled.
func (ad Admin) count(q registry.Query, r *Report) (map[string]*UserReport, error) {
	byName, days := map[string]*UserReport{}, map[string]*Counts{}
	var day *Counts
	var begins, ends time.Time
	err := ad.Home.Count(q, func(t registry.Tally) { userIn(byName, t.User).add(t) }, func(t registry.Tally) {
		if t.When.Before(begins) || !t.When.Before(ends) {
			year, month, date := t.When.Local().Date()
			begins = time.Date(year, month, date, 0, 0, 0, 0, time.Local)
			ends = time.Date(year, month, date+1, 0, 0, 0, 0, time.Local)
			name := t.When.Local().Format(time.DateOnly)
			day = cmp.Or(days[name], &Counts{})
			days[name] = day
		}
		day.add(t)
	})
	r.Days = []DayReport{}
	for _, date := range slices.Sorted(maps.Keys(days)) {
		days[date].settle()
		if days[date].eventful() {
			r.Days = append(r.Days, DayReport{date, *days[date]})
		}
	}
	return byName, err
}

// finish makes the total of the users' rows, so that they add up to it.
func (r *Report) finish(byName map[string]*UserReport, audited []string) {
	for _, name := range r.ChangePassword {
		userIn(byName, name).ChangePassword = true
	}
	for _, u := range byName {
		u.settle()
		if u.eventful() || u.ChangePassword {
			r.Users = append(r.Users, u)
			r.Total.merge(u.Counts)
		}
	}
	r.Total.settle()
	for _, name := range audited {
		if why := userIn(byName, name).hindrance(); why != "" {
			r.NotReady = append(r.NotReady, Unready{name, why})
		} else {
			r.Ready++
		}
	}
	slices.Sort(r.ChangePassword)
	slices.SortFunc(r.Users, func(x, y *UserReport) int { return cmp.Compare(x.User, y.User) })
	slices.SortFunc(r.NotReady, func(x, y Unready) int { return cmp.Compare(x.User, y.User) })
}

func (st *Status) hindrance() Hindrance {
	switch shown := st.Shown(); {
	case st.Ownerless || shown == account.Enforced || shown == NotEnrolled || shown == Unreadable:
	case shown != account.Audited || st.Typings < scorer.MinTypings:
		return StillEnrolling
	case st.CodesLeft == 0 && !st.Authenticator:
		return NoFallback
	}
	return ""
}

// hindrance returns why an audited user is not ready to be enforced, or "". It does not count logins
// from new places, each of which costs one code and no more.
func (u *UserReport) hindrance() Hindrance {
	lasting := u.WouldFallBack
	for _, cause := range u.WouldFallBy {
		if cause.Reason == account.NewPlace {
			lasting -= cause.Count
		}
	}
	switch {
	case u.Audited == 0:
		return NoLogins
	case float64(lasting) > tolerableShare*float64(u.Audited):
		return ManyCodes
	}
	return ""
}
