package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin/me"
	"keyprint/capture/screen"
	"keyprint/install"
	"keyprint/pam"
)

type visit struct {
	asJSON, codes, app, enrol, forget bool
	grace                             periodOrNone
}

func init() {
	var v visit
	cmd := &cobra.Command{
		Use:   "me",
		Short: "Show or change your own state, places, codes, app or rhythm",
		Long: `Show how your logins are checked, your familiar places, the recent tries that
did not get in, and what is left of your fallback. New codes, a new app or a new
rhythm need your password and your present fallback.

A grace lets a tool such as Ansible give your password to your own sudo, su and
doas, from the place where you ask for it. It needs your rhythm or your
fallback, and so does forgetting a place.`,
		Example: `  keyprint me
  keyprint me --authenticator
  keyprint me --grace 30m
  keyprint me --forget 192.0.2.0/24`,
		Args: func(cmd *cobra.Command, args []string) error {
			if v.forget && len(args) == 1 && args[0] != "" {
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return v.run(v.request(cmd)) },
	}
	cmd.Flags().BoolVar(&v.codes, "codes", false, "get new recovery codes")
	cmd.Flags().BoolVar(&v.app, "authenticator", false, "set up a new authenticator app")
	cmd.Flags().BoolVar(&v.enrol, "enroll", false, "teach your rhythm anew")
	cmd.Flags().Var(&v.grace, "grace", "start a grace of this length, or with 0 end it")
	cmd.Flags().BoolVar(&v.forget, "forget", false, "forget the place that follows, or else all of them")
	cmd.MarkFlagsMutuallyExclusive("codes", "authenticator", "enroll", "grace", "forget")
	addJSONFlag(cmd, &v.asJSON)
	root.AddCommand(cmd)
}

func (v *visit) request(cmd *cobra.Command) pam.Request {
	switch {
	case v.codes:
		return pam.AskCodes
	case v.app:
		return pam.AskApp
	case v.enrol:
		return pam.AskEnrolment
	case v.forget:
		return pam.ForgetPlace(account.Place(cmd.Flags().Arg(0)))
	case cmd.Flags().Changed("grace"):
		return pam.GraceFor(v.grace.length())
	}
	return pam.AskCard
}

func (v *visit) run(request pam.Request) error {
	if err := install.MeReady(); err != nil {
		return err
	}
	if me.NeedsTerminal(request) && !isTerminal(os.Stdin) {
		return errors.New("a change needs a terminal: over SSH, add -t")
	}
	card, err := me.Ask(request)
	if err != nil {
		return err
	} else if v.asJSON {
		return printJSON(card)
	}
	printCard(card)
	return nil
}

func describeSelf(c account.Card) string {
	switch {
	case c.Phase == account.NoAccount && c.Required:
		return "You are not enrolled, and have to be: your next login by password tells you how."
	case c.Phase == account.NoAccount:
		return "You are not enrolled: your password alone logs you in."
	case c.Obstacle != "":
		return fmt.Sprintf("You are %s. Your next login needs the fallback: %s.", c.Phase, c.Obstacle.Meaning())
	case c.Enforced:
		const enforced = "You are enforced: logins check your rhythm. Tries left before the fallback: %d."
		return fmt.Sprintf(enforced, c.TriesLeft)
	case c.Phase == account.Invited && !c.Until.IsZero() && c.Required:
		return "You must enrol, at any login until " + clockTime(c.Until) + ". After that your logins are refused."
	case c.Phase == account.Invited && !c.Until.IsZero():
		return "You are invited to enrol, at any login until " + clockTime(c.Until) + "."
	case c.Phase == account.Invited && c.Required:
		return "Your time to enrol has passed: ask an administrator for a code to enrol with."
	case c.Phase == account.Invited:
		return "Your invitation to enrol has expired: ask an administrator for another."
	case c.Phase == account.Learning:
		return "You are learning: your logins teach keyprint your rhythm, and none is refused."
	}
	return "You are audited: your rhythm is checked, but no login is refused."
}

func printCard(c account.Card) {
	printNotes(describeSelf(c))
	if c.Phase == account.NoAccount {
		return
	}
	if c.Grace.Place != account.Nowhere {
		const grace = "Your grace lasts until %s: from %s, your password alone passes for your sudo, su and doas."
		printNotes(fmt.Sprintf(grace, clockTime(c.Grace.Until), c.Grace.Place))
	}
	app := `none ("keyprint me --authenticator" sets one up)`
	if c.Authenticator {
		app = "set up"
	}
	if c.CodesLeft > 0 || c.Authenticator || c.Enforced {
		fmt.Printf("Recovery codes left: %d\nAuthenticator app: %s\n", c.CodesLeft, app)
	}
	if !c.ClockOff.IsZero() {
		printNotes("Your app's last code was refused because the phone's clock is off: " +
			"have the phone set its time itself.")
	}
	if len(c.Places) > 0 {
		fmt.Println("Familiar places, where your rhythm counts without a code:")
	}
	for _, p := range c.Places {
		fmt.Println("  " + screen.Fill(describePlace(p), 2, 4))
	}
	if len(c.Refusals) > 0 {
		fmt.Println("Recent tries with your password that were refused:")
	}
	for _, r := range c.Refusals {
		fmt.Println("  " + screen.Fill(visited(r), 2, 4))
	}
	if c.ChangePassword {
		printNotes("Someone else seems to know your password: change it.")
	}
	if keyboard, err := openKeyboard(); err == nil {
		defer keyboard.Close()
		printNotes(keyboard.Reach(nil).String())
	}
}
