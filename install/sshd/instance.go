package sshd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"keyprint/install/draft"
	"keyprint/pam/host/sshdconfig"
)

// instance is one command line with which sshd runs, or is set up to run.
type instance struct {
	// origin says where it was found, for messages.
	origin string
	// name is argv[0] without its directory.
	name   string
	config string
	// options are those of -o, which come before the config's settings.
	options config
	// pid is 0 unless it is listening now.
	pid int
	// truncated says that its options could not be read to their end.
	truncated bool
}

// instances returns all that can be found. One at least reads the main config.
func (s Server) instances(d *draft.Draft) []instance {
	all := slices.Concat(s.listeners(), s.configured(d))
	if !slices.ContainsFunc(all, s.isMain) {
		all = append(all, instance{origin: "sshd", name: filepath.Base(s.Program), config: s.Config})
	}
	return all
}

func (s Server) isMain(in instance) bool { return in.config == s.Config }

// authentication returns an instance's settings that bear on passwords.
func (s Server) authentication(d *draft.Draft, in instance) (config, error) {
	if in.truncated {
		return nil, fmt.Errorf(`the options of %s cannot be read whole; start it without "env -i"`, in.origin)
	}
	c, _, err := s.read(d, in.config)
	c = slices.Concat(in.options, c)
	return c.all(keyPrompts, keyPassword, keyKerberos, keyGSSAPI, keyMethods, keyUsePAM, keyService), err
}

// mainInstance returns the first instance that reads the main config.
func (s Server) mainInstance(d *draft.Draft) instance {
	all := s.instances(d)
	return all[slices.IndexFunc(all, s.isMain)]
}

// newInstance returns the instance that has this command line.
func (s Server) newInstance(origin string, command sshdconfig.Command) instance {
	in := instance{origin: origin, name: command.Name, config: cmp.Or(command.Config, s.Config)}
	for _, option := range command.Options {
		in.options = append(in.options,
			directive{keyword: option.Keyword, value: option.Value, file: "-o in " + origin})
	}
	in.truncated = command.Truncated && (in.options != nil || !s.isMain(in))
	return in
}

// listeners returns the running servers.
func (s Server) listeners() []instance {
	var found []instance
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !isSystemSSHD(pid) {
			continue
		}
		title, _ := os.ReadFile(procFile(pid, "cmdline"))
		if command, isListener := sshdconfig.ParseTitle(string(title)); isListener {
			in := s.newInstance(fmt.Sprintf("the running sshd (process %d)", pid), command)
			in.pid = pid
			found = append(found, in)
		}
	}
	return found
}

// isSystemSSHD reports whether a process's title can be believed. Any user can
// give a process any title, and a container's sshd reads other files.
func isSystemSSHD(pid int) bool {
	program, _ := os.Readlink(procFile(pid, "exe"))
	if !strings.Contains(filepath.Base(program), "sshd") {
		return false
	}
	status, _ := os.ReadFile(procFile(pid, "status"))
	var ours, theirs syscall.Stat_t
	return strings.Contains(string(status), "\nUid:\t0\t") &&
		syscall.Stat("/", &ours) == nil && syscall.Stat(procFile(pid, "root"), &theirs) == nil &&
		ours.Dev == theirs.Dev && ours.Ino == theirs.Ino
}

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

var (
	// optionFiles hold the options of the distribution's own service.
	optionFiles = []string{"/etc/default/ssh", "/etc/sysconfig/sshd", "/etc/sysconfig/ssh"}
	// serviceFiles are where an admin starts sshd in a way of their own.
	serviceFiles = []string{
		"/etc/systemd/system/*.service", "/etc/systemd/system/*.service.d/*.conf", "/etc/inetd.conf",
	}

	assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)=(.*)$`)
	// sshdCommand finds sshd's command line in a unit's ExecStart or in a line of inetd.conf.
	sshdCommand = regexp.MustCompile(`(?m)^(?:[ \t]*ExecStart[ \t]*=[-+!: \t]*|[^#\s]+\s+stream\s.*\s)` +
		`(/\S*sshd[^/\s]*(?:[ \t].*)?)$`)
)

// configured returns the command lines that the next start would use.
func (s Server) configured(d *draft.Draft) []instance {
	var found []instance
	variables := map[string]string{}
	for _, file := range optionFiles {
		content, _ := d.Read(file)
		assign(variables, content.Text)
		if options := variables["SSHD_OPTS"] + " " + variables["OPTIONS"]; content.Exists && options != " " {
			found = append(found, s.newInstance(file, sshdconfig.ParseCommand(sshdconfig.Words(s.Program+" "+options))))
		}
	}
	for _, file := range glob(d, serviceFiles...) {
		found = append(found, s.readService(d, file, variables)...)
	}
	// One whose config is missing cannot start.
	return slices.DeleteFunc(found, func(in instance) bool {
		content, _ := d.Read(in.config)
		return !content.Exists
	})
}

func (s Server) readService(d *draft.Draft, file string, inherited map[string]string) []instance {
	content, _ := d.Read(file) // A masked unit is no regular file.
	text := strings.ReplaceAll(content.Text, "\\\n", " ")
	variables := map[string]string{}
	for _, m := range assignment.FindAllStringSubmatch(text, -1) {
		switch m[1] {
		case "Environment":
			assign(variables, strings.Join(sshdconfig.Words(m[2]), "\n"))
		case "EnvironmentFile":
			more, _ := d.Read(strings.TrimPrefix(m[2], "-"))
			assign(variables, more.Text)
		}
	}
	var found []instance
	for _, m := range sshdCommand.FindAllStringSubmatch(text, -1) {
		argv := sshdconfig.Words(os.Expand(m[1], func(name string) string {
			return variables[name] + " " + inherited[name]
		}))
		if !strings.Contains(filepath.Base(argv[0]), "keygen") {
			found = append(found, s.newInstance(file, sshdconfig.ParseCommand(argv)))
		}
	}
	return found
}

// assign records a text's NAME=value lines, as a shell would.
func assign(variables map[string]string, text string) {
	for _, m := range assignment.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
		value, _, _ := strings.Cut(m[2], " #")
		variables[m[1]] = os.Expand(strings.Join(sshdconfig.Words(value), " "), func(name string) string {
			return variables[name]
		})
	}
}
