package account

import (
	"slices"
	"time"

	"keyprint/scorer"
)

// dailyMisses is how many logins a day may fail to take up an enrolment.
const dailyMisses = 3

// invitation lets whoever logs in with the password enrol, so it must expire.
type invitation struct {
	window
	Then Phase `json:"then"`
	// Required says that the user is refused once the invitation has expired.
	Required bool `json:"required,omitempty"`
	// Misses counts the logins since Missed that were unlike the typings so far.
	Misses int    `json:"misses,omitempty"`
	Missed Moment `json:"missed,omitzero"`
}

// Terms say how someone is to enrol.
type Terms struct {
	// Phase is Invited or Learning. The other fields are for an invitation.
	Phase Phase `json:"state"`
	// Then is Enforced or Audited.
	Then     Phase         `json:"then,omitempty"`
	Within   time.Duration `json:"within,omitempty"`
	Required bool          `json:"required,omitempty"`
}

// Stricter returns whichever terms ask more.
func (t Terms) Stricter(other Terms) Terms {
	rank := func(t Terms) int {
		if t.Required {
			return 3
		}
		return slices.Index([]Phase{NoAccount, Learning, Invited}, t.Phase)
	}
	if rank(other) > rank(t) || rank(other) == rank(t) && other.Within < t.Within {
		return other
	}
	return t
}

// Coverage is what the machine's groups ask of a user. It is zero for a user who
// is in none that enrols.
type Coverage struct {
	Terms
	// Unsure says that a required group could not be looked up, as when its
	// directory is down. A user who was last seen in one then stays required.
	Unsure bool
}

// Dormant reports a user who was enrolling only as a member of a group, and has
// left it. Their logins are those of someone who is not enrolled.
func (a Account) Dormant(c Coverage) bool {
	return a.facts.ByGroup && !a.facts.Phase.Enrolled() && !a.Locked() && c.Phase == NoAccount && !a.required(c)
}

// required reports an invited user who is refused once the invitation has expired.
func (a Account) required(c Coverage) bool {
	f := a.facts
	return f.Phase == Invited && (c.Required || f.Invitation.Required && (!f.ByGroup || c.Unsure))
}

// enrolByGroup starts the enrolment that a user's group asks for, unless that has begun.
func (s *step) enrolByGroup(c Coverage) error {
	switch f := &s.facts; {
	case c.Phase == NoAccount:
	case !s.Exists():
		s.create()
		return s.start(c.Terms, true)
	case s.Claim(s.event.Who) == Unrelated:
	case f.Phase == Learning && c.Phase == Invited && (f.ByGroup || c.Required):
		return s.start(c.Terms, true)
	case f.Phase != Invited || !c.Required || f.Invitation.Required:
	case !f.ByGroup && f.Invitation.holds(s.now()):
		f.ByGroup, f.Invitation.Required = true, true // Root's own invitation keeps its time.
	default:
		return s.start(c.Terms, true) // The time to enrol runs from when it is first required.
	}
	return nil
}

// start begins an enrolment, or gives one that has begun new terms.
func (s *step) start(t Terms, byGroup bool) error {
	old := s.facts.Invitation
	if s.facts.Phase == Invited && t.Phase == Invited && (!old.holds(s.now()) || old.Misses > 0) {
		// Whoever began it may not have been the owner.
		s.facts.Rhythms, s.secrets = nil, Secrets{Password: s.secrets.Password}
	}
	s.facts.ByGroup, s.facts.Invitation = byGroup, invitation{}
	if t.Phase == Invited {
		if !Invited.mayBecome(t.Then, byGraduation) {
			return errNoSuchTerms
		}
		s.facts.Invitation = invitation{window: window{s.now(), t.Within}, Then: t.Then, Required: t.Required}
	}
	return s.move(t.Phase, byStart)
}

// mayEnrolHere reports whether an invited user may go on enrolling. After the
// invitation has expired, that takes a rescue code, and then holds where it was used.
func (s *step) mayEnrolHere() bool {
	byRescue := s.login.verdict == Recovered || s.familiar(s.login.origin.Place, s.now())
	return s.facts.Invitation.holds(s.now()) || s.rescued(s.now()) && byRescue
}

// overdue reports a user who is refused until they enrol.
func (s *step) overdue() bool {
	return s.policy.Audit == NoAudit && s.required(s.login.origin.Coverage) && !s.mayEnrolHere()
}

func (s *step) refuseOverdue() {
	s.record(Barred, Overdue)
	if !s.hasRescue(s.now()) {
		s.decide(Refuse, Overdue)
		return
	}
	s.login.origin.SiteFactor = false
	s.offerFallback(Overdue)
}

// welcomeInvitee begins or resumes an enrolment. Once there is a model, only a
// typing that passes it may go on, or a stranger could finish the owner's.
func (s *step) welcomeInvitee(t Typed) {
	s.record(Unchecked, "")
	invitation := &s.facts.Invitation
	if invitation.Misses > 0 && s.now().longestSince(invitation.Missed) >= learningDay {
		invitation.Misses, invitation.Missed = 0, Moment{}
	}
	switch {
	case !s.mayEnrolHere():
		s.decide(NotEnforced, InvitationExpired)
	case t.flaw() != "":
		s.facts.Untimed++
		s.decide(NotEnforced, t.flaw())
	case s.login.origin.Expired || !s.mayLearnUnproven() || s.policy.Fault != "":
		s.decide(NotEnforced, StillInvited)
	case s.secrets.Model.Ready() &&
		(invitation.Misses >= dailyMisses || !s.judge(s.secrets.Model.WithoutOutliers(), t.Typing, nil).Pass):
		invitation.Misses++
		if invitation.Misses == 1 {
			invitation.Missed = s.now()
		}
		s.decide(NotEnforced, UnlikeInvitee)
	default:
		s.decide(NotEnforced, StillInvited)
		s.practise(t.Typing)
	}
}

// resumeInvitation follows an invited user's rescue code, which has shown who
// she is. The typings from before it may be a stranger's.
func (s *step) resumeInvitation() {
	if s.mayLearn() && s.mayEnrolHere() && !s.login.origin.Expired {
		s.facts.Rhythms, s.secrets = nil, Secrets{Password: s.secrets.Password}
		s.facts.Invitation.Misses, s.facts.Invitation.Missed = 0, Moment{}
		s.login.asked = AskPractice
	}
}

// practise learns an invited user's typing, and asks for the next or for the fallback.
func (s *step) practise(typing scorer.Typing) {
	s.login.typings = []scorer.Typing{typing}
	s.learn(s.login.typings)
	s.login.asked = AskPractice
	if s.secrets.Model.Len() >= EnrolTypings {
		s.login.asked = AskNewFallback
	}
}
