package dataset

import (
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keyprint/scorer"
)

func TestEveryEventWaitsLessThanOneTick(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyTime := rapid.Map(rapid.Int64Range(0, int64(time.Second)), func(n int64) time.Duration {
			return time.Duration(n)
		})
		typed := make(scorer.Typing, rapid.IntRange(2, 20).Draw(t, "keys"))
		for i := range typed {
			typed[i] = scorer.Key{Interval: anyTime.Draw(t, "interval"), Hold: anyTime.Draw(t, "hold")}
		}
		typed[0] = scorer.Key{Interval: scorer.Unknown, Hold: scorer.Unknown}
		ticked := Tick(typed, SSHTick, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		if ticked[0] != typed[0] {
			t.Fatalf("unknown times became %v", ticked[0])
		}
		var drift time.Duration
		for i := 1; i < len(typed); i++ {
			drift += ticked[i].Interval - typed[i].Interval
			onTicks := ticked[i].Interval%SSHTick == 0 && ticked[i].Hold%SSHTick == 0
			if !onTicks || drift.Abs() >= SSHTick || (ticked[i].Hold-typed[i].Hold).Abs() >= SSHTick {
				t.Fatalf("%v became %v", typed, ticked)
			}
		}
	})
}
