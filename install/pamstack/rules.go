package pamstack

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Check proves that the new stack is guarded, for every combination of module
// results. It returns scenarios that take each of its branches.
func (c Comparison) Check() ([]Scenario, error) { return c.explore(false, true) }

// Harmless proves only that users who are not enrolled notice no change.
func (c Comparison) Harmless() error {
	_, err := c.explore(false)
	return err
}

// admitsAlike says whether the two stacks let in the same attempts of users who are not enrolled.
func (c Comparison) admitsAlike() bool {
	modules := func(s Stack) Stack {
		return slices.DeleteFunc(slices.Clone(s), func(step Step) bool { return step.Kind != Module })
	}
	// The search pairs lines by their order, so it proves nothing of lines that have changed places.
	inOrder := slices.EqualFunc(modules(c.Before), modules(c.After), func(a, b Step) bool { return a.Text == b.Text })
	c.onlyAdmission = true
	return inOrder && c.Harmless() == nil
}

// Check proves that a stack which already names keyprint is guarded.
func (s Stack) Check() error {
	// Whoever wrote a jump over a factor has asked for it.
	_, err := Comparison{Before: s, After: s, Waived: true}.Check()
	return err
}

// Exempts says whether a guarded stack lets anyone but root in without verify,
// as "sufficient pam_wheel.so trust" does.
func (s Stack) Exempts() bool {
	notRoot := slices.Clone(s)
	for i, step := range notRoot {
		if step.name() == "rootok" {
			notRoot[i].Target = "pam_deny.so"
		}
	}
	_, err := Comparison{Before: notRoot, After: notRoot, Waived: true, noExemptions: true}.explore(true)
	return err != nil
}

// rhythm is how far keyprint has come with an enforced user.
type rhythm uint8

const (
	unjudged rhythm = iota
	refused
	handedOver     // verify asked for the fallback module
	fallbackPassed // and that module returned PAM_SUCCESS
	accepted
)

// history is what the rules need to know of an attempt's way through the new stack.
type history struct {
	captured, aborted bool
	asked, password   bool // a password module ran; one passed
	otherProof        int  // 1 + the step of a factor that passed while no password had
	rhythm            rhythm
	// One stack ran a site's line that the other did not; and not just a quiet one.
	strayed, strayedLoudly bool
}

// keyprintResults returns what the module can return for an enforced user.
func (h history) keyprintResults(l Line) []Code {
	switch {
	case l.has("capture"):
		return []Code{Ignore, ConvErr}
	case l.has("abort"), l.has("confirm") && h.rhythm == accepted:
		return []Code{Ignore}
	case l.has("verify") && !h.aborted && l.has("fallback=pam"):
		return []Code{Success, AuthErr, AuthinfoUnavail}
	case l.has("verify") && !h.aborted, l.has("confirm") && h.rhythm == fallbackPassed:
		return []Code{Success, AuthErr}
	}
	return []Code{AuthErr}
}

// record notes that a line of the new stack returned code, and applies the rules
// on order. was is the attempt before the line ran.
func (h *history) record(l Line, code Code, was attempt) error {
	if !was.enforced {
		return nil
	}
	switch l.role() {
	case keyprint:
		return h.recordKeyprint(l, code)
	case password:
		if !h.captured {
			return fmt.Errorf("%s can ask for the password before capture has run", l.Target)
		}
		h.asked, h.password = true, h.password || code.passed()
	case factor:
		if code == Success && h.rhythm == handedOver {
			h.rhythm = fallbackPassed
		} else if code == Success && !h.password && !l.optional() {
			h.otherProof = 1 + was.after.next
		}
	case condition:
		if l.name() == "faillock" && l.has("authfail") && h.rhythm != unjudged && h.password {
			return errors.New("pam_faillock counts refused rhythms, so it can lock the owner out before the fallback")
		}
	case quiet:
	}
	return nil
}

var authModes = []string{"capture", "verify", "verify fallback=pam", "confirm", "abort", "deny"}

func (h *history) recordKeyprint(l Line, code Code) error {
	switch {
	case !slices.Contains(authModes, strings.Join(l.Args, " ")):
		return errors.New("an auth line of " + ModuleName + " takes one of: " + strings.Join(authModes, ", "))
	case l.has("capture") && h.captured, l.has("verify") && h.rhythm != unjudged:
		return errors.New("the stack is guarded twice")
	case l.has("capture"):
		h.captured = true
	case l.has("abort"):
		h.aborted = true
	case l.has("verify") && h.aborted:
	case l.has("verify") && code == Success, l.has("confirm") && code == Success:
		h.rhythm = accepted
	case l.has("verify") && code == AuthinfoUnavail:
		h.rhythm = handedOver
	case l.has("verify"):
		h.rhythm = refused
	case l.has("confirm") && h.rhythm == handedOver:
		return errors.New("confirm is reached although no fallback module returned PAM_SUCCESS")
	}
	return nil
}

// judge applies the rules on a finished attempt.
func (c Comparison) judge(a attempt) error {
	before, after := a.before.result(), a.after.result()
	if !a.enforced {
		noticed := before != after || a.strayedLoudly || a.strayed && before == Success
		if before.passed() != after.passed() || noticed && !c.onlyAdmission {
			return errors.New("users who are not enrolled would notice a change")
		}
		return nil
	}
	judged := a.rhythm != unjudged
	switch {
	case before == Success && !a.password && a.otherProof > 0:
		return OtherProofError{c.After[a.otherProof-1].Line}
	case after == Success && before != Success:
		return errors.New("keyprint lets in an attempt that the other modules fail")
	case after == Success && (a.asked || c.noExemptions) && a.rhythm != accepted:
		return errors.New("an enforced user can get in without passing verify")
	case before == Success && a.captured && !a.password && (judged || after == Success):
		return errors.New("keyprint asks for a password where the stack lets someone in without one")
	case judged && !a.password && a.before.now.impression == undecided:
		return errors.New("no line fails the stack after a wrong password; " +
			"end it with \"auth required pam_deny.so\"")
	case judged && !a.password:
		return errors.New("verify runs although the password was wrong")
	case a.rhythm == accepted && !before.passed():
		return errors.New("verify runs although another demanded module has not passed")
	}
	return nil
}

// OtherProofError says that a factor succeeds without the password, which leaves no rhythm to check.
type OtherProofError struct{ Line Line }

func (e OtherProofError) Error() string {
	advice := "make it an added factor, or take it out of this stack"
	switch e.Line.name() {
	case "fprintd":
		advice += " (authselect disable-feature with-fingerprint, or pam-auth-update)"
	case "sss":
		advice += " (authselect disable-feature with-smartcard)"
	}
	return fmt.Sprintf("%s: %s can succeed without the password, which leaves no rhythm to check; %s",
		e.Line.Where(), e.Line.call(), advice)
}
