package account

// A login can wait for any length of time. su keeps its prompt open for ever, and
// its caller can stop it at any point. This file has what becomes of a login when
// time passes, or root acts, meanwhile.

import "time"

const (
	// passwordLife is how long PAM's check of the password holds. A thief could
	// otherwise keep a login open across a change of password.
	passwordLife = 10 * time.Minute
	// checkTime is as long as a stack takes to check a password, unless it asks for
	// more or is stopped. pam/module/module.c has the same limit.
	checkTime = 3 * time.Second
)

// late reports whether the login's password was given too long ago to count.
func (s *step) late() bool { return s.now().Since(s.login.given) > passwordLife }

// letOff reports whether a login that began now would have nothing to prove to this account.
func (s *step) letOff() bool { return s.whyNoAccount() != "" || !s.mustProve() && !s.overdue() }

// Earlier is all by which root can let a user off, as it stood when the password was asked for.
type Earlier struct {
	Account  Account
	Audit    Audit
	Coverage Coverage
}

// letOffSince reports a login that was held up before its first try, and whose
// password is enough now but was not earlier.
func (s *step) letOffSince(earlier Earlier) bool {
	if s.published != nil || s.now().Since(s.login.given) <= checkTime {
		return false
	}
	then := *s
	then.Account, then.event.When = earlier.Account, s.login.given
	then.policy.Audit, then.login.origin.Coverage = earlier.Audit, earlier.Coverage
	return !then.letOff() && s.letOff()
}

// settledMeanwhile ends a login that has waited too long at its prompt, or whose
// account has become unreadable, or has been removed or let off by root. Such a login
// is never let off itself, since its password may have been changed or disabled too.
func (s *step) settledMeanwhile() bool {
	switch {
	case s.late():
		s.decide(Cancelled, TooLate)
	case s.published != nil:
		s.decide(Refuse, ProfileUnreadable)
	case s.login.origin.Purpose != LogIn && s.mayVisit() != nil, s.letOff():
		s.decide(Cancelled, Overtaken)
	default:
		return false
	}
	return true
}

// remember notes in the login how the account stands.
func (s *step) remember() {
	s.login.account, s.login.enrolled, s.login.revoked = s.facts.ID, s.facts.Enrolled, s.lastRevoked()
	s.login.phase, s.login.demand = s.facts.Phase, s.Demand()
}

// sameEnrolment reports whether the account is still the one that the login saw.
// Root may have enrolled the user anew while it waited at a prompt.
func (s *step) sameEnrolment() bool {
	return s.Exists() && s.login.account == s.facts.ID && s.login.enrolled.Equal(s.facts.Enrolled)
}

// lastRevoked is when a code, an app, a place or a grace was last replaced or
// taken away. A login that got in before then may have been a thief's.
func (a Account) lastRevoked() stamp {
	return max(a.facts.Paper.Voided, a.facts.App.Issued, a.facts.Rescue.Issued, a.facts.Forgot)
}

// overtaken reports whether a login that got in has lost its right to change the account.
func (s *step) overtaken() bool { return !s.sameEnrolment() || s.login.revoked != s.lastRevoked() }

// termsChanged reports whether the account has another phase, or demands more, than when the login last saw it.
func (s *step) termsChanged() bool {
	return s.facts.Phase != s.login.phase || s.Demand() > s.login.demand
}

// Leave ends a login that got in, and was then kept waiting at a prompt. Root
// may have locked or enforced the user meanwhile.
type Leave struct{ Login Login }

func (l Leave) apply(s *step) error {
	s.login = l.Login
	s.login.asked = NoQuestion
	if s.termsChanged() && s.enforced(s.policy) {
		s.decide(Cancelled, Overtaken)
	}
	return nil
}
