package main

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

// The Aalto typists are the fastest in the data. Runs of nine keys from their sentences stand in for passwords.
func TestFastTypistsOfProseAreNotTakenForMachines(t *testing.T) {
	const keys = 9
	strokes, err := readStrokes(datatest.Path(t, "aalto.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	var typings []scorer.Typing
	for run := range slices.Chunk(strokes, keys) {
		typing := scorer.Typing{{Interval: scorer.Unknown, Hold: scorer.Unknown}}
		for i, to := range run[1:] {
			if from := run[i]; from.subject == to.subject && from.sentence == to.sentence && from.press <= to.press {
				interval := time.Duration(to.press-from.press) * time.Millisecond
				typing = append(typing, scorer.Key{Interval: interval, Hold: scorer.Unknown})
			}
		}
		if len(typing) == keys {
			typings = append(typings, typing)
		}
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for _, tick := range []time.Duration{0, dataset.SSHTick} {
		mechanical := 0
		for _, typing := range typings {
			if dataset.Tick(typing, tick, rng).Mechanical() {
				mechanical++
			}
		}
		t.Logf("with ticks of %v, %d of %d runs are taken for a machine's", tick, mechanical, len(typings))
		if len(typings) == 0 || 1000*mechanical > len(typings) {
			t.Error("want one in a thousand at most")
		}
	}
}
