package worker

import (
	"bytes"
	"errors"
	"fmt"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/capture"
	"keyprint/pam"
)

// converse applies an action, and goes on until the login has a result for the host.
func (s *session) converse(action account.Action) pam.Result {
	if s.keeper == nil {
		return pam.Refuse // This worker has served no verify, as when a module has changed the user.
	}
	switch err := s.askUntilDecided(action); {
	case errors.Is(err, errCannotAnswer):
		s.logLine(pam.LogInfo, "verdict=cancel", account.NoCode, "")
		return pam.Refuse
	case errors.Is(err, errNoAnswer):
		return s.cancelled(err)
	case err != nil:
		return s.fail(account.ProfileUnreadable, err, cureProfile)
	case s.last.Ask == account.AskFactor:
		return pam.Fallback
	}
	return s.conclude()
}

// errNoAnswer marks the error of a prompt, and not of the account.
var errNoAnswer = errors.New("no answer")

// askUntilDecided puts the questions that decide a login to the person.
func (s *session) askUntilDecided(action account.Action) (err error) {
	for {
		if err := s.applyToLogin(action); err != nil {
			return err
		}
		switch s.last.Ask {
		case account.AskRetype:
			action, err = s.askRetype()
		case account.AskCode:
			action, err = s.askCode()
		default:
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errNoAnswer, err)
		}
	}
}

func (s *session) askRetype() (account.Action, error) {
	login := s.last.Login
	entry, err := s.person.password(whyRetype(s.last.Reason), "")
	switch password := pam.AsItem(entry.Password); {
	case err != nil:
		return nil, err
	case len(password) == 0:
		return account.Decline{Login: login}, nil
	case !samePassword(password, s.typed.Password):
		// It is compared with nothing but what this person has already typed.
		return account.Mistype{Login: login}, nil
	case entry.Device != s.typed.Device:
		entry = capture.Entry{} // These timings are not from the login's place.
	}
	return account.Retype{Login: login, Typed: typedOf(entry)}, nil
}

func (s *session) askCode() (account.Action, error) {
	standing := s.standing()
	code, err := s.person.secret(s.whyCode(standing), codePrompt(standing))
	if err != nil {
		return nil, err
	}
	// sshd's password method and askpass programs answer every prompt with the password.
	if len(bytes.TrimSpace(code)) == 0 || samePassword(code, s.typed.Password) {
		return account.Decline{Login: s.last.Login}, nil
	}
	if r, ok := s.person.(*remote); ok {
		r.reading = true
	}
	return account.Code{Login: s.last.Login, Typed: string(code)}, nil
}

// apply brings the account an action, and logs what comes back. After an error
// the session's last result stays as it was.
func (s *session) apply(action account.Action) error {
	result, err := s.keeper.Apply(action)
	if err != nil {
		return err
	}
	earlier := s.last
	s.last = result
	switch fault := result.ModelFault; {
	case fault == nil || earlier.ModelFault != nil || errors.Is(fault, seal.ErrNotCached):
	case errors.Is(fault, seal.ErrDamaged):
		s.warn(account.ModelDamaged, fault, "log in with the fallback, which learns the password anew")
	default:
		s.warn(account.ModelUnreadable, fault, "mend the file, or enrol the user again")
	}
	if result.Outage != nil && earlier.Outage == nil {
		s.warnOfOutage(result.Outage)
	}
	s.logEffects(result.Effects)
	return nil
}

// applyToLogin is apply, but answers by the store's markers if the account cannot be read.
func (s *session) applyToLogin(action account.Action) error {
	err := s.apply(action)
	if err == nil || s.call.Request != "" && s.call.Line == pam.Notice {
		return err
	}
	result := s.keeper.Unreadable(action)
	if result.Err != nil || result.Verdict == account.Refuse {
		return err
	}
	s.last = result
	s.warn(account.ProfileUnreadable, err, cureProfile)
	s.logEffects(result.Effects)
	return nil
}

// conclude ends a login that has no more questions which decide it.
func (s *session) conclude() pam.Result {
	result, verdict := pam.Success, s.last.Login.Verdict()
	waits := s.last.Ask != account.NoQuestion || len(s.last.Alarms) > 0
	switch verdict {
	case account.Pass, account.Recovered:
		s.welcome()
	case account.NotEnforced:
		s.attendNewcomer()
		result = pam.Ignore
	default:
		if s.person.present() || s.last.Reason == account.Overdue {
			s.tell(whyRefused(s.last.Reason, s.call.User))
		}
		return pam.Refuse
	}
	if waits && s.apply(account.Leave{Login: s.last.Login}) == nil && s.last.Login.Verdict() != verdict {
		return pam.Refuse
	}
	return result
}

// welcome tells an owner who has got in what she needs to know.
func (s *session) welcome() {
	if s.last.Reason == account.InGrace {
		return // A program is reading, and no person.
	}
	recovered := s.last.Login.Verdict() == account.Recovered
	news := s.attend(alarmNotice(s.last.Alarms, s.home.Now()))
	standing := s.standing()
	if s.call.Line == pam.Verify && standing.Phase.Enrolled() && standing.CodesLeft <= recovery.Few &&
		(!standing.Authenticator || standing.CodesLeft > 0 && recovered) {
		news = lines(news, fewCodesNotice(standing))
	}
	s.tell(news)
}

// attendNewcomer is for a user whose password was enough, and who may be enrolling.
func (s *session) attendNewcomer() {
	reason := s.last.Reason
	news := s.attend("")
	standing := s.standing()
	invited := standing.Phase == account.Invited && !standing.Until.IsZero() && !standing.Dormant
	if r, overSSH := s.person.(*remote); overSSH && invited && !r.timed {
		_ = s.host.Tell(invitedElsewhereNotice(standing)) // This is no prompt, which a script could not answer.
	} else if s.person.present() {
		if reason == account.AutoTyped && !standing.Phase.Enrolled() {
			news = typeByHandNotice
		}
		s.tell(news)
	}
}

// tell shows a text, if there is one. The login does not depend on it.
func (s *session) tell(text string) {
	if text != "" {
		_ = s.person.tell(text)
	}
}
