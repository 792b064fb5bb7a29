package rig

import "strings"

// Outcome is what follows an answer at a login's prompt.
type Outcome string

// The outcomes.
const (
	LetIn   Outcome = "let in"
	Refused Outcome = "refused"
	Offered Outcome = "asked for a code"
)

// PasswordPrompt matches any host's prompt for a password, for [Terminal.Match].
const PasswordPrompt = `(?i)password[^\n]*: \z`

// ExpectPassword waits for a [PasswordPrompt], and fails the test if the command ends first.
func (t *Terminal) ExpectPassword() *Terminal {
	t.sys.t.Helper()
	if t.Match(PasswordPrompt) == nil {
		t.sys.t.Fatalf("rig: %q ended with status %d before asking for a password", t.Process.args, t.Wait())
	}
	return t
}

// Outcome waits until the command ends or asks again. A prompt is left open. One
// for the password counts as Refused, whether keyprint asks or the host.
func (t *Terminal) Outcome() Outcome {
	t.sys.t.Helper()
	switch prompt := t.Match(`(?i)(password|code)[^\n]*: \z`); {
	case prompt == nil && t.Wait() == 0:
		return LetIn
	case prompt != nil && strings.Contains(prompt[0], "code"):
		return Offered
	}
	return Refused
}

// Finish is Outcome, but closes the terminal on any further prompt.
func (t *Terminal) Finish() Outcome {
	t.sys.t.Helper()
	outcome := t.Outcome()
	t.HangUp()
	t.Wait()
	return outcome
}

// Retyping ends what keyprint says before it asks for the password again.
const Retyping = "press Enter to give a code instead."

// ExpectRetype waits until keyprint asks for the password again.
func (t *Terminal) ExpectRetype() *Terminal {
	t.sys.t.Helper()
	t.Expect(Retyping)
	return t.ExpectPassword()
}

// GiveUp answers the prompt for a retype, which must be open, with an empty line,
// and then the prompt for a code. The host then sees one failed authentication.
func (t *Terminal) GiveUp() {
	t.sys.t.Helper()
	t.Paste("")
	t.Expect("code: ")
	t.Paste("")
}
