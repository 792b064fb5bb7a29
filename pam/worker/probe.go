package worker

import (
	"errors"
	"slices"
	"time"

	"keyprint/account"
	"keyprint/account/clock"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/pam"
	"keyprint/scorer"
)

// probe answers the line by which enable and doctor try the worker out.
func (s *session) probe() pam.Result {
	if err := scratchTry(); err != nil {
		s.warn("probe-failed", err, "install keyprint again")
		_ = s.host.Tell("the worker runs, but " + err.Error())
		return pam.Refuse
	}
	return pam.Sound
}

// scratchTry does a login's work on an account that is only in memory.
func scratchTry() error {
	password, now := []byte("rehearsal"), clock.Now()
	var typings []scorer.Typing
	for i := range 2 * scorer.MinTypings {
		typings = append(typings, scratchTyping(i, 1))
	}
	m := account.Memory{Who: account.Owner{UID: 1, Name: "scratch"}, Policy: account.Policy{Budget: account.MaxBudget}}
	m.Account = m.Account.Opened(account.Secrets{Password: password})
	enrolled := m.Do(now, account.Enrol{
		Typings: typings, Phase: account.Enforced, Held: recovery.NewSheet(1).ForRoot(),
		Places: []account.Place{account.Local},
	})
	prepareKeyMemory()
	key := seal.KeyOf(password)
	sealed, err := seal.Timings{Salt: seal.NewSalt()}.With(m.Account, account.Secrets{}, key)
	secrets, fault := sealed.Open(key(sealed.Salt))
	if err := errors.Join(enrolled.Err, err, fault); err != nil {
		return err
	}
	m.Account = m.Account.Opened(secrets)
	passes := func(typing scorer.Typing) bool {
		try := account.Begin{Origin: account.Origin{Place: account.Local}, Typed: account.Typed{Typing: typing}}
		return m.Do(now, try).Verdict == account.Pass
	}
	impostor := scratchTyping(0, 3)
	slices.Reverse(impostor[1:])
	if !passes(scratchTyping(1, 1)) || passes(impostor) {
		return errors.New("it cannot tell an owner from an impostor")
	}
	return nil
}

// scratchTyping is nine keys and Enter. It varies a little with its number.
func scratchTyping(number int, slowness time.Duration) scorer.Typing {
	typing := scorer.Typing{{Interval: scorer.Unknown, Hold: scorer.Unknown}}
	for i, usual := range []int{100, 185, 90, 260, 120, 310, 150, 80, 220} {
		interval := time.Duration(usual+(number*7+i*11)%21-10) * time.Millisecond
		typing = append(typing, scorer.Key{Interval: interval * slowness, Hold: scorer.Unknown})
	}
	return typing
}
