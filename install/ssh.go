package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"keyprint/install/draft"
	"keyprint/install/sshd"
)

// The files that package sshd plans, beside sshd's config or among its drop-ins.
const (
	promptsFile = "00-keyprint.conf"
	gateFile    = "00-keyprint-gate.conf"
)

// planSSHD adds the edits to sshd's config that the request needs.
func (p *Plan) planSSHD(d *draft.Draft, r Request) error {
	if r.Gate == "" && !slices.Contains(r.Services, "sshd") {
		return nil
	}
	if !sshd.System.Installed() {
		return fmt.Errorf("there is no %s; install the OpenSSH server first", sshd.System.Program)
	}
	plan, err := planServer(r.Gate)
	if err != nil {
		return err
	}
	p.Notes = append(p.Notes, plan.Notes...)
	switch {
	case r.Gate == "" && len(d.Changes()) > 0:
		p.note("Enforced users who log in by password now need keyprint-ssh on their side; with plain ssh they need the fallback.")
	case r.Gate != "" && guarded(d, "sshd") == nil:
		p.note("sshd's own stack is guarded too, so members of %s who use plain ssh need a key to reach the gate.", r.Gate)
	}
	for _, e := range plan.Edits {
		if err := d.Set(e.Path, draft.Text(string(e.After))); err != nil {
			return err
		}
	}
	return nil
}

func planServer(gate string) (sshd.Plan, error) {
	if gate == "" {
		return sshd.System.PlanPrompts()
	}
	program, err := os.Executable()
	if err != nil {
		return sshd.Plan{}, err
	}
	return sshd.System.PlanGate(gate, program)
}

func sshdPlaces(name string) []string {
	return []string{path.Join(path.Dir(sshd.System.Config), name), path.Join(sshd.System.Config+".d", name)}
}

// findSSHD returns where one of keyprint's files for sshd exists.
func findSSHD(d *draft.Draft, name string) []string {
	return slices.DeleteFunc(sshdPlaces(name), func(file string) bool {
		c, _ := d.Read(file)
		return !c.Exists
	})
}

// removeSSHD removes one of keyprint's files, and the line that includes it.
func removeSSHD(d *draft.Draft, name string) error {
	config, err := d.Read(sshd.System.Config)
	if config.Exists && err == nil {
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(config.Text)), func(line string) bool {
			words := strings.Fields(line)
			return len(words) == 2 && strings.EqualFold(words[0], "include") &&
				slices.Contains(sshdPlaces(name), strings.Trim(words[1], `"`))
		})
		err = d.Set(sshd.System.Config, draft.Text(strings.Join(lines, "")))
	}
	for _, file := range findSSHD(d, name) {
		err = errors.Join(err, d.Set(file, draft.Content{}))
	}
	return err
}

func touchesSSHD(changes []draft.Change) bool {
	return sshd.System.Installed() && slices.ContainsFunc(changes, func(c draft.Change) bool {
		return strings.HasPrefix(c.Path, path.Dir(sshd.System.Config)+"/")
	})
}

// testSSHD has sshd check its config as it now stands, if the changes touch it.
func testSSHD(changes []draft.Change) error {
	if !touchesSSHD(changes) {
		return nil
	}
	return command(sshd.System.Program, "-t")
}

// reloadSSHD makes a running sshd read the changes, and says what happened.
// Open connections are not affected.
func reloadSSHD(changes []draft.Change) []string {
	if !touchesSSHD(changes) {
		return nil
	}
	text, _ := os.ReadFile("/run/sshd.pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	program, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if string(program) != "sshd\n" {
		return []string{`If sshd is running, reload it now: "systemctl reload sshd" (on Debian, ssh).`}
	}
	// sshd exits if it is told to read a config that it rejects.
	err := testSSHD(changes)
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGHUP)
	}
	if err != nil {
		return []string{fmt.Sprintf("sshd was not reloaded: %v. Mend that, then reload it.", err)}
	}
	return []string{"sshd was reloaded."}
}

// command runs a program, and puts its complaint into the error.
func command(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}
