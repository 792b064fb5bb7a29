package eval

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"keyprint/eval/dataset"
	"keyprint/eval/thief"
	"keyprint/scorer"
)

// These tests put real typists through what the days protocol leaves out.
// docs/accuracy.md quotes what they log.

// rate is the share of events that happened.
type rate struct{ hits, events float64 }

func (r *rate) add(hit bool) {
	r.events++
	if hit {
		r.hits++
	}
}

func (r rate) percent() float64 { return 100 * r.hits / r.events }

var daysOptions = LoginOptions{Budget: Tries}

// otherThan returns the typings of the subject who comes so many turns after the owner.
func otherThan(subjects []dataset.Subject, owner, turn int) []scorer.Typing {
	return subjects[(owner+1+turn%(len(subjects)-1))%len(subjects)].Typings
}

// visit calls look before every daily login of every cmu subject, with the
// owner's next typings and those of five practised thieves.
func visit(t *testing.T, signal scorer.Signal, look func(loginAccount, []scorer.Typing, [][]scorer.Typing)) {
	t.Helper()
	cmu := subjectsOf(t, "cmu.csv", signal)
	for owner, s := range cmu {
		moments, _ := liveDays(s, daysOptions)
		for day, m := range moments {
			thieves := make([][]scorer.Typing, 5)
			for i := range thieves {
				thieves[i] = otherThan(cmu, owner, day*len(thieves)+i)[m.position:][:Tries]
			}
			look(m.account, s.Typings[m.position:][:Tries], thieves)
		}
	}
}

func bySignal(t *testing.T, test func(t *testing.T, signal scorer.Signal)) {
	t.Helper()
	t.Parallel()
	for _, signal := range []scorer.Signal{scorer.Full, scorer.Press} {
		t.Run(string(signal), func(t *testing.T) {
			t.Parallel()
			test(t, signal)
		})
	}
}

func (a loginAccount) passes(typing scorer.Typing) bool {
	return a.model().Judge(typing, nil, 0).Pass
}

func TestOwnerGetsInAfterAThief(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		// The index is the number of times that the thief was refused.
		var fallback [Tries]rate
		visit(t, signal, func(a loginAccount, own []scorer.Typing, thieves [][]scorer.Typing) {
			for refusals := range fallback {
				if attacked := a; attacked.attackInPlace(thieves[0][:refusals]) == 0 {
					fallback[refusals].add(attacked.login(own) == 0)
				}
			}
		})
		for refusals, r := range fallback {
			t.Logf("after %d refusals of a thief, the owner needs the fallback in %.1f%%", refusals, r.percent())
			if most := [...]float64{15, 35, 60}[refusals]; r.percent() > most {
				t.Errorf("want %v%% at most", most)
			}
		}
	})
}

// hidden returns typing with intervals and holds unknown from the given key on,
// with skip known intervals between each two unknown ones.
func hidden(typing scorer.Typing, from, intervals, skip, holds int) scorer.Typing {
	typing = slices.Clone(typing)
	for i := range intervals {
		typing[1+(from+i*(1+skip))%(len(typing)-1)].Interval = scorer.Unknown
	}
	for i := range holds {
		typing[(1+from+i)%len(typing)].Hold = scorer.Unknown
	}
	return typing
}

func TestHidingTimesGainsAThiefNothing(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		cases := []struct {
			intervals, skip, holds int
			owner                  rate
			// thief has a rate for each key at which the hidden times can start.
			thief [10]rate
		}{
			{}, {intervals: 1}, {intervals: 2, holds: 1}, {intervals: 3, holds: 2}, {intervals: 3, skip: 1},
			{holds: 2}, {holds: 5},
		}
		if signal == scorer.Press {
			cases = cases[:5]
		}
		visit(t, signal, func(a loginAccount, own []scorer.Typing, thieves [][]scorer.Typing) {
			for i := range cases {
				c := &cases[i]
				for from := range c.thief {
					c.owner.add(a.passes(hidden(own[0], from, c.intervals, c.skip, c.holds)))
					for _, thief := range thieves[:3] {
						c.thief[from].add(a.passes(hidden(thief[0], from, c.intervals, c.skip, c.holds)))
					}
				}
			}
		})
		honest := cases[0].thief[0].percent()
		for _, c := range cases {
			var all rate
			for _, r := range c.thief {
				all = rate{all.hits + r.hits, all.events + r.events}
			}
			best := slices.MaxFunc(c.thief[:], func(a, b rate) int { return cmp.Compare(a.hits, b.hits) })
			t.Logf("%d intervals (%d apart) and %d holds unknown: owner passes %.1f%%, thief %.1f%%, at best %.1f%%",
				c.intervals, c.skip, c.holds, c.owner.percent(), all.percent(), best.percent())
			// A tenth of a percent is one try, so the thief's rate is allowed that much chance.
			if all.percent() > honest+0.15 || best.percent() > honest+0.5 || c.owner.percent() < 30 {
				t.Errorf("want the thief at most at %.1f%% and the owner above 30%%", honest)
			}
		}
	})
}

