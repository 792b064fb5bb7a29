package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"keyprint/capture"
)

// version is a release of sudo-rs.
type version [3]int

func (v version) since(release version) bool { return slices.Compare(v[:], release[:]) >= 0 }

// The releases in which its prompt changed.
var (
	timesOut   = version{0, 2, 7}
	expandsEnv = version{0, 2, 9}
	endsAtEOF  = version{0, 2, 11}
	showsStars = version{0, 2, 13}
)

// versionLimit bounds the wait before the prompt.
const versionLimit = 3 * time.Second

// sudoRSVersion asks the program, unless it has classic sudo's library. It does
// so as nobody, since the caller may have had a say in the path.
func sudoRSVersion(host process, program string) (v version, found bool) {
	if strings.Contains(host.read("maps"), "/libsudo_util.") {
		return v, false
	}
	const nobody = 65534
	ctx, cancel := context.WithTimeout(context.Background(), versionLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env, cmd.WaitDelay = []string{}, versionLimit
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody, NoSetGroups: true}}
	out, _ := cmd.CombinedOutput() // A failure has no version in it.
	_, err := fmt.Sscanf(string(out), "sudo-rs %d.%d.%d", &v[0], &v[1], &v[2])
	return v, err == nil
}

// sudoRS follows src/pam/converse.rs and src/sudo/pam.rs in its source.
func (c sudoCall) sudoRS(v version) Host {
	sudoers := "/etc/sudoers-rs"
	if _, err := os.Stat(sudoers); err != nil {
		sudoers = "/etc/sudoers"
	}
	defaults := readSudoers(sudoers, c.scope, sudoDefaults{stars: v.since(showsStars), timeout: 5 * time.Minute})
	h := Host{AbortAtTimeout: true, AbortAtEOF: v.since(endsAtEOF)}
	if defaults.stars && v.since(showsStars) {
		h.Stars = capture.StarsUntilTab
	} else if defaults.stars {
		h.Stars = capture.AlwaysStars
	}
	if v.since(timesOut) {
		h.Timeout = defaults.timeout
	}

	label, _ := c.env.lookup("SUDO_PROMPT")
	switch {
	case c.options.has('p'):
		label = c.expand(c.options['p'])
	case label == "":
		label = "authenticate"
	case v.since(expandsEnv):
		label = c.expand(label)
	}
	if label != "" {
		h.Prompt = "[sudo: " + label + "] " + c.items.Prompt()
	}
	if c.options.has('B') && !c.options.has('S') {
		h.Prompt = "\a" + h.Prompt
	}
	return h
}
