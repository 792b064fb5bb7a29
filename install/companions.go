package install

import (
	"fmt"
	"slices"
	"strings"

	"keyprint/config"
	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// companionsOf returns the further services through which a service's program
// takes a password, with or without a file. Even with an error, it returns
// those that it knows.
func companionsOf(d *draft.Draft, service string) (names []string, err error) {
	if service == "sudo" {
		names, err = sudoersServices(d)
	}
	var found []string
	for _, name := range slices.Concat(config.Companions[service], names) {
		// gdm offers only the services that have a file.
		if name == service || service == gdmPassword && !hasFile(d, name) {
			continue
		}
		stack, faulty := pamstack.LoadService(d, name, "auth")
		if faulty != nil || stack.TakesPassword() || stack.NamesKeyprint() {
			found = appendNew(found, name)
		}
	}
	return found, err
}

// neverUsed says whether a companion is one that today's program never asks for.
// "login -h" uses remote in util-linux, but not in shadow. enable guards it all
// the same, since Debian 13 swaps the one for the other.
func neverUsed(d *draft.Draft, service string) bool {
	if service != "remote" || hasFile(d, service) {
		return false
	}
	login, err := d.Read("/bin/login")
	return err == nil && !strings.Contains(login.Text, "remote\x00")
}

// checkCompanions returns why a program does not keep the promise of its guarded service, or nil.
func checkCompanions(d *draft.Draft, service string) error {
	names, err := companionsOf(d, service)
	for _, name := range names {
		if !neverUsed(d, name) && checkGuard(d, name) != nil {
			return fmt.Errorf("%s also takes a password through the service %s, which is not guarded", service, name)
		}
	}
	return err
}

// mainService returns the service that name is a companion of, or else name.
func mainService(d *draft.Draft, name string) string {
	for main, others := range config.Companions {
		if slices.Contains(others, name) {
			return main
		}
	}
	if hostOf(name) == unknownHost {
		if named, _ := sudoersServices(d); slices.Contains(named, name) {
			return "sudo"
		}
	}
	return name
}

// withCompanions checks the names, and adds their companions.
func withCompanions(d *draft.Draft, services []string) ([]string, error) {
	var all []string
	for _, name := range services {
		if err := checkName(d, name); err != nil {
			return nil, err
		}
		others, err := companionsOf(d, name)
		if err != nil {
			return nil, err
		}
		all = appendNew(appendNew(all, name), others...)
	}
	return all, nil
}

func appendNew(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// checkName makes sure that a name is one that some program asks libpam for.
func checkName(d *draft.Draft, name string) error {
	if !serviceName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a PAM service; name a file in %s, such as sudo", name, pamstack.Dir)
	}
	if hasFile(d, name) || installed(d, mainService(d, name)) {
		return nil
	}
	return noSuchService(name)
}

func hasFile(d *draft.Draft, service string) bool {
	file, _, _ := pamstack.Find(d, service)
	return file != ""
}
