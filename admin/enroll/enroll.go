// Package enroll leads an enrolment at root's keyboard.
package enroll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"keyprint/capture"
	"keyprint/capture/dialogue"
	"keyprint/capture/screen"
	"keyprint/scorer"
)

const (
	// maxWrong limits the wrong passwords before the first right one, since each may count in pam_faillock.
	maxWrong = 3
	// shortKeys is the number of keys below which a password carries little rhythm.
	shortKeys = 8
	barWidth  = 20
)

// Keyboard is the terminal that the user sits at.
type Keyboard interface {
	io.Writer
	Ask(ctx context.Context, prompt string) (capture.Entry, error)
}

// Seated is the person at a keyboard.
type Seated struct{ Keyboard }

// Say shows a text, if there is one.
func (s Seated) Say(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(s, screen.Paint(text)) // If the terminal is dead, the next prompt fails.
	}
}

// Password asks for the password.
func (s Seated) Password(reason, label string) (capture.Entry, error) {
	s.Say(reason)
	return s.Ask(context.Background(), label+": ")
}

// Secret asks for anything else.
func (s Seated) Secret(reason, prompt string) ([]byte, error) {
	s.Say(reason)
	entry, err := s.Ask(context.Background(), prompt)
	return entry.Password, err
}

// Session is one user's enrolment.
type Session struct {
	Person Seated
	// Check returns ErrWrongPassword unless the password is the user's.
	Check   func(password []byte) error
	Samples int

	// Practice is filled in by Collect.
	dialogue.Practice
}

// Collect asks until it has enough typings of the user's password.
func (s *Session) Collect() error {
	reason, err := s.first()
	for err == nil && len(s.Typings) < s.Samples {
		if _, err = s.Next(reason, s.label()); errors.Is(err, dialogue.ErrDeclined) {
			reason, err = "Ctrl-C stops.", nil // A stray Enter must not lose the typings so far.
		} else {
			reason = ""
		}
	}
	return err
}

// first takes the password that the other typings must repeat. It returns what
// to say before the next one.
func (s *Session) first() (string, error) {
	reason := ""
	for wrong := 1; ; wrong++ {
		entry, err := s.Person.Password(reason, s.label())
		if err != nil {
			return "", err
		}
		keys := utf8.RuneCount(entry.Password)
		if keys > scorer.MaxKeys {
			const tooLong = "the password is longer than the limit of %d keys: choose a shorter one"
			return "", fmt.Errorf(tooLong, scorer.MaxKeys)
		}
		if err := s.Check(entry.Password); errors.Is(err, ErrWrongPassword) && wrong < maxWrong {
			reason = "That is not the account's password. Try again."
			continue
		} else if err != nil {
			return "", err
		}
		if keys < shortKeys {
			s.Person.Say("A password this short has too little rhythm to protect it well. Consider\n" +
				"stopping (Ctrl-C), choosing one of 10 keys or more, and enrolling that.")
		}
		s.Practice = dialogue.Practice{Person: s.Person, Password: entry.Password}
		return s.Take(entry), nil
	}
}

// label shows the progress and the steadiness so far.
func (s *Session) label() string {
	done := barWidth * len(s.Typings) / s.Samples
	steadiness := ""
	if len(s.Typings) >= 3 {
		steadiness = fmt.Sprintf("%3.0f%% steady", 100*scorer.Train(s.Typings).Quality().Steadiness)
	}
	return fmt.Sprintf("[%s%s] %2d/%d  %11s  Password",
		strings.Repeat("#", done), strings.Repeat(".", barWidth-done), len(s.Typings)+1, s.Samples, steadiness)
}

// Rehearse lets the user try the model as a login would, until a typing passes
// or they have had enough. Nothing is learned from it.
func (s *Session) Rehearse(passes func(scorer.Typing) bool) error {
	for reason := "\nOne more, as a rehearsal of a real login. An empty line skips it."; ; {
		entry, err := s.Person.Password(reason, "Password")
		if err != nil || len(entry.Password) == 0 {
			return err
		}
		// This practice has no typings to compare with, so a stumble is scored, as at a login.
		unpractised := dialogue.Practice{Password: s.Password}
		reason = unpractised.Flaw(entry)
		if reason != "" {
			continue
		}
		if passes(entry.Typing) {
			s.Person.Say("That would have let you in.")
			return nil
		}
		reason = "That would have been refused, as happens now and then. Try again, or skip."
	}
}
