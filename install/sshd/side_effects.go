package sshd

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// The checks in this file find users whom a switch to PAM and keyboard-interactive would hurt.

// unlockers keep the password from authentication until the session opens, to
// unlock something with it. sshd runs keyboard-interactive in a process that ends
// in between, and clients prefer that method once it is offered.
var unlockers = []string{
	"pam_mount.so", "pam_fscrypt.so", "pam_zfs_key.so", "pam_e4crypt.so", "pam_cifscreds.so",
	"pam_gnome_keyring.so", "pam_gnupg.so", "pam_ssh.so",
}

// checkUnlockers refuses a stack with such a module, if the password method serves it today.
func (c config) checkUnlockers(d *draft.Draft) error {
	if !slices.ContainsFunc(c.connections(), func(conn connection) bool { return c.on(keyPassword, conn) }) {
		return nil
	}
	auth, _ := pamstack.Load(d, ownService, "auth")
	session, _ := pamstack.Load(d, ownService, "session")
	for _, line := range auth {
		module := path.Base(line.Target)
		unlocks := func(later pamstack.StackedLine) bool {
			forOtherServices := func(arg string) bool {
				return strings.HasPrefix(arg, "only_if=") && !strings.Contains(arg, ownService)
			}
			return path.Base(later.Target) == module && !slices.ContainsFunc(later.Args, forOtherServices)
		}
		if slices.Contains(unlockers, module) && slices.ContainsFunc(session, unlocks) {
			return fmt.Errorf("%s: %s unlocks with the password, which sshd loses after keyboard-interactive, "+
				`for every user; leave sshd's stack unguarded and use "keyprint enable sshd --gate GROUP", `+
				`or take the module out of that stack`,
				line.Where(), module)
		}
	}
	return nil
}

// checkLocked refuses to switch PAM on while an account relies on sshd's own
// rule that a locked password stops keys too. PAM has no such rule.
func checkLocked(d *draft.Draft) error {
	const name, hash, expiry = 0, 1, 7 // These are fields of shadow(5).
	shadow, _ := d.Read("/etc/shadow")
	today := int(time.Now().Unix() / (24 * 60 * 60))
	for line := range strings.Lines(shadow.Text) {
		fields := strings.Split(line, ":")
		if len(fields) <= expiry || !strings.HasPrefix(fields[hash], "!$") {
			continue
		}
		if day, err := strconv.Atoi(fields[expiry]); err != nil || day < 0 || day > today {
			return fmt.Errorf("the password of %q is locked, which stops their keys only while UsePAM is off; "+
				`expire the account with "chage -E 0", or set "UsePAM yes" yourself`, fields[name])
		}
	}
	return nil
}
