package worker

import (
	"errors"
	"io"
	"os"
	"runtime"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/config"
	"keyprint/pam"
	"keyprint/pam/cage"
)

// Serve serves the module on the socket fd until the host is done.
func Serve(fd int) error {
	// One thread times keys while the other derives the key, even on one core.
	runtime.GOMAXPROCS(2)
	_ = os.Setenv("PATH", "/usr/bin:/bin") // This finds getent, which runs before the cage closes.
	detached := cage.Detach()
	link, err := pam.Connect(fd)
	if err != nil {
		return err
	}
	var s *session
	for {
		call, err := link.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if s == nil {
			s = begin(link, call, detached)
		}
		s.call = call
		var result pam.Result
		if call.Line == pam.Capture {
			result = s.capture(link)
		} else {
			result = s.serve()
		}
		if t, ok := s.person.(*terminal); ok && result == pam.Cancel {
			result = t.giveUp()
		}
		link.Return(result)
	}
}

// begin does all that needs more power than the cage leaves, and then closes it.
func begin(link *pam.Link, call pam.Call, detached error) *session {
	s := &session{call: call, host: link, id: store.NewID(), disk: store.System, settings: config.Current}
	s.deadline = deadline(link.Host(), call)
	s.person, s.origin = meet(link, call)
	s.disk.Warn = func(err error) { s.warn(account.CannotCharge, err, cureStore) }
	writable := s.reachHome()
	if call.Line != pam.Probe { // A probe must change nothing, since doctor runs it.
		config.Publish()
	}
	if err := errors.Join(detached, cage.Close(writable...)); err != nil {
		s.warn("cage-incomplete", err, "none needed: logins work, with less confinement")
	}
	return s
}

// capture asks for the password as the host would, hands it to the stack, and
// starts on its key meanwhile.
func (s *session) capture(link *pam.Link) pam.Result {
	s.disk.Replay()
	profile := s.noteEarlier()
	if profile.Account.Dormant(s.earlier.Coverage) {
		return pam.Ignore
	}
	handedOver := false
	handOver := func(password []byte) {
		link.SetAuthTok(password)
		s.given = s.home.Now()
		handedOver = true
		if profile.Timings.Salt != nil {
			s.key = derive(pam.AsItem(password), profile.Timings)
		}
	}
	// On a terminal the line returns as Enter goes down, so that pam_unix and the
	// key derivation run while the last keys come up. That saves some 80 ms.
	if t, ok := s.person.(*terminal); ok {
		t.tty.OnEnter = func(password []byte) {
			link.Entered()
			handOver(password)
			link.Return(pam.Ignore)
		}
		t.tty.OnTyping = takeKeyMemoryWhileTyping()
		defer func() { t.tty.OnEnter, t.tty.OnTyping = nil, nil }()
	}
	prepareKeyMemory()
	var err error
	if s.typed, err = s.person.password("", ""); err != nil {
		return s.cancelled(err)
	}
	s.typed.Password = pam.AsItem(s.typed.Password)
	if !handedOver {
		handOver(s.typed.Password)
	}
	return pam.Ignore
}
