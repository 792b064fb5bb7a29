package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	evalcommand "keyprint/cmd/keyprint-eval/command"
)

func init() {
	cmd := evalcommand.New(new(evalcommand.Flags))
	cmd.RunE = func(*cobra.Command, []string) error { return becomeEvalProgram() }
	root.AddCommand(cmd)
}

// becomeEvalProgram hands the whole command line to keyprint-eval, and returns only if that cannot be started.
// Evaluation is a program of its own so that keyprint, which runs as root, links no plotting or statistics library.
func becomeEvalProgram() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	installed := filepath.Join(filepath.Dir(self), "../libexec/keyprint/keyprint-eval")
	built := filepath.Join(filepath.Dir(self), "keyprint-eval")
	for _, program := range []string{built, installed} {
		if err := syscall.Exec(program, os.Args, os.Environ()); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot run %s: %w", program, err)
		}
	}
	return fmt.Errorf("%s is missing: install keyprint again", installed)
}
