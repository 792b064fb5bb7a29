package install

import (
	"os/exec"
	"slices"
	"strings"
	"time"

	"keyprint/config"
	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

// Level says how much a finding matters.
type Level string

// Only a Fault means that something is broken.
const (
	OK        Level = "ok"
	Warning   Level = "warning"
	Unguarded Level = "unguarded" // Unguarded marks a way in by password alone.
	Fault     Level = "fault"
)

// Finding is the result of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	// Fix is the next step, where Detail does not give it.
	Fix string `json:"fix,omitempty"`
}

// Report is what Doctor found.
type Report struct {
	Findings []Finding `json:"findings"`
	Faults   int       `json:"faults"`
}

func (r *Report) add(level Level, subject, detail, fix string) {
	r.Findings = append(r.Findings, Finding{level, subject, detail, fix})
	if level == Fault {
		r.Faults++
	}
}

// failed records err, if there is one, as a fault.
func (r *Report) failed(subject string, err error) bool {
	if err != nil {
		r.add(Fault, subject, err.Error(), "")
	}
	return err != nil
}

// Doctor checks the whole installation. It changes nothing.
func Doctor() Report { return doctor((*Report).checkStore, (*Report).checkFleet) }

// DoctorWithoutAccounts leaves out the store and the fleet, for a caller that reads those itself.
func DoctorWithoutAccounts() Report { return doctor() }

func doctor(accountChecks ...func(*Report)) Report {
	var r Report
	d := machine()
	if p, err := checkModule(); !r.failed("module", err) {
		r.add(OK, "module", p.module+" loads", "")
		r.add(OK, "worker", p.worker+" passes a real try", "")
	}
	r.checkConfig()
	if c, err := config.Load(config.Path); err == nil {
		r.checkConfigServices(d, c)
	}
	for _, check := range accountChecks {
		check(&r)
	}
	r.checkOwnService(d)
	r.checkSELinux()
	r.checkTrial()
	r.checkUnfinished()
	r.checkGate(d)
	r.checkServices(d)
	r.checkBeyondPAM()
	return r
}

func (r *Report) checkOwnService(d *draft.Draft) {
	const subject = "enrolment"
	switch stack, err := pamstack.Load(d, ownService, "auth"); {
	case err != nil:
		r.add(Fault, subject, err.Error(), "install keyprint again, or mend "+pamstack.Dir+"/"+ownService)
	case stack.NamesKeyprint():
		r.add(Fault, subject, "its PAM service is guarded, by "+stack.KeyprintFile(),
			`run "keyprint disable --all", then enable services one by one`)
	case !stack.TakesPassword():
		r.add(Fault, subject, "its PAM service checks no password",
			"make "+pamstack.Dir+"/"+ownService+" include the password stack")
	}
}

func (r *Report) checkSELinux() {
	if !selinuxEnforcing() {
		return
	}
	loaded, _ := exec.Command("semodule", "-l").Output()
	if !slices.Contains(strings.Fields(string(loaded)), "keyprint") {
		r.add(Warning, "SELinux", "it is enforcing without keyprint's policy, and may deny logins the store",
			"load share/keyprint/keyprint.cil with semodule -X 200 -i")
	}
}

func (r *Report) checkTrial() {
	const fix = `run "keyprint confirm" to keep it, or "keyprint revert"`
	switch t, err := Pending(); {
	case r.failed("trial", err) || t == nil:
	case time.Since(t.Deadline) > time.Minute:
		r.add(Fault, "trial", "a change was not undone at its deadline, "+t.Deadline.Format(time.DateTime), fix)
	default:
		r.add(Warning, "trial", "a change will be undone at "+t.Deadline.Format(time.DateTime), fix)
	}
}
