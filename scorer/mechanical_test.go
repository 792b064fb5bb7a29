package scorer

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// autoType presses a key every pace, each up to jitter early or late, and sends it on the next tick.
func autoType(rng *rand.Rand, keys int, pace, jitter, tick time.Duration) Typing {
	start := time.Second + time.Duration(rng.Int64N(int64(time.Second)))
	typing, last := make(Typing, keys), time.Duration(0)
	for i := range typing {
		at := (start + time.Duration(i)*pace + time.Duration(rng.Int64N(int64(2*jitter+1)))).Truncate(tick)
		typing[i], last = Key{at - last, pace / 2}, at
	}
	typing[0].Interval = Unknown
	typing[keys-1].Interval += time.Duration(rng.IntN(2)) * time.Second // Enter may be left to the user.
	return typing
}

func TestAutoTypeIsMechanicalAtAnyPace(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, keys := range []int{9, 11, 25, MaxKeys + 1} {
		for pace := 5 * ms; pace < time.Second; pace += 7 * ms {
			for _, s := range signals {
				if typing := as(s, autoType(rng, keys, pace, 2*ms, 0))[0]; !typing.Mechanical() {
					t.Errorf("%v is taken for a person's", typing)
				}
			}
			if typing := autoType(rng, keys, pace, ms, 20*ms); pace < 65*ms && !typing.Mechanical() {
				t.Errorf("through ticks, %v is taken for a person's", typing)
			}
		}
	}
	if sketch("000000000.").Mechanical() || Typing(nil).Mechanical() || newTypist(1, 11).usual.Mechanical() {
		t.Error("a paste, no typing or a person is taken for a machine")
	}
}

func TestAModelOfAutoTypeIsMechanical(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for pace := 25 * ms; pace < time.Second; pace += 17 * ms {
		for keys, tick := range map[int]time.Duration{5: 0, 11: 0, 12: 20 * ms} {
			var typings []Typing
			for range 20 {
				typings = append(typings, autoType(rng, keys, pace, ms/2, tick))
			}
			if !Train(typings).Mechanical() {
				t.Errorf("%d keys every %v, with ticks of %v, are taken for a person's", keys, pace, tick)
			}
			if Train(slices.Concat(typings[:5], newTypist(1, keys).take(15))).Mechanical() {
				t.Errorf("%d keys every %v outweigh three times as many typings by hand", keys, pace)
			}
		}
	}
	if (Model{}).Mechanical() {
		t.Error("an empty model is mechanical")
	}
}

// The first rows are what a program received inside mosh, at round trips of 500 and 200 ms.
func TestBunched(t *testing.T) {
	for _, c := range []struct {
		milliseconds []float64
		want         bool
	}{
		{[]float64{250.6, 253.3, 0, 413.1, 500.7, 0, 408.3, 0, 257.5, 252}, true},
		{[]float64{249.6, 0, 0, 250.4, 411.3, 0, 250, 0, 249.9, 158.7}, true},
		{[]float64{251.6, 248, 0, 663.6, 319.9, 271.8, 254.3, 133.2, 251.8, 252.6}, true},
		{[]float64{101, 201.9, 0, 259.3, 204.7, 131.8, 134.5, 100.5, 101, 365}, true},
		{[]float64{304, 0, 101.6, 127.2, 332.7, 279.6, 100.2, 104.4, 100.3, 255}, true},
		// This is a paste.
		{[]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 400}, false},
		// This is auto-type that came through OpenSSH's ticks.
		{[]float64{20, 0, 20, 20, 0, 20, 0, 20, 20, 0}, false},
		// This is a person who rolled two pairs of keys, and each pair came in one tick.
		{[]float64{120, 0, 140, 380, 420, 120, 280, 0, 200, 220}, false},
		{nil, false},
	} {
		typing := Typing{{Unknown, Unknown}}
		for _, interval := range c.milliseconds {
			typing = append(typing, Key{time.Duration(interval * float64(ms)), Unknown})
		}
		if typing.Bunched() != c.want {
			t.Errorf("%v: want %v", c.milliseconds, c.want)
		}
	}
}
