package account

import (
	"slices"
	"time"

	"keyprint/scorer"
)

// proof is how a login has shown that it is the owner's. One field is set.
type proof struct {
	Rhythm bool `json:"rhythm,omitempty"`
	Factor bool `json:"factor,omitempty"`
	// Paper is the hash of a paper code or a rescue code.
	Paper string  `json:"paper,omitempty"`
	App   appCode `json:"app,omitzero"`
}

func (p proof) isCode() bool { return p.Paper != "" || p.App != appCode{} }

// admissionEntry is a login that has got in with a proof. It names what it
// forgives, so that it leaves alone what other machines have seen meanwhile.
type admissionEntry struct {
	Proof    proof    `json:"proof"`
	Sighting Sighting `json:"sighting"`
	Forgiven []ID     `json:"forgiven,omitempty"`
	// Told has the alarms that were the owner's own, or that she has now heard of.
	Told     []ID     `json:"told,omitempty"`
	Exposed  bool     `json:"exposed,omitempty"`
	PlaceUse placeUse `json:"place_use,omitzero"`
}

// admit is the end of every login that has passed the rhythm or the fallback.
// For the rhythm, passing is the charge of the try that passed.
func (s *step) admit(p proof, passing ID) {
	here, doubtful := s.sighting(), s.login.origin.Doubtful
	e := admissionEntry{Proof: p, Sighting: here, Forgiven: refusalIDs(s.facts.Refusals)}
	if p.Rhythm {
		e.Forgiven = refusalIDs(without(s.facts.Refusals, func(r refusal) bool { return r.Login != s.login.id }))
	}
	for _, alarm := range s.facts.Alarms {
		own := alarm.Login == s.login.id
		theft := !own && alarm.showsTheft(here)
		if !own {
			s.out.Alarms = append(s.out.Alarms, alarm)
		}
		if own || !doubtful {
			e.Told, e.Exposed = append(e.Told, alarm.ID), e.Exposed || theft
			if !theft && alarm.ID != passing {
				s.recordExplained(alarm)
			}
		}
	}
	s.dropTypingsAfter(shortWhile)
	if !doubtful {
		e.PlaceUse = s.placeUse()
	}
	s.recordAdmission(p, len(e.Forgiven) > 1)
	s.followOwner()
	s.makeEntry(Entry{Admission: &e})
	if p.Rhythm {
		s.decide(Pass, ByRhythm)
	} else {
		s.decide(Recovered, s.login.reason)
	}
	s.afterAdmission()
}

func (s *step) recordAdmission(p proof, retried bool) {
	switch {
	case s.login.origin.Purpose != LogIn:
	case !p.Rhythm:
		s.record(FellBack, s.login.reason)
	case retried:
		s.record(Retried, "")
	default:
		s.record(FirstTry, "")
	}
}

// takeAdmission forgives nothing for a code that has been used or voided since
// the entry was made, for that is no proof of the owner.
func (s *step) takeAdmission(e admissionEntry) {
	s.refund(e.Proof.App)
	if e.Proof.isCode() && !s.useUp(e.Proof) {
		return
	}
	s.forgive(e.Forgiven)
	s.facts.Alarms = without(s.facts.Alarms, func(alarm Alarm) bool { return slices.Contains(e.Told, alarm.ID) })
	if e.Exposed {
		s.facts.Exposed = e.Sighting.When.Wall
	}
	if !e.Proof.Rhythm {
		s.facts.LastFallback = e.Sighting
	}
	s.takePlaceUse(e.PlaceUse, e.Sighting.When)
}

// afterAdmission learns from a login that has got in, and asks for what the account lacks.
func (s *step) afterAdmission() {
	if s.facts.Phase == Invited {
		s.resumeInvitation()
		return
	}
	if s.login.origin.Purpose != ProveFallback && (!s.login.origin.Expired || s.secrets.Rhythm != "") {
		s.learn(s.login.typings)
	}
	s.askForSetUp()
}

// lastTyping returns the login's latest typing, or nil.
func (s *step) lastTyping() scorer.Typing {
	if len(s.login.typings) == 0 {
		return nil
	}
	return s.login.typings[len(s.login.typings)-1]
}

// dropTypingsAfter keeps the login from teaching what was typed for an earlier
// enrolment, or before so long a pause. A stranger may have left the prompt open.
func (s *step) dropTypingsAfter(pause time.Duration) {
	if !s.sameEnrolment() || s.now().Since(s.login.tried) > pause {
		s.login.typings = nil
	}
}
