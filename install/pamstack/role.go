package pamstack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"keyprint/install/draft"
)

// ModuleName is keyprint's PAM module.
const ModuleName = "pam_keyprint.so"

// role is what an auth module does, as far as guarding goes.
type role uint8

const (
	// factor proves who someone is by other means than the password. A module
	// that is not known here counts as one, which is the cautious guess.
	factor    role = iota
	password       // A password module checks PAM_AUTHTOK.
	condition      // A condition looks at the account or the machine, and asks nothing.
	quiet          // A quiet module changes nothing if it runs during a failed attempt.
	keyprint
)

var roles = func() map[string]role {
	known := map[string]role{}
	for r, names := range map[role]string{
		password: "unix unix2 sss ldap krb5 winbind systemd_home userdb extrausers tcb pwdfile mysql pgsql",
		condition: "rootok wheel succeed_if localuser usertype nologin securetty shells access time listfile " +
			"sepermit selinux_permit faillock tally2 echo warn issue lastlog",
		quiet:    "env faildelay group cap permit deny gnome_keyring kwallet5 kwallet6 oo7",
		keyprint: "keyprint",
	} {
		for name := range strings.FieldsSeq(names) {
			known[name] = r
		}
	}
	return known
}()

// name returns "unix" for pam_unix.so, wherever it lies.
func (l Line) name() string {
	return strings.TrimSuffix(strings.TrimPrefix(path.Base(l.Target), "pam_"), ".so")
}

func (l Line) has(arg string) bool { return slices.Contains(l.Args, arg) }

func (l Line) role() role {
	if l.Kind != Module {
		return quiet
	}
	if l.wantsSmartcard() {
		return factor
	}
	return roles[l.name()]
}

// wantsSmartcard recognizes pam_sss where it is set up for a smartcard. In
// authselect's switchable-auth, allow_missing_name is no sign of that: there the
// module offers every method of SSSD's, and the password among them.
func (l Line) wantsSmartcard() bool {
	return l.has("try_cert_auth") || l.has("require_cert_auth") ||
		l.has("allow_missing_name") && path.Base(l.Path) != "switchable-auth"
}

// configEntry matches a line that is neither blank nor a comment.
var configEntry = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)

// permitsNobody says whether the line runs pam_sepermit while that module's list
// is empty, as it is when installed. Red Hat also calls it pam_selinux_permit.
func (l Line) permitsNobody(d *draft.Draft) bool {
	if l.name() != "sepermit" && l.name() != "selinux_permit" || len(l.Args) > 0 {
		return false
	}
	list, err := d.Read("/etc/security/sepermit.conf")
	return err == nil && !configEntry.MatchString(list.Text)
}

// is says whether the line runs keyprint's module in the given mode.
func (l Line) is(mode string) bool { return l.role() == keyprint && l.has(mode) }

// optional says whether the line only adds to a success that others decide.
func (l Line) optional() bool {
	return l.Control[AuthErr] == actIgnore && (l.Control[Success] == actOK || l.Control[Success] == actIgnore)
}

// outcomes returns one code for each different thing that the line's module can
// make libpam do, for any name or only for a user whom NSS knows.
func (l Line) outcomes(knownUser bool) []Code {
	switch l.name() {
	case "permit":
		return []Code{Success}
	case "deny":
		return []Code{AuthErr}
	}
	if l.neverSucceeds {
		return []Code{Ignore, AuthErr}
	}
	codes := []Code{Success, AuthErr}
	// AuthErr's action is drawn twice, to tell whose failure ends up as the result.
	var seen []Action
	for code := range incomplete {
		if !code.passed() && code != Ignore && code != AuthErr && !slices.Contains(seen, l.Control[code]) {
			codes, seen = append(codes, code), append(seen, l.Control[code])
		}
	}
	if l.role() == password || l.role() == factor {
		codes = append(codes, NewAuthtokReqd)
	}
	if l.canIgnore(knownUser) {
		codes = append(codes, Ignore)
	}
	return codes
}

// canIgnore says whether the module can return PAM_IGNORE. Assuming so is the
// cautious guess, but it refuses sound stacks; the exceptions are from the
// modules' source.
func (l Line) canIgnore(knownUser bool) bool {
	switch l.name() {
	case "unix", "extrausers": // The second is a copy of the first.
		return false
	case "sss", "ldap", "krb5", "userdb":
		return slices.ContainsFunc(l.Args, func(arg string) bool {
			return strings.HasPrefix(arg, "ignore_") && arg != "ignore_root" || arg == "unknown_ok"
		})
	case "faillock":
		return !knownUser || l.has("authfail")
	}
	return true
}

// TakesPassword says whether the stack has a module that checks a password.
func (s Stack) TakesPassword() bool {
	return slices.ContainsFunc(s, func(line StackedLine) bool { return line.role() == password })
}

// Demands says whether the site's own lines run a line's module.
func (s Stack) Demands(l Line) bool {
	return slices.ContainsFunc(s, func(line StackedLine) bool {
		return line.Kind == Module && !line.own() && line.name() == l.name()
	})
}

// NamesKeyprint says whether the stack has any line of keyprint's module.
func (s Stack) NamesKeyprint() bool { return s.KeyprintFile() != "" }

// KeyprintFile returns the file that holds the stack's first line of keyprint's module.
func (s Stack) KeyprintFile() string {
	for _, line := range s {
		if line.role() == keyprint {
			return line.Path
		}
	}
	return ""
}

// Fallback returns the module, with its arguments, that verify hands over to.
// It is "" if the fallback is a recovery code.
func (s Stack) Fallback() string { return s.fallbackLine().call() }

func (s Stack) fallbackLine() Line {
	handedOver := false
	for _, stacked := range s {
		if handedOver && stacked.role() == factor {
			return stacked.Line
		}
		handedOver = handedOver || stacked.is("fallback=pam")
	}
	return Line{}
}

// asksOnDevice says whether a module puts no question through PAM, and yet
// cannot say yes unless the user has answered a reader or a key.
func (l Line) asksOnDevice() bool {
	return l.name() == "fprintd" || l.name() == "u2f" && !l.has("nouserok")
}

// DistrustsDevice says whether the fallback asks on a device, while confirm
// takes a yes only after a question. The user is then asked for a code as well.
func (s Stack) DistrustsDevice() bool {
	return s.fallbackLine().asksOnDevice() &&
		!slices.ContainsFunc(s, func(line StackedLine) bool { return line.is("device") })
}

// call returns the module and its arguments as they would be written.
func (l Line) call() string {
	fields := []string{l.Target}
	for _, arg := range l.Args {
		if arg == "" || arg[0] == '[' || strings.ContainsFunc(arg, isBlank) {
			arg = "[" + strings.ReplaceAll(arg, "]", `\]`) + "]"
		}
		fields = append(fields, arg)
	}
	return strings.Join(fields, " ")
}

// AsksAgain returns the password modules that prompt although capture has the
// password already.
func (s Stack) AsksAgain() []Line {
	var lines []Line
	for _, stacked := range s {
		if slices.Contains([]string{"krb5", "ldap", "winbind"}, stacked.name()) &&
			!stacked.has("try_first_pass") && !stacked.has("use_first_pass") && !stacked.has("force_first_pass") {
			lines = append(lines, stacked.Line)
		}
	}
	return lines
}
