package host

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"keyprint/pam/host/sshdconfig"
)

// defaultLoginGrace is the default of sshd's LoginGraceTime.
const defaultLoginGrace = 2 * time.Minute

// LoginGrace returns how long sshd allows for a login, from the moment of
// connection, or 0 if it sets no limit. pid is the sshd process that calls PAM.
//
// sshd keeps its timer in another process than the one that runs
// keyboard-interactive, and the kernel shows it to no one else. So LoginGrace
// reads the command line of the listening sshd and its config, at each login.
// It runs no program. An edit that sshd has not reloaded yet counts already.
func LoginGrace(pid int) time.Duration {
	command := listenerAbove(process(pid))
	// What cannot be read leaves the default.
	config, _ := sshdconfig.Read(diskFiles{}, filepath.Dir(sshdconfig.Path), cmp.Or(command.Config, sshdconfig.Path))
	for _, setting := range slices.Concat(command.Options, config.Settings) {
		if setting.Keyword == sshdconfig.GraceKeyword {
			return parseSSHDTime(setting.Value)
		}
	}
	return defaultLoginGrace
}

// listenerAbove returns the command line of the listening sshd that p descends
// from. There is none if inetd or systemd starts an sshd for each connection.
func listenerAbove(p process) sshdconfig.Command {
	// Between p and the listener there is only the connection's monitor.
	const generations = 2
	for range generations {
		_, rest, _ := strings.Cut(p.read("status"), "\nPPid:\t")
		text, _, _ := strings.Cut(rest, "\n")
		parent, _ := strconv.Atoi(text) // Process 0 has no files, and so no title.
		p = process(parent)
		if command, isListener := sshdconfig.ParseTitle(p.read("cmdline")); isListener {
			return command
		}
	}
	return sshdconfig.Command{}
}

// parseSSHDTime reads a time as sshd_config(5) defines it, such as 90 or 1m30s.
func parseSSHDTime(text string) (total time.Duration) {
	const day = 24 * time.Hour
	units := map[string]time.Duration{
		"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
	for _, part := range regexp.MustCompile(`(\d+)([smhdw]?)`).FindAllStringSubmatch(strings.ToLower(text), -1) {
		count, _ := strconv.ParseInt(part[1], 10, 32) // sshd has refused any that is too large.
		total += time.Duration(count) * units[part[2]]
	}
	return total
}

// diskFiles is the machine's own file tree.
type diskFiles struct{}

func (diskFiles) Text(file string) (string, error) {
	content, err := os.ReadFile(file)
	return string(content), err
}

func (diskFiles) List(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, entry.Name()))
	}
	return files, err
}
