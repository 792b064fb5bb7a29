package install

import (
	"path"
	"regexp"
	"slices"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

var (
	// serviceName is what libpam can be asked for, since it lowers the case, and
	// what can stand in a PAM line.
	serviceName = regexp.MustCompile(`^[^.\-A-Z\s\pC/#\\\[][^A-Z\s\pC/#\\]*$`)
	// copyName is how package managers and admins name a copy of a file.
	copyName = regexp.MustCompile(
		`^(.+)(\.(dpkg-\w+|ucf-\w+|rpm(new|save|orig)|pac(new|save)|pam-old|bak|old|orig)|~)$`)
)

// pamFiles tells services from the files that are only parts of them.
type pamFiles struct {
	names     []string                   // names are those of all files, except for backup copies.
	includers map[string][]pamstack.Line // includers holds the lines that include each file, by its name.
	parts     map[string]bool
}

// readPAMFiles classes the files by what includes them. A part is included by
// a known program's service, by another part, or by several files. One that a
// single unknown service includes may well be a program's too, so it stays a service.
func readPAMFiles(d *draft.Draft) (pamFiles, error) {
	paths, err := pamstack.Files(d)
	f := pamFiles{includers: map[string][]pamstack.Line{}, parts: map[string]bool{pamstack.Other: true}}
	for _, file := range paths {
		name := path.Base(file)
		if copied := copyName.FindStringSubmatch(name); copied == nil || !hasFile(d, copied[1]) {
			f.names = appendNew(f.names, name)
		}
	}
	for _, name := range f.names {
		file, text, _ := pamstack.Find(d, name)
		for _, l := range pamstack.Parse(file, text) {
			included := path.Base(l.Target)
			known := slices.ContainsFunc(f.includers[included], func(by pamstack.Line) bool { return by.Path == file })
			if l.Kind != pamstack.Module && (l.Type == "auth" || l.Type == "") && included != name && !known {
				f.includers[included] = append(f.includers[included], l)
			}
		}
	}
	isAnchor := func(l pamstack.Line) bool {
		by := path.Base(l.Path)
		return f.parts[by] || hostOf(by) != unknownHost
	}
	for grown := true; grown; {
		grown = false
		for name, by := range f.includers {
			if !f.parts[name] && hostOf(name) == unknownHost && (len(by) > 1 || slices.ContainsFunc(by, isAnchor)) {
				f.parts[name], grown = true, true
			}
		}
	}
	return f, err
}

// serviceNames lists the services that have a file or an installed program, and
// their companions.
func serviceNames(d *draft.Draft) ([]string, error) {
	f, err := readPAMFiles(d)
	names := slices.DeleteFunc(f.names, func(name string) bool {
		return f.parts[name] || isSmartcardChoice(name) || !serviceName.MatchString(name)
	})
	for name := range programs {
		if installed(d, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		others, _ := companionsOf(d, name) // The error is reported with the service itself.
		names = append(names, slices.DeleteFunc(others, func(other string) bool { return neverUsed(d, other) })...)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
