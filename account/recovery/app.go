package recovery

import (
	"crypto/rand"
	"encoding/base32"
	"net/url"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/hotp"
)

// RFC 6238 with the settings that every app has: SHA-1, six digits, 30 seconds.
const (
	period      = 30
	secretBytes = 20
	// skew is how many steps the phone's clock may be off, and farSkew how many it
	// can be off and still be recognised as the cause.
	skew, farSkew = 1, 10
)

// App is a new secret for an authenticator app.
type App struct{ secret string }

// NewApp returns a new secret.
func NewApp() App {
	var secret [secretBytes]byte
	_, _ = rand.Read(secret[:]) // It never fails.
	return App{base32.StdEncoding.EncodeToString(secret[:])}
}

// Secret is for typing into an app that cannot scan.
func (a App) Secret() string { return a.secret }

// URI is the otpauth address of a user on a machine. It leaves out the default
// settings, which keeps its QR code small enough for a console.
func (a App) URI(user, machine string) string {
	label := url.PathEscape(strings.ReplaceAll(user+"@"+machine, ":", "_"))
	return "otpauth://totp/" + label + "?secret=" + a.secret + "&issuer=keyprint"
}

// TypedBack reports whether typed is the app's present code, which is then used.
func (a App) TypedBack(typed string, now time.Time) (Held, bool) {
	step, match := MatchApp(a.secret, typed, now)
	if match != OnTime {
		return Held{}, false
	}
	return Held{secret: a.secret, step: step}, true
}

// ForRoot leaves it to root to hand the secret on.
func (a App) ForRoot() Held { return Held{secret: a.secret} }

// FromApp reports whether typed has the form of an app's code.
func FromApp(typed string) bool {
	code := canonical(typed)
	return len(code) == otp.DigitsSix.Length() && strings.Trim(code, "0123456789") == ""
}

// Match says how a typed code stands to an app's.
type Match int

// The matches.
const (
	NoMatch Match = iota
	// OffClock is a code that the app makes some minutes before or after now.
	OffClock
	OnTime
)

// MatchApp returns the time step near now whose code is typed. Of several it
// returns the latest that is on time.
func MatchApp(secret, typed string, now time.Time) (step int64, match Match) {
	present, code := now.Unix()/period, canonical(typed)
	for s := max(0, present-farSkew); s <= present+farSkew; s++ {
		onTime := s >= present-skew && s <= present+skew
		switch {
		case !hotp.Validate(code, uint64(s), secret):
		case onTime:
			step, match = s, OnTime
		case match == NoMatch:
			step, match = s, OffClock
		}
	}
	return step, match
}
