package eval

import (
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/scorer"
)

// loginAccount is an enforced account on a simulated machine. It is a value:
// what happens to a copy leaves the original as it was.
type loginAccount struct {
	account.Memory
	policy account.Policy
	now    time.Time
	fixed  func(scorer.Typing) bool // judges in the product's place, if set
}

var enrolledUser = account.Owner{Name: "owner"}

func newLoginAccount(password string, enrolment []scorer.Typing, o LoginOptions) loginAccount {
	a := loginAccount{policy: account.Policy{Budget: o.Budget, Strictness: o.Strictness}, now: time.Unix(0, 0)}
	if o.Fixed != nil {
		a.fixed = o.Fixed(enrolment)
		return a
	}
	// With too few usable typings this fails, and leaves an account that the owner's logins will teach.
	a.Who, a.Policy, a.Account = enrolledUser, a.policy, a.Account.Opened(account.Secrets{Password: []byte(password)})
	a.Policy.ScoreNewPlaces = true
	a.Do(account.Moment{Wall: a.now},
		account.Enrol{Typings: enrolment, Phase: account.Enforced, Held: recovery.NewSheet(1).ForRoot()})
	if o.Tuning != nil {
		secrets := a.Account.Secrets()
		secrets.Model = secrets.Model.Tuned(o.Tuning)
		a.Account = a.Account.Opened(secrets)
	}
	return a
}

func (a *loginAccount) waitADay() { a.now = a.now.Add(24 * time.Hour) }

func (a loginAccount) model() scorer.Model { return a.Account.Secrets().Model }

// login has the owner try typings in order, and then the fallback. It returns
// the try that passed, counted from 1, or 0 if none did.
func (a *loginAccount) login(typings []scorer.Typing) int {
	if a.fixed != nil {
		return a.attack(typings)
	}
	var outcome account.Effects
	for i, typing := range typings {
		switch outcome = a.try(outcome, typing); outcome.Verdict {
		case account.Pass:
			return i + 1
		case account.NeedsFallback:
			a.Do(account.Moment{Wall: a.now}, account.FactorPassed{Login: outcome.Login})
			return 0
		default:
		}
	}
	return 0
}

// attack is login for a thief, who has no fallback and works on a copy.
func (a loginAccount) attack(typings []scorer.Typing) int { return a.attackInPlace(typings) }

func (a *loginAccount) attackInPlace(typings []scorer.Typing) int {
	if a.fixed != nil {
		return 1 + slices.IndexFunc(typings[:min(len(typings), a.policy.Budget)], a.fixed)
	}
	return 1 + slices.IndexFunc(typings, func(typing scorer.Typing) bool { return a.try(account.Effects{}, typing).Verdict == account.Pass })
}

func (a *loginAccount) try(earlier account.Effects, typing scorer.Typing) account.Effects {
	now, typed := account.Moment{Wall: a.now}, account.Typed{Typing: typing}
	if earlier.Ask == account.AskRetype {
		return a.Do(now, account.Retype{Login: earlier.Login, Typed: typed})
	}
	return a.Do(now, account.Begin{Origin: account.Origin{SiteFactor: true}, Typed: typed})
}

// margins returns what tells by how much a thief's next try would pass. It
// guides a search, which asks far too often to put each try through the account.
func (a loginAccount) margins() func(scorer.Typing) float64 {
	if a.fixed != nil {
		return func(t scorer.Typing) float64 { return float64(2*a.attack([]scorer.Typing{t}) - 1) }
	}
	secrets := a.Account.Secrets()
	return func(t scorer.Typing) float64 {
		j := secrets.Model.Judge(t, nil, a.policy.Strictness)
		return j.Threshold - j.Score
	}
}
