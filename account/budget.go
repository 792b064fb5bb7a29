package account

import (
	"slices"

	"keyprint/scorer"
)

// MaxBudget is the largest budget that a config may set.
const MaxBudget = 5

const (
	refusalLife = 30 * day
	// maxRefusals bounds what the machines of a fleet can bring back from an
	// outage. It leaves any budget spent after one login's own are forgiven.
	maxRefusals = 2 * MaxBudget
)

// refusal is a try that was charged to the budget and not forgiven.
type refusal struct {
	Sighting
	ID ID `json:"id"`
	// Miss is how far the typing was from passing. It is nil until it is scored.
	Miss *float64 `json:"miss,omitempty"`
	// CutOff says that its machine was cut off from the fleet.
	CutOff bool `json:"cut_off,omitempty"`
}

// tryEntry is a try with the right password that has not got in, or not yet.
type tryEntry struct {
	Alarm Alarm `json:"alarm"`
	// Charged says that it counts against the budget.
	Charged bool `json:"charged,omitempty"`
	CutOff  bool `json:"cut_off,omitempty"`
}

// missEntry is the score of a charged try.
type missEntry struct {
	Refusal ID      `json:"refusal"`
	Miss    float64 `json:"miss"`
}

// noteTry raises an alarm for the present try, and charges it if it is to be scored.
func (s *step) noteTry(reason Reason, charged bool) {
	origin := s.login.origin
	if !charged {
		s.recordTry(reason)
	}
	if origin.Machine != "" && s.secrets.Rhythm == "" {
		return // In a fleet, a password that the account does not know may be a namesake's.
	}
	alarm := Alarm{Sighting: s.sighting(), ID: s.event.ID, Reason: reason, Script: s.byScript()}
	s.makeEntry(Entry{Try: &tryEntry{Alarm: alarm, Charged: charged, CutOff: s.policy.Outage == FleetOutage}})
}

func (s *step) takeTry(e tryEntry) {
	s.raise(e.Alarm)
	if e.Charged {
		s.charge(refusal{Sighting: e.Alarm.Sighting, ID: e.Alarm.ID, CutOff: e.CutOff})
	}
}

func (s *step) charge(r refusal) {
	if !slices.Contains(refusalIDs(s.facts.Refusals), r.ID) {
		s.facts.Refusals = appended(s.facts.Refusals, maxRefusals, r)
	}
}

func (s *step) takeMiss(e missEntry) {
	s.facts.Refusals = edited(s.facts.Refusals, func(r *refusal) {
		if r.ID == e.Refusal {
			r.Miss = &e.Miss
		}
	})
}

func (s *step) forgive(ids []ID) {
	s.facts.Refusals = without(s.facts.Refusals, func(r refusal) bool { return slices.Contains(ids, r.ID) })
}

// liveRefusals leaves out those that have run their time. They stay in the
// account, so that a clock which is wrong for a while forgives nothing for good.
func (a Account) liveRefusals(now Moment) []refusal {
	return without(a.facts.Refusals, func(r refusal) bool { return now.Since(r.When) >= refusalLife })
}

// spent reports whether the budget has no room for a try, not counting the
// charges that the try itself has made. Every machine of a fleet may be cut off
// at once, so each that is allows one refusal.
func (s *step) spent(own int) bool {
	live := s.liveRefusals(s.now())
	// That one never runs out, since such a machine may have only its own clock to go by.
	elsewhere := func(r refusal) bool { return !r.CutOff || r.Machine != s.login.origin.Machine }
	cutOffHere := without(s.facts.Refusals, elsewhere)
	return len(live)-own >= s.policy.Budget || s.policy.Outage == FleetOutage && len(cutOffHere) > own
}

// missesBesides returns the misses that count against a try. One that was never
// scored counts as the worst, or killing a try would be a gain.
func (s *step) missesBesides(own ID) (misses []float64) {
	for _, r := range s.liveRefusals(s.now()) {
		switch {
		case r.ID == own:
		case r.Miss == nil:
			misses = append(misses, scorer.WorstMiss)
		default:
			misses = append(misses, *r.Miss)
		}
	}
	return misses
}

func refusalIDs(refusals []refusal) (ids []ID) {
	for _, r := range refusals {
		ids = append(ids, r.ID)
	}
	return ids
}
