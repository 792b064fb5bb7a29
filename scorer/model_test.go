package scorer

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var signals = []Signal{Full, Press}

// checkSane checks what must be true of every model and typing.
func checkSane(t rapid.TB, m Model, typing Typing, refused []Typing) {
	j, q := m.Judge(typing, m.Misses(refused...), 0), m.Quality()
	if math.IsNaN(j.Score) || math.IsInf(j.Score, 0) || math.IsNaN(j.Threshold) || !(j.Miss <= WorstMiss) {
		t.Fatalf("judgement %+v", j)
	}
	if j.Pass && (j.Score > j.Threshold || !m.Ready() || !typing.Usable() || len(typing) != len(m.typings[0])) {
		t.Fatalf("passed: %+v", j)
	}
	if !(q.ExpectedError >= 0 && q.ExpectedError <= q.WorstError && q.WorstError <= 1 &&
		q.Steadiness >= 0 && q.Steadiness <= 1) {
		t.Fatalf("quality %+v", q)
	}
	if keys := m.Explain(typing); keys != nil && len(keys) != len(typing) {
		t.Fatalf("explained %d of %d keys", len(keys), len(typing))
	}
}

func TestProperties(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		keys := rapid.SampledFrom([]int{2, 3, 4, 11, 30, MaxKeys + 1}).Draw(rt, "keys")
		typings := func(name string, most int) []Typing {
			return rapid.SliceOfN(anyTyping(keys), 0, most).Draw(rt, name)
		}
		clean := newTypist(0, keys).take(rapid.IntRange(0, 8).Draw(rt, "clean"))
		m := Train(slices.Concat(clean, typings("enrolment", 12)))
		m = m.For(rapid.StringOfN(rapid.SampledFrom([]rune("aZ5 ?é")), keys-1, keys+1, -1).Draw(rt, "password"))
		typing, refused := anyTyping(keys).Draw(rt, "typing"), typings("refused", 4)
		checkSane(rt, m, typing, refused)
		checkSane(rt, m, append(slices.Clone(typing), typing[1]), refused)
		checkSane(rt, m, nil, refused)

		misses := m.Misses(refused...)
		for n := range misses {
			fewer, more := m.Judge(typing, misses[:n], 0), m.Judge(typing, misses[:n+1], 0)
			if more.Threshold > fewer.Threshold || more.Score != fewer.Score {
				rt.Fatalf("one more refusal turned %+v into %+v", fewer, more)
			}
		}
		if m.Judge(typing, misses, 1).Pass && !m.Judge(typing, misses, 0).Pass {
			rt.Fatal("strict passed what the default refused")
		}

		before := encoded(t, m)
		learned := m.At(time.Unix(1e9, 0)).Learn(append(slices.Clone(refused), typing))
		if !bytes.Equal(before, encoded(t, m)) || learned.Len() < m.Len() {
			rt.Fatal("learning changed the old model or lost typings")
		}
		var loaded Model
		err := loaded.UnmarshalBinary(encoded(t, learned))
		if err != nil || loaded.For(string(m.chars)).Judge(typing, misses, 0) != learned.Judge(typing, misses, 0) {
			rt.Fatalf("the saved model judges differently (%v)", err)
		}
	})
}

func TestOwnerPassesAndOppositeFailsWhateverTheSignals(t *testing.T) {
	for seed := range uint64(20) {
		for _, size := range []int{MinTypings, 20, 150} {
			p := newTypist(seed, []int{7, 11, 25, MaxKeys + 1}[seed%4])
			for _, enrolled := range signals {
				m := Train(as(enrolled, p.take(size)...))
				for _, typed := range signals {
					thief := as(typed, p.opposite().take(4)...)
					if j := m.Judge(thief[0], nil, -1); j.Pass {
						t.Errorf("seed %d, %d %s typings, %s: the thief passes: %+v", seed, size, enrolled, typed, j)
					}
					// So few typings cannot vouch for the owner beyond the default budget.
					if size == MinTypings {
						thief = thief[:DefaultBudget-1]
					}
					if j := m.Judge(as(typed, p.usual)[0], m.Misses(thief...), 0); !j.Pass {
						t.Errorf("seed %d, %d %s typings, %s: the owner fails after a thief: %+v",
							seed, size, enrolled, typed, j)
					}
				}
			}
		}
	}
}

