package scorer

import (
	"math"
	"slices"
	"time"
)

// Crowd is what everyone does with a pair of keys. For each fact of a Reach it
// holds how much that lengthens the pair's interval and its first key's hold,
// as logarithms.
type Crowd struct{ Interval, Hold [41]float64 }

// usualKey is an ordinary typist's ordinary key.
var usualKey = Key{Interval: 160 * time.Millisecond, Hold: 90 * time.Millisecond}

// CommonRhythm is how people in general type a password of so many keys, with
// or without its Enter. Keys that are unknown get ordinary times.
func CommonRhythm(password string, keys int) Typing { return fitted.Crowd.Rhythm(password, keys) }

// Rhythm is like CommonRhythm, but predicts from this crowd in place of the shipped one.
func (c *Crowd) Rhythm(password string, keys int) Typing {
	t, _ := c.rhythm([]rune(password), keys)
	return t
}

// rhythm returns what Rhythm does, and also the share of the intervals whose keys are known.
func (c *Crowd) rhythm(password []rune, keys int) (t Typing, known float64) {
	t = make(Typing, keys)
	for i := range t {
		t[i] = usualKey
	}
	t[0].Interval = Unknown
	chars := append(slices.Clip(password), '\n')
	if len(chars) != keys && len(chars) != keys+1 {
		return t, 0
	}
	// A hold is predicted from a pair of keys, so a space is put after the last key.
	chars = append(chars[:keys], ' ')
	for i := range t {
		reach := Reach(chars[i], chars[i+1])
		if reach == nil {
			continue
		}
		t[i].Hold = stretched(usualKey.Hold, vector(reach).dot(c.Hold[:]))
		if i+1 < keys {
			t[i+1].Interval = stretched(usualKey.Interval, vector(reach).dot(c.Interval[:]))
			known += 1 / float64(keys-1)
		}
	}
	return t, known
}

// stretched lengthens a known time by a logarithm, to an hour at most.
func stretched(d time.Duration, log float64) time.Duration {
	if d < 0 || math.IsNaN(log) {
		return d
	}
	return time.Duration(min(float64(d)*math.Exp(log), float64(time.Hour)))
}
