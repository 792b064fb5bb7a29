//go:build slow

package eval

import (
	"path/filepath"
	"slices"
	"testing"

	"keyprint/account"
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

func TestDaysAccuracy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		set    string
		signal scorer.Signal
		// In percent, at most: the fallback, that at the first login, and each of Thieves.
		limits [7]float64
	}{
		{"cmu", scorer.Full, [7]float64{6, 15, 2.5, 4.5, 3, 10, 18}},
		{"cmu", scorer.Press, [7]float64{10, 16, 8, 12, 8, 25, 35}},
		{"own", scorer.Full, [7]float64{4, 15, 4, 6, 3, 8}},
		{"own", scorer.Press, [7]float64{5.5, 15, 9, 12, 8, 20}},
		{"iiitbh", scorer.Full, [7]float64{6, 15, 10, 10, 3, 20, 20}},
	} {
		r := days(t, filesOf(t, c.set, c.signal), DaysOptions{})
		got := []float64{100 * r.Lockout, 100 * r.LockoutFirst}
		for _, thief := range Thieves {
			rate, _ := r.Breakin(thief)
			got = append(got, 100*rate)
		}
		t.Logf("%s %s: %.1f", c.set, c.signal, got)
		for i, limit := range c.limits {
			if got[i] > limit {
				t.Errorf("want at most %v", c.limits)
			}
		}
	}
}

func TestThievesWithoutReleasesNeverGetIn(t *testing.T) {
	t.Parallel()
	r := days(t, filesOf(t, "cmu", scorer.Full), DaysOptions{PressOnlyThieves: true})
	for _, thief := range Thieves {
		if rate, ran := r.Breakin(thief); !ran || rate > 0 {
			t.Errorf("%s: %v, %v", thief, rate, ran)
		}
	}
}

// respelled makes each of a file's typings out of keys of its own and of the
// typings just after it in its session.
func respelled(subjects []dataset.Subject, password string, spell func(t func(later int) scorer.Typing) scorer.Typing) [][]dataset.Subject {
	subjects = slices.Clone(subjects)
	for i, s := range subjects {
		subjects[i].Password, subjects[i].Typings = password, nil
		for at := range s.Typings {
			typing := slices.Clone(spell(func(later int) scorer.Typing { return s.Typings[min(at+later, len(s.Typings)-1)] }))
			typing[0].Interval = scorer.Unknown
			subjects[i].Typings = append(subjects[i].Typings, typing)
		}
	}
	return [][]dataset.Subject{subjects}
}

// The longer passwords repeat the same keys, so they are steadier but tell no
// more about who is typing. A real passphrase does better.
func TestLengthAndTheExpectedError(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		cmu, before := subjectsOf(t, "cmu.csv", signal), 1.0
		for _, c := range []struct {
			password string
			spell    func(func(int) scorer.Typing) scorer.Typing
		}{
			{"ie5R", func(t func(int) scorer.Typing) scorer.Typing { return t(0)[2:6] }},
			{".tie5Roanl", func(t func(int) scorer.Typing) scorer.Typing { return t(0) }},
			{".tie5Roanltie5Roanltie5Roanl", func(t func(int) scorer.Typing) scorer.Typing { return slices.Concat(t(0)[:10], t(3)[1:10], t(6)[1:]) }},
		} {
			r := days(t, respelled(cmu, c.password, c.spell), DaysOptions{Thieves: []Thief{Practised}})
			var expected, worst float64
			var weak rate
			for _, o := range r.PerSubject {
				expected, worst = expected+o.Expected.ExpectedError/float64(r.Subjects), worst+o.Expected.WorstError/float64(r.Subjects)
				weak.add(o.Expected.Weakness != "")
			}
			t.Logf("%d keys: fallback %.3f, practised %.3f; expected %.3f, worst %.3f, weak %.0f%%", len(c.password), r.Lockout, *r.Practised, expected, worst, weak.percent())
			if *r.Practised > 0.8*before || r.Lockout > 0.125 && len(c.password) > 4 {
				t.Error("want clearly fewer break-ins than with fewer keys, and at most 12.5% fallbacks")
			}
			if expected < 0.7**r.Practised || expected > 3**r.Practised+0.02 || len(c.password) == 4 && weak.percent() < 100 {
				t.Error("want an estimate that is near, or errs high, and four keys always called weak")
			}
			before = *r.Practised
		}
	})
}

func TestUnknownKeysDoNoWorseThanTheFirstRelease(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		r := days(t, respelled(subjectsOf(t, "cmu.csv", signal), "йцукенгшщз", func(t func(int) scorer.Typing) scorer.Typing { return t(0) }),
			DaysOptions{Thieves: []Thief{Cold, Practised, Informed, Searcher}})
		got := []float64{100 * r.Lockout, 100 * *r.Cold, 100 * *r.Practised, 100 * *r.Informed, 100 * *r.Searcher}
		// What release 0.1.0, which knew no keys, allows the same thieves.
		limits := map[scorer.Signal][]float64{scorer.Full: {8.4, 2.4, 4.3, 19.6, 33.6}, scorer.Press: {10.1, 9.4, 15.5, 53.2, 56}}[signal]
		t.Logf("fallback, cold, practised, informed, searcher: %.1f", got)
		for i, limit := range limits {
			if got[i] > limit+0.05 {
				t.Errorf("want at most %v", limits)
			}
		}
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
					for i := range account.EnrolTypings {
						from := s.Typings
						if i%4 == 1 && i/4 >= 5-planted {
							from = stranger
						}
						m = m.At(account.Moment{}.Wall.AddDate(0, 0, i/4)).Learn(from[day*(1+i/4)+i%4:][:1])
					}
					unpruned.add(opens(m, stranger[6*day:]))
					m = m.WithoutOutliers()
					pruned.add(opens(m, stranger[6*day:]))
					fallback.add(!opens(m, s.Typings[6*day:]))
				}
			}
			t.Logf("%d of 20 typings his: he gets in %.1f%%, or %.1f%% without pruning; fallback %.1f%%", planted, pruned.percent(), unpruned.percent(), fallback.percent())
			if planted > 0 && pruned.percent() > 0.7*unpruned.percent() || fallback.percent() > 12 {
				t.Error("want pruning to spare three in ten of his break-ins, and at most 12% fallbacks")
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

// The owner is refused in one terminal, and logs in at another a minute later.
func TestTheOwnersOwnRefusalSeldomRaisesAnAlarm(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		var alarms rate
		for _, s := range subjectsOf(t, "cmu.csv", signal) {
			var v victim
			v.liveDays(s, ScheduleOf(s, account.EnrolTypings), DaysOptions{})
			for _, m := range v.moments {
				a, tries := m.account, s.Typings[m.position:][:Tries]
				alarms.add(a.try("first", tries[0]).Verdict != account.Pass && len(a.try("second", tries[1]).Alarms) > 0)
			}
		}
		if t.Logf("a false alarm in %.1f%% of logins", alarms.percent()); alarms.percent() > 3.5 {
			t.Error("want at most 3.5%")
		}
	})
}
