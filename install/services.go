// Package install edits the machine's PAM stacks and sshd's config, takes the
// edits back, and checks the installation.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// Service is what one PAM service really enforces.
type Service struct {
	Name    string `json:"name"`
	Guarded bool   `json:"guarded"`
	// Fallback is the PAM module that stands in for recovery codes, if any.
	Fallback string `json:"fallback,omitempty"`
	// Problem says what is wrong with a service that names keyprint.
	Problem string `json:"problem,omitempty"`
}

func machine() *draft.Draft { return draft.New(os.DirFS("/")) }

// Services lists the PAM services that log in by password or name keyprint.
func Services() ([]Service, error) {
	services, err := readServices(machine())
	if !slices.ContainsFunc(services, func(s Service) bool { return s.Guarded }) {
		return services, err
	}
	_, broken := checkModule()
	for i, s := range services {
		services[i] = withSSHDHealth(s)
		if s.Guarded && broken != nil {
			services[i].Problem = broken.Error()
		}
	}
	return services, err
}

// withSSHDHealth corrects a guarded sshd service for what sshd's config makes of it.
func withSSHDHealth(s Service) Service {
	if s.Name != "sshd" || !s.Guarded {
		return s
	}
	switch st := sshd.System.Health(machine()); {
	case st.Bypass != nil:
		s.Guarded, s.Problem = false, st.Bypass.Error()
	case st.Fault != nil:
		s.Problem = st.Fault.Error()
	}
	return s
}

func readServices(d *draft.Draft) ([]Service, error) {
	names, err := serviceNames(d)
	enabled := readRecord(d)
	delete(enabled, gateEntry)
	services := []Service{}
	for _, name := range appendNew(names, slices.Sorted(maps.Keys(enabled))...) {
		stack, _ := pamstack.LoadService(d, name, "auth")
		// An unknown file with no auth line is most likely one that is never asked for a password.
		own, _ := pamstack.Load(d, name, "auth")
		logsIn := own.TakesPassword() || stack.TakesPassword() && (hostOf(name) != unknownHost || !hasFile(d, name))
		if own.NamesKeyprint() || enabled.has(name) || logsIn && hostOf(name) != noLogin {
			services = append(services, readService(d, name, stack, enabled.has(name)))
		}
	}
	return services, err
}

func readService(d *draft.Draft, name string, stack pamstack.Stack, enabled bool) Service {
	s := Service{Name: name}
	if hostOf(name) == locker {
		return s
	}
	s.Fallback = stack.Fallback()
	problem := checkGuard(d, name)
	switch {
	case problem == nil:
		problem = checkCompanions(d, name)
		s.Guarded = problem == nil
		problem = cmp.Or(problem, checkHost(d, name))
	case stack.NamesKeyprint():
	case enabled && hasFile(d, name):
		problem = errors.New("it was enabled, and its guard is gone, as when a package upgrade replaces the file")
	case enabled:
		problem = errors.New("it was enabled, and its file is gone")
	default:
		problem = nil
	}
	if problem != nil {
		s.Problem = problem.Error()
	}
	return s
}

var errUnguarded = errors.New("it is not guarded")

// checkGuard returns why a service's stack is not soundly guarded, or nil.
func checkGuard(d *draft.Draft, service string) error {
	stack, err := pamstack.LoadService(d, service, "auth")
	if !stack.NamesKeyprint() {
		return cmp.Or(err, errUnguarded)
	}
	if err != nil {
		return err
	}
	if service == gdmSmartcard {
		return stack.CheckDelegated()
	}
	return stack.Check()
}

// MeReady returns why "keyprint me" cannot reach the worker through passwd, or
// nil. It needs no privilege.
func MeReady() error {
	if !pamstack.GivesNotice(machine(), pamstack.Passwd) {
		return errors.New(`passwd's PAM stack lacks keyprint's line; ` +
			`root can add it by running "keyprint enable" for a service`)
	}
	return nil
}

// GateReady returns why su cannot be trusted to decide for the SSH gate, or nil.
// It needs no privilege.
func GateReady() error { return gateReady(machine()) }

func gateReady(d *draft.Draft) error {
	if err := checkGuard(d, "su"); err != nil {
		return fmt.Errorf(`the gate relies on su, but %w; root can run "keyprint enable su"`, err)
	}
	if stack, _ := pamstack.Load(d, "su", "auth"); stack.Exempts() {
		return errors.New("the gate relies on su, which lets some users in without a password; " +
			"root can take that line (such as pam_wheel.so trust) out of /etc/pam.d/su")
	}
	return nil
}
