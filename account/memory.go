package account

import (
	"fmt"

	"keyprint/scorer"
)

// Memory keeps one user's account without a home, for simulations and
// rehearsals. Copying it copies the account.
type Memory struct {
	Account Account
	Who     Owner
	Policy  Policy
	events  int
}

// Do applies an action and whatever follows from it, and returns the last effects.
func (m *Memory) Do(when Moment, action Action) (effects Effects) {
	for action != nil {
		m.events++
		event := Event{ID: ID(fmt.Sprint("memory-", m.events)), When: when, Who: m.Who, Action: action}
		m.Account, effects = Apply(m.Account, event, m.Policy)
		action = effects.Then
	}
	return effects
}

// Rehearsal is what a login would do with a typing.
type Rehearsal struct {
	Verdict Verdict
	Reason  Reason
	// MissingModel says why the typed password has no model, if it has none.
	MissingModel Reason
	// Judgement and Keys are set whenever there is a model and a typing, even if
	// a login would not have scored it.
	Judgement scorer.Judgement
	Keys      []scorer.KeyDeviation
}

// Rehearse puts a first try through a copy of the account. It is for root alone.
func (m Memory) Rehearse(when Moment, try Begin) Rehearsal {
	a, typing := m.Account, try.Typed.Typing
	effects := m.Do(when, try)
	r := Rehearsal{Verdict: effects.Verdict, Reason: effects.Reason, MissingModel: a.missingModel()}
	if r.MissingModel == "" && typing.Usable() {
		r.Judgement, r.Keys = effects.Judgement, a.secrets.Model.Explain(typing)
		if r.Judgement == (scorer.Judgement{}) {
			r.Judgement = a.secrets.Model.Judge(typing, nil, m.Policy.Strictness)
		}
	}
	return r
}
