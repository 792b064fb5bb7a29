package eval

// This is the only file in eval that uses package account.

import (
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// The owner enrols and logs in at one place, and has never been at the other. Her fallback is another PAM module.
var (
	familiarPlace   = account.Origin{Service: "login", Place: account.Local, SiteFactor: true}
	unfamiliarPlace = account.Origin{Service: "sshd", Place: account.DevicePlace("thief"), SiteFactor: true}
)

// loginAccount is an enforced account on a simulated machine. It is a value:
// what happens to a copy leaves the original as it was.
type loginAccount struct {
	memory account.Memory
	now    account.Moment
	// fixed, if it is set, judges each try in place of the product.
	fixed func(scorer.Typing) bool
}

func newLoginAccount(password string, enrolment []scorer.Typing, o LoginOptions) loginAccount {
	policy := account.Policy{Budget: o.Budget, Strictness: o.Strictness}
	a := loginAccount{
		memory: account.Memory{Who: account.Owner{Name: "owner"}, Policy: policy},
		now:    account.Moment{Wall: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)},
	}
	if o.Fixed != nil {
		a.fixed = o.Fixed(enrolment)
		return a
	}
	a.memory.Account = a.memory.Account.Opened(account.Secrets{Password: []byte(password)})
	// A machine's typings are refused here. That leaves no account, and none of the subject's logins passes.
	a.memory.Do(a.now, account.Enrol{
		Typings: enrolment, Phase: account.Enforced, Held: recovery.NewSheet(1).ForRoot(),
		Places: []account.Place{familiarPlace.Place},
	})
	if o.Tuning != nil {
		secrets := a.memory.Account.Secrets()
		secrets.Model = secrets.Model.Tuned(o.Tuning)
		a.memory.Account = a.memory.Account.Opened(secrets)
	}
	return a
}

func (a *loginAccount) waitADay() { a.now.Wall = a.now.Wall.Add(24 * time.Hour) }

func (a loginAccount) model() scorer.Model { return a.memory.Account.Secrets().Model }

// login has the owner try typings in order for as long as she is asked, and then pass the fallback. It returns the try
// that passed, counted from 1, or 0 if none did.
func (a *loginAccount) login(typings []scorer.Typing) int {
	if a.fixed != nil {
		return a.attack(typings)
	}
	var last account.Effects
	for i, typing := range typings {
		last = a.try(familiarPlace, last, typing)
		if last.Verdict == account.Pass {
			return i + 1
		}
		if last.Ask != account.AskRetype {
			break
		}
	}
	if last.Ask == account.AskRetype {
		last = a.memory.Do(a.now, account.Decline{Login: last.Login})
	}
	a.memory.Do(a.now, account.FactorPassed{Login: last.Login})
	return 0
}

// attack has a thief try typings at the owner's own place, and returns what login would. He has no fallback, and
// works on a copy of the account.
func (a loginAccount) attack(typings []scorer.Typing) int { return a.attackInPlace(typings) }

// attackInPlace is like attack, but changes the account itself and not a copy.
func (a *loginAccount) attackInPlace(typings []scorer.Typing) int {
	return a.attackFrom(familiarPlace, typings)
}

// attackFromElsewhere is like attack, but comes from a device that the owner has never used.
func (a loginAccount) attackFromElsewhere(typings []scorer.Typing) int {
	return a.attackFrom(unfamiliarPlace, typings)
}

func (a *loginAccount) attackFrom(origin account.Origin, typings []scorer.Typing) int {
	if a.fixed != nil {
		return 1 + slices.IndexFunc(typings[:min(len(typings), a.memory.Policy.Budget)], a.fixed)
	}
	var last account.Effects
	return 1 + slices.IndexFunc(typings, func(typing scorer.Typing) bool {
		last = a.try(origin, last, typing)
		return last.Verdict == account.Pass
	})
}

// try gives a typing as the retype that the last effects asked for, or else as the start of a new login.
func (a *loginAccount) try(origin account.Origin, last account.Effects, typing scorer.Typing) account.Effects {
	typed := account.Typed{Typing: typing, Bunched: typing.Bunched()}
	if last.Ask == account.AskRetype {
		return a.memory.Do(a.now, account.Retype{Login: last.Login, Typed: typed})
	}
	return a.memory.Do(a.now, account.Begin{Origin: origin, Typed: typed})
}

// target returns the account as a search sees it, which asks far too often to put each try through the account.
func (a loginAccount) target() thief.Target {
	if a.fixed == nil {
		return thief.ModelTarget(a.model(), a.memory.Policy.Strictness)
	}
	return func(t scorer.Typing, _ []float64) (margin, miss float64) {
		if a.fixed(t) {
			return 1, 0
		}
		return -1, 0
	}
}
