package sshd

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/pam/host/sshdconfig"
)

// ownService is the PAM service that `keyprint enable sshd` guards.
const ownService = "sshd"

// checkBypass returns a way in by password that does not meet a guarded stack,
// for anyone who is enrolled. doc.go lists the ways.
func (s Server) checkBypass(d *draft.Draft, c config) error {
	unguarded := func(service string) bool { return !s.guardsStack(d, service) }
	forAnyone := c.bypass(unguarded)
	if forAnyone == nil || !slices.ContainsFunc(c, directive.scoped) {
		return forAnyone
	}
	names, err := enrolledUsers()
	if err != nil || len(names) == 0 {
		return forAnyone
	}
	for _, name := range names {
		theirs, err := s.forUser(c, name)
		if err == nil {
			err = theirs.bypass(unguarded)
		}
		if err != nil {
			return fmt.Errorf("for %q, %w", name, err)
		}
	}
	return nil
}

func (s Server) guardsStack(d *draft.Draft, service string) bool {
	// This is how libpam reads the name.
	stack, err := pamstack.Load(d, strings.ToLower(path.Base(service)), "auth")
	return err == nil && stack.NamesKeyprint() && stack.Check() == nil
}

func (c config) bypass(unguarded func(service string) bool) error {
	const cure = `set it to "no", for everyone or in a Match block for all who are enrolled, or use --gate instead`
	for _, conn := range c.connections() {
		// open holds, for each method that needs only the password, why it meets no guard.
		open := map[string]error{}
		if gssapi := c.setting(keyGSSAPI, conn); gssapi.yes() {
			open["gssapi-with-mic"] = fmt.Errorf("%s: GSSAPIAuthentication takes a ticket that the password alone "+
				"gets from kinit; %s", gssapi.where(), cure)
			open["gssapi-keyex"] = open["gssapi-with-mic"]
		}
		service := c.setting(keyService, conn)
		if c.usesPAM() && service.word() != ownService && unguarded(service.word()) {
			err := fmt.Errorf("%s: sshd uses the PAM service %q, which is not guarded; "+
				"make it use sshd, or enable that service first", service.where(), service.word())
			if c.prompts(conn) {
				open["keyboard-interactive"] = err
			}
			if c.on(keyPassword, conn) {
				open["password"] = err
			}
		}
		switch kerberos := c.setting(keyKerberos, conn); {
		case !c.on(keyPassword, conn):
		case kerberos.yes():
			open["password"] = fmt.Errorf("%s: KerberosAuthentication checks passwords without PAM; %s",
				kerberos.where(), cure)
		case !c.usesPAM():
			open["password"] = fmt.Errorf(`%s: UsePAM is off, so sshd checks passwords past this stack; `+
				`set "UsePAM yes"`, c.setting(keyUsePAM, conn).where())
		}
		if err := suffices(c.setting(keyMethods, conn), open); err != nil {
			return err
		}
	}
	return nil
}

// suffices returns the error of an open method, if AuthenticationMethods has a
// list that asks for nothing but open ones.
func suffices(methods directive, open map[string]error) error {
	lists := sshdconfig.Words(methods.value)
	if slices.Contains(lists, "any") {
		lists = slices.Sorted(maps.Keys(open))
	}
	for _, list := range lists {
		var reason error
		for method := range strings.SplitSeq(list, ",") {
			// A method may name a device, as in keyboard-interactive:pam.
			method, _, _ = strings.Cut(method, ":")
			reason = open[method]
			if reason == nil {
				break
			}
		}
		if reason != nil {
			return reason
		}
	}
	return nil
}
