// Package admin is what root's account commands do. It finds the user, brings
// the account an event, and logs what changed. The rules are package account's,
// and the flags and the printing are the command's.
package admin

import (
	"errors"
	"fmt"

	"keyprint/account"
	"keyprint/account/registry"
	"keyprint/account/store"
	"keyprint/account/users"
	"keyprint/admin/journal"
)

// Admin works on the accounts that this machine's logins meet.
type Admin struct {
	Home registry.Registry
	// Disk is the machine's own store, which has the groups that enrol.
	Disk store.Disk
	// Policy is the config's, for a login through no service in particular.
	Policy account.Policy
	// By names whoever runs the command.
	By string

	nss     nameService
	authLog func(action, subject string)
}

// New returns the Admin of a home.
func New(home registry.Registry, disk store.Disk) Admin {
	return Admin{Home: home, Disk: disk, By: journal.Actor(), nss: systemNSS, authLog: journal.Record}
}

// OnDisk returns the Admin of a machine that stands alone.
func OnDisk(disk store.Disk) Admin { return New(registry.Disk{Disk: disk}, disk) }

// Find looks a user up through NSS, under any spelling that it accepts.
func Find(name string) (account.Owner, error) { return systemNSS.owner(name) }

// Find looks a user up as the function [Find] does, but also finds a fleet's user whom only other machines have.
func (ad Admin) Find(name string) (account.Owner, error) {
	who, err := ad.nss.owner(name)
	if errors.Is(err, users.ErrUnknown) {
		if l, absent := ad.Home.Filed(name); absent == nil && l.Shared {
			return l.Owner, nil
		}
	}
	return who, err
}

// FindAll finds each of several users.
func (ad Admin) FindAll(names []string) ([]account.Owner, error) {
	owners := make([]account.Owner, len(names))
	for i, name := range names {
		var err error
		if owners[i], err = ad.Find(name); err != nil {
			return nil, err
		}
	}
	return owners, nil
}

// Read returns a user's account, which may be zero. Its timings stay sealed.
func (ad Admin) Read(who account.Owner) (account.Account, error) { return ad.keeper(who).Read() }

func (ad Admin) keeper(who account.Owner) *store.Keeper {
	return &store.Keeper{Home: ad.Home.HomeOf(who), Who: who, Policy: ad.Policy, Admin: ad.By}
}

// Log puts into the history and the auth log something that root has done which
// is no account's event. The user or the detail may be empty.
func (ad Admin) Log(action, user, detail string) {
	r := account.Record{
		ID: string(store.NewID()), When: ad.Home.Now().Wall, User: user, Kind: account.Changed,
		Reason: account.Reason(action), Detail: detail, Machine: ad.Home.Fleet().Machine, By: ad.By,
	}
	_ = ad.Home.Append([]account.Record{r}) // If this fails, the auth log still has the record.
	ad.logChange(r)
}

func (ad Admin) logChange(r account.Record) {
	subject := r.User + r.Detail
	if r.User != "" && r.Detail != "" {
		subject = r.User + " " + r.Detail
	}
	ad.authLog(string(r.Reason), subject)
}

// Result is what a change has made of an account.
type Result struct {
	Changed bool
	// Before and After are the account's standing on this machine.
	Before, After account.Standing
	// Account is as it is now.
	Account account.Account
	// HandedOver says that a new fallback was shown on the way.
	HandedOver bool
	// Held is zero unless the home could not take the change.
	Held Held
}

// Apply brings an account one of root's actions, and logs it unless it changed nothing.
func (ad Admin) Apply(who account.Owner, action account.Action) (Result, error) {
	return ad.apply(ad.keeper(who), action)
}

func (ad Admin) apply(k *store.Keeper, action account.Action) (Result, error) {
	if err := ad.preview(k, action); err != nil {
		return Result{}, err
	}
	r, err := k.Apply(action)
	if err != nil {
		return Result{}, err
	}
	for _, record := range r.Records {
		if record.Kind == account.Changed {
			ad.logChange(record)
		}
	}
	var c account.Coverage
	if !r.After.Phase().Enrolled() {
		c = ad.coverageOf(k.Who)
	}
	now := ad.Home.Now()
	return Result{
		Changed: r.Changed, Account: r.After, Held: held(k.Home, r),
		Before: r.Before.Standing(k.Who, c, now, ad.Policy), After: r.After.Standing(k.Who, c, now, ad.Policy),
	}, nil
}

// ErrDisplaces stops a new profile from taking the place of one whose user is
// still here, under another uid.
var ErrDisplaces = errors.New("another user's profile is in the way")

// preview says why an action would fail, and changes nothing.
func (ad Admin) preview(k *store.Keeper, action account.Action) error {
	r, err := k.Preview(action)
	if err == nil && r.Before.ID() != r.After.ID() {
		return ad.inTheWay(r.Before, k.Who)
	}
	return err
}

// inTheWay fails if the account under who's uid is that of another present user.
func (ad Admin) inTheWay(a account.Account, who account.Owner) error {
	if !a.Exists() || a.Named(who.Name) {
		return nil
	}
	if u, err := ad.nss.find(a.Names()[0]); err == nil && u.UID != who.UID {
		return fmt.Errorf("%w: %q had this uid", ErrDisplaces, u.Name)
	}
	return nil
}
