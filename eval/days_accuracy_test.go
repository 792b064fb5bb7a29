//go:build slow

package eval

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

// These tests guard the figures in docs/accuracy.md, which quotes what they log.

// filesOf returns a set's files: own has one for each password.
func filesOf(t *testing.T, set string, signal scorer.Signal) (files [][]dataset.Subject) {
	t.Helper()
	if set != "own" {
		return append(files, subjectsOf(t, set+".csv", signal))
	}
	paths, _ := filepath.Glob(filepath.Join(datatest.Path(t, "own"), "*.csv"))
	for _, path := range paths {
		files = append(files, subjectsOf(t, filepath.Join("own", filepath.Base(path)), signal))
	}
	return files
}

func days(t *testing.T, files [][]dataset.Subject, o DaysOptions) DaysResult {
	t.Helper()
	o.Seed = 1
	r, err := Days(files, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// percents holds the most that a run of days may show. Only the thieves that it names are run.
type percents struct {
	fallback float64
	thieves  breakins
}

type breakins map[Thief]float64

func (limits percents) check(t *testing.T, files [][]dataset.Subject) DaysResult {
	t.Helper()
	r := days(t, files, DaysOptions{Thieves: slices.Collect(maps.Keys(limits.thieves))})
	t.Logf("first try refused %.1f, fallback %.1f, at first %.1f; %.2f retypes, %.2f seconds",
		100*r.FRR, 100*r.Lockout, 100*r.LockoutFirst, r.Retypes, r.Seconds)
	if 100*r.Lockout > limits.fallback {
		t.Errorf("want the fallback in %v%% at most", limits.fallback)
	}
	if r.Unfamiliar > 0 {
		t.Errorf("a thief from an unfamiliar place gets in %.1f%%", 100*r.Unfamiliar)
	}
	for thief, limit := range limits.thieves {
		rate, _ := r.Breakin(thief)
		t.Logf("%s %.1f", thief, 100*rate)
		if 100*rate > limit {
			t.Errorf("want %s to get in %v%% at most", thief, limit)
		}
	}
	return r
}

func TestDaysAccuracy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		set     string
		signal  scorer.Signal
		tick    time.Duration
		seconds float64
		limits  percents
	}{
		{"cmu", scorer.Full, 0, 2.5, percents{7.5, breakins{Practised: 3.5, Script: 6, Informed: 10, Searcher: 20}}},
		{"cmu", scorer.Press, 0, 4, percents{14, breakins{Practised: 9, Script: 15, Informed: 30, Searcher: 35}}},
		{"cmu", scorer.Full, dataset.SSHTick, 2.6, percents{8, breakins{Cold: 3, Practised: 4.5}}},
		{"cmu", scorer.Press, dataset.SSHTick, 4, percents{14, breakins{Cold: 6, Practised: 10}}},
		{"own", scorer.Full, 0, 2, percents{5, breakins{Cold: 4, Practised: 4, Informed: 10, Listener: 30}}},
		{"own", scorer.Press, 0, 2.2, percents{6.5, breakins{Cold: 9, Practised: 10, Informed: 20}}},
		{"iiitbh", scorer.Full, 0, 1.6, percents{6, breakins{Cold: 5, Practised: 7, Informed: 20, Searcher: 35}}},
	} {
		t.Run(fmt.Sprintf("%s,%s,%v", c.set, c.signal, c.tick), func(t *testing.T) {
			files := filesOf(t, c.set, c.signal)
			files[0] = dataset.Ticked(files[0], c.tick, 1)
			if r := c.limits.check(t, files); r.Seconds > c.seconds {
				t.Errorf("want a login to cost %v seconds at most", c.seconds)
			}
		})
	}
}

func TestThievesWithoutReleasesNeverGetIn(t *testing.T) {
	t.Parallel()
	r := days(t, [][]dataset.Subject{subjectsOf(t, "cmu.csv", scorer.Full)[:20]}, DaysOptions{PressOnlyThieves: true})
	for _, thief := range Thieves {
		if rate, ran := r.Breakin(thief); !ran || rate > 0 {
			t.Errorf("%s: %v, %v", thief, rate, ran)
		}
	}
}

// respelled returns a file of another password, each of whose typings spell makes from a subject's typings from some
// position on.
func respelled(subjects []dataset.Subject, password string, spell spelling) [][]dataset.Subject {
	const lookAhead = 6
	subjects = slices.Clone(subjects)
	for i, s := range subjects {
		subjects[i].Password, subjects[i].Typings = password, nil
		for at := range s.Typings {
			typing := slices.Clone(spell(s.Typings[min(at, len(s.Typings)-1-lookAhead):]))
			typing[0].Interval = scorer.Unknown
			subjects[i].Typings = append(subjects[i].Typings, typing)
		}
	}
	return [][]dataset.Subject{subjects}
}

