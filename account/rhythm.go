package account

import (
	"errors"
	"math"
	"slices"
	"time"

	"keyprint/scorer"
)

// MaxRhythms is how many passwords an account knows at once. The old one stays
// until a new one is learned, since the change may be undone, and the machines
// of a fleet may each have their own.
const MaxRhythms = 3

const (
	maxRhythmMachines = 8
	// rhythmLife is how long a fleet keeps the model of a password that is not used.
	rhythmLife = 90 * day
)

// Rhythm stands for the sealed model of one password.
type Rhythm struct {
	ID ID `json:"id"`
	Summary
	Used time.Time `json:"used,omitzero"`
	// Machines are the latest in a fleet on which the password has taught the model.
	Machines []string `json:"machines,omitempty"`
}

// Summary describes a model without giving away a timing.
type Summary struct {
	Typings int           `json:"typings"`
	Signal  scorer.Signal `json:"signal,omitempty"`
	// These estimate the share of their logins in which a practised thief, and the
	// worst of thieves, gets in. The second is 0 in a profile of format 1.
	ExpectedError float64 `json:"expected_error"`
	WorstError    float64 `json:"worst_error,omitempty"`
}

func (s Summary) ready() bool { return s.Typings >= scorer.MinTypings }

// steady reports whether enforcing is sensible without anyone having looked.
func (s Summary) steady() bool { return s.ready() && s.ExpectedError <= scorer.GoodEnough }

func summarise(model scorer.Model) Summary {
	s := Summary{Typings: model.Len()}
	if model.Ready() {
		quality := model.Quality()
		// The estimates are no finer than whole percents, and never none.
		s.Signal, s.ExpectedError = quality.Signal, math.Ceil(quality.ExpectedError*100)/100
		s.WorstError = math.Ceil(quality.WorstError*100) / 100
	}
	return s
}

// Rhythm returns that of the password that was last learned from. It is zero
// before the first typing.
func (a Account) Rhythm() Rhythm {
	if len(a.facts.Rhythms) == 0 {
		return Rhythm{}
	}
	return a.facts.Rhythms[len(a.facts.Rhythms)-1]
}

// HasRhythm reports whether the account still needs the sealed model with this ID.
func (a Account) HasRhythm(id ID) bool {
	return slices.ContainsFunc(a.facts.Rhythms, func(r Rhythm) bool { return r.ID == id })
}

// Secrets are what a password unseals of an account.
type Secrets struct {
	// Password is the one that was typed. It is never stored.
	Password []byte
	// Rhythm is the ID of the rhythm of this password, or empty if there is none.
	Rhythm ID
	Model  scorer.Model
	// Fault says why the rhythm has no Model. After ModelDamaged or ModelAutoTyped
	// it is learned anew. After any other, the model may be sound, and must stay.
	Fault Reason
}

// Opened returns the account with what a password has unsealed.
func (a Account) Opened(s Secrets) Account {
	s.Model = s.Model.For(string(s.Password))
	if s.Fault == "" && s.Model.Mechanical() {
		s.Model, s.Fault = scorer.Model{}, ModelAutoTyped
	}
	a.secrets = s
	return a
}

// Secrets returns what is to be sealed.
func (a Account) Secrets() Secrets { return a.secrets }

// missingModel says why the typed password has no model to score with, if it has none.
func (a Account) missingModel() Reason {
	switch {
	case a.secrets.Fault != "":
		return a.secrets.Fault
	case a.secrets.Rhythm == "" && len(a.facts.Rhythms) > 0:
		return PasswordChanged
	case !a.secrets.Model.Ready():
		return TooFewTypings
	}
	return ""
}

func (s *step) judge(model scorer.Model, t scorer.Typing, misses []float64) scorer.Judgement {
	return model.Judge(t, misses, s.policy.Strictness)
}

// mayLearn reports whether the login can change the model at all.
func (s *step) mayLearn() bool {
	fault := s.secrets.Fault
	replaceable := fault == "" || fault == ModelDamaged || fault == ModelAutoTyped
	return s.policy.Outage == NoOutage && replaceable && !s.login.origin.Doubtful
}

