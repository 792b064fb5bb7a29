package account

// Reason says why, as the log spells it.
type Reason string

// Why a try passed or was refused.
const (
	ByRhythm  Reason = "rhythm"
	WrongCode Reason = "wrong-code"
	// CodeUnchecked is for a code that could not be counted or struck off.
	CodeUnchecked Reason = "code-unchecked"
	// CodeUsed is for a right code of the app's that has been used already.
	CodeUsed Reason = "code-used"
	// PhoneClock is for a code of the app's that is some minutes early or late.
	PhoneClock Reason = "phone-clock"
	InGrace    Reason = "grace"
	// Overdue is for a user who was required to enrol, and has let the time pass.
	Overdue Reason = "enrolment-required"
)

// Why a login asked again, or ended without a verdict on the person.
const (
	Mistyped  Reason = "mistyped"
	NoCode    Reason = "no-code"
	Overtaken Reason = "overtaken"
	TooLate   Reason = "too-late"
)

// Why a try could not be scored.
const (
	Locked            Reason = "locked"
	Upkeep            Reason = "upkeep" // A change through "keyprint me" needs the fallback.
	NewPlace          Reason = "new-place"
	AutoTyped         Reason = "auto-typed"
	Bunched           Reason = "bunched-keys"
	ModelAutoTyped    Reason = "model-auto-typed"
	UIDChanged        Reason = "uid-changed"
	BudgetSpent       Reason = "budget-spent"
	NoTimings         Reason = "no-timings"
	NoReleases        Reason = "no-releases"
	TooFewTypings     Reason = "too-few-typings"
	PasswordChanged   Reason = "password-changed"
	ModelDamaged      Reason = "model-damaged"
	ModelUnreadable   Reason = "model-unreadable"
	ProfileUnreadable Reason = "profile-unreadable"
	ConfigBroken      Reason = "config-broken"
	CannotCharge      Reason = "store-unwritable"
	FleetUnreachable  Reason = "fleet-unreachable"
)

// Why the password was enough.
const (
	NotEnrolled       Reason = "not-enrolled"
	AnotherAccount    Reason = "another-account"
	StillLearning     Reason = "learning"
	StillInvited      Reason = "invited"
	UnlikeInvitee     Reason = "unlike-invitee"
	InvitationExpired Reason = "invitation-expired"
	WouldPass         Reason = "audit-would-pass"
	WouldRefuse       Reason = "audit-would-refuse"
	// EnforcedElsewhere hides the score, which would coach a thief for other services or machines.
	EnforcedElsewhere Reason = "service-audited"
)

// Meaning puts the reason why a try did not pass into words, for anyone.
func (r Reason) Meaning() string {
	switch r {
	case ByRhythm:
		return "the rhythm was wrong"
	case Locked:
		return "an administrator has locked the account"
	case Upkeep:
		return `"keyprint me" was asked for a change`
	case UIDChanged:
		return "the account's uid has changed"
	case BudgetSpent:
		return "too many tries have been refused"
	case FleetUnreachable:
		return "the fleet's database is out of reach"
	case NoTimings:
		return "no timings (pasted, piped or plain ssh)"
	case NewPlace:
		return "the place was not familiar"
	case AutoTyped:
		return "a program typed the password"
	case Bunched:
		return "the keys arrived in bunches, as over a slow link"
	case ModelAutoTyped:
		return "the model was made of a program's typing"
	case WrongCode:
		return "the code was wrong"
	case CodeUsed:
		return "the app's code had been used already"
	case PhoneClock:
		return "the clock of the authenticator's phone is off"
	case Overdue:
		return "the time to enrol has passed"
	case Mistyped:
		return "the password was mistyped when it was asked for again"
	case TooLate:
		return "the login was held up for over ten minutes"
	case NoReleases:
		return "the terminal gave no key-release times"
	case PasswordChanged, TooFewTypings:
		return "the password is new, and not learned yet"
	}
	return "a fault on the machine (" + string(r) + ")"
}