func TestAReplayedEnrolmentPassesWithAFewMillisecondsOfNoise(t *testing.T) {
	for seed := range uint64(30) {
		p := newTypist(seed, 11)
		noisy := changed(p.usual, func(d time.Duration) time.Duration {
			return d + time.Duration(p.rand.IntN(11)-5)*ms
		})
		for _, s := range signals {
			for _, size := range []int{MinTypings, 20, capacity} {
				m := Train(slices.Repeat(as(s, p.usual), size))
				if j := m.Judge(as(s, noisy)[0], nil, 0); !j.Pass {
					t.Errorf("seed %d, %d %s typings: %+v", seed, size, s, j)
				}
			}
		}
	}
}

// Terms saturate, so an owner's exact holds must not buy off wrong intervals, or the reverse.
func TestGrossMissesFailHoweverExactTheRest(t *testing.T) {
	p := newTypist(1, 11)
	for i := range p.usual[1:] {
		p.usual[i+1] = Key{time.Duration(107+7*i) * ms, 80 * ms}
	}
	times := func(every int, intervals, holds time.Duration) Typing {
		typing := slices.Clone(p.usual)
		for i := 1; i < len(typing); i += every {
			typing[i] = Key{typing[i].Interval * intervals, typing[i].Hold * holds}
		}
		return typing
	}
	for _, size := range []int{MinTypings, 20, capacity} {
		for _, enrolment := range [][]Typing{slices.Repeat([]Typing{p.usual}, size), p.take(size)} {
			m := Train(enrolment)
			for i, typing := range slices.Concat([]Typing{times(3, 1, 4)},
				as(Full, times(2, 9, 1), times(3, 3, 1), times(1, 3, 1), times(1, 3, 3)),
				as(Press, times(2, 9, 1), times(3, 3, 1), times(1, 3, 1))) {
				if j := m.Judge(typing, nil, -1); j.Pass {
					t.Errorf("%d typings, miss %d: %+v", size, i, j)
				}
			}
		}
	}
}

func TestAMetronomeFailsAgainstAnOwnerWithAPattern(t *testing.T) {
	for seed := range uint64(200) {
		m := Train(newTypist(seed, 11).take(20))
		for interval := 80 * ms; interval < 400*ms; interval += 20 * ms {
			for _, s := range signals {
				if j := m.Judge(as(s, slices.Repeat(Typing{{interval, 90 * ms}}, 11))[0], nil, 0); j.Pass {
					t.Errorf("seed %d, %s, every %v: %+v", seed, s, interval, j)
				}
			}
		}
	}
}

func TestPausesAreCompressedInOrderAndOnlyForTheirOwnTypist(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		usual := time.Duration(rapid.IntRange(20, 1000).Draw(t, "usual")) * ms
		p := fitted.Press.Shape.pausesOf(slices.Repeat(Typing{{usual, Unknown}}, 11))
		x, more := rapid.Float64Range(-5, 8).Draw(t, "x"), rapid.Float64Range(0.01, 3).Draw(t, "more")
		if back := p.restore(p.compress(x)); math.Abs(back-x) > 1e-9 || p.compress(x+more) <= p.compress(x) {
			t.Fatalf("%v comes back as %v, or is out of order", x, back)
		}
		if log := math.Log(usual.Seconds()); p.compress(log+0.1)-p.compress(log) < 0.03 {
			t.Fatalf("a typist's ordinary %v keeps less than three tenths of its detail", usual)
		}
	})
}

// Rarity lowers a score, so a thief might try times that nobody types.
func TestAbsurdTypingsFail(t *testing.T) {
	for seed := range uint64(50) {
		p := newTypist(seed, 11)
		m := Train(p.take(20))
		for _, times := range [][2]time.Duration{
			{5 * ms, 5 * ms}, {time.Minute, time.Minute}, {5 * ms, time.Minute}, {20 * ms, time.Second},
		} {
			absurd := make(Typing, 11)
			for i := range absurd {
				absurd[i] = Key{times[i%2], times[i%2]}
			}
			for _, s := range signals {
				if j := m.Judge(as(s, absurd)[0], nil, -1); j.Pass {
					t.Errorf("seed %d, %s: %v passes: %+v", seed, s, times, j)
				}
			}
		}
	}
}

// A script's tries are far apart, so a refusal must count against any try.
func TestARefusalCountsForMoreTheFurtherItMissed(t *testing.T) {
	p := newTypist(1, 11)
	m := Train(p.take(20))
	towardThief := func(share float64) Typing {
		typing := slices.Clone(p.usual)
		for i, k := range p.opposite().usual[1:] {
			typing[i+1].Interval += time.Duration(share * float64(k.Interval-typing[i+1].Interval))
		}
		return typing.PressOnly()
	}
	share := 0.0
	for m.Judge(towardThief(share+0.01), nil, 0).Pass {
		share += 0.01
	}
	narrow, unlike := towardThief(share), newTypist(2, 11).usual.PressOnly()
	near, far := m.Judge(narrow, m.Misses(towardThief(share+0.03)), 0), m.Judge(narrow, m.Misses(unlike), 0)
	if far.Pass || far.Threshold >= near.Threshold {
		t.Errorf("a narrow pass after a near miss: %+v; after a far one: %+v", near, far)
	}
}

