package detector

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

func measure(t *testing.T, name string, subjects []dataset.Subject) (eval.BenchmarkResult, Detector) {
	all := All(1)
	d := all[slices.IndexFunc(all, func(d Detector) bool { return d.Name == name })]
	r, err := eval.Benchmark(subjects, d.Train, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r, d
}

func TestBaselinesMatchPublishedFigures(t *testing.T) {
	cmu := datatest.ForTest(t, "cmu.csv")
	for name, within := range map[string]float64{
		"scaled-manhattan": 0.00005, "svm": 0.003, "euclidean": 0.003, "filtered-manhattan": 0.003,
		"mahalanobis": 0.003, "nn-mahalanobis": 0.003, "outlier-count": 0.003,
	} {
		if r, d := measure(t, name, cmu); math.Abs(r.EER-d.Published) > within {
			t.Errorf("%s: EER %.5f, published %.4f", name, r.EER, d.Published)
		}
	}
}

// The figures are what test/bench/one_class_svm.py prints.
func TestSVMAgreesWithScikitLearn(t *testing.T) {
	for file, want := range map[string]float64{"cmu.csv": 0.102078, "bksd.csv": 0.160897} {
		if r, _ := measure(t, "svm", datatest.ForTest(t, file)); math.Abs(r.EER-want) > 1e-4 {
			t.Errorf("%s: EER %.6f, want %.6f", file, r.EER, want)
		}
	}
}

func TestKNNRegressionBeatsScaledManhattan(t *testing.T) {
	cmu := datatest.ForTest(t, "cmu.csv")
	for name, most := range map[string]float64{"knn-regression": 0.088, "knn-regression-basic": 0.096} {
		if r, _ := measure(t, name, cmu); r.EER > most {
			t.Errorf("%s: EER %.4f, over %.4f", name, r.EER, most)
		}
	}
}

// Eight subjects keep the search to a few seconds.
func TestEnsembleKeepsUpWithAllFeatures(t *testing.T) {
	some := datatest.ForTest(t, "cmu.csv")[:8]
	ensemble, _ := measure(t, "ga-svm", some)
	all, _ := measure(t, "ga-svm-all-features", some)
	if ensemble.EER > all.EER+0.02 {
		t.Errorf("EER %.4f, and %.4f with all features", ensemble.EER, all.EER)
	}
}

func TestFeatures(t *testing.T) {
	const ms = time.Millisecond
	typing := scorer.Typing{{Interval: scorer.Unknown, Hold: 100 * ms}, {Interval: 70 * ms, Hold: 50 * ms}}
	// The features are a hold, a gap, a hold, an interval, a bigram time and an inversion ratio.
	want := vector{0.1, -0.03, 0.05, 0.07, 0.12, 0.5}
	if got := engineered(typing); !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
	cmu := make(scorer.Typing, 11)
	got := []int{len(holdsAndGaps(cmu)), len(basic(cmu)), len(engineered(cmu))}
	if !slices.Equal(got, []int{21, 31, 51}) {
		t.Errorf("eleven keys give %v features", got)
	}
}

// Few typings, twins, zeros and long pauses are all in real files.
func TestScoresAreFiniteAndRepeatable(t *testing.T) {
	times := rapid.SampledFrom([]time.Duration{0, 10 * time.Millisecond, 160 * time.Millisecond, time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		keys, holds := rapid.IntRange(2, 4).Draw(t, "keys"), rapid.Bool().Draw(t, "holds")
		typings := rapid.Custom(func(t *rapid.T) scorer.Typing {
			typing := make(scorer.Typing, keys)
			for i := range typing {
				typing[i] = scorer.Key{Interval: times.Draw(t, "interval"), Hold: scorer.Unknown}
				if holds {
					typing[i].Hold = times.Draw(t, "hold")
				}
			}
			typing[0].Interval = scorer.Unknown
			return typing
		})
		training, test := rapid.SliceOfN(typings, 1, 12).Draw(t, "training"), typings.Draw(t, "test")
		for _, d := range All(1) {
			score := d.Train("", training)(test)
			if again := d.Train("", training)(test); math.IsInf(score, 0) || score != again {
				t.Fatalf("%s scored %v, then %v", d.Name, score, again)
			}
		}
	})
}

func TestSolverMeetsOptimalityConditions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.Float64Range(-3, 3), 3, 3), 1, 40).Draw(t, "rows")
		k := &gram{rows: rows, cache: make([]vector, len(rows))}
		if rapid.Bool().Draw(t, "cache nearly full") {
			k.cached = cachedValues - 3*len(rows)
		}
		alpha, rho := solve(k)
		if sum := floats.Sum(alpha); math.Abs(sum-nu*float64(len(rows))) > 1e-9 {
			t.Fatalf("the weights of %d rows sum to %v", len(rows), sum)
		}
		for i, a := range alpha {
			margin := floats.Dot(alpha, each(rows, func(row vector) float64 { return kernel(rows[i], row) })) - rho
			if a < 0 || a > 1 || a > 0 && margin > tolerance || a < 1 && margin < -tolerance {
				t.Fatalf("row %d has weight %v at margin %v", i, a, margin)
			}
		}
	})
}

func TestRegressionIsLeastSquares(t *testing.T) {
	xs, ys := vector{-0.3, 0.1, 0.2, 0.9}, vector{2, 1, 4, 3}
	var r regression
	for i := range xs {
		r.add(xs[i], ys[i])
	}
	if want, _ := stat.LinearRegression(xs, ys, nil, false); math.Abs(r.intercept()-want) > 1e-12 {
		t.Errorf("intercept %v, want %v", r.intercept(), want)
	}
}

func TestEvolveFindsAPlantedSubset(t *testing.T) {
	want := subset(strings.Repeat("\x01\x00\x00", 7))
	ranked := evolve(rand.New(rand.NewPCG(1, 0)), len(want), func(s subset) float64 {
		matches := 0.0
		for j := range len(s) {
			if s[j] == want[j] {
				matches++
			}
		}
		return matches
	})
	if ranked[0] != want {
		t.Errorf("got %q", ranked[0])
	}
}
