// Package gate is the ForceCommand that times a password on an SSH session's
// terminal before the shell or command starts.
//
// It runs as the user, so it can neither read a profile nor be trusted with a
// verdict. It asks the system's su to authenticate the user to themselves: su
// is root, and its stack is guarded.
package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"keyprint/account/users"
	"keyprint/install"
	"keyprint/install/sshd"
	"keyprint/pam"
)

const (
	su = "/bin/su"
	// tries is sshd's default too. It is for mistyped passwords, since su asks only once.
	tries = 6
	// patience leaves time for a recovery code and the typings after a password change.
	patience = 5 * time.Minute
)

// quiet keeps the shell that su starts from reading the user's start-up files.
// sshd's config sets the same for the shell that starts the gate.
var quiet = []string{"SHLVL=1", "ZDOTDIR=/nonexistent"}

// moshCommand matches the command by which a mosh client starts its server. Such
// a client asks for a terminal, but shows no prompt from it and sends it no keys.
// The second form is the mosh script's, whatever the server is called.
var moshCommand = regexp.MustCompile(`^(\S*/)?mosh-server\s+new\b|\s'new' '-c' '\d+'`)

// Run replaces the process with the session that the client asked for, once su
// has passed the user. It returns only to refuse.
func Run() error {
	if os.Getuid() == 0 {
		return errors.New("the gate cannot check root, whom su asks for nothing; take root out of the gated group")
	}
	if moshCommand.MatchString(os.Getenv("SSH_ORIGINAL_COMMAND")) {
		return errors.New("this account must type its password at the gate, " +
			"and mosh passes on no keys while it connects: use ssh")
	}
	if !term.IsTerminal(syscall.Stdin) {
		return errors.New("this account must type its password on a terminal: use ssh -t; " +
			"scp, sftp, rsync and git cannot")
	}
	if err := install.GateReady(); err != nil {
		return err
	}
	me, err := users.FindID(uint32(os.Getuid()))
	if err != nil {
		return err
	}
	if err := authenticate(me.Name); err != nil {
		return err
	}
	shell := os.Getenv("SHELL")
	if !sshd.StartsGateFirst(shell) {
		// The user's files have run by now, so a refusal would keep out only the owner.
		fmt.Fprintf(os.Stderr, "keyprint: your shell, %q, may run your own files before the gate has checked you; "+
			"change it to bash, zsh, ksh or sh\n", shell)
	}
	argv, env := session(shell, os.Environ())
	return fmt.Errorf("run %s: %w", shell, syscall.Exec(shell, argv, env))
}

// authenticate returns nil only if su ran a command, which it does after its
// whole stack has passed. su gives only the verdict, so that the session keeps
// the environment, limits and security context that sshd gave it.
func authenticate(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for range tries {
		cmd := exec.CommandContext(ctx, su, "-c", "true", "--", name)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		cmd.Env = append([]string{"TERM=" + os.Getenv("TERM"), pam.GateVariable + "=1"}, quiet...)
		err := cmd.Run()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("no password passed within %v; connect again", patience)
		case cmd.ProcessState.ExitCode() != 1: // su did not refuse: it was killed, or did not start.
			return fmt.Errorf("%s: %w", su, err)
		}
	}
	return errors.New("too many authentication failures")
}

// session returns the arguments and environment with which sshd would have
// started the shell, had there been no gate.
func session(shell string, environ []string) (argv, env []string) {
	argv = []string{"-" + filepath.Base(shell)}
	for _, v := range environ {
		name, value, _ := strings.Cut(v, "=")
		switch name {
		case "SSH_ORIGINAL_COMMAND":
			argv = []string{filepath.Base(shell), "-c", value}
		case "BASH_ENV", "SHLVL", "ZDOTDIR":
		default:
			env = append(env, v)
		}
	}
	return argv, env
}
