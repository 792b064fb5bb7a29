package worker

import (
	"cmp"
	"fmt"

	"keyprint/account"
	"keyprint/pam"
)

// logLine writes one line. Text from outside is quoted and escaped to ASCII, and
// the fields that a filter needs come before any that a stranger could choose.
func (s *session) logLine(level pam.Level, head string, reason account.Reason, tail string) {
	var remoteHost string
	if s.origin.Remote {
		remoteHost = cmp.Or(s.call.RHost, s.origin.From)
	}
	s.host.Log(level, fmt.Sprintf("%s reason=%s rhost=%+q user=%+q service=%+q tty=%+q ruser=%+q login=%.8s%s",
		head, reason, remoteHost, s.call.User, s.call.Service, s.call.TTY, s.call.RUser,
		cmp.Or(s.last.Login.ID(), s.id), tail))
}

// logEffects logs a verdict, unless there is none or the user is not enrolled.
func (s *session) logEffects(e account.Effects) {
	if e.Verdict == "" || e.Reason == account.NotEnrolled {
		return
	}
	level, tail := pam.LogInfo, ""
	if e.Verdict == account.Refuse || e.Verdict == account.NeedsFallback || e.Reason == account.WouldRefuse ||
		e.Reason == account.Overtaken || e.Reason == account.TooLate {
		level = pam.LogNotice
	}
	// journald shows su's and sudo's lines to their caller, whom scores would coach.
	if j := e.Judgement; e.Reason == account.WouldPass || e.Reason == account.WouldRefuse {
		tail = fmt.Sprintf(" score=%.2f threshold=%.2f", j.Score, j.Threshold)
	}
	s.logLine(level, "verdict="+string(e.Verdict), e.Reason, tail+fmt.Sprintf(" place=%+q", s.origin.Place))
}

func causeAndCure(cause error, cure string) string {
	return fmt.Sprintf(" cause=%+q cure=%+q", cause.Error(), cure)
}

// warn logs a fault that the login goes on from.
func (s *session) warn(reason account.Reason, cause error, cure string) {
	s.logLine(pam.LogError, "fault", reason, causeAndCure(cause, cure))
}

// fail logs a fault that ends the login.
func (s *session) fail(reason account.Reason, cause error, cure string) pam.Result {
	s.logLine(pam.LogError, "verdict=error", reason, causeAndCure(cause, cure))
	return pam.Refuse
}

// cancelled ends a login whose prompt got no answer.
func (s *session) cancelled(cause error) pam.Result {
	s.logLine(pam.LogInfo, "verdict=cancel", "no-answer", fmt.Sprintf(" cause=%+q", cause.Error()))
	return pam.Cancel
}
