// Package host works out what a PAM host would do at a stock password prompt,
// so that keyprint asks in the same place and in the same words.
//
// The host's name, command line and environment belong to whoever started it.
// They shape the prompt and nothing else: a wrong guess costs the timings, and
// a try without timings never passes.
package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"keyprint/capture"
)

// Items are what PAM knows of one authentication.
type Items struct {
	Service, User, RUser, TTY string
	// Translate returns a message of a gettext domain in the host's language.
	Translate func(domain, text string) string
}

// Prompt is the question that pam_unix would put to the host.
func (i Items) Prompt() string { return i.Translate("Linux-PAM", stockPrompt) }

// Host says how to ask for the password.
type Host struct {
	// Terminal is the path to give capture.Open. If it is empty, the password
	// comes through the PAM conversation and has no timings.
	Terminal string
	// Term is the host's $TERM.
	Term string
	// Prompt is what the host would show on that terminal.
	Prompt string
	// Stars says whether the host shows one for each key.
	Stars capture.Stars
	// Timeout is how long the host would wait, or 0 for no limit.
	Timeout time.Duration
	// AbortAtTimeout and AbortAtEOF are for a host that would give up at the
	// time limit or at Ctrl-D, but that asks again after a failed conversation.
	AbortAtTimeout, AbortAtEOF bool
	// Sudo says that the host is sudo or sudo-rs, under whichever service sudoers names.
	Sudo bool
	// Ansible says that the prompt is that tool's, which answers no other.
	Ansible bool
}

const (
	stdin       = "/proc/self/fd/0"
	controlling = "/dev/tty"
	stockPrompt = "Password: "
)

// Inspect looks at the host process pid, and may run a program. The caller
// must be root, share the host's controlling terminal, and have the host's
// standard input as descriptor 0 if that is a terminal.
func Inspect(pid int, items Items) Host {
	host := process(pid)
	var h Host
	program := host.program()
	switch name := filepath.Base(program); {
	case strings.HasPrefix(name, "sudo"): // This covers sudoedit and sudo-rs too.
		h = sudo(host, program, items)
		h.Sudo = true
	case name == "doas":
		h = doas(items)
	case name == "su-rs" || strings.HasSuffix(program, "/cargo/bin/su"):
		h = Host{Terminal: controllingIfAny(), Prompt: "[su: authenticate] " + items.Prompt()}
	case items.TTY != "ssh" && term.IsTerminal(0):
		// login, su and pamtester read their standard input.
		h = Host{Terminal: stdin, Prompt: items.Prompt()}
	}
	h.Term, _ = host.environment().lookup("TERM")
	return h
}

// doas is OpenDoas, which reads its controlling terminal or nothing.
func doas(items Items) Host {
	machine, _ := os.Hostname() // It is only for the prompt.
	prompt := fmt.Sprintf("\rdoas (%.32s@%.32s) password: ", items.User, machine)
	return Host{Terminal: controllingIfAny(), Prompt: prompt}
}

func controllingIfAny() string {
	tty, err := os.OpenFile(controlling, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	tty.Close()
	return controlling
}

// Revoked reports whether the terminal has been hung up, as getty does before
// it serves the next person. Root can open it again all the same, so the caller
// must ask after opening it.
func (h Host) Revoked() bool { return h.Terminal == stdin && !term.IsTerminal(0) }
