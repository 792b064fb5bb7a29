// Package me lets a user who is not root ask about their own account.
package me

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"

	"keyprint/account"
	"keyprint/pam"
)

const passwd = "/usr/bin/passwd"

// NeedsTerminal reports whether a request has the user prove who they are.
func NeedsTerminal(request pam.Request) bool {
	return request != pam.AskCard && request != pam.GraceFor(0)
}

// Ask has the worker serve a request, on this terminal if it needs one.
func Ask(request pam.Request) (account.Card, error) {
	cmd := exec.Command(passwd)
	cmd.Env = append(os.Environ(), pam.RequestVariable+"="+string(request))
	if NeedsTerminal(request) {
		// If the worker is broken, find out before passwd has the terminal.
		if _, err := Ask(pam.AskCard); err != nil {
			return account.Card{}, err
		}
		cmd.Stdin = os.Stdin
	}
	out, _ := cmd.Output() // The passwd program always fails here, since it changes no password.
	return readReply(string(out))
}

var errNoReply = errors.New(`there was no answer through ` + passwd + `: ask an administrator to run "keyprint doctor"`)

// readReply puts the reply together from its lines of passwd's output.
func readReply(out string) (account.Card, error) {
	var text []byte
	for line := range strings.SplitSeq(out, "\n") {
		if part, found := strings.CutPrefix(line, pam.ReplyPrefix); found {
			text = append(text, part...)
		}
	}
	var reply pam.Reply
	if json.Unmarshal(text, &reply) != nil {
		return account.Card{}, errNoReply
	} else if reply.Error != "" {
		return reply.Card, errors.New(reply.Error)
	}
	return reply.Card, nil
}
