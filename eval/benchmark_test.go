package eval

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

// numbered returns a subject whose typings carry the numbers from, from+1, ...
func numbered(name string, from, count int) dataset.Subject {
	s := dataset.Subject{Name: name}
	for i := range count {
		s.Typings = append(s.Typings, scorer.Typing{{Hold: time.Duration(from + i)}})
	}
	return s
}

func numberOf(t scorer.Typing) float64 { return float64(t[0].Hold) }

func TestBenchmarkSplit(t *testing.T) {
	subjects := []dataset.Subject{numbered("odd", 0, 11), numbered("too few", 100, 9), numbered("even", 200, 10)}
	var trained sync.Map
	var progress []int
	r, err := Benchmark(subjects, func(_ string, typings []scorer.Typing) func(scorer.Typing) float64 {
		trained.Store(numberOf(typings[0]), len(typings))
		return numberOf
	}, func(done, total int) { progress = append(progress, done, total) })
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := trained.Load(0.0); n != 5 {
		t.Errorf("trained on %v of 11 typings", n)
	}
	odd := r.PerSubject[0].Sample
	if !slices.Equal(odd.Genuine, []float64{5, 6, 7, 8, 9, 10}) ||
		!slices.Equal(odd.Impostor, []float64{200, 201, 202, 203, 204}) {
		t.Errorf("tested on %v", odd)
	}
	// One subject is told apart perfectly, and the other perfectly wrongly.
	if r.Subjects != 2 || r.EER != 0.5 || r.EERSD != math.Sqrt(0.5) || r.FRRAtZeroFAR != 0.5 {
		t.Errorf("got %+v", r)
	}
	if !slices.Equal(progress, []int{1, 2, 2, 2}) {
		t.Errorf("progress was %v", progress)
	}
	if _, err := Benchmark(subjects[:2], nil, nil); err == nil || !strings.Contains(err.Error(), "the file has 1") {
		t.Errorf("with one subject: %v", err)
	}
}

func TestCurveRates(t *testing.T) {
	for _, c := range []struct {
		scores       Scores
		eer, zeroFAR float64
	}{
		{Scores{[]float64{1, 2}, []float64{3, 4}}, 0, 0},
		{Scores{[]float64{3, 4}, []float64{1, 2}}, 1, 1},
		{Scores{[]float64{1, 1}, []float64{1}}, 0.5, 1},
		{Scores{[]float64{1, 2, 3, 5}, []float64{4, 6}}, 0.25, 0.25},
		{Scores{[]float64{1, 2}, []float64{2, 3, 4, 5}}, 1.0 / 6, 0.5},
		{Scores{[]float64{1, math.MaxFloat64}, []float64{2, 3}}, 0.5, 0.5},
	} {
		curve := c.scores.Curve()
		if math.Abs(curve.EER()-c.eer) > 1e-12 || curve.frrAtZeroFAR() != c.zeroFAR {
			t.Errorf("%v: got %v and %v, want %v and %v", c.scores, curve.EER(), curve.frrAtZeroFAR(), c.eer, c.zeroFAR)
		}
	}
}

func TestCurveProperties(t *testing.T) {
	score := rapid.Map(rapid.IntRange(0, 20), func(i int) float64 { return float64(i) })
	scores := rapid.Map(rapid.SliceOfN(score, 1, 30),
		func(s []float64) []float64 { return slices.Sorted(slices.Values(s)) })
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := scores.Draw(t, "a"), scores.Draw(t, "b"), scores.Draw(t, "c")
		eer := Scores{a, b}.Curve().EER()
		if swapped := (Scores{b, a}).Curve().EER(); math.Abs(eer+swapped-1) > 1e-9 {
			t.Fatalf("EER %v, but %v with the roles swapped", eer, swapped)
		}
		mean := MeanCurve([]BenchmarkSubject{{Sample: Scores{a, b}}, {Sample: Scores{a, c}}})
		if want := (eer + Scores{a, c}.Curve().EER()) / 2; math.Abs(mean.EER()-want) > 1e-9 {
			t.Fatalf("the mean curve's EER is %v, not %v", mean.EER(), want)
		}
	})
}

func TestFixedThresholdComesFromHeldOutTypings(t *testing.T) {
	// This detector scores what it was trained on as 0, and the rest by number.
	train := func(_ string, typings []scorer.Typing) func(scorer.Typing) float64 {
		return func(t scorer.Typing) float64 {
			if slices.ContainsFunc(typings, func(u scorer.Typing) bool { return slices.Equal(t, u) }) {
				return 0
			}
			return math.Mod(numberOf(t), 100)
		}
	}
	accepts := FixedAtEnrolment(train)(numbered("", 1, 20).Typings)
	if tries := numbered("", 118, 2).Typings; !accepts(tries[0]) || accepts(tries[1]) {
		t.Error("the threshold is not the 18th of 20 held-out scores")
	}
}
