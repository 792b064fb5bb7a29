// Command keyprint enrols users, guards PAM services and evaluates the scorer.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is set by the build.
var version = "unreleased"

var root = &cobra.Command{
	Use:           "keyprint",
	Short:         "Refuse the right password when it is typed in the wrong rhythm",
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
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "keyprint:", err)
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// printJSON writes a command's report as one JSON object.
func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// needRoot is the PreRunE of commands that read the store or change the machine.
func needRoot(cmd *cobra.Command, _ []string) error {
	if os.Geteuid() != 0 {
		return fmt.Errorf("only root can run this: try 'sudo %s'", cmd.CommandPath())
	}
	return nil
}
