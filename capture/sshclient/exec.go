// Package sshclient is keyprint-ssh. It becomes the stock ssh, which then
// starts it again as its askpass program for each question.
package sshclient

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"keyprint/capture"
)

const (
	envAskpass = "SSH_ASKPASS"
	envRequire = "SSH_ASKPASS_REQUIRE"
	// savedPrefix, put before either name, names a variable with the value that the user had.
	savedPrefix = "KEYPRINT_"
)

// IsPrompt reports whether args are ssh's call of an askpass program, and not
// arguments for ssh. A server's text is never taken for a destination: since
// OpenSSH 8.5 it starts with "(user@host) ".
func IsPrompt(args []string) bool {
	// On Windows a prompt travels in a command line, where bad quoting could split it.
	if len(args) > 0 && strings.HasPrefix(args[0], "(") {
		return true
	}
	if len(args) != 1 {
		return false
	}
	if _, underExec := os.LookupEnv(savedPrefix + envAskpass); underExec {
		return true
	}
	host := args[0][strings.LastIndexByte(args[0], '@')+1:] // A user's name may have spaces.
	return strings.ContainsAny(host, " \n")
}

// Exec runs ssh in this process's place. It returns only if that fails.
func Exec(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ssh, ok := findOther("ssh")
	if !ok {
		return errors.New("there is no ssh in PATH; install the OpenSSH client")
	}
	// With no terminal there is nothing to time, and ssh is left to itself.
	if tty, err := capture.OpenOwn(); err == nil {
		if err := errors.Join(tty.Close(), becomeAskpass(self)); err != nil {
			return err
		}
		if runtime.GOOS == "windows" {
			go warnIfTooOld(ssh) // Windows starts a program slowly, and this process outlives the call of become.
		} else {
			warnIfTooOld(ssh)
		}
	}
	return become(ssh, args...)
}

func becomeAskpass(self string) error {
	var errs []error
	for _, v := range [][2]string{{envAskpass, self}, {envRequire, "force"}} {
		// A ProxyCommand may run keyprint-ssh inside itself.
		if _, done := os.LookupEnv(savedPrefix + v[0]); !done {
			errs = append(errs, os.Setenv(savedPrefix+v[0], os.Getenv(v[0])))
		}
		errs = append(errs, os.Setenv(v[0], v[1]))
	}
	return errors.Join(errs...)
}

// usualAskpass returns the askpass program that plain ssh would be allowed to
// use, or "", and whether it would prefer that to the terminal.
func usualAskpass() (program string, preferred bool) {
	require := strings.ToLower(os.Getenv(savedPrefix + envRequire))
	display := os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
	if require == "never" || (require != "force" && !display) {
		return "", false
	}
	name := os.Getenv(savedPrefix + envAskpass)
	if name == "" {
		name = "ssh-askpass"
	}
	program, ok := findOther(name)
	return program, ok && (require == "force" || require == "prefer")
}

// findOther is exec.LookPath that passes over this program, which may be
// installed under the name of the one it stands in for.
func findOther(name string) (string, bool) {
	candidates := []string{name}
	if filepath.Base(name) == name {
		candidates = nil
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && !isSelf(path) && takesArgumentsWhole(path) {
			return path, true
		}
	}
	return "", false
}

func isSelf(path string) bool {
	self, _ := os.Executable() // If it fails, so does Stat.
	a, errA := os.Stat(self)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
