// Package host works out what a PAM host would do at a stock password prompt,
// so that keyprint asks in the same place and in the same words.
package host

import (
	"time"

	"golang.org/x/term"
)

// Items are the PAM items of one authentication.
type Items struct {
	Service, User, RUser, TTY string
}

// Host says how to ask for the password.
type Host struct {
	// Terminal is the path to give capture.Open. If it is empty, the password
	// comes through the PAM conversation and has no timings.
	Terminal string
	// Prompt is what the host would show on that terminal.
	Prompt string
	// Timeout returns how long the host would wait, or 0 for no limit. It may
	// block, so call it once the prompt is up.
	Timeout func() time.Duration
}

// Inspect looks at the host process pid. The caller's descriptor 0 must be the
// host's standard input if that is a terminal.
func Inspect(_ int, _ Items) Host {
	h := Host{Prompt: "Password: ", Timeout: func() time.Duration { return 0 }}
	if term.IsTerminal(0) {
		h.Terminal = "/proc/self/fd/0"
	}
	return h
}
