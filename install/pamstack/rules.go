package pamstack

import (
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
		return slices.DeleteFunc(slices.Clone(s), func(line StackedLine) bool { return line.Kind != Module })
	}
	// The search pairs lines by their order, so it proves nothing of lines that have changed places.
	inOrder := modules(c.Before).Same(modules(c.After))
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
	for i, line := range notRoot {
		if line.name() == "rootok" {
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
	handedOver     // verify has asked for the fallback module.
	fallbackPassed // That module has returned PAM_SUCCESS.
	accepted
)

// history is what the rules need to know of an attempt's way through the new stack.
type history struct {
	captured, aborted bool
	// asked says that a password module ran, and password that one passed.
	asked, password bool
	// passwordBefore says that one passed in the old stack, which goes on where capture is cancelled.
	passwordBefore bool
	// otherProof is 1 plus the index of a factor that passed while no password had, or 0.
	otherProof int
	rhythm     rhythm
	// diverged says that one stack ran a line of the site's that the other did not,
	// and divergedVisibly that it was not a quiet one.
	diverged, divergedVisibly bool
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
			return Refusal{Line: l, Reason: l.Target + " can ask for the password before capture has run",
				Cure: "put capture above it, where no jump skips it"}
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
			return Refusal{Line: l,
				Reason: "pam_faillock counts refused rhythms, so it can lock the owner out before the fallback",
				Cure:   "move it above verify"}
		}
	case quiet:
	}
	return nil
}

var authModes = []string{"capture", "verify", "verify fallback=pam", "confirm", "confirm device", "abort", "deny"}

func (h *history) recordKeyprint(l Line, code Code) error {
	switch {
	case !slices.Contains(authModes, strings.Join(l.Args, " ")):
		return Refusal{Line: l,
			Reason: "an auth line of " + ModuleName + " takes one of: " + strings.Join(authModes, ", "), Cure: rewrite}
	case l.has("capture") && h.captured, l.has("verify") && h.rhythm != unjudged:
		return Refusal{Line: l, Reason: "the stack is guarded twice", Cure: "keep one guard"}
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
		return Refusal{Line: l, Reason: "confirm is reached although no fallback module returned PAM_SUCCESS",
			Cure: "give that module the control [success=ok default=die]"}
	}
	return nil
}

// judge applies the rules on a finished attempt.
func (c Comparison) judge(a attempt) flaw {
	before, after := a.before.result(), a.after.result()
	if !a.enforced {
		differs := before != after || a.divergedVisibly || a.diverged && before == Success
		if before.passed() != after.passed() || differs && !c.onlyAdmission {
			return noticed
		}
		return sound
	}
	judged, open := a.rhythm != unjudged, a.before.now.impression == undecided
	skips := after == Success && (a.asked || c.noExemptions) && a.rhythm != accepted
	switch {
	case c.onlyBypass && skips:
		return skipsVerify
	case c.onlyBypass:
	case before == Success && !a.passwordBefore && a.otherProof > 0:
		return otherProof
	case after == Success && before != Success:
		return admitsFailed
	case skips:
		return skipsVerify
	case before == Success && a.captured && !a.password && (judged || after == Success):
		if a.passwordBefore {
			return noticed // The edit is at fault, not the stack.
		}
		return needsNoPassword
	case judged && !a.password && open:
		return wrongPasswordUndecided
	case judged && !a.password:
		return judgesWrongPassword
	case a.rhythm == accepted && open:
		return judgesUndecided
	case a.rhythm == accepted && !before.passed():
		return judgesFailed
	}
	return sound
}