func TestTheThresholdNarrowsAsDaysAreSeen(t *testing.T) {
	for _, s := range signals {
		p := newTypist(1, 11)
		typings := as(s, p.take(26)...)
		oneDay, days := Train(typings), Train(typings[:20])
		for day, typing := range typings[20:] {
			days = days.At(time.Time{}.AddDate(0, 0, day)).Learn([]Typing{typing})
		}
		slower := as(s, changed(p.usual, func(d time.Duration) time.Duration { return d * 5 / 4 }))[0]
		a, b := oneDay.Judge(slower, nil, 0), days.Judge(slower, nil, 0)
		if a.Threshold-a.Score <= b.Threshold-b.Score {
			t.Errorf("%s: after one sitting %+v, after seven %+v", s, a, b)
		}
	}
}

// What a hidden time is replaced with owes nothing to the owner, so a thief could have typed it.
func TestAHiddenTimeScoresWorseThanOneThatAnyoneCouldType(t *testing.T) {
	const password = "tr0ub4dor&"
	for seed := range uint64(10) {
		m, open := Train(newTypist(seed, 11).take(20)).For(password), CommonRhythm(password, 11)
		hidden := slices.Clone(open)
		hidden[1+seed].Interval, hidden[seed].Hold = Unknown, Unknown
		if a, b := m.Judge(hidden, nil, 0), m.Judge(open, nil, 0); a.Score <= b.Score {
			t.Errorf("seed %d: hidden %+v, typed %+v", seed, a, b)
		}
	}
}

func TestTheKeysPredictTheCommonRhythm(t *testing.T) {
	rhythm := CommonRhythm("the5Rя.", 8)
	if rhythm[3].Interval < 3*rhythm[2].Interval/2 || rhythm[4].Interval < 3*rhythm[2].Interval/2 {
		t.Errorf("a digit and a capital are not slower than a letter: %v", rhythm)
	}
	if rhythm[5] != usualKey || rhythm[6].Interval != usualKey.Interval ||
		CommonRhythm("too long for it", 3)[1] != usualKey {
		t.Errorf("an unknown key has no ordinary times: %v", rhythm)
	}
}

func TestThePasswordIsNeverEncoded(t *testing.T) {
	m := Train(newTypist(1, 7).take(6))
	if !bytes.Equal(encoded(t, m.For("secret")), encoded(t, m)) {
		t.Error("the keys change what is stored")
	}
}

func TestWithoutOutliersDropsAStrangersTypings(t *testing.T) {
	for _, s := range signals {
		for strangers := range 6 {
			own := as(s, newTypist(1, 11).take(20-strangers)...)
			kept := Train(slices.Concat(as(s, newTypist(2, 11).take(strangers)...), own)).WithoutOutliers()
			strange := func(t Typing) bool {
				return !slices.ContainsFunc(own, func(o Typing) bool { return slices.Equal(o.stored(), t) })
			}
			if slices.ContainsFunc(kept.typings, strange) || kept.Len() < len(own)-3 {
				t.Errorf("%s, %d of a stranger's: kept %d", s, strangers, kept.Len())
			}
		}
	}
}

func TestStrictnessIsBounded(t *testing.T) {
	p := newTypist(1, 11)
	m := Train(p.take(20))
	at := func(s Strictness) float64 { return m.Judge(p.usual, nil, s).Threshold }
	if at(-1) <= at(0) || at(0) <= at(1) || at(-100) != at(-1) {
		t.Errorf("thresholds at -100, -1, 0 and 1: %v %v %v %v", at(-100), at(-1), at(0), at(1))
	}
	if m.Judge(p.usual, nil, Strictness(math.NaN())).Pass {
		t.Error("a strictness of NaN passes")
	}
}

func TestLearnKeepsOnlyTheLastTypistsTypings(t *testing.T) {
	p := newTypist(1, 11)
	m, thief := Train(p.take(20)), p.opposite()
	for name, c := range map[string]struct {
		login []Typing
		want  int
	}{
		"the owner twice":           {p.take(2), 2},
		"a stranger, then owner":    {slices.Concat(thief.take(2), p.take(1)), 1},
		"a new rhythm throughout":   {thief.take(3), 3},
		"no rhythm at the end":      {append(p.take(1), nil), 0},
		"another password's typing": {newTypist(1, 12).take(1), 0},
	} {
		if got := m.Learn(c.login).Len() - m.Len(); got != c.want {
			t.Errorf("%s: learned %d typings, want %d", name, got, c.want)
		}
	}
}

