package admin

// This file has what a user does at root's keyboard.

import (
	"fmt"
	"os"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/admin/enroll"
	"keyprint/capture/dialogue"
	"keyprint/capture/screen"
	"keyprint/pam/host"
	"keyprint/scorer"
)

// Here returns the place of the session in which this command runs.
func Here() account.Place { return host.Trace(os.Getpid()).Place() }

// Sitting is an enrolment at root's keyboard.
type Sitting struct {
	Person  enroll.Seated
	Samples int
	Phase   account.Phase
	// Place becomes familiar.
	Place account.Place
	// Codes, if set, hands over the fallback, and nothing is asked for but the typings.
	Codes Handover
}

// Enrol takes a user through the typings, a rehearsal and the fallback. It then
// replaces any profile that they had, even one that cannot be read.
func (ad Admin) Enrol(who account.Owner, s Sitting) (Result, error) {
	k := ad.keeper(who)
	k.Replace = true
	if err := writable(k); err != nil {
		return Result{}, err
	}
	e, password, err := ad.lead(who, s)
	if err != nil {
		return Result{}, fmt.Errorf("%w; nothing was changed", err)
	}
	r, err := ad.apply(withPassword(k, password), e)
	if err != nil {
		return r, fmt.Errorf("the codes are void: %w", err)
	}
	return r, nil
}

func (ad Admin) lead(who account.Owner, s Sitting) (e account.Enrol, password []byte, err error) {
	s.Person.Say(fmt.Sprintf("Enrolling %s: type your password %d times, at your everyday pace.\n"+
		"Ctrl-C stops, and changes nothing.\n", screen.Inert(who.Name), s.Samples))
	session := enroll.Session{Person: s.Person, Samples: s.Samples, Check: func(password []byte) error {
		return enroll.CheckPassword(s.Person, who.Name, password)
	}}
	if err := session.Collect(); err != nil {
		return e, nil, err
	}
	e = account.Enrol{
		Typings: session.Typings, Phase: s.Phase, Places: []account.Place{s.Place},
		Machine: ad.Home.HomeOf(who).Fleet().Machine,
	}
	if s.Codes != nil {
		s.Person.Say(" ")
		e.Held, err = s.Codes(who)
	} else if err = session.Rehearse(ad.wouldPass(who, session.Password, e)); err == nil {
		const why = "\nNow a fallback, for the days when your rhythm is off."
		e.Held, err = dialogue.SetUp(s.Person, dialogue.Here(who.Name), why)
	}
	return e, session.Password, err
}

// wouldPass says whether a typing would pass, once the user is enrolled.
func (ad Admin) wouldPass(who account.Owner, password []byte, e account.Enrol) func(scorer.Typing) bool {
	m := account.Memory{Who: who, Policy: ad.Policy}
	m.Account = m.Account.Opened(account.Secrets{Password: password})
	e.Phase = account.Audited // An audited user needs no fallback.
	m.Do(ad.Home.Now(), e)
	return func(typing scorer.Typing) bool {
		try := account.Begin{Origin: account.Origin{Place: e.Places[0]}, Typed: account.Typed{Typing: typing}}
		return m.Rehearse(ad.Home.Now(), try).Judgement.Pass
	}
}

// withPassword has a keeper unseal the models. It derives the key once for each salt in turn.
func withPassword(k *store.Keeper, password []byte) *store.Keeper {
	var key seal.Key
	var made string
	k.Password, k.Key = password, func(salt []byte) seal.Key {
		if made != string(salt) {
			key, made = seal.DeriveKey(password, salt), string(salt)
		}
		return key
	}
	return k
}

// Rehearse says what a login would do with a typing, and changes nothing. Root's
// keyboard is seldom where the user logs in, so any place counts as familiar.
func (ad Admin) Rehearse(who account.Owner, password []byte, try account.Begin) (account.Rehearsal, error) {
	a, err := withPassword(ad.keeper(who), password).Read()
	if err != nil {
		return account.Rehearsal{}, err
	}
	m := account.Memory{Account: a, Who: who, Policy: ad.Policy}
	m.Policy.ScoreNewPlaces, try.Origin.Coverage = true, ad.coverageOf(who)
	return m.Rehearse(ad.Home.Now(), try), nil
}
