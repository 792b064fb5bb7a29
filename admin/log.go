package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"keyprint/account"
	"keyprint/account/registry"
	"keyprint/account/store"
	"keyprint/account/users"
)

// Ago returns the time that long before the present, by the home's clock.
func (ad Admin) Ago(p Period) time.Time {
	return ad.Home.Now().Wall.Add(-time.Duration(p)).Truncate(time.Second)
}

// HistoryNames returns the names under which these users have a history: their
// own as NSS spells them, and any earlier one that is no one else's now. A name
// that NSS does not know is taken as it is if the history has it, as a leaver's.
func (ad Admin) HistoryNames(names []string) (all []string, err error) {
	for _, name := range names {
		who, err := ad.Find(name)
		if errors.Is(err, users.ErrUnknown) && ad.hasHistory(name) {
			all = append(all, name)
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, who.Name)
		if a, _ := ad.Read(who); a.Claim(who) != account.Unrelated { // one that cannot be read has no other names
			for _, earlier := range a.Names() {
				if other, err := ad.nss.find(earlier); err != nil || other.UID == who.UID {
					all = append(all, earlier)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (ad Admin) hasHistory(name string) bool {
	found := errors.New("found")
	err := ad.Home.Records(registry.Query{Users: []string{name}}, func(registry.Tally) error { return found })
	return errors.Is(err, found)
}

// Activity is one login or one change. It holds no score and no timing.
type Activity struct {
	// When is the time of a login's first try.
	When    time.Time     `json:"when"`
	User    string        `json:"user,omitempty"`
	Machine string        `json:"machine,omitempty"`
	Service string        `json:"service,omitempty"`
	Place   account.Place `json:"place,omitempty"`
	Address string        `json:"address,omitempty"`
	Login   account.ID    `json:"login,omitempty"`

	// Verdict and Reason are spelled as in the auth log. They are empty for a change.
	Verdict account.Verdict `json:"verdict,omitempty"`
	Reason  account.Reason  `json:"reason,omitempty"`
	// Refusals counts the tries with the right password that did not pass.
	Refusals int `json:"refusals,omitempty"`
	// Code is why the login's last code was refused, if one was.
	Code account.Reason `json:"code,omitempty"`
	// Script says that the user's own tool gave the password, without a grace.
	Script bool `json:"script,omitempty"`
	// Explained says that a login which did not get in proved to be the owner's.
	Explained bool `json:"explained,omitempty"`

	// Action, Detail and By describe a change.
	Action account.Reason `json:"action,omitempty"`
	Detail string         `json:"detail,omitempty"`
	By     string         `json:"by,omitempty"`

	// LeftOut is the kind of the user's records that a flood has kept out of the history.
	LeftOut account.Reason `json:"left_out,omitempty"`
	// Count is set if the line stands for several logins that an earlier release counted together.
	Count int `json:"count,omitempty"`

	// ended says that the login has no more records to come.
	ended bool
}

// endings gives the verdict of each kind of record that ends a login, and the
// reason unless the record has one.
var endings = map[account.Kind]Activity{
	account.FirstTry:      {Verdict: account.Pass, Reason: account.ByRhythm},
	account.Retried:       {Verdict: account.Pass, Reason: account.ByRhythm},
	account.Graced:        {Verdict: account.Pass, Reason: account.InGrace},
	account.FellBack:      {Verdict: account.Recovered},
	account.Unchecked:     {Verdict: account.NotEnforced, Reason: "enrolling"},
	account.WouldPassOnce: {Verdict: account.NotEnforced, Reason: account.WouldPass},
	account.WouldRetry:    {Verdict: account.NotEnforced, Reason: account.WouldRefuse},
	account.WouldFallBack: {Verdict: account.NotEnforced},
}

// take adds a record to its line. The records of a login may come in any order,
// since some are dated back to the try that they explain.
func (l *Activity) take(t registry.Tally) {
	if ending, ends := endings[t.Kind]; ends {
		l.Verdict, l.Reason, l.ended = ending.Verdict, cmp.Or(t.Reason, ending.Reason), true
		return
	}
	switch t.Kind {
	case account.Changed:
		l.Action, l.Detail, l.By, l.ended = t.Reason, t.Detail, cmp.Or(t.By, t.User), true
		l.Verdict, l.Reason, l.Refusals = "", "", 0 // the proof for a change of the owner's was no login
	case store.LeftOut:
		l.LeftOut, l.ended = t.Reason, true
	case account.Explained:
		l.Explained = true
	case account.CodeRefused:
		l.Code = t.Reason
		l.refuse(t.Reason, 0)
	case account.Barred:
		l.refuse(account.Overdue, 0)
	case account.Refused, account.Scripted:
		l.Script = t.Kind == account.Scripted
		l.refuse(t.Reason, 1)
	}
}

func (l *Activity) refuse(reason account.Reason, tries int) {
	if l.Refusals += tries; !l.ended && (tries > 0 || l.Verdict == "") {
		l.Verdict, l.Reason = account.Refuse, reason
	}
}

// shownLogin is how much of a login's ID the auth log has too.
const shownLogin = 8

// longestLogin is how long after its first record a login may have another.
const longestLogin = 15 * time.Minute

// weaver makes lines of records that come in the order of their times.
type weaver struct {
	show func(Activity) error
	// open has the lines that are not printed yet, oldest first.
	open    []*Activity
	byLogin map[account.ID]*Activity
}

func (w *weaver) take(t registry.Tally) {
	l := w.byLogin[t.Login]
	if l == nil || l.ended && t.Kind == account.Changed {
		l = &Activity{
			When: t.When, User: t.User, Machine: t.Machine, Service: t.Service, Place: t.Place, Address: t.Address,
			Login: t.Login,
		}
		if w.open = append(w.open, l); t.Login != "" {
			w.byLogin[t.Login] = l
		}
	}
	if l.take(t); t.Count > 1 {
		l.Count = t.Count
	}
}

// printFirst prints the oldest line, unless all that it has is an explanation.
func (w *weaver) printFirst() error {
	l := *w.open[0]
	if w.byLogin[l.Login] == w.open[0] {
		delete(w.byLogin, l.Login)
	}
	w.open = w.open[1:]
	if l.Verdict == "" && !l.ended {
		return nil
	}
	l.Explained = l.Explained && l.Verdict == account.Refuse
	l.Login = l.Login[:min(len(l.Login), shownLogin)]
	return w.show(l)
}

// printBefore prints the lines that began before a time.
func (w *weaver) printBefore(t time.Time) (err error) {
	for err == nil && len(w.open) > 0 && w.open[0].When.Before(t) {
		err = w.printFirst()
	}
	return err
}

// printFinished prints the lines that have ended, or began before a time, ahead of any others.
func (w *weaver) printFinished(before time.Time) (err error) {
	finished := func(l *Activity) bool { return l.ended || l.When.Before(before) }
	rest := slices.DeleteFunc(slices.Clone(w.open), finished)
	w.open = slices.DeleteFunc(w.open, func(l *Activity) bool { return !finished(l) })
	for err == nil && len(w.open) > 0 {
		err = w.printFirst()
	}
	w.open = rest
	return err
}

// ReadLog prints one line for each login and each change, oldest first.
func (ad Admin) ReadLog(q registry.Query, show func(Activity) error) error {
	w := weaver{show: show, byLogin: map[account.ID]*Activity{}}
	err := ad.Home.Records(q, func(t registry.Tally) error {
		w.take(t)
		return w.printBefore(t.When.Add(-longestLogin))
	})
	for err == nil && len(w.open) > 0 {
		err = w.printFirst()
	}
	return err
}

// patience is how long FollowLog waits for a login that has not got in to go on.
// One that does so later gets a second line.
const patience = time.Minute

// FollowLog is ReadLog, and then prints each login as it ends, until the context does.
func (ad Admin) FollowLog(ctx context.Context, q registry.Query, show func(Activity) error) error {
	w := weaver{show: show, byLogin: map[account.ID]*Activity{}}
	var mu sync.Mutex
	var busy bool
	ended := make(chan error, 1)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		ended <- ad.Home.Follow(ctx, q, func(t registry.Tally) error {
			mu.Lock()
			defer mu.Unlock()
			w.take(t)
			busy = true
			return w.printBefore(t.When.Add(-longestLogin))
		})
	}()
	for postponed := 0; ; {
		select {
		case err := <-ended:
			return err
		case <-time.After(followTick):
		}
		var err error
		mu.Lock()
		// While earlier records still pour in, an old login's last may be yet to come.
		if postponed++; !busy || postponed > mostPostponed {
			postponed, err = 0, w.printFinished(ad.Ago(Period(patience)))
		}
		busy = false
		mu.Unlock()
		if err != nil {
			return err
		}
	}
}

const followTick, mostPostponed = 100 * time.Millisecond, 20