type spelling func(from []scorer.Typing) scorer.Typing

func unchanged(from []scorer.Typing) scorer.Typing { return from[0] }

// toldAtEnrolment returns the mean of the estimates that the owners are shown, and the share who are warned.
func toldAtEnrolment(owners []dataset.Subject) (expected, worst float64, weak rate) {
	for _, s := range owners {
		moments, _ := liveDays(s, daysOptions)
		quality := moments[0].account.model().Quality()
		expected += quality.ExpectedError / float64(len(owners))
		worst += quality.WorstError / float64(len(owners))
		weak.add(quality.Weakness != "")
	}
	return expected, worst, weak
}

// The longer passwords repeat the same keys, so they are steadier but tell no
// more about who is typing. A real passphrase does better.
func TestLengthAndTheExpectedError(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		cmu, before := subjectsOf(t, "cmu.csv", signal), 1.0
		for _, c := range []struct {
			password string
			spell    spelling
		}{
			{"ie5R", func(from []scorer.Typing) scorer.Typing { return from[0][2:6] }},
			{".tie5Roanl", unchanged},
			{".tie5Roanltie5Roanltie5Roanl", func(from []scorer.Typing) scorer.Typing {
				return slices.Concat(from[0][:10], from[3][1:10], from[6][1:])
			}},
		} {
			files := respelled(cmu, c.password, c.spell)
			r := days(t, files, DaysOptions{Thieves: []Thief{Practised}})
			practised := *r.Practised
			expected, worst, weak := toldAtEnrolment(files[0])
			t.Logf("%d keys: fallback %.3f, practised %.3f; expected %.3f, worst %.3f, weak %.0f%%",
				len(c.password), r.Lockout, practised, expected, worst, weak.percent())
			if practised > 0.8*before || r.Lockout > 0.14 && len(c.password) > 4 {
				t.Error("want clearly fewer break-ins than with fewer keys, and at most 14% fallbacks")
			}
			if expected < 0.7*practised || expected > 3*practised+0.02 || len(c.password) == 4 && weak.percent() < 100 {
				t.Error("want an estimate that is near, or errs high, and four keys always called weak")
			}
			before = practised
		}
	})
}

func TestKeysThatAreNotOnAUSKeyboard(t *testing.T) {
	limits := map[scorer.Signal]percents{
		scorer.Full:  {fallback: 6, thieves: breakins{Cold: 3, Practised: 4.5, Searcher: 25}},
		scorer.Press: {fallback: 12, thieves: breakins{Cold: 10, Practised: 13, Searcher: 50}},
	}
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		limits[signal].check(t, respelled(subjectsOf(t, "cmu.csv", signal), "йцукенгшщз", unchanged))
	})
}

// Passive learning takes four typings a day here, some of them a stranger's, and
// then drops the outliers. The stranger comes back the next day.
func TestAStrangerInPassiveLearningGainsLittle(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		const day, strangers = 50, 6
		cmu := subjectsOf(t, "cmu.csv", signal)
		for planted := range 6 {
			var unpruned, pruned, fallback rate
			for owner, s := range cmu {
				for turn := range strangers {
					stranger, m := cmu[(owner+1+turn)%len(cmu)].Typings, scorer.Model{}.For(s.Password)
					for i := range scorer.OrdinaryEnrolment {
						from := s.Typings
						if i%4 == 1 && i/4 >= 5-planted {
							from = stranger
						}
						m = m.At(time.Time{}.AddDate(0, 0, i/4)).Learn(from[day*(1+i/4)+i%4:][:1])
					}
					unpruned.add(opens(m, stranger[6*day:]))
					m = m.WithoutOutliers()
					pruned.add(opens(m, stranger[6*day:]))
					fallback.add(!opens(m, s.Typings[6*day:]))
				}
			}
			t.Logf("%d of 20 typings his: he gets in %.1f%%, or %.1f%% without pruning; fallback %.1f%%",
				planted, pruned.percent(), unpruned.percent(), fallback.percent())
			if planted > 0 && pruned.percent() > 0.7*unpruned.percent() || fallback.percent() > 13 {
				t.Error("want pruning to spare three in ten of his break-ins, and at most 13% fallbacks")
			}
		}
	})
}

func opens(m scorer.Model, typings []scorer.Typing) bool {
	for i, typing := range typings[:Tries] {
		if m.Judge(typing, m.Misses(typings[:i]...), 0).Pass {
			return true
		}
	}
	return false
}
