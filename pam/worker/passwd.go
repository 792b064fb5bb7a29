package worker

// The lines of the password stacks.

import (
	"keyprint/account"
	"keyprint/capture"
	"keyprint/pam"
)

// notice comes before a password change, or serves `keyprint me`.
func (s *session) notice() pam.Result {
	s.openAccount()
	if s.call.Request != "" {
		return s.reply(s.serveRequest(s.call.Request))
	}
	_ = s.apply(account.EndGrace{}) // If this fails, the grace still takes no new password.
	if s.keeper.Policy.Audit == account.AuditHere {
		s.keeper.Policy.Audit = account.NoAudit // Other services will ask for the fallback.
	}
	if s.readAccount() == nil && s.standing().Enforced {
		_ = s.host.Tell(passwordChangeNotice(s.call.User, s.standing())) // The change goes on regardless.
	}
	return pam.Ignore
}

// readAccount has standing describe the account as it is now, without an event.
func (s *session) readAccount() (err error) {
	s.last.After, err = s.keeper.Read()
	return err
}

// changed follows a password change in a login that got in.
func (s *session) changed() pam.Result {
	if len(s.call.AuthTok) == 0 {
		return pam.Ignore
	}
	// Over SSH, only the answer to a first timed prompt shows who is there.
	if r, ok := s.person.(*remote); ok {
		r.timed = true
	}
	s.openAccount()
	s.usePassword(capture.Entry{Password: s.call.AuthTok}, nil)
	if s.apply(account.NewPassword{Origin: s.originFor(account.LogIn)}) == nil {
		s.tell(s.attend(""))
	}
	return pam.Ignore
}
