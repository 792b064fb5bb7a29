package install

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// recordFile lists what was enabled. No login reads it. It lets doctor miss a
// guard that a package upgrade has taken away without a trace.
const recordFile = "/etc/keyprint/guarded"

const recordHeader = `# Written by "keyprint enable" and "keyprint disable": each guarded service, and
# any fallback module. "keyprint doctor" reports those that no longer hold.
`

// gateEntry stands in the record for the SSH gate. No service has such a name.
const gateEntry = "--gate"

// record maps each enabled service to its fallback module or "", and gateEntry to its group.
type record map[string]string

// readRecord returns what was enabled.
func readRecord(d *draft.Draft) record {
	c, _ := d.Read(recordFile)
	r := record{}
	for line := range strings.Lines(c.Text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == gateEntry || serviceName.MatchString(name) {
			r[name] = value
		}
	}
	return r
}

func (r record) write(d *draft.Draft) error {
	if len(r) == 0 {
		return d.Set(recordFile, draft.Content{})
	}
	text := recordHeader
	for _, name := range slices.Sorted(maps.Keys(r)) {
		text += strings.TrimSpace(name+" "+r[name]) + "\n"
	}
	return d.Set(recordFile, draft.Text(text))
}

// add notes a service as its stack stands. The module's arguments are left
// out, since they may hold a secret.
func (r record) add(name string, stack pamstack.Stack) {
	r[name], _, _ = strings.Cut(stack.Fallback(), " ")
}

// recordEnabled adds the services to the record, and the gate if there is one.
func recordEnabled(d *draft.Draft, services []string, gate string) error {
	r := readRecord(d)
	for _, name := range services {
		stack, _ := pamstack.LoadService(d, name, "auth")
		r.add(name, stack)
	}
	if group := cmp.Or(gate, sshd.System.GateGroup(d)); group != "" {
		r[gateEntry] = group
	}
	return r.write(d)
}

// recordDisabled removes entries from the record.
func recordDisabled(d *draft.Draft, entries []string) error {
	r := readRecord(d)
	maps.DeleteFunc(r, func(name, _ string) bool { return slices.Contains(entries, name) })
	return r.write(d)
}

// replacedName is how a package manager names the edited file that it replaced.
var replacedName = regexp.MustCompile(`^(.+)\.(dpkg-old|dpkg-bak|ucf-old|rpmsave|rpmorig|pacsave)$`)

// replacedCopies returns the files that package managers have put aside, by service.
func replacedCopies(d *draft.Draft) map[string][]string {
	copies := map[string][]string{}
	files, _ := d.List(pamstack.Dir)
	for _, file := range files {
		if m := replacedName.FindStringSubmatch(path.Base(file)); m != nil && hasFile(d, m[1]) {
			copies[m[1]] = append(copies[m[1]], file)
		}
	}
	return copies
}

// has says whether a service, or gateEntry, was enabled.
func (r record) has(name string) bool {
	_, has := r[name]
	return has
}
