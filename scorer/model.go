package scorer

import (
	"slices"
	"sync"
)

// MinTypings is the fewest typings that are safe to enforce on.
const MinTypings = 5

const (
	capacity = 96 // the most typings that a model holds
	// fewestToScore is the fewest typings that give a scale and a held-out score.
	fewestToScore = 3
)

// Model is what is known of one owner's rhythm: their latest typings, from which
// all else is worked out when first needed. It is an immutable value, safe for
// concurrent use. The zero Model is empty.
type Model struct {
	typings []Typing // oldest first; all usable and of one length
	// press and full are nil while there are too few typings of that signal.
	press, full func() *fit
}

func newModel(typings []Typing) Model {
	m := Model{typings: typings}
	if len(typings) < fewestToScore {
		return m
	}
	m.press = sync.OnceValue(func() *fit { return newFit(typings, Press) })
	if countFull(typings) >= min(MinTypings, len(typings)) {
		m.full = sync.OnceValue(func() *fit { return newFit(typings, Full) })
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
