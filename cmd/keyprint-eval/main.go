// Command keyprint-eval does the work of `keyprint eval`, which starts it with its own command line.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keyprint/capture/screen"
	"keyprint/cmd/keyprint-eval/command"
)

// usageError is a mistake on the command line, which exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	var e evaluation
	// Whatever cobra rejects before the command starts is wrong usage too.
	started := false
	cmd := command.New(&e.Flags)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		started = true
		return e.run(paths, cmd.Flags().Changed)
	}
	root := &cobra.Command{Use: "keyprint", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(cmd)
	err := root.Execute()
	if err == nil {
		return
	}
	warn(err.Error())
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintln(os.Stderr, `Run "keyprint eval --help" for usage.`)
		os.Exit(2)
	}
	os.Exit(1)
}

// warn prints a message on standard error. It may quote a file, so it must not act on the terminal.
func warn(message string) { fmt.Fprintln(os.Stderr, "keyprint:", screen.InertLines(message)) }
