package install

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"keyprint/account/fleet"
	"keyprint/install/draft"
)

const (
	// polkitService serves pkexec, run0 and the desktop's password dialogs.
	polkitService = "polkit-1"
	// From polkit 127 on, systemd runs its PAM helper as this unit.
	polkitUnit = "polkit-agent-helper@.service"

	polkitOpen = "pkexec, run0 and desktop dialogs make an administrator root on the password alone"
)

// unitDirs are systemd's. A file in a later one hides its namesake in an earlier one.
var unitDirs = []string{
	"/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system",
}

// checkPolkitSandbox fails if polkit's helper sees the store read-only. A code
// could not be struck off there, and so is not accepted.
func checkPolkitSandbox(d *draft.Draft) error {
	isStore := func(p string) bool { return path.Clean(strings.Trim(p, `"-+`)) == storeDir }
	strict, writable := "", false
	for _, file := range unitFiles(d, polkitUnit) {
		c, _ := d.Read(file)
		for i, line := range strings.Split(c.Text, "\n") {
			key, value, _ := strings.Cut(line, "=")
			switch paths := strings.Fields(value); strings.TrimSpace(key) {
			case "ProtectSystem":
				strict = ""
				if slices.Contains(paths, "strict") {
					strict = fmt.Sprintf("%s:%d", file, i+1)
				}
			case "ReadWritePaths": // An empty one resets the list.
				writable = writable && len(paths) > 0 || slices.ContainsFunc(paths, isStore)
			}
		}
	}
	if strict == "" || writable {
		return nil
	}
	return fmt.Errorf(`%s: polkit runs PAM with the store read-only, so no code could be struck off or accepted; `+
		`run "systemctl edit %s" and add "ReadWritePaths=%s -/run/keyprint -%s -%s" under [Service]`,
		strict, polkitUnit, storeDir, fleet.System.Dir, fleet.System.Run)
}

// unitFiles returns a unit's file and its drop-ins, in the order in which systemd reads them.
func unitFiles(d *draft.Draft, unit string) []string {
	var files []string
	dropIns := map[string]string{}
	for _, dir := range unitDirs {
		if file := path.Join(dir, unit); d.Has(file) {
			files = []string{file}
		}
		listed, _ := d.List(path.Join(dir, unit+".d"))
		for _, file := range listed {
			if path.Ext(file) == ".conf" {
				dropIns[path.Base(file)] = file
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}
