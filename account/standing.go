package account

import "time"

// Standing is what can be said of an account without the password. It comes
// from the same rules as a login's verdict.
type Standing struct {
	Phase Phase
	Claim Claim
	// Dormant says that the user was enrolling through a group, and has left it.
	Dormant bool
	// Enforced says that a login needs the rhythm or the fallback.
	Enforced bool
	Locked   bool
	// Required says that an invited user must enrol, and Overdue that they are
	// refused because they have not.
	Required, Overdue bool
	// Obstacle is why the next login needs the fallback however well it is typed.
	Obstacle Reason
	Summary
	// Refusals still count against the budget, and Alarms are yet to be told.
	Refusals []Sighting
	Alarms   []Alarm
	// Exposed says that a stranger seems to know the password.
	Exposed bool

	Places []FamiliarPlace
	// Grace is zero unless one holds now.
	Grace ActiveGrace

	CodesLeft     int
	Authenticator bool
	// AppPaused says that the app's codes are not taken, after too many guesses.
	// For an opened account, that is so for the typed password.
	AppPaused bool
	// ClockOff is when the app's last code showed that its clock is wrong, or zero.
	ClockOff time.Time
	// Rescued says that a rescue code has been used, and a new fallback is due.
	Rescued bool
	// Until is the end of an invitation or of a rescue code that is still good.
	Until time.Time

	Audit AuditTally
	// Stalled says why a learning or invited user is not getting enforced.
	Stalled string
}

// ActiveGrace is a grace as people are shown it.
type ActiveGrace struct {
	Place Place     `json:"place"`
	Until time.Time `json:"until"`
}

// Standing describes the account as a login of who would meet it now.
func (a Account) Standing(who Owner, c Coverage, now Moment, p Policy) Standing {
	if !a.Exists() {
		return Standing{Required: c.Required}
	}
	f := a.facts
	newPassword := a.secrets.Password != nil && a.secrets.Rhythm == ""
	s := Standing{
		Phase: f.Phase, Claim: a.Claim(who), Dormant: a.Dormant(c), Locked: a.Locked(), Required: a.required(c),
		Summary: a.Rhythm().Summary, Alarms: f.Alarms, Exposed: a.exposed(now), Places: a.Places(now),
		CodesLeft: f.Paper.left(), Authenticator: f.App.Secret != "", ClockOff: f.App.ClockOff,
		Rescued: a.rescued(now), Audit: f.Audit, Stalled: a.stalled(now),
	}
	s.AppPaused = s.Authenticator && !f.App.takesGuess(newPassword, now, 0)
	s.Overdue = s.Required && p.Audit == NoAudit && !f.Invitation.holds(now)
	for _, r := range a.liveRefusals(now) {
		s.Refusals = append(s.Refusals, r.Sighting)
	}
	s.Enforced = s.Claim != Unrelated && a.enforced(p)
	if s.Enforced {
		s.Obstacle = a.accountObstacle(who, p)
		switch {
		case s.Obstacle != "":
		case len(s.Refusals) >= p.Budget:
			s.Obstacle = BudgetSpent
		case !s.ready():
			s.Obstacle = TooFewTypings
		}
	}
	if f.Grace.holds(now, p) {
		s.Grace = ActiveGrace{f.Grace.Place, f.Grace.From.Wall.Add(min(f.Grace.Length, p.LongestGrace))}
	}
	switch {
	case f.Phase == Invited && f.Invitation.holds(now):
		s.Until = f.Invitation.end()
	case a.hasRescue(now):
		s.Until = f.Rescue.end()
	}
	return s
}

// Stranded reports an enforced user whom only root can let in on a bad day, or at a new place.
func (s Standing) Stranded() bool {
	return s.Enforced && s.CodesLeft == 0 && (!s.Authenticator || s.AppPaused) && s.Until.IsZero()
}

// PasswordAlone reports whether the password is all that a login needs.
func (s Standing) PasswordAlone() bool { return !s.Enforced && !s.Overdue }
