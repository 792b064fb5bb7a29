package scorer

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"pgregory.net/rapid"
)

const ms = time.Millisecond

// typist is a simulated person, whose times scatter by a tenth.
type typist struct {
	usual Typing
	rand  *rand.Rand
}

func newTypist(seed uint64, keys int) typist {
	p := typist{usual: make(Typing, keys), rand: rand.New(rand.NewPCG(seed, 1))}
	for i := range p.usual {
		p.usual[i] = Key{time.Duration(70+p.rand.IntN(250)) * ms, time.Duration(50+p.rand.IntN(80)) * ms}
	}
	p.usual[0].Interval = Unknown
	return p
}

func (p typist) take(n int) []Typing {
	typings := make([]Typing, n)
	for i := range typings {
		typings[i] = changed(p.usual, func(d time.Duration) time.Duration {
			return time.Duration(float64(d) * math.Exp(0.1*p.rand.NormFloat64()))
		})
	}
	return typings
}

// opposite is slow where the typist is quick, and the reverse.
func (p typist) opposite() typist {
	usual := slices.Clone(p.usual)
	for i, k := range usual {
		usual[i].Hold = 180*ms - k.Hold
		if k.Interval > 170*ms {
			usual[i].Interval /= 3
		} else if i > 0 {
			usual[i].Interval *= 3
		}
	}
	return typist{usual, p.rand}
}

// changed applies change to every known time.
func changed(t Typing, change func(time.Duration) time.Duration) Typing {
	t = slices.Clone(t)
	for i := range t {
		for _, d := range []*time.Duration{&t[i].Interval, &t[i].Hold} {
			if *d >= 0 {
				*d = change(*d)
			}
		}
	}
	return t
}

func as(s Signal, typings ...Typing) []Typing {
	typings = slices.Clone(typings)
	for i, t := range typings {
		if s == Press {
			typings[i] = t.PressOnly()
		}
	}
	return typings
}

// anyTyping draws typings that are mostly usable, with gaps and extreme times.
func anyTyping(keys int) *rapid.Generator[Typing] {
	oddTime := rapid.SampledFrom([]time.Duration{Unknown, 0, 1, time.Hour, math.MaxInt64, math.MinInt64})
	return rapid.Custom(func(t *rapid.T) Typing {
		p := newTypist(rapid.Uint64Range(0, 2).Draw(t, "typist"), keys)
		typing := p.take(3)[rapid.IntRange(0, 2).Draw(t, "typing")]
		for range rapid.IntRange(0, 3).Draw(t, "oddities") {
			typing[rapid.IntRange(0, keys-1).Draw(t, "key")] = Key{oddTime.Draw(t, "interval"), oddTime.Draw(t, "hold")}
		}
		return as(rapid.SampledFrom([]Signal{Full, Press}).Draw(t, "signal"), typing)[0]
	})
}
