package pamstack

import (
	"fmt"
	"slices"
)

// Refusal says why a stack cannot be guarded, or is not.
type Refusal struct {
	Line         Line
	Reason, Cure string

	final bool // No other way of editing the stack would do better.
}

func (r Refusal) Error() string { return fmt.Sprintf("%s: %s; %s", r.Line.Where(), r.Reason, r.Cure) }

// flaw is a rule that a finished attempt broke.
type flaw uint8

const (
	sound flaw = iota
	noticed
	otherProof
	admitsFailed
	skipsVerify
	needsNoPassword
	wrongPasswordUndecided
	judgesWrongPassword
	judgesFailed
	judgesUndecided
)

const rewrite = `"keyprint enable" writes lines that work`

// explain finds the line to blame for a flaw, in the scenario that showed it.
func (c Comparison) explain(f flaw, a attempt, s Scenario) Refusal {
	// last returns the last line of the walk that matches, or else its very last.
	last := func(match func(StackedLine, Code) bool) Line {
		for _, v := range slices.Backward(s.After.Visits) {
			if match(c.After[v.Index], v.Code) {
				return c.After[v.Index].Line
			}
		}
		if len(s.After.Visits) == 0 {
			return c.After[0].Line
		}
		return c.After[s.After.Visits[len(s.After.Visits)-1].Index].Line
	}
	refuse := func(l Line, reason, cure string) Refusal {
		return Refusal{Line: l, Reason: l.Target + " " + reason, Cure: cure}
	}
	check := last(func(s StackedLine, _ Code) bool { return s.role() == password })
	admitter := last(func(s StackedLine, code Code) bool {
		return !s.own() && code.passed() && s.Control[code] != actIgnore
	})
	switch f {
	case noticed:
		return refuse(last(func(s StackedLine, code Code) bool { return !s.own() && s.Control[code].steers() }),
			"steers the stack so that, with keyprint's lines in it, users who are not enrolled would notice a change",
			"write this part with required, requisite and sufficient, in place of jumps and resets")
	case otherProof:
		return otherProofRefusal(c.After[a.otherProof-1].Line)
	case admitsFailed:
		return refuse(last(func(s StackedLine, code Code) bool { return s.own() && s.Control[code] != actIgnore }),
			"lets in an attempt that the other modules fail", rewrite)
	case skipsVerify:
		return refuse(admitter, "can let an enforced user in without passing verify",
			"put this line in a substack, between capture and a verify whose failure counts")
	case needsNoPassword:
		return refuse(admitter, "lets someone in without the right password, which leaves no rhythm to check",
			"make the password's line requisite, or make this one sufficient and move it above the password")
	case wrongPasswordUndecided:
		return refuse(check, "can end without the right password, and then no line fails the stack",
			`end the stack with "auth required pam_deny.so", or make this line required`)
	case judgesWrongPassword:
		return refuse(check, "does not end the stack, so verify runs although the password was wrong",
			"make this line requisite, or let keyprint enable write the guard")
	case judgesUndecided:
		return refuse(check,
			"can take the right password while no line counts as a success, so verify would learn from a failed login",
			`add "auth required pam_permit.so" below the line that ends the stack on a wrong password`)
	case judgesFailed, sound:
	}
	return refuse(c.demanded(s), "is another demanded module, and verify runs although it has not passed",
		"move it above verify or the waived module, and make it requisite")
}

// demanded returns the line that failed the old stack.
func (c Comparison) demanded(s Scenario) Line {
	i := slices.IndexFunc(s.Before.Visits, func(v Visit) bool {
		action := c.Before[v.Index].Control[v.Code]
		return action == actBad || action == actDie
	})
	if i < 0 {
		i = len(s.Before.Visits) - 1
	}
	return c.Before[s.Before.Visits[i].Index].Line
}

func otherProofRefusal(l Line) Refusal {
	cure := "make it an added factor, or take it out of this stack"
	switch l.name() {
	case "fprintd":
		cure += " (authselect disable-feature with-fingerprint, or pam-auth-update)"
	case "sss":
		cure += " (authselect disable-feature with-smartcard)"
	}
	return Refusal{l, l.call() + " can succeed without the password, which leaves no rhythm to check", cure, true}
}
