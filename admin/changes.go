package admin

import (
	"errors"
	"fmt"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/account/users"
)

// Handover gets a new fallback to whoever is to hold it. That comes before the
// account is changed, so that no kill leaves a user relying on codes never shown.
type Handover func(account.Owner) (recovery.Held, error)

// withFallback builds an action around the fallback that it needs, if any.
type withFallback func(recovery.Held) account.Action

// applyEquipped hands a fallback over first if the action fails without one.
func (ad Admin) applyEquipped(k *store.Keeper, action withFallback, hand Handover) (Result, error) {
	if err := ad.preview(k, action(recovery.Held{})); !errors.Is(err, account.ErrNoFallback) {
		return ad.apply(k, action(recovery.Held{}))
	}
	if err := writable(k); err != nil {
		return Result{}, err
	}
	return ad.handOver(k, action, hand)
}

func (ad Admin) handOver(k *store.Keeper, action withFallback, hand Handover) (Result, error) {
	held, err := hand(k.Who)
	if err != nil {
		return Result{}, err
	}
	r, err := ad.apply(k, action(held))
	if err != nil {
		return r, fmt.Errorf("what was shown is void: %w", err)
	}
	r.HandedOver = true
	return r, nil
}

// writable finds an outage before anyone has copied codes in vain.
func writable(k *store.Keeper) error {
	r, err := k.Apply(account.Replay{})
	if err == nil && r.Outage != nil {
		return fmt.Errorf("%w: %w", account.ErrOutage, r.Outage)
	}
	return err
}

// SetPhase audits or enforces a user.
func (ad Admin) SetPhase(who account.Owner, phase account.Phase, hand Handover) (Result, error) {
	action := func(held recovery.Held) account.Action { return account.SetPhase{Phase: phase, Held: held} }
	return ad.applyEquipped(ad.keeper(who), action, hand)
}

// RenewFallback replaces a user's paper codes or their authenticator with what is handed over.
func (ad Admin) RenewFallback(who account.Owner, hand Handover) (Result, error) {
	k := ad.keeper(who)
	if err := ad.preview(k, account.RenewFallback{}); err != nil {
		return Result{}, err
	} else if err := writable(k); err != nil {
		return Result{}, err
	}
	return ad.handOver(k, func(held recovery.Held) account.Action { return account.RenewFallback{Held: held} }, hand)
}

// Rescue replaces a user's fallback with one code that works for a while. A member
// of a required group who has no account yet gets one, to enrol with that code.
func (ad Admin) Rescue(who account.Owner, within time.Duration, hand Handover) (Result, error) {
	k := ad.keeper(who)
	if c := ad.coverageOf(who); c.Required {
		if a, err := k.Read(); err == nil && !a.Phase().Enrolled() || a.Claim(who) == account.Unrelated {
			if _, err := ad.apply(k, account.Start{Terms: c.Terms, ByGroup: true}); err != nil {
				return Result{}, err
			}
		}
	}
	action := func(code recovery.Held) account.Action { return account.Rescue{Code: code, Within: within} }
	if err := ad.preview(k, action(recovery.Held{})); err != nil {
		return Result{}, err
	}
	return ad.handOver(k, action, hand)
}

// Import installs an exported model, even over a profile that cannot be read.
func (ad Admin) Import(who account.Owner, e store.Export, i account.Import, hand Handover) (Result, error) {
	k := ad.keeper(who)
	k.Replace = true
	i, k.Brought = e.Import(i)
	if p, err := ad.Home.HomeOf(who).Read(who); err == nil {
		i.Mend = errors.Is(p.ModelFault(), seal.ErrDamaged)
	}
	return ad.applyEquipped(k, func(held recovery.Held) account.Action {
		i.Held = held
		return i
	}, hand)
}

// Export returns a user's sealed model, and logs that.
func (ad Admin) Export(who account.Owner) (store.Export, error) {
	p, err := ad.Home.HomeOf(who).Read(who)
	if err != nil {
		return store.Export{}, err
	}
	e, err := p.Export(who, ad.Home.Now())
	if err == nil {
		ad.Log("export", who.Name, "")
	}
	return e, err
}

// ErrNameTaken stops a rename to a user who has an account of their own.
var ErrNameTaken = errors.New("has a profile of their own")

// Rename gives the account that has the name from to the user to. It reports
// false if the account has that name and no other already.
func (ad Admin) Rename(from, to string) (changed bool, err error) {
	next, err := ad.nss.owner(to)
	if errors.Is(err, users.ErrUnknown) && ad.Home.Fleet().Machine != "" {
		return false, fmt.Errorf("%w here: run this on a machine that has the user", err)
	} else if err != nil {
		return false, err
	}
	old, err := ad.Home.Filed(from)
	if err != nil {
		return false, fmt.Errorf("%s is %w", from, err)
	} else if old.Fault != nil {
		return false, old.Fault
	}
	if u, err := ad.nss.find(from); err == nil && u.UID != next.UID && old.Account.Unchanged(ownerOf(u)) {
		return false, fmt.Errorf("%s is still a user, with uid %d: rename the user first", u.Name, u.UID)
	}
	switch present, err := ad.Read(next); {
	case err != nil:
		return false, err
	case present.Exists() && present.ID() != old.Account.ID():
		return false, fmt.Errorf("%s %w", next.Name, ErrNameTaken)
	case old.Account.Unchanged(next) && len(old.Account.Names()) == 1:
		return false, nil
	}
	if err := ad.Home.HomeOf(old.Owner).Rename(old.Owner, next, ad.By); err != nil {
		return false, err
	}
	ad.authLog(string(account.Renamed), from+" "+next.Name)
	return true, nil
}
