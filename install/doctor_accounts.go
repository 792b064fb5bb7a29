package install

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/store"
	"keyprint/admin"
	"keyprint/config"
	pamhost "keyprint/pam/host"
)

func (r *Report) checkConfig() {
	c, err := config.Current()
	switch {
	case err != nil:
		r.add(Fault, "config", err.Error(), "mend it; until then the last good config holds")
	case c.Mode == config.Audit:
		r.add(Warning, "config", "the machine is in audit mode, so no one is refused",
			`set mode = "enforce" in `+config.Path)
	case len(c.AuditServices) > 0:
		const audited = "the services %q only audit, so the password alone gets in there"
		r.add(Warning, "config", fmt.Sprintf(audited, c.AuditServices),
			"take them out of audit_services in "+config.Path)
	default:
		r.add(OK, "config", "valid, and enforcing", "")
	}
	if c.NewPlaces == config.AskFallback {
		r.checkSessions()
	}
}

// checkSessions warns of a machine on which root cannot trace where a session began.
func (r *Report) checkSessions() {
	const result = `, so su, sudo and doas cannot tell one remote session from another: ` +
		`they all come from the place "unknown"`
	switch {
	case !pamhost.HasLogind():
		r.add(Warning, "places", "there is no logind"+result, "install libpam-systemd, or elogind")
	case !tellsLogind("/etc/pam.d", "/usr/lib/pam.d"):
		r.add(Warning, "places", "no PAM stack tells logind of its sessions"+result,
			"install libpam-systemd, or add pam_systemd.so to the session stacks")
	}
}

var logindModule = regexp.MustCompile(`(?m)^[^#\n]*\bpam_(systemd|elogind)\.so\b`)

// tellsLogind reports whether a stack for logins, in one of the directories, opens a session with logind.
func tellsLogind(dirs ...string) bool {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A directory that is missing has no stacks.
		for _, entry := range entries {
			// These two name the module whether or not it is installed, and serve no login.
			if name := entry.Name(); name == "systemd-user" || name == "runuser-l" {
				continue
			}
			if text, _ := os.ReadFile(filepath.Join(dir, entry.Name())); logindModule.Match(text) {
				return true
			}
		}
	}
	return false
}

func (r *Report) checkStore() {
	c, _ := config.Current() // A broken config is reported by checkConfig.
	ad := admin.OnDisk(store.System)
	ad.Policy = c.Policy("")
	h := ad.Check()
	for _, warning := range h.Warnings {
		r.add(Warning, "store", warning, "")
	}
	for _, err := range h.Faults {
		r.failed("store", err)
	}
	switch {
	case len(h.Faults) > 0:
	case h.Unlisted > 0:
		const lacking = "%s/enforced lacks %d enforced users, who would go unguarded if the store went missing"
		r.add(Warning, "store", fmt.Sprintf(lacking, store.System.Etc, h.Unlisted),
			`make it writable, and run "keyprint tidy"`)
	case h.Profiles+h.Groups == 0 && inFleet():
	case h.Profiles+h.Groups == 0:
		r.add(Warning, "store", "no one is enrolled, so no one is protected", "keyprint enroll USER")
	default:
		r.add(OK, "store", fmt.Sprintf("sound; profiles: %d, enrolling groups: %d", h.Profiles, h.Groups), "")
	}
}

func inFleet() bool {
	member, err := fleet.Membership()
	return member != nil || err != nil
}

func rootEnrolled() bool {
	p, err := store.System.Read(account.Owner{Name: "root"})
	return err != nil || p.Account.Exists()
}
