package install

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"keyprint/install/draft"
	"keyprint/install/pamproof"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// Request says what to guard.
type Request struct {
	Services []string
	// Gate is the group to put behind the SSH gate, if any.
	Gate string
	pamstack.Options
}

// PlanEnable works out the edits that guard the services, and proves them.
func PlanEnable(r Request) (Plan, error) {
	if err := preflight(r.Options); err != nil {
		return Plan{}, err
	}
	d := machine()
	p, err := planStacks(d, r)
	if err != nil {
		return Plan{}, err
	}
	if err := p.planSSHD(d, r); err != nil {
		return Plan{}, err
	}
	p.Changes, p.again = ordered(d), func() (Plan, error) { return PlanEnable(r) }
	return p, nil
}

// planSSHD adds the edits to sshd's config that the request needs. It comes
// after planStacks, since package sshd reads the new stacks in d.
func (p *Plan) planSSHD(d *draft.Draft, r Request) (err error) {
	var notes []string
	switch {
	case r.Gate != "":
		notes, err = sshd.System.EnableGate(d, r.Gate)
	case slices.Contains(r.Services, "sshd"):
		notes, err = sshd.System.Enable(d)
	}
	p.Notes = append(p.Notes, notes...)
	return err
}

// planStacks makes the PAM edits in d.
func planStacks(d *draft.Draft, r Request) (Plan, error) {
	if r.Gate != "" {
		// The gate is for stock clients, which could not pass a guarded sshd.
		isSSHD := func(name string) bool { return name == "sshd" }
		r.Services = append(slices.DeleteFunc(slices.Clone(r.Services), isSSHD), "su")
	}
	services, err := withCompanions(d, r.Services)
	if err != nil {
		return Plan{}, err
	}
	p := Plan{Scope: Scope{Services: services, Gate: r.Gate != ""}}
	original := d.Clone()
	edits, err := guardAll(d, services, r.Options)
	if err != nil {
		return Plan{}, err
	}
	for _, e := range edits {
		if err := p.prove(d, e); err != nil {
			return Plan{}, fmt.Errorf("cannot guard %s: %w", e.service, err)
		}
	}
	notes, err := checkBystanders(original, d, services)
	if err != nil {
		return Plan{}, err
	}
	p.Notes = append(p.Notes, notes...)
	if r.Gate != "" {
		if err := gateReady(d); err != nil {
			return Plan{}, err
		}
	}
	if r.Fallback != "" && p.LibpamRuns > 0 {
		p.note("Make sure that every enforced user can pass the fallback module. " +
			"A recovery code is asked for only if that module says yes without asking anything.")
	}
	polkit, _ := pamstack.Load(d, polkitService, "auth")
	if slices.Contains(services, "sudo") && polkit.TakesPassword() && !polkit.NamesKeyprint() {
		p.note(`%s; "keyprint doctor" says what to do.`, polkitOpen)
	}
	p.Notes = append(p.Notes, addNotices(d, services)...)
	return p, recordEnabled(d, services, r.Gate)
}

// addNotices puts keyprint's lines into the password stacks of passwd and of
// the services whose own file holds a guard. It returns a note for each stack
// that cannot take them.
func addNotices(d *draft.Draft, services []string) (notes []string) {
	for _, name := range append([]string{pamstack.Passwd}, includedFirst(d, services)...) {
		stack, _ := pamstack.Load(d, name, "auth")
		if name != pamstack.Passwd && stack.KeyprintFile() != path.Join(pamstack.Dir, name) {
			continue
		}
		if err := pamstack.AddNotice(d, name); err != nil {
			notes = append(notes,
				fmt.Sprintf("%s will not tell users what a new password means for their rhythm: %v.", name, err))
		}
	}
	return notes
}

