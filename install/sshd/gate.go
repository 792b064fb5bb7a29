package sshd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/pam/host/sshdconfig"
)

// These have no character that is special to a Match pattern or a shell.
var (
	plainGroup = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
	plainPath  = regexp.MustCompile(`^/[A-Za-z0-9_./-]+$`)
)

const gateHeader = `# Written by "keyprint enable sshd --gate"; "keyprint disable sshd" removes it.
# Members of this group type their password on a terminal before anything runs.
`

// gateEnv is all that a member's client may put in the environment.
const gateEnv = "LANG LC_*"

// noBashEnv is what the gate's file lacked in release 0.1.0.
const noBashEnv = "BASH_ENV=/dev/null "

// gateRules close every way round ForceCommand. Values are as sshd -T prints them.
var gateRules = []struct{ keyword, value string }{
	{"DisableForwarding", "yes"},
	// DisableForwarding leaves out tunnels and, before OpenSSH 10.0, these two.
	{"PermitTunnel", "no"},
	{"X11Forwarding", "no"},
	{"AllowAgentForwarding", "no"},
	// sshd starts the gate through the user's shell. A client must not steer
	// that shell (LD_PRELOAD), nor may a start-up file that ends in "exec fish"
	// replace it: bash skips ~/.bashrc when it is nested, zsh finds no .zshenv,
	// and a BASH_ENV from ~/.pam_environment or ~/.ssh/environment is overruled.
	// install/gate takes the three variables away again.
	{"AcceptEnv", gateEnv},
	{"SetEnv", noBashEnv + "SHLVL=1 ZDOTDIR=/nonexistent"},
}

// EnableGate puts a group behind the gate, in d, and returns what the admin
// should read first. The gate admits nobody until su is guarded too.
func (s Server) EnableGate(d *draft.Draft, group string) (notes []string, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if notes, err = s.planGate(d, group, program); err != nil {
		return nil, err
	}
	if s.guardsStack(d, ownService) {
		notes = append(notes,
			"sshd's own stack is guarded too, so members of "+group+" who use plain ssh need a key to reach the gate.")
	}
	return notes, nil
}

// DisableGate takes back, in d, what EnableGate did.
func (s Server) DisableGate(d *draft.Draft) error { return s.remove(d, gateFile) }

// GateGroup returns the group behind the gate, or "".
func (s Server) GateGroup(d *draft.Draft) string {
	group, _ := s.readGate(d)
	return group
}

// CheckGate returns why sshd's side of the gate no longer holds, or nil.
func (s Server) CheckGate(d *draft.Draft) error {
	group, program := s.readGate(d)
	d = d.Clone()
	if s.HasOldGate(d) { // It still works, and doctor asks for a new one.
		file, _ := s.locate(d, gateFile)
		_ = edit(d, file, func(text string) string { return strings.Replace(text, "SetEnv ", "SetEnv "+noBashEnv, 1) })
	}
	again := d.Clone()
	if _, err := s.planGate(again, group, program); err != nil {
		return err
	}
	if !slices.Equal(again.Changes(), d.Changes()) {
		return fmt.Errorf(`its settings were edited, or sshd no longer reads them first; `+
			`run "keyprint enable sshd --gate %s" again`, group)
	}
	return nil
}

// HasOldGate says whether the gate's file is still that of release 0.1.0.
func (s Server) HasOldGate(d *draft.Draft) bool {
	return strings.Contains(s.ownText(d, gateFile), "SetEnv SHLVL=")
}

// readGate returns the group and the program that gateFile names.
func (s Server) readGate(d *draft.Draft) (group, program string) {
	for line := range strings.Lines(s.ownText(d, gateFile)) {
		switch keyword, value := sshdconfig.SplitLine(line); keyword {
		case "match":
			group = strings.TrimPrefix(value, "Group ")
		case keyCommand:
			program = strings.TrimSuffix(value, " gate")
		}
	}
	return group, program
}

