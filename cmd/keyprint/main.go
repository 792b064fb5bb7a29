// Command keyprint enrols users, guards PAM services and evaluates the scorer.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"keyprint/capture/screen"

	"github.com/spf13/cobra"
)

// version is set by the build.
var version = "unreleased"

var root = &cobra.Command{
	Use:   "keyprint",
	Short: "Refuse the right password when it is typed in the wrong rhythm",
	Long: `keyprint refuses the right password when it is typed in the wrong rhythm.
A login is checked once its user is enrolled and its service is guarded.`,
	Example: `  keyprint enroll alice
  keyprint enable --revert-after 10m login su sudo
  keyprint confirm`,
	Version:       version,
	SilenceUsage:  true,
	SilenceErrors: true,
}

// usageError is a mistake on the command line, which exits with status 2.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() { os.Exit(run()) }

func run() int {
	// Whatever cobra rejects before a command starts is wrong usage too.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}
	arrangeHelp()
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	printError(err)
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintf(os.Stderr, "Run \"%s --help\" for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// printError wraps an error for a person, and keeps its lines whole for a log.
func printError(err error) {
	text := "keyprint: " + advised(err)
	if isTerminal(os.Stderr) {
		fmt.Fprintln(os.Stderr, screen.Fill(text, 0, 2))
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(os.Stderr, screen.InertLines(line))
	}
}

// needsOne is the Args of a command that takes one thing, such as a user.
func needsOne(thing string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError("name one " + thing)
		}
		return nil
	}
}

// needsOneOrTwo is the Args of a command whose second argument may be left out. An
// empty one is refused, since a script's unset variable must not pass for none.
func needsOneOrTwo(usage usageError) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < 1 || len(args) > 2 || slices.Contains(args, "") {
			return usage
		}
		return nil
	}
}

// needRoot is the PreRunE of commands that read the store or change the machine.
func needRoot(cmd *cobra.Command, _ []string) error {
	if os.Geteuid() != 0 {
		return fmt.Errorf(`only root can run this: try "sudo %s"`, cmd.CommandPath())
	}
	return nil
}
