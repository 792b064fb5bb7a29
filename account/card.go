package account

import (
	"slices"
	"time"
)

// Card is what a user may know of their own account. It holds nothing that a
// thief with their shell could learn the rhythm from.
type Card struct {
	Phase    Phase  `json:"state"`
	Enforced bool   `json:"enforced"`
	Required bool   `json:"required,omitempty"`
	Obstacle Reason `json:"needs_fallback,omitempty"`
	// TriesLeft is what is left of the budget.
	TriesLeft      int             `json:"tries_left"`
	Refusals       []Visitor       `json:"refusals"`
	Places         []FamiliarPlace `json:"places"`
	Grace          ActiveGrace     `json:"grace,omitzero"`
	CodesLeft      int             `json:"codes_left"`
	Authenticator  bool            `json:"authenticator"`
	ClockOff       time.Time       `json:"phone_clock_off,omitzero"`
	ChangePassword bool            `json:"change_password"`
	Until          time.Time       `json:"until,omitzero"`
}

// Visitor is a sighting as people are shown it.
type Visitor struct {
	When    time.Time `json:"when"`
	Service string    `json:"service"`
	From    string    `json:"from"`
	Machine string    `json:"machine,omitempty"`
	Place   Place     `json:"place,omitempty"`
}

// Visitor leaves out what only tells one login from another.
func (s Sighting) Visitor() Visitor {
	return Visitor{s.When.Wall.Truncate(time.Second), s.Service, s.From, s.Machine, s.Place}
}

// Card describes the account to its owner.
func (s Standing) Card(p Policy) Card {
	c := Card{Required: s.Required, Refusals: []Visitor{}, Places: []FamiliarPlace{}}
	if s.Claim == Unrelated || s.Dormant {
		return c
	}
	c.Phase, c.Enforced, c.Obstacle = s.Phase, s.Enforced, s.Obstacle
	c.TriesLeft, c.Places, c.Grace = max(0, p.Budget-len(s.Refusals)), append(c.Places, s.Places...), s.Grace
	c.CodesLeft, c.Authenticator, c.ClockOff = s.CodesLeft, s.Authenticator, s.ClockOff
	c.ChangePassword, c.Until = s.Exposed, s.Until
	seen := slices.Clone(s.Refusals)
	for _, alarm := range s.Alarms {
		if !slices.ContainsFunc(seen, func(r Sighting) bool { return r.When.Wall.Equal(alarm.When.Wall) }) {
			seen = append(seen, alarm.Sighting)
		}
	}
	slices.SortFunc(seen, func(x, y Sighting) int { return x.When.Wall.Compare(y.When.Wall) })
	for _, sighting := range seen {
		c.Refusals = append(c.Refusals, sighting.Visitor())
	}
	return c
}
