package scorer

import (
	"slices"
	"time"
)

// keptFull is how many typings with holds outlive newer ones without, so that
// many logins at a plain terminal do not weaken the check at the console.
const keptFull = 20

// Train makes a model from the typings of one sitting, oldest first. It skips those
// that are unusable or differ in length from the first.
func Train(typings []Typing) Model { return Model{}.with(typings) }

// sittingGap is the shortest break that ends a sitting.
const sittingGap = 4 * time.Hour

// At returns the model as it is about to learn at that time. After a break, in
// either direction since clocks jump, what it learns opens a new sitting.
func (m Model) At(now time.Time) Model {
	if now.Sub(time.Unix(m.latest, 0)).Abs() >= sittingGap {
		m.sitting++
	}
	m.latest = now.Unix()
	return m
}

// Learn returns the model after one successful login, whose typings are given
// oldest first. Only the last is known to be the owner's. An earlier one may
// be that of a stranger who left the prompt open, and is dropped unless it is like the last.
func (m Model) Learn(login []Typing) Model {
	if len(login) > 1 && m.Ready() {
		earlier, last := slices.Clone(login[:len(login)-1]), login[len(login)-1]
		login = append(slices.DeleteFunc(earlier, func(t Typing) bool { return !m.alike(t, last) }), last)
	}
	return m.with(login)
}

// alike reports whether an earlier typing was probably made by whoever made the last.
func (m Model) alike(earlier, last Typing) bool {
	f := m.fitFor(earlier, last)
	return f != nil && f.score(earlier) <= max(f.score(last), f.threshold)+f.SameTypist*f.length
}

func (m Model) with(typings []Typing) Model {
	m.typings, m.sittings = slices.Clone(m.typings), slices.Clone(m.sittings)
	for _, t := range typings {
		if !m.takes(t) {
			continue
		}
		if m.Len() == capacity {
			i := leastNeeded(m.typings)
			m.typings, m.sittings = slices.Delete(m.typings, i, i+1), slices.Delete(m.sittings, i, i+1)
		}
		m.typings, m.sittings = append(m.typings, t.stored()), append(m.sittings, m.sitting)
	}
	return m.refitted()
}

// leastNeeded picks the typing that a model at capacity forgets.
func leastNeeded(typings []Typing) int {
	if countFull(typings) > keptFull {
		return 0
	}
	return slices.IndexFunc(typings, func(t Typing) bool { return t.Signal() == Press })
}
