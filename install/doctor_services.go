package install

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/sshd"
)

// checkGate checks the SSH gate, if it was enabled.
func (r *Report) checkGate(d *draft.Draft) {
	if sshd.System.HasOldGate(d) {
		r.add(Warning, "sshd", "the gate's file, from keyprint 0.1.0, lets a member's own BASH_ENV run first",
			"keyprint enable sshd --gate "+sshd.System.GateGroup(d))
	}
	switch group, enabled := sshd.System.GateGroup(d), readRecord(d)[gateEntry]; {
	case group == "" && enabled != "":
		r.add(Fault, "gate", "it was enabled for the group "+enabled+", and its file is gone",
			fmt.Sprintf(`run "keyprint enable sshd --gate %s", or "keyprint disable --gate"`, enabled))
	case group != "" && !r.failed("gate", errors.Join(gateReady(d), sshd.System.CheckGate(d))):
		r.add(OK, "gate", "guards SSH for the group "+group, "")
	}
}

func (r *Report) checkServices(d *draft.Draft) {
	services, err := readServices(d)
	r.failed("PAM", err)
	var open, sound []string
	for _, s := range services {
		if served := withSSHDHealth(s); served.Problem != s.Problem {
			r.add(Fault, s.Name, served.Problem, "") // The errors of package sshd name their own cure.
		} else if s.Problem != "" {
			r.add(Fault, s.Name, s.Problem, repair(d, s))
		} else if s.Guarded {
			r.checkGuarded(d, s)
			sound = append(sound, s.Name)
		} else if s.Name != "sshd" || sshd.System.Health(d).Passwords {
			open = append(open, s.Name)
		}
	}
	r.checkNoticeAndRecord(d, sound)
	for _, name := range open {
		detail := "the password alone gets in"
		if name == polkitService {
			detail = polkitOpen
		}
		r.add(Unguarded, name, detail, advice(d, name))
	}
	if other, _ := pamstack.Load(d, pamstack.Other, "auth"); other.TakesPassword() && !other.NamesKeyprint() {
		r.add(Unguarded, pamstack.Other,
			"the password alone gets into any other program that has no PAM file of its own",
			"give such a program a file that includes the password stack, and enable it")
	}
}

// checkNoticeAndRecord checks what enable writes beside the guards of the sound services.
func (r *Report) checkNoticeAndRecord(d *draft.Draft, sound []string) {
	if len(sound) == 0 {
		return
	}
	passwd, _ := pamstack.Load(d, pamstack.Passwd, "password")
	again := "keyprint enable " + mainService(d, sound[0])
	if len(passwd) > 0 && !pamstack.GivesNotice(d, pamstack.Passwd) {
		r.add(Warning, pamstack.Passwd,
			`it may not tell users what a new password means for their rhythm, and "keyprint me" cannot work`, again)
	}
	if !d.Has(recordFile) {
		r.add(Warning, "PAM",
			"there is no record of what is guarded, so a guard that an upgrade removes may not be missed", again)
	}
}

// checkBeyondPAM lists the programs that check passwords without PAM.
func (r *Report) checkBeyondPAM() {
	if _, err := os.Stat("/usr/sbin/dropbear"); err == nil {
		r.add(Unguarded, "dropbear", "it usually checks passwords without PAM", "start it with -s, or use OpenSSH")
	}
	if rootEnrolled() {
		r.add(Unguarded, "sulogin", "the rescue shell takes root's password without PAM",
			"keep it as a way back, and protect the boot loader with a password")
	}
}

func (r *Report) checkGuarded(d *draft.Draft, s Service) {
	detail := "guarded; the fallback is a recovery code"
	if s.Fallback != "" {
		module, _, _ := strings.Cut(s.Fallback, " ")
		detail = "guarded; the fallback is " + module
		if r.failed(s.Name, checkFallback(module)) {
			return
		}
	}
	if caveat := hostOf(mainService(d, s.Name)).caveat(); caveat != "" {
		detail += "; " + caveat
	}
	r.add(OK, s.Name, detail, "")
	stack, _ := pamstack.LoadService(d, s.Name, "auth")
	if stack.DistrustsDevice() {
		r.add(Fault, s.Name,
			"its fallback asks on a device, which its confirm line does not allow for, so users need a code as well",
			"keyprint enable "+mainService(d, s.Name))
	}
	if s.Name != gdmSmartcard && stack.Exempts() {
		r.add(Warning, s.Name, "its stack lets some users besides root in with no password, and so with no rhythm",
			"take that line (such as pam_wheel.so trust) out, unless you mean it")
	}
	if source := sudoersDirectory(d); s.Name == "sudo" && source != "" {
		r.add(Warning, s.Name, "it also takes rules from "+source+", which keyprint cannot read",
			"if those set pam_service, pam_login_service or pam_askpass_service, enable that service too")
	}
}

// tryEnable returns why enable would refuse a service, or nil.
func tryEnable(d *draft.Draft, name string) error {
	tried := d.Clone()
	services, err := withCompanions(d, []string{name})
	if err == nil {
		_, err = guardAll(tried, services, pamstack.Options{})
	}
	if err == nil {
		_, err = checkBystanders(d, tried, services)
	}
	if err == nil && name == "sshd" && sshd.System.Installed() {
		_, err = sshd.System.Enable(tried)
	}
	return err
}

// advice says how to close an unguarded way in.
func advice(d *draft.Draft, name string) string {
	name = mainService(d, name)
	switch hostOf(name) {
	case locker:
		return errLocker.Error()
	case oneQuestion:
		return errOneQuestion.Error()
	default:
	}
	if err := tryEnable(d, name); err != nil {
		return "enable refuses it for now: " + err.Error()
	}
	if caveat := hostOf(name).caveat(); caveat != "" {
		return fmt.Sprintf(`switch it off, or run "keyprint enable %s"; %s`, name, caveat)
	}
	return "keyprint enable " + name
}

// repair says how to mend a guard that is broken or gone.
func repair(d *draft.Draft, s Service) string {
	main := mainService(d, s.Name)
	stack, _ := pamstack.LoadService(d, s.Name, "auth")
	switch err := tryEnable(d, main); {
	case err == nil:
	case stack.NamesKeyprint() && checkCompanions(d, s.Name) == nil: // The problem already names its cure.
		return fmt.Sprintf(`mend that, or run "keyprint disable %s"`, s.Name)
	default:
		return fmt.Sprintf(`run "keyprint disable %s", or mend what enable refuses: %v`, s.Name, err)
	}
	if module := readRecord(d)[s.Name]; module != "" && !stack.NamesKeyprint() {
		return fmt.Sprintf("keyprint enable %s --fallback '%s ARGS'", main, module)
	}
	return "keyprint enable " + main
}
