package account

import (
	"fmt"
	"time"

	"keyprint/scorer"
)

// EnrolTypings is how many typings make a full enrolment.
const EnrolTypings = 20

// While a user is learning, anyone with the password gets in. So that a stranger
// who comes by cannot make the model his, a day teaches only a few typings, and
// gives one chance to pass the model and end learning.
const (
	// learningDay runs from a day's first typing, and is over by the next morning.
	learningDay  = 16 * time.Hour
	dailyTypings = 5
	fewestDays   = 3
)

// Learning has stalled after any of these.
const (
	stallTime    = 14 * day
	stallUntimed = 5
	stallTypings = 2 * EnrolTypings
)

// progress is how far an enrolment has come.
type progress struct {
	// ByGroup says that the user learns or is invited only while a group covers them.
	ByGroup   bool      `json:"by_group,omitempty"`
	LearnedAt time.Time `json:"learned_at,omitzero"`
	// Untimed counts the latest run of logins without a person's timings.
	Untimed int           `json:"untimed,omitempty"`
	Days    int           `json:"days,omitempty"`
	Today   dayOfLearning `json:"today,omitzero"`
}

type dayOfLearning struct {
	Began   Moment `json:"began"`
	Typings int    `json:"typings"`
	// Missed says that a typing could have ended learning, and did not pass.
	Missed bool `json:"missed,omitempty"`
}

// learnPassively lets a learner in, learns their typing if the day has room for it,
// and asks for a fallback once a typing passes a model that is good enough.
func (s *step) learnPassively(t Typed) {
	s.record(Unchecked, "")
	if flaw := t.flaw(); flaw != "" {
		s.facts.Untimed++
		s.decide(NotEnforced, flaw)
		return
	}
	s.decide(NotEnforced, StillLearning)
	if !s.mayLearnUnproven() {
		return
	}
	today, model := &s.facts.Today, s.secrets.Model
	if s.facts.Days == 0 || s.now().longestSince(today.Began) >= learningDay {
		s.facts.Days, *today = s.facts.Days+1, dayOfLearning{Began: s.now()}
	}
	s.login.typings = []scorer.Typing{t.Typing}
	room := today.Typings < dailyTypings && !s.login.origin.Expired
	enough := model.Len() >= EnrolTypings || room && model.Len() == EnrolTypings-1
	if enough && s.facts.Days >= fewestDays && !today.Missed && s.policy.Fault == "" {
		model = s.secrets.Model.WithoutOutliers()
		today.Missed = !s.judge(model, t.Typing, nil).Pass
		if !today.Missed && summarise(model).steady() {
			s.login.asked = AskNewFallback
		}
	}
	if room {
		today.Typings++
		s.learn(s.login.typings)
	}
}

// graduate ends learning or an invitation, now that the owner holds a fallback.
func (s *step) graduate() error {
	next := Enforced
	if s.facts.Phase == Invited {
		next = s.facts.Invitation.Then
	}
	if err := s.move(next, byGraduation); err != nil {
		return err
	}
	model := s.secrets.Model.WithoutOutliers() // A stranger may have made some of the typings.
	s.keepModel(model, summarise(model))
	s.takePlaceUse(s.placeUse(), s.now())
	return nil
}

// stalled says why a user is not on their way to being enforced, if they are not.
func (a Account) stalled(now Moment) string {
	f, rhythm := a.facts, a.Rhythm()
	last := f.Enrolled
	if f.LearnedAt.After(last) {
		last = f.LearnedAt
	}
	switch idle := now.Wall.Sub(last); {
	case f.Phase != Learning && f.Phase != Invited:
	case f.Phase == Invited && !f.Invitation.holds(now):
		return "the invitation has expired"
	case f.Invitation.Misses >= dailyMisses:
		return "recent logins are unlike the typings so far; inviting the user again starts afresh"
	case f.Untimed >= stallUntimed:
		return fmt.Sprintf("the last %d logins had no timings (pasted, piped or plain ssh)", f.Untimed)
	case rhythm.Typings >= stallTypings && !rhythm.steady():
		return "the rhythm is too uneven to enforce; a longer password would help"
	case rhythm.Typings >= stallTypings:
		return "the user has not set up a fallback when offered one"
	case idle >= stallTime:
		return fmt.Sprintf("nothing was learned for %.0f days", idle.Hours()/24)
	}
	return ""
}
