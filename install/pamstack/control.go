package pamstack

import (
	"fmt"
	"strconv"
	"strings"
)

// Code is what a module returns. The values are libpam's.
type Code uint8

// These are the codes that the model tells apart by name.
const (
	Success         Code = 0
	PermDenied      Code = 6
	AuthErr         Code = 7
	AuthinfoUnavail Code = 9
	userUnknown     Code = 10
	NewAuthtokReqd  Code = 12
	ConvErr         Code = 19
	Ignore          Code = 25
	abort           Code = 26
	incomplete      Code = 31
)

var codeNames = [...]string{
	"success", "open_err", "symbol_err", "service_err", "system_err", "buf_err",
	"perm_denied", "auth_err", "cred_insufficient", "authinfo_unavail", "user_unknown",
	"maxtries", "new_authtok_reqd", "acct_expired", "session_err", "cred_unavail",
	"cred_expired", "cred_err", "no_module_data", "conv_err", "authtok_err",
	"authtok_recover_err", "authtok_lock_busy", "authtok_disable_aging", "try_again",
	"ignore", "abort", "authtok_expired", "module_unknown", "bad_item", "conv_again",
	"incomplete",
}

// String returns the code's name in a control field.
func (c Code) String() string { return codeNames[c] }

// passed says whether a module accepted what it was given. An expired password is still the right one.
func (c Code) passed() bool { return c == Success || c == NewAuthtokReqd }

// Action is what libpam does with a code. A positive action jumps over that many lines.
type Action int16

const (
	actUnset Action = -iota
	actIgnore
	actOK
	actDone
	actBad
	actDie
	actReset
)

// steers says whether the action decides which line runs next, or takes back what earlier ones did.
func (a Action) steers() bool { return a > 0 || a == actDone || a == actDie || a == actReset }

var actionNames = map[string]Action{
	"ignore": actIgnore, "ok": actOK, "done": actDone, "bad": actBad, "die": actDie, "reset": actReset,
}

// Control gives the action for each code.
type Control [len(codeNames)]Action

var keywords = map[string]string{
	"required":   "success=ok new_authtok_reqd=ok ignore=ignore default=bad",
	"requisite":  "success=ok new_authtok_reqd=ok ignore=ignore default=die",
	"optional":   "success=ok new_authtok_reqd=ok default=ignore",
	"sufficient": "success=done new_authtok_reqd=done default=ignore",
}

// parseControl reads a control field that has lost its brackets.
func parseControl(field string) (Control, error) {
	if pairs, ok := keywords[strings.ToLower(field)]; ok {
		field = pairs
	}
	var c Control
	words := strings.FieldsFunc(strings.ReplaceAll(field, "=", " = "), isBlank)
	for ; len(words) > 0; words = words[3:] {
		if len(words) < 3 || words[1] != "=" || !c.set(words[0], words[2]) {
			return Control{}, fmt.Errorf("%q is not a control", field)
		}
	}
	c.set("default", "bad")
	return c, nil
}

// set applies one pair, and says whether it is valid.
func (c *Control) set(code, action string) bool {
	act, ok := actionNames[action]
	if !ok {
		jump, err := strconv.ParseUint(action, 10, 15)
		if err != nil || jump == 0 {
			return false
		}
		act = Action(jump)
	}
	for i, name := range codeNames {
		if name == code {
			c[i] = act
			return true
		}
		if code == "default" && c[i] == actUnset {
			c[i] = act
		}
	}
	return code == "default"
}
