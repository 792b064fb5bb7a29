package install

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/config"
	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// Scope says what to take keyprint out of.
type Scope struct {
	Services []string `json:"services"`
	Gate     bool     `json:"gate"`
	All      bool     `json:"-"`
}

// String names the scope for the log.
func (s Scope) String() string {
	names := slices.Clone(s.Services)
	if s.Gate {
		names = append(names, "the SSH gate")
	}
	if s.All {
		return "all"
	}
	return strings.Join(names, ", ")
}

// PlanDisable works out the edits that take keyprint out. It needs no record,
// module or worker, and no stack that libpam can read.
func PlanDisable(s Scope) (Plan, error) {
	d := machine()
	p, err := planDisable(d, s)
	p.Changes, p.again = ordered(d), func() (Plan, error) { return PlanDisable(s) }
	return p, err
}

func planDisable(d *draft.Draft, s Scope) (Plan, error) {
	p := Plan{Scope: s}
	if s.All {
		p.incomplete = errors.Join(pamstack.UnguardAll(d), sshd.System.Disable(d), sshd.System.DisableGate(d),
			record{}.write(d))
		return p, nil
	}
	services, err := servicesToDisable(d, s.Services)
	if err != nil {
		return Plan{}, err
	}
	s.Services, s.Gate = services, s.Gate || slices.Contains(services, "sshd")
	p.Scope = s
	gated := gateReady(d) == nil && sshd.System.GateGroup(d) != ""
	if err := unguard(d, s); err != nil {
		return Plan{}, err
	}
	for _, name := range services {
		if stack, _ := pamstack.Load(d, name, "auth"); stack.NamesKeyprint() {
			return Plan{}, fmt.Errorf(`%s gets keyprint's lines from %s; disable that too, `+
				`or run "keyprint disable --all"`, name, stack.KeyprintFile())
		}
	}
	for _, name := range services {
		if main := mainService(d, name); main != name && checkGuard(d, main) == nil && checkCompanions(d, main) != nil {
			p.note(`%s is a way into %s, so doctor will report a fault until you run "keyprint disable %[2]s" too.`,
				name, main)
		}
	}
	if gated && !s.Gate && gateReady(d) != nil {
		return Plan{}, errors.New("the SSH gate relies on su, and would admit no one; add --gate to remove it too")
	}
	if gated && s.Gate && gateReady(d) == nil {
		p.note(`su, which the gate used, stays guarded until "keyprint disable su".`)
	}
	return p, nil
}

// servicesToDisable returns the named services with their companions. Unlike enable, it gets by
// without a readable sudoers, and takes the name of a service that is gone.
func servicesToDisable(d *draft.Draft, named []string) ([]string, error) {
	var all []string
	enabled := readRecord(d)
	for _, name := range named {
		if err := checkName(d, name); err != nil && (name == gateEntry || !enabled.has(name)) {
			return nil, err
		}
		all = appendNew(all, name)
		others, _ := companionsOf(d, name)
		for _, other := range slices.Concat(others, config.Companions[name]) {
			// sudoers can name another program's service, or a shared file. Those keep their guard.
			stack, _ := pamstack.Load(d, other, "auth")
			if mainService(d, other) == name && (stack.NamesKeyprint() || enabled.has(other)) {
				all = appendNew(all, other)
			}
		}
	}
	return all, nil
}

func unguard(d *draft.Draft, s Scope) error {
	var errs []error
	original := d.Clone()
	for _, name := range s.Services {
		errs = append(errs, unguardService(d, name))
	}
	disabled := slices.Clone(s.Services)
	for name := range readRecord(original) {
		before, _ := pamstack.Load(original, name, "auth")
		if after, _ := pamstack.Load(d, name, "auth"); before.NamesKeyprint() && !after.NamesKeyprint() {
			disabled = append(disabled, name) // It had its guard through an include.
		}
	}
	if slices.Contains(s.Services, "sshd") {
		errs = append(errs, sshd.System.Disable(d))
	}
	if s.Gate {
		errs, disabled = append(errs, sshd.System.DisableGate(d)), append(disabled, gateEntry)
	}
	return errors.Join(append(errs, recordDisabled(d, disabled), pamstack.UpdateShared(d))...)
}

// unguardService takes keyprint out of a service's own file. A link is not its own.
func unguardService(d *draft.Draft, name string) error {
	if name == gdmSmartcard {
		return unguardSmartcard(d)
	}
	file := path.Join(pamstack.Dir, name)
	if d.Resolve(file) != file {
		return nil
	}
	err := pamstack.Unguard(d, file)
	for _, replaced := range replacedCopies(d)[name] { // Its guard could come back with it.
		err = errors.Join(err, pamstack.Unguard(d, replaced))
	}
	return errors.Join(err, pamstack.RetireMoved(d, name))
}
