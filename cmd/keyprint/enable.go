package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keyprint/admin/journal"
	"keyprint/install"
)

func init() { root.AddCommand(enableCommand(), confirmCommand(), revertCommand()) }

func enableCommand() *cobra.Command {
	var (
		request     install.Request
		review      planReview
		revertAfter time.Duration
	)
	cmd := &cobra.Command{
		Use:   "enable SERVICE...",
		Short: "Guard PAM services, such as login, su, sudo and sshd",
		Long: `Add keyprint to each service's PAM stack. Each brings the other services that
its program uses, such as remote, su-l and sudo-i; sshd also switches
keyboard-interactive on. The new stack is proved through libpam and shown as a
diff before anything is written. enable then offers to undo the change unless
it is confirmed. Users who are not enrolled notice nothing.`,
		Example: `  keyprint enable login su sudo
  keyprint enable sudo --fallback 'pam_oath.so usersfile=/etc/users.oath'
  keyprint enable sshd --gate staff`,
		ValidArgs: commonServices,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 && request.Gate == "":
				return usageError("name a service, as in: keyprint enable sudo")
			case request.Waive && request.Fallback == "":
				return usageError("--waive needs --fallback to name the module")
			case revertAfter < 0:
				return usageError("--revert-after takes a time from now, such as 10m")
			}
			return needRoot(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			named := cmd.Flags().Changed("revert-after")
			request.Services = args
			if !named {
				revertAfter = install.DefaultRevertAfter()
			}
			return enable(request, &review, revertAfter, !named && !review.yes)
		},
	}
	review.addFlags(cmd)
	cmd.Flags().DurationVar(&revertAfter, "revert-after", 0,
		"undo this after `TIME` unless confirmed (0 for never; with --yes, never but 10m under enforcing SELinux)")
	cmd.Flags().StringVar(&request.Gate, "gate", "",
		"put `GROUP` behind the SSH gate and guard su, instead of guarding sshd's own stack")
	cmd.Flags().StringVar(&request.Fallback, "fallback", "",
		"use the PAM `MODULE` (with any arguments) as the fallback, instead of recovery codes")
	cmd.Flags().BoolVar(&request.Waive, "waive", false,
		"if the service demands that module already, let a passed rhythm skip it")
	return cmd
}

var commonServices = []string{"login", "su", "sudo", "sshd"}

// enable offers a trial if the admin is asked at all, and has named no time.
func enable(request install.Request, review *planReview, revertAfter time.Duration, offerTrial bool) error {
	if err := review.recoverFirst(); err != nil {
		return err
	}
	plan, err := install.PlanEnable(request)
	if err != nil {
		return err
	}
	services := strings.Join(plan.Scope.Services, ", ")
	var deadline time.Time
	if len(plan.Changes) == 0 {
		review.say(append(plan.Notes, "Nothing to change. Guarded already: "+services+".")...)
		if !review.dryRun {
			review.say(plan.Reload()...)
		}
		return review.report(plan, deadline)
	}
	// Enable checks again, but the admin should not read a diff in vain.
	if err := install.CheckNoTrial(); err != nil && !review.dryRun {
		return err
	}
	if agreed, err := review.agree(plan); err != nil {
		return err
	} else if !agreed {
		return review.report(plan, deadline)
	}
	if offerTrial {
		revertAfter = install.TrialPeriod
		question := fmt.Sprintf(`Undo them in %.0f minutes unless you run "keyprint confirm"?`, revertAfter.Minutes())
		if declined(question) {
			revertAfter = 0
		}
	}
	notes, deadline, err := plan.Enable(revertAfter)
	if err != nil {
		return err
	}
	journal.Record("enable", plan.Scope.String())
	review.say("Guarded: " + services + ".")
	if request.Gate != "" {
		review.say("Behind the SSH gate: the group " + request.Gate + ".")
	}
	review.say(notes...)
	if revertAfter == 0 {
		review.say(`Keep this shell open until a new login works. "keyprint disable" undoes this.`)
	}
	return review.report(plan, deadline)
}

func confirmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "confirm",
		Short:   "Keep the change that is on trial",
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			kept, err := install.Confirm()
			if err != nil {
				return err
			}
			journal.Record("confirm", kept.String())
			fmt.Println("Confirmed: the change stays.")
			return nil
		},
	}
}

func revertCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:     "revert",
		Short:   "Undo the change that is on trial",
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			undone, notes, err := install.Revert(wait)
			if wait && errors.Is(err, install.ErrNoTrial) {
				return nil // The change was confirmed in time.
			}
			if !errors.Is(err, install.ErrNoTrial) { // Even a command that fails may have changed files.
				journal.Record("revert", undone.String())
			}
			if err == nil {
				fmt.Println("Reverted.")
			}
			printNotes(notes...)
			return err
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the deadline, as enable's timer does")
	return cmd
}
