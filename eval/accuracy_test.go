package eval

import (
	"testing"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/eval/detector"
	"keyprint/scorer"
)

func subjectsOf(t *testing.T, name string, signal scorer.Signal) []dataset.Subject {
	t.Helper()
	subjects := datatest.ForTest(t, name)
	if signal == scorer.Press {
		return dataset.PressOnly(subjects)
	}
	return subjects
}

// The tests below guard the figures in docs/accuracy.md. Nothing in them is random.

func TestBenchmarkAccuracy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		signal scorer.Signal
		// eer is the highest equal error rate that passes the test.
		eer float64
	}{
		{"cmu.csv", scorer.Full, 0.031},
		{"cmu.csv", scorer.Press, 0.06},
		{"greyc.csv", scorer.Full, 0.03},
		{"greyc.csv", scorer.Press, 0.06},
		{"bksd.csv", scorer.Full, 0.11},
		{"bksd.csv", scorer.Press, 0.16},
		{"keystroke100.csv", scorer.Press, 0.11},
	} {
		subjects := subjectsOf(t, c.name, c.signal)
		r, err := Benchmark(subjects, detector.All(0)[0].Train, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s %s: %.4f", c.name, c.signal, r.EER)
		if r.EER > c.eer {
			t.Errorf("want at most %v", c.eer)
		}
	}
}

func TestAccuracyGrowsWithTheEnrolment(t *testing.T) {
	bySignal(t, func(t *testing.T, signal scorer.Signal) {
		// A few subjects are enough to show the trend.
		const subjects = 12
		r, err := Growth(subjectsOf(t, "bksd.csv", signal)[:subjects], LoginOptions{})
		if err != nil {
			t.Fatal(err)
		}
		fewest, most := r[0].FRR+r[0].FARPractised, r[len(r)-1].FRR+r[len(r)-1].FARPractised
		if r[0].Enrol != scorer.MinTypings || fewest <= most || fewest > 2*most {
			t.Errorf("want the fewest typings worse than the most, but not twice as bad: %+v", r)
		}
	})
}
