// Package worker carries one authentication from the password prompt to the
// verdict. It decides nothing: it brings the account each event, and then asks,
// tells and logs as the effects say.
package worker

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"time"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/capture"
	"keyprint/config"
	"keyprint/pam"
)

// hostLink is what a session needs of [pam.Link] besides its person.
type hostLink interface {
	Log(level pam.Level, line string)
	Tell(text string) error
}

// session is what the PAM lines of one authentication share.
type session struct {
	// call is the line that is being served.
	call   pam.Call
	person person
	// origin is what stays the same for all of the login's tries.
	origin account.Origin
	// deadline is when the host gives the login up, or zero.
	deadline time.Time
	host     hostLink
	// id stands for the login in the log until the account has begun one.
	id account.ID

	disk     store.Disk
	home     store.Home
	settings func() (config.Config, error)

	// typed is the password that the stack has checked, as it was first typed.
	typed capture.Entry
	// given is when the stack was given that password, and earlier is how things
	// stood before. Both are zero without a capture line.
	given   account.Moment
	earlier account.Earlier
	key     *derivation
	keeper  *store.Keeper
	// last is the result of the login's latest event.
	last store.Result
}

// serve answers a line, unless it is capture.
func (s *session) serve() pam.Result {
	switch s.call.Line {
	case pam.Verify, pam.VerifyPAM:
		return s.verify()
	case pam.Confirm:
		return s.converse(account.FactorPassed{Login: s.last.Login})
	case pam.Unasked:
		s.warn("fallback-unasked", errors.New("the fallback module said yes without asking anything"),
			"set this user up in that module; for one that asks on a device, run keyprint enable again")
		return s.converse(account.FactorUnasked{Login: s.last.Login})
	case pam.Probe:
		return s.probe()
	case pam.Notice:
		return s.notice()
	case pam.Changed:
		return s.changed()
	}
	return s.fail("bad-line", fmt.Errorf("unknown line %q", s.call.Line),
		"install the module and the worker of one release")
}

// verify is reached with the right password only.
func (s *session) verify() pam.Result {
	if s.key == nil && s.peek().Account.Dormant(s.coverage()) {
		return pam.Ignore // This spares the user the cost of a key.
	}
	s.openAccount()
	s.choosePassword()
	return s.converse(account.Begin{
		Origin: s.originFor(account.LogIn), Typed: typedOf(s.typed), Given: s.given, Earlier: s.earlier,
	})
}

func (s *session) user() account.Owner {
	return account.Owner{UID: s.call.UID, Name: s.call.User, Home: s.call.Home}
}

func (s *session) coverage() account.Coverage {
	return s.disk.Coverage(s.call.Groups, s.call.GroupsUnsure)
}

// peek reads the user's profile and its journal without a password. It leaves any
// fault to the login's first event, which reports it.
func (s *session) peek() store.Profile {
	profile, waiting, _ := store.ReadWithJournal(s.homeAtHand(), s.user())
	profile.Account = waiting.Over(profile.Account, true)
	return profile
}

// noteEarlier notes how things stand before the password is asked for, and returns the profile.
func (s *session) noteEarlier() store.Profile {
	profile := s.peek()
	settings, _ := s.settings() // The login's first event reports a config that is broken.
	s.earlier = account.Earlier{
		Account: profile.Account, Audit: settings.Policy(s.call.Service).Audit, Coverage: s.coverage(),
	}
	return profile
}

// openAccount takes the user and the config as they are now.
func (s *session) openAccount() {
	if s.keeper == nil {
		// The home directory may be on a server that hangs, so it is looked at only
		// when the account has to know it.
		who := s.user()
		if profile, _ := s.home.Read(who); !profile.Account.Unchanged(who) {
			who = store.NewOwner(who.UID, who.Name, who.Home)
		}
		s.keeper = &store.Keeper{Home: s.home, Who: who, Key: s.keyFor}
	}
	settings, err := s.settings()
	s.keeper.Policy = settings.Policy(s.call.Service)
	if err != nil {
		s.warn(account.ConfigBroken, err, "mend or delete the file; until then the last good one holds")
	}
}

// usePassword makes an entry the login's first typing.
func (s *session) usePassword(typed capture.Entry, key *derivation) {
	// The keeper takes a nil password to mean that none was typed, and not an empty one.
	s.typed, s.key, s.keeper.Password = typed, key, append([]byte{}, typed.Password...)
}

// choosePassword settles which password the login is of, when a later module has
// put something else in PAM_AUTHTOK. That may be a second factor's code, or the
// password asked for again after a slip. Only the latter can open the account.
func (s *session) choosePassword() {
	captured := s.typed
	opens := func() bool {
		a, err := s.keeper.Read()
		return err == nil && a.Secrets().Rhythm != ""
	}
	s.usePassword(captured, s.key)
	if samePassword(s.call.AuthTok, captured.Password) || len(captured.Password) > 0 && opens() {
		return
	}
	capturedKey := s.key
	s.usePassword(capture.Entry{Password: s.call.AuthTok}, nil)
	if len(captured.Password) > 0 && !opens() {
		s.usePassword(captured, capturedKey)
	}
}

func samePassword(x, y []byte) bool { return subtle.ConstantTimeCompare(x, y) == 1 }

func typedOf(entry capture.Entry) account.Typed {
	return account.Typed{Typing: entry.Typing, Corrected: entry.Retype, Bunched: entry.Bunched}
}

// originFor completes the origin with what is known once the password is typed.
func (s *session) originFor(purpose account.Purpose) account.Origin {
	o := s.origin
	o.Purpose, o.Coverage, o.Machine = purpose, s.coverage(), s.home.Fleet().Machine
	o.SiteFactor, o.Expired = s.call.Line == pam.VerifyPAM, s.call.Expired
	switch p := s.person.(type) {
	case *remote:
		o.Place = account.DevicePlace(s.typed.Device)
	case greeter:
		// A greeter may prompt before logind has put it in front, so this is asked only now.
		if p.present() {
			o.Place, o.From = account.Local, ""
		}
		o.Doubtful = p.seat.Resumes()
	}
	s.origin.Place = o.Place
	return o
}

// standing describes the account as the latest event has left it.
func (s *session) standing() account.Standing {
	return s.last.After.Standing(s.keeper.Who, s.coverage(), s.home.Now(), s.keeper.Policy)
}
