package eval_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

// everyTypist returns the subjects of every password set, with the set's name before their own.
func everyTypist(t *testing.T) []dataset.Subject {
	names := []string{"cmu.csv", "greyc.csv", "bksd.csv", "iiitbh.csv", "keystroke100.csv"}
	own, _ := filepath.Glob(filepath.Join(datatest.Path(t, "own"), "*.csv"))
	for _, path := range own {
		names = append(names, "own/"+filepath.Base(path))
	}
	var all []dataset.Subject
	for _, name := range names {
		for _, s := range datatest.ForTest(t, name) {
			s.Name = name + " " + s.Name
			all = append(all, s)
		}
	}
	return all
}

func TestRealTypistsAreNotTakenForMachinesOrBunches(t *testing.T) {
	subjects, rng := everyTypist(t), rand.New(rand.NewPCG(1, 0))
	for _, tick := range []time.Duration{0, dataset.SSHTick} {
		all, bunched := 0, 0
		for _, s := range subjects {
			var typings []scorer.Typing
			for _, typing := range s.Typings {
				typing = dataset.Tick(typing, tick, rng).PressOnly()
				typings = append(typings, typing)
				// One owner in own/ did use auto-type twice, at under 10 ms a key.
				if typing.Mechanical() && typingTime(typing) > time.Duration(len(typing))*10*time.Millisecond {
					t.Errorf("tick %v: a typing by %s is taken for a machine's: %v", tick, s.Name, typing)
				}
				if typing.Bunched() {
					bunched++
				}
			}
			all += len(typings)
			for few := range slices.Chunk(typings, scorer.MinTypings) {
				if len(few) == scorer.MinTypings && scorer.Train(few).Mechanical() {
					t.Errorf("tick %v: a model of %s is taken for a machine's", tick, s.Name)
				}
			}
		}
		if 1000*bunched > all {
			t.Errorf("tick %v: %d of %d typings are taken for bunched", tick, bunched, all)
		}
	}
}

func typingTime(t scorer.Typing) (total time.Duration) {
	for _, k := range t[1:] {
		total += k.Interval
	}
	return total
}

func TestMoshOnASlowLinkIsRecognised(t *testing.T) {
	subjects := datatest.ForTest(t, "cmu.csv")
	for _, roundTrip := range []time.Duration{300 * time.Millisecond, 500 * time.Millisecond} {
		merged, recognised := 0, 0
		for _, s := range subjects {
			for _, typing := range s.Typings {
				arrived := typist.ThroughMosh(typing, roundTrip)
				if slices.ContainsFunc(arrived, func(k scorer.Key) bool { return k.Interval == 0 }) {
					merged++
				}
				if arrived.Bunched() {
					recognised++
				}
			}
		}
		if 100*recognised < 90*merged {
			t.Errorf("at %v, keys arrive together in %d typings, and %d are recognised", roundTrip, merged, recognised)
		}
	}
}
