package worker

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"keyprint/account"
	"keyprint/capture"
	"keyprint/capture/dialogue"
	"keyprint/pam"
	"keyprint/pam/host"
	"keyprint/scorer"
)

// Hosts give a login only so long, and what follows the verdict must not cost it.
const (
	// hostReserve is left to the host.
	hostReserve = 4 * time.Second
	typingTime  = 6 * time.Second
	// fallbackTime is enough to copy a sheet's code. With a login's first typing and
	// the reserve, it fits in the 30 seconds that many sites give sshd.
	fallbackTime = 15 * time.Second
)

// deadline returns when the host will give this login up, or zero for never. It
// must be asked as soon as the first call has come.
func deadline(pid int, call pam.Call) time.Time {
	if call.Alarm > 0 {
		return time.Now().Add(call.Alarm)
	}
	// For keyboard-interactive, sshd calls PAM in a child that has no alarm.
	if call.TTY == sshTTY {
		age, known := host.SessionAge()
		if limit := host.LoginGrace(pid); known && limit > 0 {
			return time.Now().Add(limit - age)
		}
	}
	return time.Time{}
}

func (s *session) hasTimeFor(need time.Duration) bool {
	return s.deadline.IsZero() || time.Until(s.deadline) >= need+hostReserve
}

// attend puts the questions that follow a verdict, as far as the person and the
// host allow. It puts news before the first, and returns what is still to be told.
func (s *session) attend(news string) string {
	if !s.deadline.IsZero() {
		s.person.until(s.deadline.Add(-hostReserve))
		defer s.person.until(time.Time{})
	}
	if s.last.Ask == account.AskPractice {
		news = s.practise(news)
	}
	if s.last.Ask == account.AskNewFallback {
		news = s.equip(news)
	}
	return news
}

// practise has the password typed until the model has enough of it. Each typing
// is kept, so stopping early loses nothing.
func (s *session) practise(news string) string {
	standing := s.standing()
	invited := standing.Phase == account.Invited
	opening, stopped, impossible := relearnNotice, relearnStoppedNotice, cannotRelearnNotice
	if invited {
		opening, stopped, impossible = invitedNotice(standing), invitedStoppedNotice, invitedElsewhereNotice(standing)
	}
	if !s.person.timesKeys() || len(bytes.Runes(s.typed.Password)) > scorer.MaxKeys {
		return lines(news, impossible)
	}
	practice := dialogue.Practice{Person: asker{s.person}, Password: s.typed.Password}
	for reason := lines(news, opening); s.last.Ask == account.AskPractice; reason, news = "", "" {
		if !s.hasTimeFor(typingTime) {
			return lines(news, stopped)
		}
		a := s.last.After
		typing, err := practice.Next(reason, fmt.Sprintf("Password (%d of %d)", a.Secrets().Model.Len()+1, a.Goal()))
		if err == nil {
			err = s.apply(account.Practice{Login: s.last.Login, Typing: typing})
		}
		if err != nil {
			s.interrupted(err)
			return stopped
		}
	}
	if !invited {
		s.logLine(pam.LogInfo, "verdict=recovered", "relearned", "")
	}
	return ""
}

// equip sets up a fallback, which counts once a code has been typed back.
func (s *session) equip(news string) string {
	before := s.standing()
	if !s.person.present() {
		return news
	} else if !s.hasTimeFor(fallbackTime) {
		return lines(news, noFallbackYet(before))
	}
	setUp := dialogue.SetUp
	if before.Authenticator && before.Phase.Enrolled() {
		setUp = dialogue.SetUpCodes
	}
	siteFactor := s.call.Line != pam.Verify && s.call.Line != pam.Changed
	held, err := setUp(asker{s.person}, dialogue.Here(s.call.User), lines(news, whyEquip(before, siteFactor)))
	if err == nil {
		err = s.apply(account.Equip{Login: s.last.Login, Held: held})
	}
	if err != nil {
		s.interrupted(err)
		if errors.Is(err, account.ErrOutage) {
			return maybeStoredNotice
		}
		return "What was just shown is void. " + noFallbackYet(before)
	}
	if after := s.standing(); !before.Phase.Enrolled() {
		s.logLine(pam.LogNotice, "verdict=ignore", "now-"+account.Reason(after.Phase), "")
		return enrolledNotice(after)
	}
	s.logLine(pam.LogNotice, "verdict=recovered", "new-fallback", "")
	return ""
}

// interrupted logs why an optional step ended, unless that was the person's choice.
func (s *session) interrupted(cause error) {
	if !errors.Is(cause, dialogue.ErrDeclined) {
		s.logLine(pam.LogInfo, "note", "unfinished", fmt.Sprintf(" cause=%+q", cause.Error()))
	}
}

// asker is a person, as a dialogue needs them.
type asker struct{ person }

func (a asker) Password(reason, label string) (capture.Entry, error) {
	return a.password(reason, label)
}
func (a asker) Secret(reason, prompt string) ([]byte, error) { return a.secret(reason, prompt) }