// includedFirst orders services so that one which includes another finds it guarded.
func includedFirst(d *draft.Draft, services []string) []string {
	includes := func(name string) (n int) {
		stack, _ := pamstack.Load(d, name, "auth")
		for _, other := range services {
			if file, _, _ := pamstack.Find(d, other); other != name && stack.Reads(file) {
				n++
			}
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(services), func(a, b string) int { return includes(a) - includes(b) })
}

// edit is one service's stack, before and after its guard.
type edit struct {
	service string
	pamstack.Comparison
}

// prove has libpam prove an edit, and notes what it costs.
func (p *Plan) prove(d *draft.Draft, e edit) error {
	attempts, err := pamproof.Prove(e.Comparison)
	p.LibpamRuns += attempts
	if caveat := hostOf(mainService(d, e.service)).caveat(); caveat != "" {
		p.note("%s: %s.", e.service, caveat)
	}
	for _, l := range e.After.AsksAgain() {
		p.note("%s: give %s the option try_first_pass, or enrolled users will be asked for the password twice.",
			l.Where(), l.Target)
	}
	return err
}

// guardAll guards the services that are not guarded yet.
func guardAll(d *draft.Draft, services []string, o pamstack.Options) ([]edit, error) {
	files, err := readPAMFiles(d)
	if err != nil {
		return nil, err
	}
	var edits []edit
	for _, name := range includedFirst(d, services) {
		var c *pamstack.Comparison
		if err = checkGuardable(d, files, name); err == nil {
			c, err = guardService(d, name, optionsFor(d, name, services, o))
		}
		main := mainService(d, name)
		switch {
		case err != nil && main != name && slices.Contains(services, main):
			return nil, fmt.Errorf("cannot guard %s, which %s uses too: %w", name, main, err)
		case err != nil && main != name && checkGuard(d, main) != nil:
			return nil, fmt.Errorf(`cannot guard %s: %w; or run "keyprint enable %s", which covers %[1]s too`,
				name, err, main)
		case err != nil:
			return nil, fmt.Errorf("cannot guard %s: %w", name, err)
		case c != nil:
			edits = append(edits, edit{name, *c})
		}
	}
	return edits, nil
}

// checkGuardable returns why a service must not be guarded, whatever its stack.
func checkGuardable(d *draft.Draft, files pamFiles, name string) error {
	const oneByOne = `guard them one by one, as in "keyprint enable login su sudo"`
	switch {
	case name == pamstack.Other:
		return errors.New("many services share that file, since libpam gives it to every program that has none; " +
			oneByOne)
	case files.parts[name] && !readRecord(d).has(name):
		return fmt.Errorf("%s includes it, and so many services share that file; %s",
			files.includers[name][0].Where(), oneByOne)
	case name == ownService || name == pamstack.Passwd:
		return errors.New("enrolment and password changes need it as it is; leave it out")
	case hostOf(name) == locker:
		return errLocker
	}
	return checkHost(d, name)
}

// optionsFor fits the options to one of a program's services.
func optionsFor(d *draft.Draft, name string, services []string, o pamstack.Options) pamstack.Options {
	main := mainService(d, name)
	stack, _ := pamstack.LoadService(d, name, "auth")
	if fallback, err := o.FallbackLine(); err == nil {
		// A companion need not demand the factor that its main service waives.
		o.Waive = o.Waive && (main == name || stack.Demands(fallback))
		return o
	}
	if o.Fallback != "" || stack.NamesKeyprint() {
		o.Fallback = cmp.Or(o.Fallback, stack.Fallback()) // A repair keeps the admin's choice.
		return o
	}
	for _, other := range services {
		if sibling, _ := pamstack.Load(d, other, "auth"); mainService(d, other) == main {
			o.Fallback = cmp.Or(o.Fallback, sibling.Fallback())
		}
	}
	return o
}

// guardedAsAsked says whether a service has a sound guard with the fallback that o names.
func guardedAsAsked(d *draft.Draft, name string, o pamstack.Options) bool {
	stack, _ := pamstack.LoadService(d, name, "auth")
	return checkGuard(d, name) == nil && stack.Fallback() == o.Fallback && !stack.DistrustsDevice()
}

// guardService returns the edit that it made, or nil if the service is guarded already.
func guardService(d *draft.Draft, name string, o pamstack.Options) (*pamstack.Comparison, error) {
	if err := pamstack.MendSupport(d); err != nil {
		return nil, err
	}
	if name == gdmSmartcard {
		return nil, guardSmartcard(d)
	}
	if guardedAsAsked(d, name, o) {
		return nil, nil
	}
	// Without its own guard, it may have a sound one by an include.
	if err := unguardService(d, name); err != nil || guardedAsAsked(d, name, o) {
		return nil, err
	}
	before, _ := pamstack.LoadService(d, name, "auth")
	if file := before.KeyprintFile(); file != "" {
		if err := checkGuard(d, name); err != nil {
			return nil, fmt.Errorf("it includes keyprint's lines in %s, and %w", file, err)
		}
		return nil, fmt.Errorf("its guard, and so its fallback, comes from %s; enable %s with that fallback",
			file, path.Base(file))
	}
	if err := pamstack.Guard(d, name, o); err != nil {
		return nil, err
	}
	after, _ := pamstack.Load(d, name, "auth")
	return &pamstack.Comparison{Before: before, After: after, Waived: o.Waive}, nil
}
