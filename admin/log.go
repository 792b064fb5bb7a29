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
		// An account that cannot be read is taken to have no other names.
		if a, _ := ad.Read(who); a.Claim(who) != account.Unrelated {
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
	// Count is set if the activity stands for several logins that an earlier release counted together.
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

// take adds a record to its activity. The records of a login may come in any order,
// since some are dated back to the try that they explain.
func (a *Activity) take(t registry.Tally) {
	if ending, ends := endings[t.Kind]; ends {
		a.Verdict, a.Reason, a.ended = ending.Verdict, cmp.Or(t.Reason, ending.Reason), true
		return
	}
	switch t.Kind {
	case account.Changed:
		a.Action, a.Detail, a.By, a.ended = t.Reason, t.Detail, cmp.Or(t.By, t.User), true
		// The owner may have proved who they are to make this change, which does not count as a login.
		a.Verdict, a.Reason, a.Refusals = "", "", 0
	case store.LeftOut:
		a.LeftOut, a.ended = t.Reason, true
	case account.Explained:
		a.Explained = true
	case account.CodeRefused:
		a.Code = t.Reason
		a.refuse(t.Reason, 0)
	case account.Barred:
		a.refuse(account.Overdue, 0)
	case account.Refused, account.Scripted:
		a.Script = t.Kind == account.Scripted
		a.refuse(t.Reason, 1)
	}
}

func (a *Activity) refuse(reason account.Reason, tries int) {
	a.Refusals += tries
	if !a.ended && (tries > 0 || a.Verdict == "") {
		a.Verdict, a.Reason = account.Refuse, reason
	}
}

// shownLogin is how much of a login's ID the auth log has too.
const shownLogin = 8

// longestLogin is how long after its first record a login may have another.
const longestLogin = 15 * time.Minute

// activityBuilder groups records into activities, and shows them. The records must come in the order
// of their times.
type activityBuilder struct {
	show func(Activity) error
	// open has the activities that have not been shown yet, oldest first.
	open    []*Activity
	byLogin map[account.ID]*Activity
}

func (b *activityBuilder) take(t registry.Tally) {
	a := b.byLogin[t.Login]
	if a == nil || a.ended && t.Kind == account.Changed {
		a = &Activity{
			When: t.When, User: t.User, Machine: t.Machine, Service: t.Service, Place: t.Place, Address: t.Address,
			Login: t.Login,
		}
		b.open = append(b.open, a)
		if t.Login != "" {
			b.byLogin[t.Login] = a
		}
	}
	a.take(t)
	if t.Count > 1 {
		a.Count = t.Count
	}
}

// showFirst takes the oldest open activity and shows it, unless all that it has is an explanation.
func (b *activityBuilder) showFirst() error {
	a := *b.open[0]
	if b.byLogin[a.Login] == b.open[0] {
		delete(b.byLogin, a.Login)
	}
	b.open = b.open[1:]
	if a.Verdict == "" && !a.ended {
		return nil
	}
	a.Explained = a.Explained && a.Verdict == account.Refuse
	a.Login = a.Login[:min(len(a.Login), shownLogin)]
	return b.show(a)
}

// showBefore shows the activities that began before a time.
func (b *activityBuilder) showBefore(t time.Time) (err error) {
	for err == nil && len(b.open) > 0 && b.open[0].When.Before(t) {
		err = b.showFirst()
	}
	return err
}

// showFinished shows the activities that have ended, or began before a time, ahead of any others.
func (b *activityBuilder) showFinished(before time.Time) (err error) {
	finished := func(a *Activity) bool { return a.ended || a.When.Before(before) }
	rest := slices.DeleteFunc(slices.Clone(b.open), finished)
	b.open = slices.DeleteFunc(b.open, func(a *Activity) bool { return !finished(a) })
	for err == nil && len(b.open) > 0 {
		err = b.showFirst()
	}
	b.open = rest
	return err
}

// ReadLog calls show with one activity for each login and each change, oldest first.
func (ad Admin) ReadLog(q registry.Query, show func(Activity) error) error {
	b := activityBuilder{show: show, byLogin: map[account.ID]*Activity{}}
	err := ad.Home.Records(q, func(t registry.Tally) error {
		b.take(t)
		return b.showBefore(t.When.Add(-longestLogin))
	})
	for err == nil && len(b.open) > 0 {
		err = b.showFirst()
	}
	return err
}

// patience is how long FollowLog waits for more records of a login that has not got in. A login that
// goes on after that is shown again, as a second activity.
const patience = time.Minute

// FollowLog shows what ReadLog does, and then each new login or change as it ends, until the context ends.
func (ad Admin) FollowLog(ctx context.Context, q registry.Query, show func(Activity) error) error {
	b := activityBuilder{show: show, byLogin: map[account.ID]*Activity{}}
	var mu sync.Mutex
	var busy bool
	ended := make(chan error, 1)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		ended <- ad.Home.Follow(ctx, q, func(t registry.Tally) error {
			mu.Lock()
			defer mu.Unlock()
			b.take(t)
			busy = true
			return b.showBefore(t.When.Add(-longestLogin))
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
		postponed++
		// While earlier records still pour in, an old login's last record may be yet to come.
		if !busy || postponed > mostPostponed {
			postponed, err = 0, b.showFinished(ad.Ago(Period(patience)))
		}
		busy = false
		mu.Unlock()
		if err != nil {
			return err
		}
	}
}

const followTick, mostPostponed = 100 * time.Millisecond, 20
