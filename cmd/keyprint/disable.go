package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"keyprint/admin/journal"
	"keyprint/install"
)

func init() {
	var (
		scope  install.Scope
		review planReview
	)
	cmd := &cobra.Command{
		Use:   "disable SERVICE...",
		Short: "Take keyprint out of PAM services",
		Long: `Put each service's files back as they were, keeping any edits made since.
Lines written by hand go too. Profiles stay. sshd brings its gate with it.`,
		Example: `  keyprint disable sudo
  keyprint disable --all --yes`,
		ValidArgs: commonServices,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if named := len(args) > 0 || scope.Gate; named == scope.All {
				return usageError("name the services to disable, or give --all alone")
			}
			return needRoot(cmd, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			scope.Services = args
			return disable(scope, &review)
		},
	}
	review.addFlags(cmd)
	cmd.Flags().BoolVar(&scope.All, "all", false, "every PAM file, and sshd's config")
	cmd.Flags().BoolVar(&scope.Gate, "gate", false, "remove the SSH gate")
	root.AddCommand(cmd)
}

func disable(scope install.Scope, review *planReview) error {
	if err := review.recoverFirst(); err != nil {
		return err
	}
	plan, err := install.PlanDisable(scope)
	if err != nil {
		return err
	}
	outcome := "Nothing to change: keyprint is not enabled there."
	if len(plan.Changes) > 0 {
		if _, err := review.agree(plan); err != nil {
			return err
		}
		outcome = "Disabled. Profiles are kept."
	} else if review.dryRun {
		review.say(outcome)
	}
	if review.dryRun {
		return review.report(plan, time.Time{})
	}
	// Even with no file to edit, a trial may be left to end.
	notes, err := plan.Disable()
	if len(plan.Changes) > 0 { // Even a command that fails may have changed files.
		journal.Record("disable", plan.Scope.String())
	}
	if err != nil {
		review.say(notes...)
		return errors.Join(err, errors.New("keyprint is not fully disabled; mend that, and run the command again"))
	}
	review.say(append([]string{outcome}, notes...)...)
	return review.report(plan, time.Time{})
}
