package install

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"keyprint/account/users"
	"keyprint/capture/seat"
	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// host is what the program behind a PAM service can do for a login.
type host uint8

const (
	unknownHost host = iota
	timed            // A timed host prompts where keyprint can time the keys.
	untimed          // An untimed host gives no timings, but can ask for the fallback.
	oneQuestion      // A oneQuestion host gives the password as its answer to every prompt.
	locker           // A locker runs as the user, and there the module does nothing.
	noLogin          // A noLogin host includes the password stack, but gives no one a session.
)

// ownService is the PAM service through which enrolment checks passwords.
const ownService = "keyprint"

var hosts = func() map[string]host {
	known := map[string]host{}
	for h, names := range map[host]string{
		timed:   "login remote su su-l sudo sudo-i sshd doas",
		untimed: polkitService + " cockpit " + gdmSmartcard,
		oneQuestion: "xrdp-sesman sddm plasmalogin dovecot imap pop pop3 sieve smtp smtp.postfix smtp.sendmail exim " +
			"vsftpd proftpd pure-ftpd ftp cups postgresql nginx apache2 httpd squid radiusd samba ppp",
		noLogin: "atd chfn chpasswd chsh cron crond newusers passwd systemd-user " +
			"chage chgpasswd groupmems " + ownService,
	} {
		for name := range strings.FieldsSeq(names) {
			known[name] = h
		}
	}
	return known
}()

var lockerName = regexp.MustCompile(
	`^((sway|i3|hypr|gtk|way|v|s|x)lock|.*screensaver|kde|kscreenlocker|lxqt-screenlock)$`)

func hostOf(service string) host {
	switch {
	case lockerName.MatchString(service):
		return locker
	case seat.IsGreeter(service):
		return timed
	}
	return hosts[service]
}

// caveat says what a guard costs enforced users at this host, or "".
func (h host) caveat() string {
	switch h {
	case untimed:
		return "it gives no timings, so enforced users need the fallback each time"
	case unknownHost:
		return "unless it prompts on a terminal, enforced users need the fallback each time, " +
			"and cannot get in at all if it can ask only one question"
	default:
		return ""
	}
}

var (
	errLocker = errors.New("a screen locker runs as the user, so it cannot read profiles or be timed; " +
		"log out instead where that matters")
	errOneQuestion = errors.New("it cannot be timed and can ask only one question, " +
		"so enforced users could never give a code; switch it off, or keep their group out with " +
		`"auth requisite pam_succeed_if.so user notingroup GROUP" in its file`)
)

// checkHost returns why a guard on a service would lock someone out, or nil.
func checkHost(d *draft.Draft, service string) error {
	switch {
	case hostOf(service) == oneQuestion:
		return errOneQuestion
	case service == polkitService:
		return checkPolkitSandbox(d)
	case hostOf(service) == unknownHost: // The known programs admit only users who have an account.
		return checkVirtualUsers(d, service)
	}
	return nil
}

// checkVirtualUsers refuses a stack that admits users who have no account.
func checkVirtualUsers(d *draft.Draft, service string) error {
	stack, _ := pamstack.LoadService(d, service, "auth")
	admitter, found := stack.AdmitsVirtualUsers(!users.OnlyFiles())
	if !found {
		return nil
	}
	return pamstack.Refusal{
		Line:   admitter,
		Reason: admitter.Target + " can admit users who have no account here, and a guard would lock them out",
		Cure: "give them accounts or a service of their own; once all users have accounts, start this " +
			`service's file with "auth requisite pam_succeed_if.so quiet uid >= 0"`,
	}
}

// programs are those that can be installed with no PAM file, as Debian's
// opendoas and sudo-rs are. libpam then gives them the service "other".
var programs = map[string][]string{
	"login":       {"/bin/login"},
	"su":          {"/bin/su"},
	"sudo":        {"/usr/bin/sudo", "/usr/bin/sudo-rs", "/usr/local/bin/sudo"},
	"doas":        {"/usr/bin/doas", "/usr/local/bin/doas"},
	"sshd":        {"/usr/sbin/sshd"},
	polkitService: {"/usr/lib/polkit-1/polkit-agent-helper-1"},
}

func installed(d *draft.Draft, service string) bool {
	return slices.ContainsFunc(programs[service], d.Has)
}

// noSuchService explains a name that has neither a file nor a program.
func noSuchService(name string) error {
	if name == "gdm" || name == "gdm3" {
		return fmt.Errorf(`there is no PAM service %q; GNOME's login screen uses gdm-password`, name)
	}
	return fmt.Errorf(`there is no PAM service %q; "keyprint doctor" lists this machine's`, name)
}
