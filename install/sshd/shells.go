package sshd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"keyprint/account/users"
)

// sshd starts the gate as `SHELL -c "keyprint gate"`, so whatever the shell does
// first happens before any rhythm is checked. fish, csh, xonsh and others read
// the user's files even then, and a line there that starts tmux hands a thief a
// shell. So only shells that are known not to are accepted.
var (
	// quietShell reads none of the user's files for -c, given gateRules. rbash
	// and its like are left out: they refuse to run a program by its path.
	quietShell = regexp.MustCompile(`^(sh|ash|dash|busybox|bash|zsh|ksh|[lmo]ksh|posh|yash)[0-9.-]*(-static)?$`)
	// noShell gives no session at all.
	noShell = regexp.MustCompile(`^(nologin|false|true)$`)
)

func checkShells(members []users.User) error {
	var errs []error
	for _, member := range members {
		if shell := cmp.Or(member.Shell, "/bin/sh"); !StartsGateFirst(shell) {
			errs = append(errs,
				fmt.Errorf("%q has the shell %q, which is not known to start the gate before the user's own files; "+
					"give them bash, zsh, ksh or sh with chsh, or take them out of the group", member.Name, shell))
		}
	}
	return errors.Join(errs...)
}

// StartsGateFirst says whether a shell runs the gate before any of the user's
// files. It goes by the shell's name, and by the program that it links to.
func StartsGateFirst(shell string) bool {
	program, err := filepath.EvalSymlinks(shell)
	if err != nil {
		program = shell // sshd admits nobody whose shell is missing.
	}
	name := filepath.Base(shell)
	return noShell.MatchString(name) || quietShell.MatchString(name) && quietShell.MatchString(filepath.Base(program))
}
