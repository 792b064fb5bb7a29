package account

import "time"

// Three of an app's million codes are right at any time. With the password that
// the account knows, ten guesses at once and then one every 30 hours make 302 in
// a year. Any other password has its own count, so that a namesake on another
// machine cannot pause the owner's app, and that makes 22 more. Together they
// succeed 0.97 times in a thousand. Paper codes are never held up by this.
const (
	guessBurst           = 10
	guessCost            = 30 * time.Hour
	newPasswordGuessCost = 30 * day
)

var noTime time.Time

// authenticator is the owner's app. Its secret is not sealed, so that it
// survives a password change.
type authenticator struct {
	// Issued is also set once the app has been taken away.
	Issued stamp  `json:"issued"`
	Secret string `json:"secret,omitempty"`
	// TimeStep is the half minute of the last code that was used. No earlier code works.
	TimeStep int64 `json:"step,omitempty"`

	Guesses            debt `json:"guesses,omitzero"`
	NewPasswordGuesses debt `json:"new_password_guesses,omitzero"`
	// ClockOff is when a code last showed that the app's clock is wrong.
	ClockOff time.Time `json:"clock_off,omitzero"`
}

// debt is what wrong guesses had cost at one moment. It runs off with time.
type debt struct {
	Owed time.Duration `json:"owed"`
	At   Moment        `json:"at"`
}

func (d debt) owed(now Moment) time.Duration { return max(0, d.Owed-max(0, now.Since(d.At))) }

// debtOf returns the count that a guess goes to, and what each costs there.
func (app *authenticator) debtOf(newPassword bool) (*debt, time.Duration) {
	if newPassword {
		return &app.NewPasswordGuesses, newPasswordGuessCost
	}
	return &app.Guesses, guessCost
}

// takesGuess reports whether there is room for a guess, not counting what the
// guess itself has added.
func (app authenticator) takesGuess(newPassword bool, now Moment, own time.Duration) bool {
	d, cost := app.debtOf(newPassword)
	return app.Secret != "" && d.owed(now) <= (guessBurst-1+own)*cost
}

// appCode is a code that the app with this stamp did make.
type appCode struct {
	Issued      stamp `json:"issued"`
	TimeStep    int64 `json:"step"`
	NewPassword bool  `json:"new_password,omitempty"`
}

// guessEntry counts a typed code as a wrong one, before it is compared.
type guessEntry struct {
	App         stamp `json:"app"`
	NewPassword bool  `json:"new_password,omitempty"`
}

func (s *step) takeGuess(e guessEntry, when Moment) {
	if e.App != s.facts.App.Issued {
		return
	}
	d, cost := s.facts.App.debtOf(e.NewPassword)
	if when.Since(d.At) > 0 {
		*d = debt{d.owed(when), when}
	}
	d.Owed += cost
}

// refund takes back the count of a guess that has proved to be the app's own code.
func (s *step) refund(code appCode) {
	if code.Issued != 0 && code.Issued == s.facts.App.Issued {
		d, cost := s.facts.App.debtOf(code.NewPassword)
		d.Owed -= cost
		if d.Owed <= 0 {
			*d = debt{}
		}
	}
}
