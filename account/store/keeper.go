package store

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"keyprint/account"
	"keyprint/account/seal"
)

// contention is how long others may keep changing an account before that counts as an outage.
const contention = 3 * time.Second

// Keeper brings one user's account its events, and stores what comes back.
type Keeper struct {
	Home   Home
	Who    account.Owner
	Policy account.Policy
	// Password is the one that was typed, and Key returns its key for a salt.
	// Without them the models stay sealed.
	Password []byte
	Key      func(salt []byte) seal.Key

	// Admin names whoever runs the command. It is empty for a login.
	Admin string
	// Replace has a profile that cannot be read count as none, but for its lock.
	Replace bool
	// Brought are the sealed models that go with an [account.Import] or an [account.Merge].
	Brought seal.Timings
}

// Result is what an action has made of an account. Its effects are stored and
// in the history. The rest of them are for the caller to perform.
type Result struct {
	account.Effects
	Before, After account.Account
	// Outage is why the home did not take the change, if it did not.
	Outage error
	// ModelFault is why the typed password's model could not be had, if it could not.
	ModelFault error
}

// NewID returns an ID for an event. It is 64 random bits, in hexadecimal.
func NewID() account.ID {
	var random [8]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return account.ID(hex.EncodeToString(random[:]))
}

// Apply applies an action, and whatever follows from it. The error is the
// effects' Err, or else says why the account cannot be read.
func (k *Keeper) Apply(action account.Action) (r Result, err error) {
	for action != nil && err == nil {
		if r, err = k.applyOne(NewID(), action); err != nil {
			return r, err
		}
		for i := range r.Records {
			r.Records[i].By = k.Admin
		}
		if len(r.Records) > 0 {
			_ = k.Home.Append(r.Records) // The auth log has them too, and an outage has been reported.
		}
		action, err = r.Then, r.Err
	}
	return r, err
}

// Preview returns what an action would do, and stores nothing.
func (k *Keeper) Preview(action account.Action) (Result, error) {
	v, err := k.read()
	if err != nil {
		return Result{}, err
	}
	r := k.decide(v, k.event(NewID(), action), account.NoOutage)
	return r, r.Err
}

// Read returns the account as a login would meet it, opened if there is a password.
func (k *Keeper) Read() (account.Account, error) {
	v, err := k.read()
	if err != nil {
		return account.Account{}, err
	}
	return v.current(true).Opened(v.secrets), nil
}

// Unreadable answers a login's action by what was last published of the account.
func (k *Keeper) Unreadable(action account.Action) Result {
	stand := account.Unreadable(k.Home.Published(k.Who))
	_, effects := account.Apply(stand, k.event(NewID(), action), k.policy(account.NoOutage))
	return Result{Effects: effects}
}

// event must be called after the account has been read. Whoever starts su can freeze its
// worker at any point, and the event must not then seem older than what root has done.
func (k *Keeper) event(id account.ID, action account.Action) account.Event {
	return account.Event{ID: id, When: k.Home.Now(), Who: k.Who, Action: action}
}

func (k *Keeper) policy(outage account.Outage) account.Policy {
	p := k.Policy
	p.Outage = outage
	if p.Audit == account.AuditEverywhere && k.Home.Fleet().EnforcedElsewhere {
		p.Audit = account.AuditHere
	}
	return p
}

// view is a profile as it was read, with what waits for it in the journal.
type view struct {
	profile    Profile
	waiting    Waiting
	secrets    account.Secrets
	modelFault error
}

func (v view) current(local bool) account.Account { return v.waiting.Over(v.profile.Account, local) }

func (k *Keeper) read() (v view, err error) {
	if v.profile, v.waiting, err = ReadWithJournal(k.Home, k.Who); err != nil {
		if !k.Replace || errors.Is(err, ErrNewer) {
			return view{}, err
		}
		v = view{profile: Profile{Account: account.Unreadable(k.Home.Published(k.Who)), Unreadable: err}}
	}
	v.secrets.Password = k.Password
	if k.Password != nil && len(v.profile.Timings.Models) > 0 {
		v.secrets, v.modelFault = v.profile.Timings.Open(k.Key(v.profile.Timings.Salt))
	}
	return v, nil
}

func (k *Keeper) decide(v view, e account.Event, outage account.Outage) Result {
	r := Result{Before: v.current(outage != account.NoOutage), ModelFault: v.modelFault}
	r.After, r.Effects = account.Apply(r.Before.Opened(v.secrets), e, k.policy(outage))
	return r
}

// applyOne tries again for as long as others change the account first.
func (k *Keeper) applyOne(id account.ID, action account.Action) (Result, error) {
	for start := time.Now(); ; {
		v, err := k.read()
		if err != nil {
			return Result{}, err
		}
		r := k.decide(v, k.event(id, action), account.NoOutage)
		err = k.write(v, r)
		if errors.Is(err, ErrDenied) && k.Admin != "" {
			return Result{}, err
		}
		late := time.Since(start) > contention
		if late && errors.Is(err, ErrStale) || errors.Is(err, ErrBusy) {
			// Nothing was written, and others have had time to use the same code.
			var unreadable error
			if v, unreadable = k.read(); unreadable != nil {
				return Result{}, unreadable
			}
		}
		if err != nil && (late || !errors.Is(err, ErrStale)) {
			r, err = k.applyInOutage(v, k.event(id, action), err)
		}
		if err == nil || late {
			return r, nil
		}
	}
}

// write stores a result in the home, and with it whatever waited in the journal.
func (k *Keeper) write(v view, r Result) (err error) {
	if !r.Changed && v.waiting.Empty() {
		return k.Home.Write(k.Who, v.profile, nil)
	}
	next := Profile{Account: r.After, Timings: v.profile.Timings}
	if r.TookRhythms && k.Brought.Salt != nil {
		next.Timings = k.Brought
	} else if next.Timings.Salt == nil {
		next.Timings.Salt = seal.NewSalt()
	}
	if next.Timings, err = next.Timings.With(r.After, v.secrets, k.Key); err != nil {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	if err = k.Home.Write(k.Who, v.profile, &next); err == nil {
		v.waiting.Drop()
	}
	return err
}

// applyInOutage keeps as much of an event as outlasts an outage. Its error is
// ErrStale or nil, and the result is sound in either case.
func (k *Keeper) applyInOutage(v view, e account.Event, cause error) (Result, error) {
	outage := account.DiskOutage
	if k.Home.Fleet().Machine != "" {
		outage = account.FleetOutage
	}
	r := k.decide(v, e, outage)
	err := k.keepEntry(v, r, cause)
	if err != nil && r.Entry.Binding() {
		r = k.decide(v, e, account.TotalOutage)
	}
	r.Outage = errors.Join(cause, err)
	if errors.Is(r.Err, account.ErrOutage) {
		r.Err = fmt.Errorf("%w: %w", r.Err, r.Outage)
	}
	if errors.Is(err, ErrStale) {
		return r, err
	}
	return r, nil
}

// keepEntry stores the entry that a result has, if it has one.
func (k *Keeper) keepEntry(v view, r Result, cause error) error {
	if r.Entry == nil {
		return nil
	}
	// A full disk can still take a record, which a reboot does not forget.
	if errors.Is(cause, ErrNoRoom) && !r.Entry.Local {
		if err := k.write(v, r); err == nil || errors.Is(err, ErrStale) {
			return err
		}
	}
	return k.Home.Journal().Append(v.profile.Key, v.waiting, *r.Entry)
}
