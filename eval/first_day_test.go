package eval

import (
	"testing"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

// The first threshold is the widest, and widest of all for someone who is new to the password.
func TestAColdFirstTryAgainstANovicesEnrolment(t *testing.T) {
	full := datatest.ForTest(t, "cmu.csv")
	for _, c := range []struct {
		signal   scorer.Signal
		subjects []dataset.Subject
		most     float64
	}{{scorer.Full, full, 4}, {scorer.Press, dataset.PressOnly(full), 9}} {
		var passes rate
		for _, owner := range c.subjects {
			model := scorer.Train(owner.Typings[:scorer.OrdinaryEnrolment]).For(".tie5Roanl")
			for _, thief := range c.subjects {
				if thief.Name != owner.Name {
					passes.add(model.Judge(thief.Typings[0], nil, 0).Pass)
				}
			}
		}
		t.Logf("%s: %.1f%% pass", c.signal, passes.percent())
		if passes.percent() > c.most {
			t.Errorf("%s: that is over %.0f%%", c.signal, c.most)
		}
	}
}