func TestAStrangersLeftoverIsSeldomLearned(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		var stranger, owner rate
		visit(t, signal, func(a loginAccount, own []scorer.Typing, thieves [][]scorer.Typing) {
			m := a.model()
			count := func(r *rate, earlier scorer.Typing) {
				if !a.passes(earlier) {
					r.add(m.Learn([]scorer.Typing{earlier, own[1]}).Len() == m.Len()+2)
				}
			}
			count(&owner, own[0])
			for _, thief := range thieves {
				count(&stranger, thief[0])
			}
		})
		t.Logf("of the refused typings before a pass, %.1f%% of strangers' and %.1f%% of the owner's are learned",
			stranger.percent(), owner.percent())
		if stranger.percent() > 40 || owner.percent() < 2*stranger.percent() {
			t.Error("want at most 40% of strangers', and at least twice that share of the owner's")
		}
	})
}

// afterChange plays the days protocol on cmu with every owner's typings changed from the fourth login on. It returns
// how often the owner needs the fallback and a practised thief gets in, at each login from the one that changed.
func afterChange(t *testing.T, signal scorer.Signal, change func(cmu []dataset.Subject, owner int) []scorer.Typing) (
	fallback, breakin [4]rate,
) {
	const loginsBefore, repeats, thieves = 3, 3, 4
	cmu := subjectsOf(t, "cmu.csv", signal)
	for run := range repeats * len(cmu) {
		owner := run % len(cmu)
		s := cmu[owner]
		from := ScheduleOf(s, scorer.OrdinaryEnrolment).Logins[loginsBefore]
		s.Typings = slices.Concat(s.Typings[:from], change(cmu, owner)[from:])
		moments, passedAt := liveDays(s, daysOptions)
		for i, m := range moments[loginsBefore:] {
			fallback[i].add(passedAt[loginsBefore+i] == 0)
			for turn := range thieves {
				breakin[i].add(m.account.attack(otherThan(cmu, owner, run+turn)[m.position:][:Tries]) > 0)
			}
		}
	}
	for i := range fallback {
		t.Logf("login %d: fallback %.1f%%, practised %.1f%%", i+1, fallback[i].percent(), breakin[i].percent())
	}
	return fallback, breakin
}

func TestANewKeyboardIsLearnedInAFewLogins(t *testing.T) {
	// This is how far people's times moved between keyboards in the set of Sun, Ceker and Upadhyaya, WIFS 2016.
	keyboard := thief.Scatter{Tempo: 0.21, HoldLevel: 0.27, Interval: 0.19, Hold: 0.09}
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		rng := rand.New(rand.NewPCG(1, 0))
		fallback, breakin := afterChange(t, signal, func(cmu []dataset.Subject, owner int) (typings []scorer.Typing) {
			shift := keyboard.Draw(len(cmu[owner].Typings[0]), rng)
			for _, typing := range cmu[owner].Typings {
				typings = append(typings, shift(typing))
			}
			return typings
		})
		if fallback[3].percent() > 15 || breakin[3].percent() > 12 {
			t.Error("want at most 15% fallbacks and 12% break-ins at the fourth login")
		}
	})
}

// Handing the account to another subject is a harsher change than a new keyboard or an injured hand.
func TestAWhollyNewRhythmIsLearnedInAFewLogins(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		rng := rand.New(rand.NewPCG(1, 0))
		fallback, breakin := afterChange(t, signal, func(cmu []dataset.Subject, owner int) []scorer.Typing {
			return otherThan(cmu, owner, rng.IntN(len(cmu)))
		})
		if fallback[3].percent() > 15 || breakin[3].percent() > 30 {
			t.Error("want at most 15% fallbacks and 30% break-ins at the fourth login")
		}
	})
}

func TestAnAccountSharedByManyIsNotGoodEnough(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		subjects := subjectsOf(t, "cmu.csv", signal)
		for first := 0; first+scorer.OrdinaryEnrolment <= len(subjects); first += 10 {
			var typings []scorer.Typing
			for _, s := range subjects[first:][:scorer.OrdinaryEnrolment] {
				typings = append(typings, s.Typings[100])
			}
			if q := scorer.Train(typings).For(subjects[0].Password).Quality(); q.ExpectedError <= scorer.GoodEnough {
				t.Errorf("one typing each of 20 subjects from number %d on: %+v", first, q)
			}
		}
	})
}

func TestRealTypingsAreUsableAndSeldomFumbled(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"cmu.csv", "greyc.csv", "bksd.csv", "keystroke100.csv"} {
		var unusable, fumbled rate
		for _, s := range subjectsOf(t, name, scorer.Full) {
			for i, typing := range s.Typings {
				unusable.add(!typing.Usable())
				if i < scorer.OrdinaryEnrolment {
					fumbled.add(scorer.Fumbled(typing, s.Typings[:i]))
				}
			}
		}
		t.Logf("%s: %.0f are unusable, and enrolment asks again for %.1f%%", name, unusable.hits, fumbled.percent())
		if unusable.hits > 0 || fumbled.percent() > 12 {
			t.Error("want none unusable and at most 12% asked again")
		}
	}
}
