package account

import (
	"slices"
	"time"
)

// retypeTime is as long as someone takes to type again who has stayed at the prompt.
const retypeTime = 30 * time.Second

// try answers the right password, typed once.
func (s *step) try(t Typed) error {
	if s.published != nil {
		s.tryUnreadable()
		return nil
	}
	if s.login.origin.Purpose != LogIn {
		if err := s.mayVisit(); err != nil {
			return err
		} else if s.secrets.Rhythm == "" {
			s.decide(Refuse, PasswordChanged)
			return nil
		}
	} else if err := s.enrolByGroup(s.login.origin.Coverage); err != nil {
		return err
	}
	if reason := s.whyNoAccount(); reason != "" {
		s.answerWithoutAccount(reason)
		return nil
	}
	s.noteOwner()
	s.dropTypingsAfter(retypeTime)
	if t.flaw() != "" {
		// Earlier typings count only beside a last one that they can be held against.
		s.login.typings = nil
	}
	s.login.tried = s.now()
	switch {
	case s.mustProve() && s.late():
		s.noteTry(TooLate, false)
		s.decide(Cancelled, TooLate)
	case s.inGrace():
		s.decide(Pass, InGrace)
		s.record(Graced, "")
	case s.overdue():
		s.refuseOverdue()
	case s.mustProve():
		s.challenge(t)
	default:
		s.acceptPassword(t)
	}
	return nil
}

// tryUnreadable goes by what was last published of the account. With no codes
// to check, only the site's own factor can be the fallback.
func (s *step) tryUnreadable() {
	demand, origin := s.Demand(), s.login.origin
	guarded := demand == UnlessAudited || demand >= IfRequired && origin.Coverage.Required ||
		demand == WhileRequired && origin.Coverage.Unsure
	switch {
	case demand != FallbackAlways && (!guarded || s.policy.Audit != NoAudit):
		s.decide(NotEnforced, ProfileUnreadable)
	case origin.SiteFactor:
		s.offerFallback(ProfileUnreadable)
	default:
		s.decide(Refuse, ProfileUnreadable)
	}
}

// whyNoAccount says why the account has nothing to do with the login, if it has not.
func (s *step) whyNoAccount() Reason {
	switch {
	case !s.Exists() || s.Dormant(s.login.origin.Coverage):
		return NotEnrolled
	case s.Claim(s.event.Who) == Unrelated:
		return AnotherAccount
	}
	return ""
}

// answerWithoutAccount answers for a user who has no account. One who is required to enrol can
// lack it only if an earlier user's is in the way, which root alone may replace.
func (s *step) answerWithoutAccount(reason Reason) {
	if s.login.origin.Coverage.Required && s.policy.Audit == NoAudit {
		s.record(Barred, reason)
		s.decide(Refuse, Overdue)
	} else {
		s.decide(NotEnforced, reason)
	}
}

// mustProve reports whether the login needs the rhythm or the fallback.
func (s *step) mustProve() bool { return s.enforced(s.policy) || s.login.origin.Purpose != LogIn }

// acceptPassword is for a user whose password is enough here.
func (s *step) acceptPassword(t Typed) {
	if s.secrets.Rhythm != "" { // Someone with a new uid who knows the old password is no stranger.
		s.followOwner()
	}
	switch s.facts.Phase {
	case Invited:
		s.welcomeInvitee(t)
	case Learning:
		s.learnPassively(t)
	default:
		s.audit(t)
	}
}

// challenge charges a try that can be scored, and leaves the scoring to a later
// event, so that a try whose process is killed has been paid for.
func (s *step) challenge(t Typed) {
	reason := s.obstacle(t, s.spent(0))
	if t.flaw() == "" {
		s.login.typings = appended(s.login.typings, MaxBudget+maxSlips, t.Typing)
	}
	if reason == "" {
		s.noteTry(ByRhythm, true)
		s.remember()
		s.out.Then = score{login: s.login, refusal: s.event.ID, typed: t}
		return
	}
	s.noteTry(reason, false)
	s.login.reason = reason
	curable := reason == AutoTyped || reason == NoTimings && t.Corrected
	if !curable || !s.askAgain(AskRetype, Cancelled, reason) {
		s.offerFallback(reason)
	}
}

// accountObstacle says why no typing could be scored now, as far as can be
// known without the password.
func (a Account) accountObstacle(who Owner, p Policy) Reason {
	switch {
	case a.Locked():
		return Locked
	case a.Claim(who) == Moved:
		return UIDChanged
	case p.Outage == TotalOutage:
		return CannotCharge
	}
	return p.Fault
}

// obstacle says why a try cannot be scored, if it cannot.
func (s *step) obstacle(t Typed, spent bool) Reason {
	if reason := s.accountObstacle(s.event.Who, s.policy); reason != "" {
		return reason
	}
	switch flaw := t.flaw(); {
	case s.login.origin.Purpose == ProveFallback:
		return Upkeep
	case s.missingModel() != "":
		return s.missingModel()
	case spent:
		return BudgetSpent
	case flaw == NoTimings && !t.Corrected:
		return NoTimings
	case !s.scoredHere():
		return NewPlace
	case flaw != "":
		return flaw
	case s.lacksReleases(t.Typing):
		return NoReleases
	}
	return ""
}

// score judges a try that has been paid for. It is the only way to have an
// enforced user's typing scored, and only challenge makes one.
type score struct {
	login   Login
	refusal ID
	typed   Typed
}

func (sc score) apply(s *step) error {
	if err := s.resume(sc.login, NoQuestion); err != nil || s.settledMeanwhile() {
		return err
	}
	if !s.sameEnrolment() || !slices.Contains(refusalIDs(s.liveRefusals(s.now())), sc.refusal) {
		// The charge has been forgiven or has expired meanwhile, so the try must be paid for again.
		s.login.typings = nil
		return s.try(sc.typed)
	}
	// Tries that race through the journal are all charged, and the excess stops here.
	if reason := s.obstacle(sc.typed, s.spent(1)); reason != "" {
		s.recordTry(ByRhythm)
		s.offerFallback(reason)
		return nil
	}
	// Every login's refusals count against the try, so a new login is no help.
	s.out.Judgement = s.judge(s.secrets.Model, sc.typed.Typing, s.missesBesides(sc.refusal))
	if s.out.Judgement.Pass {
		s.admit(proof{Rhythm: true}, sc.refusal)
		return nil
	}
	s.makeEntry(Entry{Miss: &missEntry{Refusal: sc.refusal, Miss: s.out.Judgement.Miss}})
	s.recordTry(ByRhythm)
	if s.spent(0) {
		s.offerFallback(ByRhythm)
		return nil
	}
	s.decide(Refuse, ByRhythm)
	s.login.reason, s.login.asked = ByRhythm, AskRetype
	return nil
}