// mayLearnUnproven reports whether the password alone may teach the model. In a
// fleet, one that the account does not know may be a namesake's, and so teaches
// only on a machine where the known one did.
func (s *step) mayLearnUnproven() bool {
	machine := s.login.origin.Machine
	usedHere := func(r Rhythm) bool { return len(r.Machines) == 0 || slices.Contains(r.Machines, machine) }
	namesake := machine != "" && s.secrets.Rhythm == "" && len(s.facts.Rhythms) > 0 &&
		!slices.ContainsFunc(s.facts.Rhythms, usedHere)
	needsProof := s.facts.Phase.Enrolled() && s.everHadFallback()
	return s.mayLearn() && !namesake && !needsProof
}

// learn takes one login's typings as the owner's. Only the last is known to be hers.
func (s *step) learn(typings []scorer.Typing) {
	if len(typings) == 0 || !s.mayLearn() {
		return
	}
	s.facts.LearnedAt, s.facts.Untimed = s.now().Wall, 0
	described := s.secrets.Model
	model := described.For(string(s.secrets.Password)).At(s.now().Wall).Learn(typings)
	// Describing a model takes as long as scoring with it, which is up to 6 ms. One
	// more login hardly changes a large one, whose description has just been worked out.
	if described.Len() < 2*EnrolTypings {
		described = model
	}
	summary := summarise(described)
	summary.Typings = model.Len()
	s.keepModel(model, summary)
}

var errAutoTyped = errors.New("those typings are a machine's, and have no rhythm: type the password by hand")

// train makes the model anew from the typings of one sitting, at the login's place.
func (s *step) train(typings []scorer.Typing) error {
	model := scorer.Train(typings).For(string(s.secrets.Password)).At(s.now().Wall)
	if model.Mechanical() {
		return errAutoTyped
	}
	s.markEnrolled()
	s.facts.LearnedAt, s.facts.Audit = s.now().Wall, AuditTally{}
	s.keepModel(model, summarise(model))
	s.usePlace(s.login.origin.Place, s.leastSignal(), s.now())
	return nil
}

// markEnrolled notes that the model starts afresh. Its time tells which of two
// copies has the later model, so it moves on even if the clock has been set back.
func (s *step) markEnrolled() {
	if s.now().Wall.Round(0).After(s.facts.Enrolled) {
		s.facts.Enrolled = s.now().Wall
	} else {
		s.facts.Enrolled = s.facts.Enrolled.Add(time.Microsecond)
	}
}

// leastSignal is the poorest that any of the model's typings has.
func (a Account) leastSignal() scorer.Signal {
	if a.secrets.Model.Holds(scorer.Press) {
		return scorer.Press
	}
	return scorer.Full
}

// keepModel makes a model the typed password's.
func (s *step) keepModel(model scorer.Model, summary Summary) {
	machine := s.login.origin.Machine
	kept := Rhythm{ID: s.secrets.Rhythm, Summary: summary, Used: s.now().Wall.Truncate(time.Second)}
	if kept.ID == "" {
		// Whoever knew the old password does not know this one.
		kept.ID, s.facts.Exposed, s.facts.Grace = s.event.ID, noTime, grace{}
	}
	var others []Rhythm
	for _, r := range s.facts.Rhythms {
		if r.ID == kept.ID {
			kept.Machines = r.Machines
		} else if r, needed := s.stillNeeded(r, model.Ready() && !s.login.unchecked); needed {
			others = append(others, r)
		}
	}
	if machine != "" {
		elsewhere := without(kept.Machines, func(m string) bool { return m == machine })
		kept.Machines = appended(elsewhere, maxRhythmMachines, machine)
	}
	s.facts.Rhythms = appended(others, MaxRhythms, kept)
	s.secrets.Rhythm, s.secrets.Model, s.secrets.Fault = kept.ID, model, ""
	s.out.Changed = true
}

// stillNeeded decides about another password's rhythm, now that this machine has
// a new one. Replaced says that the new one is ready, and known to be in use.
func (s *step) stillNeeded(r Rhythm, replaced bool) (Rhythm, bool) {
	machine := s.login.origin.Machine
	switch {
	case !replaced && r.ready():
		return r, true
	case machine == "" || s.now().Wall.Sub(r.Used) >= rhythmLife:
		return r, false
	case !slices.Contains(r.Machines, machine):
		return r, true
	}
	r.Machines = without(r.Machines, func(m string) bool { return m == machine })
	return r, len(r.Machines) > 0
}

// Quality is how well the opened model can be expected to protect.
func (a Account) Quality() scorer.Quality { return a.secrets.Model.Quality() }
