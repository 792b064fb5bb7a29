package install

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"keyprint/config"
	"keyprint/install/draft"
)

// CheckConfig checks a config file before it is put in place.
func CheckConfig(file string) Report {
	var r Report
	// A missing file is caught here, because config.Load takes it to mean the defaults, as a login must.
	if _, err := os.Stat(file); r.failed("config", err) {
		return r
	}
	c, err := config.Load(file)
	if !r.failed("config", err) {
		r.checkConfigServices(machine(), c)
	}
	if r.Faults == 0 {
		r.add(OK, "config", file+" is valid", "")
	}
	return r
}

// checkConfigServices finds settings that miss the service that they were meant for.
func (r *Report) checkConfigServices(d *draft.Draft, c config.Config) {
	services, _ := serviceNames(d)
	for _, name := range lowered(c.Services()) {
		// One config may serve machines with different programs, so a known name is no slip.
		if !slices.Contains(services, name) && hostOf(name) == unknownHost {
			r.add(Fault, "config", fmt.Sprintf("%q is no PAM service here, so its setting does nothing", name),
				`correct the name, or take it out; "keyprint status" lists the services`)
		}
	}
	named := lowered(c.RequireReleases)
	if !slices.Contains(named, "sudo") {
		return
	}
	others, _ := companionsOf(d, "sudo")
	for _, name := range others {
		if !slices.Contains(config.Companions["sudo"], name) && !slices.Contains(named, name) {
			detail := "sudoers sends some logins through the service " + name + ", where releases are not required"
			r.add(Fault, "config", detail, "add "+name+" to require_releases")
		}
	}
}

// lowered returns service names as libpam reads them, each once.
func lowered(names []string) (services []string) {
	for _, name := range names {
		services = appendNew(services, strings.ToLower(name))
	}
	return services
}
