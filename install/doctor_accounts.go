package install

import (
	"fmt"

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
		r.add(
			Warning,
			"config",
			fmt.Sprintf(audited, c.AuditServices),
			"take them out of audit_services in "+config.Path,
		)
	default:
		r.add(OK, "config", "valid, and enforcing", "")
	}
	if c.NewPlaces == config.AskFallback && !pamhost.HasLogind() {
		r.add(
			Warning,
			"places",
			"there is no logind, so su, sudo and doas cannot tell one remote session from another: "+
				`they all come from the place "unknown"`,
			"install libpam-systemd, or elogind",
		)
	}
}

func (r *Report) checkStore() {
	c, _ := config.Current() // checkConfig reports a fault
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
