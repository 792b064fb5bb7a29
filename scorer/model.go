package scorer

import (
	"cmp"
	"slices"
	"sync"
)

// MinTypings is the fewest typings that are safe to enforce on.
const MinTypings = 5

const (
	// capacity is the most typings that a model holds.
	capacity = 96
	// fewestToScore is the fewest typings that give a scale and a held-out score.
	fewestToScore = 3
)

// Model is what is known of one owner's rhythm: their latest typings, from which
// all else is worked out when first needed. It is an immutable value, safe for
// concurrent use. The zero Model is empty.
type Model struct {
	// typings come oldest first. They are all usable, and all of one length.
	typings []Typing
	// sittings numbers each typing's sitting, in ascending order, and sitting is
	// the one that the next typing will join.
	sittings []int
	sitting  int
	// latest is when the model last learned, in Unix seconds.
	latest int64

	// chars holds the password's characters, if they are known. Neither it nor tuning is stored.
	chars  []rune
	tuning *Tuning

	// press and full are nil while there are too few typings of that signal.
	press, full func() *fit
}

// For returns the model of a known password, which can tell what is the owner's
// own from what everyone does with those keys. The password is never encoded.
func (m Model) For(password string) Model {
	if chars := []rune(password); !slices.Equal(chars, m.chars) {
		m.chars = chars
		return m.refitted()
	}
	return m
}

// refitted drops all that was worked out from the model as it stood before.
func (m Model) refitted() Model {
	m.press, m.full = nil, nil
	if m.Len() < fewestToScore {
		return m
	}
	bare, tuning := m, cmp.Or(m.tuning, &fitted)
	m.press = sync.OnceValue(func() *fit { return newFit(bare, Press, &tuning.Press, &tuning.Crowd) })
	if countFull(m.typings) >= min(MinTypings, m.Len()) {
		m.full = sync.OnceValue(func() *fit { return newFit(bare, Full, &tuning.Full, &tuning.Crowd) })
	}
	return m
}

func countFull(typings []Typing) int {
	n := 0
	for _, t := range typings {
		if t.Signal() == Full {
			n++
		}
	}
	return n
}

// Len is the number of typings held.
func (m Model) Len() int { return len(m.typings) }

// Ready reports whether the model holds enough typings to enforce on.
func (m Model) Ready() bool { return m.Len() >= MinTypings }

// Knows reports whether the model can tell anything from a signal's times.
func (m Model) Knows(s Signal) bool { return m.full != nil || s == Press && m.press != nil }

// Holds reports whether any of the model's typings has just that signal.
func (m Model) Holds(s Signal) bool {
	return slices.ContainsFunc(m.typings, func(t Typing) bool { return t.Signal() == s })
}

// takes reports whether t can be a typing of the model's password.
func (m Model) takes(t Typing) bool {
	return t.Usable() && (m.Len() == 0 || len(t) == len(m.typings[0]))
}

// fitFor returns the fit for the richest signal that the model shares with all
// of the typings, or nil if one of them cannot be scored.
func (m Model) fitFor(typings ...Typing) *fit {
	switch {
	case m.press == nil || slices.ContainsFunc(typings, func(t Typing) bool { return !m.takes(t) }):
		return nil
	case m.full != nil && countFull(typings) == len(typings):
		return m.full()
	default:
		return m.press()
	}
}