func TestAModelGrowsReadyOneLoginAtATime(t *testing.T) {
	p := newTypist(1, 11)
	var m Model
	for n := range MinTypings + 1 {
		if ready := n == MinTypings; m.Len() != n || m.Ready() != ready || m.Judge(p.usual, nil, 0).Pass != ready {
			t.Errorf("after %d logins: %d typings, ready %v", n, m.Len(), m.Ready())
		}
		m = m.Learn(p.take(1))
	}
}

func TestHoldsStillCountAfterManyLoginsWithout(t *testing.T) {
	p := newTypist(1, 11)
	m := Train(p.take(20))
	for _, typing := range as(Press, p.take(3*capacity)...) {
		m = m.Learn([]Typing{typing})
	}
	wrongHolds := slices.Clone(p.usual)
	for i := range wrongHolds {
		wrongHolds[i].Hold *= 3
	}
	if m.Len() != capacity || !m.Judge(p.usual, nil, 0).Pass || m.Judge(wrongHolds, nil, 0).Pass ||
		m.Quality().Signal != Press {
		t.Errorf("%d typings, owner %+v, wrong holds %+v, %+v",
			m.Len(), m.Judge(p.usual, nil, 0), m.Judge(wrongHolds, nil, 0), m.Quality())
	}
}

func TestAHoldThatIsNeverMeasuredCostsNothing(t *testing.T) {
	p := newTypist(1, 11)
	withEnter := p.usual
	p.usual = slices.Clone(p.usual)
	p.usual[10].Hold = Unknown
	m := Train(p.take(20))
	if without, with := m.Judge(p.usual, nil, 0), m.Judge(withEnter, nil, 0); !without.Pass || with != without {
		t.Errorf("without it %+v, with it %+v", without, with)
	}
}

func TestQualityTellsSteadyFromErratic(t *testing.T) {
	for _, s := range signals {
		var erratic []Typing
		for seed := range uint64(20) {
			erratic = append(erratic, newTypist(seed, 11).usual)
		}
		good, bad := Train(as(s, newTypist(1, 11).take(20)...)).Quality(), Train(as(s, erratic...)).Quality()
		if good.Signal != s || good.ExpectedError > GoodEnough/2 || bad.ExpectedError < 2*good.ExpectedError ||
			good.Steadiness < bad.Steadiness+0.4 {
			t.Errorf("steady %+v, erratic %+v", good, bad)
		}
	}
}

func TestExplainPointsAtTheKey(t *testing.T) {
	p := newTypist(1, 6)
	m, typing := Train(p.take(20)), slices.Clone(p.usual)
	typing[2].Interval *= 2
	typing[4].Hold /= 3
	keys := m.Explain(typing)
	if !math.IsNaN(keys[0].Interval) || keys[2].Interval < 4 || keys[4].Hold > -4 || math.Abs(keys[3].Interval) > 2 {
		t.Errorf("got %+v", keys)
	}
	keys = m.Explain(typing.PressOnly())
	if !math.IsNaN(keys[4].Hold) || m.Explain(nil) != nil {
		t.Errorf("without holds: %+v", keys)
	}
}

func TestFumbled(t *testing.T) {
	p := newTypist(1, 11)
	others, paused := p.take(9), slices.Clone(p.usual)
	paused[5].Interval += 2 * time.Second
	if !Fumbled(paused, others) || !Fumbled(paused, others[:1]) || !Fumbled(p.opposite().usual, others) ||
		!Fumbled(nil, nil) {
		t.Error("a pause, another rhythm or no rhythm is not fumbled")
	}
	if Fumbled(p.take(1)[0], others) || Fumbled(paused, nil) {
		t.Error("an ordinary typing, or a first one, is fumbled")
	}
}

// BenchmarkLogin is all that a login asks of this package, with the largest model.
func BenchmarkLogin(b *testing.B) {
	for _, keys := range []int{11, MaxKeys + 1} {
		b.Run(fmt.Sprint(keys, "keys"), func(b *testing.B) {
			p := newTypist(1, keys)
			stored := encoded(b, Train(p.take(capacity)))
			for b.Loop() {
				var m Model
				if err := m.UnmarshalBinary(stored); err != nil || !m.Judge(p.usual, nil, 0).Pass {
					b.Fatal("the owner was refused", err)
				}
				encoded(b, m.Learn([]Typing{p.usual}))
			}
		})
	}
}