// planGate does the work of EnableGate, for the keyprint at the absolute path program.
func (s Server) planGate(d *draft.Draft, group, program string) (notes []string, err error) {
	if !plainGroup.MatchString(group) {
		return nil, fmt.Errorf("cannot gate the group %q: use one whose name has only letters, digits and _.@-", group)
	}
	if !plainPath.MatchString(program) {
		return nil, fmt.Errorf("cannot run %q as the gate: "+
			"install keyprint under a path with only letters, digits and _.-", program)
	}
	members, err := membersOf(group)
	if err != nil {
		return nil, err
	}
	content := gateHeader + "Match Group " + group + "\n\tForceCommand " + program + " gate\n"
	for _, rule := range gateRules {
		content += "\t" + rule.keyword + " " + rule.value + "\n"
	}
	if _, err := s.try(content, anyUser); err != nil {
		return nil, err
	}
	all, _, unreadable := s.read(d, s.Config)
	admins := slices.DeleteFunc(all, func(line directive) bool { return isOwn(line.file) })
	if err := cmp.Or(unreadable, checkShells(members), admins.checkEnv(group)); err != nil {
		return nil, err
	}
	notes = []string{"Members of " + group + " will need a terminal, and lose scp, sftp, rsync, git and forwarding."}
	for _, forced := range admins.all(keyCommand) {
		if forced.value == "none" {
			continue
		}
		for _, member := range members {
			if err := s.checkNotForced(forced, member.Name); err != nil {
				return nil, err
			}
		}
		notes = append(notes, forced.where()+": the gate replaces this ForceCommand for anyone who joins "+group+".")
	}
	if len(members) > 0 {
		e, err := s.try(content, members[0].Name)
		if err != nil {
			return nil, err
		}
		if err := e.checkGate(members[0].Name); err != nil {
			return nil, err
		}
	}
	if err := s.place(d, gateFile, content); err != nil {
		return nil, err
	}
	return notes, s.checkAllReadGate(d)
}

// checkAllReadGate refuses a second sshd, with a config of its own, that members
// could use instead.
func (s Server) checkAllReadGate(d *draft.Draft) error {
	for _, in := range s.instances(d) {
		c, _, _ := s.read(d, in.config)
		forced := c.all(keyCommand)
		if i := slices.IndexFunc(forced, directive.scoped); i < 0 || filepath.Base(forced[i].file) != gateFile {
			file, _ := s.locate(d, gateFile)
			return fmt.Errorf("%s reads %s, which has no gate; start that file with the line %s",
				in.origin, in.config, strings.TrimSpace(includeLine(file)))
		}
	}
	return nil
}

// checkEnv refuses a Match block that could let a member's client send more
// than gateEnv. AcceptEnv adds up over blocks, so the gate's cannot override it,
// and asking sshd would settle it only for one user at one address.
func (c config) checkEnv(group string) error {
	sparesGroup := regexp.MustCompile(`(^| )(?i:group)[ =]+(\S*,)?!` + regexp.QuoteMeta(group) + `($|[ ,])`)
	unsafe := func(name string) bool { return name != "LANG" && !strings.HasPrefix(name, "LC_") }
	for _, d := range c.all(keyEnv) {
		if d.scoped() && !sparesGroup.MatchString(d.match()) && slices.ContainsFunc(sshdconfig.Words(d.value), unsafe) {
			return fmt.Errorf(`%s: this AcceptEnv could let a client steer the shell that starts the gate; `+
				`remove it, or add "Group *,!%s" to its Match line`, d.where(), group)
		}
	}
	return nil
}

// checkNotForced refuses to trade a member's forced command for a shell.
func (s Server) checkNotForced(d directive, member string) error {
	probe := "ForceCommand keyprint-probe\n"
	if d.match() != "" {
		e, err := s.try("Match "+d.match()+"\n"+probe, member)
		if err != nil || e.get(keyCommand) != "keyprint-probe" {
			return err
		}
	}
	return fmt.Errorf("%s: the gate would replace %q's ForceCommand with a shell; "+
		"take them out of the group, or remove that line", d.where(), member)
}

// checkGate compares a member's effective settings with the gate's.
func (e settings) checkGate(member string) error {
	if !strings.HasSuffix(e.get(keyCommand), " gate") {
		return fmt.Errorf("sshd does not run the gate for %q; remove the ForceCommand that comes before it", member)
	}
	for _, rule := range gateRules {
		// AcceptEnv adds up over Match blocks, and so may repeat.
		got, want := e[strings.ToLower(rule.keyword)], strings.Fields(rule.value)
		if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(got))), want) {
			return fmt.Errorf("the gate needs %s %s, but %q gets %q; remove it from the Match block that sets it",
				rule.keyword, rule.value, member, strings.Join(got, " "))
		}
	}
	return nil
}
