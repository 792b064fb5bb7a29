package sshd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const promptsHeader = `# Written by "keyprint enable sshd"; "keyprint disable sshd" removes it.
# Timings need keyboard-interactive, so it is on wherever passwords were.
# These lines win over sshd_config: after changing PasswordAuthentication or
# KbdInteractiveAuthentication there, run "keyprint enable sshd" again.
`

// PlanPrompts plans `keyprint enable sshd`: PAM and keyboard-interactive are
// switched on for those who may log in by password today, and nobody else.
func (s Server) PlanPrompts() (Plan, error) {
	c, err := s.readConfig()
	if err != nil {
		return Plan{}, err
	}
	content, notes, err := c.prompts()
	if err != nil {
		return Plan{}, err
	}
	e, err := s.try(content, "")
	if err != nil {
		return Plan{}, err
	}
	if service := e.get("pamservicename"); service != "" && service != "sshd" {
		return Plan{}, fmt.Errorf("sshd uses the PAM service %q, not sshd; remove its PAMServiceName line first", service)
	}
	if content == promptsHeader && !s.has(promptsFile) {
		return Plan{Notes: notes}, nil
	}
	edits, err := s.place(promptsFile, content)
	return Plan{edits, notes}, err
}

// prompts returns the content of promptsFile.
func (c config) prompts() (content string, notes []string, err error) {
	usePAM, password := c.on(keyUsePAM, false), c.on(keyPassword, true)
	// Without PAM, keyboard-interactive lets nobody in, whatever its setting.
	already := usePAM && c.on(keyPrompts, true)

	// Among Match blocks the first value wins too. So the admin's own word on
	// keyboard-interactive comes first, then their word on passwords.
	var blocks config
	if usePAM {
		blocks = c.all(keyPrompts)
	}
	kept := len(blocks)
	blocks = append(blocks, c.all(keyPassword)...)
	scoped := func(d directive) bool { return d.match != "" && d.yes() }
	opens := !already && (password || slices.ContainsFunc(blocks[kept:], scoped))

	if err := c.checkMethods(opens); err != nil {
		return "", nil, err
	}
	if !opens {
		if !already && !slices.ContainsFunc(blocks, scoped) {
			notes = append(notes, "sshd takes no passwords, and that stays so. To ask for a key plus a rhythm, set "+
				`"UsePAM yes", "KbdInteractiveAuthentication yes" and "AuthenticationMethods publickey,keyboard-interactive".`)
		}
		return promptsHeader, notes, nil
	}

	content = promptsHeader
	if !usePAM {
		content += "UsePAM yes\n"
		notes = append(notes, "UsePAM was off. PAM's account and session rules will now apply to every SSH login, "+
			"and a locked password will no longer stop a key: expire such accounts with chage -E 0.")
	}
	content += promptsLine(password)
	for _, d := range blocks {
		if d.match != "" {
			content += "Match " + d.match + "\n\t" + promptsLine(d.yes())
		}
	}
	// PAM would wake these blocks, for people who have no password login today.
	for _, d := range c.all(keyPrompts) {
		if !usePAM && !password && scoped(d) {
			content += "Match " + d.match + "\n\t" + promptsLine(false)
		}
	}
	return content, notes, nil
}

func promptsLine(on bool) string {
	if on {
		return "KbdInteractiveAuthentication yes\n"
	}
	return "KbdInteractiveAuthentication no\n"
}

// checkMethods refuses an AuthenticationMethods that would shut enforced users
// out, or let more people in once keyboard-interactive opens. The admin makes
// that edit: a copy in keyprint's file would hide their later ones.
func (c config) checkMethods(opens bool) error {
	var errs []error
	for _, d := range c.all(keyMethods) {
		lists := words(d.value)
		for _, list := range lists {
			timed := strings.ReplaceAll(list, "password", "keyboard-interactive")
			switch {
			case !slices.Contains(lists, timed):
				errs = append(errs, fmt.Errorf("%s: AuthenticationMethods %s cannot carry timings; "+
					"make it %s, with KbdInteractiveAuthentication yes and UsePAM yes", d.where, list, timed))
			case opens && strings.Contains(list, "keyboard-interactive") && !c.switchedOn(d.match):
				errs = append(errs, fmt.Errorf("%s: AuthenticationMethods %s is dormant, and would become a way in; "+
					"remove it, or set KbdInteractiveAuthentication yes and UsePAM yes yourself", d.where, list))
			}
		}
	}
	return errors.Join(errs...)
}

// switchedOn reports whether a Match block turns keyboard-interactive on itself.
func (c config) switchedOn(match string) bool {
	return c.on(keyUsePAM, false) &&
		slices.ContainsFunc(c.all(keyPrompts), func(d directive) bool { return d.match == match && d.yes() })
}
