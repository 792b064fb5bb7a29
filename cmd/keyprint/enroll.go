package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/admin/enroll"
	"keyprint/capture/screen"
	"keyprint/scorer"
)

const maxSamples = 200

type enrolment struct {
	rootSafety
	samples                     int
	yes, audit, passive, invite bool
	required                    bool
	groups, except              []string
	within                      periodOrNone
}

func init() {
	e := enrolment{within: periodOrNone{period{7 * admin.Day}}}
	cmd := &cobra.Command{
		Use:     "enroll USER",
		Aliases: []string{"enrol"},
		Short:   "Learn how a user types their password",
		Long: `Have the user type their password at this keyboard and set up a fallback, then
enforce them. An earlier profile stands until the end.

With --invite, users do the same by themselves at their next logins. With
--passive, they learn from some days of ordinary logins, and then set up a
fallback. Only services that "keyprint enable" has guarded learn or enforce.

A group stands: whoever is a member when they log in is enrolled, new members
too. With --required, those who have not enrolled in time are refused, until
"keyprint rescue" gives them a code to enrol with.`,
		Example: `  keyprint enroll alice
  keyprint enroll --invite --within 3d bob carol
  keyprint enroll --invite --group staff --required --within 14d
  keyprint enroll --passive --group staff --except deploy`,
		Args:    e.checkUsage,
		PreRunE: needRoot,
		RunE:    func(_ *cobra.Command, users []string) error { return e.run(users) },
	}
	flags := cmd.Flags()
	flags.IntVar(&e.samples, "samples", account.EnrolTypings, "ask for `N` typings")
	flags.BoolVarP(&e.yes, "yes", "y", false, "ask for nothing but the typings, and print the codes")
	flags.BoolVar(&e.audit, "audit", false, "score and log this user's logins, but refuse none")
	flags.BoolVar(&e.passive, "passive", false, "learn from logins, for any number of users")
	flags.BoolVar(&e.invite, "invite", false, "have any number of users enrol at their next logins")
	flags.Var(&e.within, "within", "with --invite: the invitation lasts this long")
	flags.StringArrayVar(&e.groups, "group", nil, "enrol the present and future members of `GROUP`")
	flags.BoolVar(&e.required, "required", false, "with --invite: refuse those who have not enrolled in time")
	flags.StringSliceVar(&e.except, "except", nil, "with --group: leave `USER` out")
	e.addFlag(cmd)
	root.AddCommand(cmd)
}

func (e *enrolment) checkUsage(cmd *cobra.Command, users []string) error {
	remote, given := e.passive || e.invite, cmd.Flags().Changed
	switch {
	case e.passive && e.invite:
		return usageError("give --passive or --invite, not both")
	case e.passive && e.audit:
		return usageError("--audit does not go with --passive")
	case remote && given("samples"):
		return usageError("--samples is for enrolling at this keyboard")
	case !e.invite && given("within"):
		return usageError("--within goes with --invite")
	case !e.invite && e.required:
		return usageError("--required goes with --invite")
	case e.within.Period == 0 && !e.required:
		return usageError("--within 0 goes with --required")
	case remote && len(users)+len(e.groups) == 0:
		return usageError("name the users, or a group with --group")
	case !remote && len(e.groups) > 0:
		return usageError("--group goes with --passive or --invite")
	case len(e.except) > 0 && len(e.groups) == 0:
		return usageError("--except goes with --group")
	case !remote && len(users) != 1:
		return usageError("name one user; --passive and --invite take several")
	case e.samples < scorer.MinTypings || e.samples > maxSamples:
		return usageError(fmt.Sprintf("--samples must be from %d to %d", scorer.MinTypings, maxSamples))
	}
	return nil
}

func (e *enrolment) run(users []string) error {
	ad, err := accounts()
	if err != nil {
		return err
	} else if !e.passive && !e.invite {
		return withUser(ad, users[0], e.atKeyboard)
	}
	except, err := ad.FindAll(e.except)
	if err != nil {
		return err
	}
	var faults []error
	for _, user := range users {
		faults = append(faults, withUser(ad, user, e.atLogin))
	}
	for _, group := range e.groups {
		faults = append(faults, e.enrolGroup(ad, group, except))
	}
	return errors.Join(faults...)
}

func (e *enrolment) terms() account.Terms {
	if e.passive {
		return account.Terms{Phase: account.Learning}
	}
	return account.Terms{
		Phase: account.Invited, Then: phaseFor(e.audit), Within: e.within.length(), Required: e.required,
	}
}

func (e *enrolment) atLogin(ad admin.Admin, who account.Owner) error {
	if err := e.check(who); err != nil {
		return err
	}
	r, err := ad.Start(who, e.terms())
	if err == nil {
		printNotes(started(who.Name, r.After))
	}
	return err
}

func started(user string, s account.Standing) string {
	switch {
	case s.Phase == account.Invited && !s.Until.IsZero() && !s.Overdue:
		return fmt.Sprintf("%s is invited to enrol at any login until %s.", user, clockTime(s.Until))
	case s.Phase == account.Invited && s.Required:
		return user + ` needs a code from "keyprint rescue" to enrol.`
	case s.Phase == account.Invited:
		return user + " has let an invitation expire; to give them more time, invite them by name."
	case s.Phase == account.Learning:
		return user + " is learning from logins."
	}
	return user + " is enrolled already."
}

func (e *enrolment) enrolGroup(ad admin.Admin, name string, except []account.Owner) error {
	left := "root"
	for _, who := range except {
		left += ", " + who.Name
	}
	members := fmt.Sprintf("Members of %s, except %s, ", name, left)
	if err := ad.AddGroup(name, e.terms(), except); err != nil {
		return err
	} else if e.passive {
		printNotes(members + "start learning at their next login.")
		return nil
	}
	err := ad.InviteMembers(name, func(user string, r admin.Result) { printNotes(started(user, r.After)) })
	switch invited := "are invited, new ones at their first login, and have " + e.within.String() + " to enrol."; {
	case e.within.Period == 0:
		printNotes(members + `are refused until they enrol with a code from "keyprint rescue".`)
	case e.required:
		printNotes(members + invited + " After that they are refused.")
	default:
		printNotes(members + invited)
	}
	return err
}

func (e *enrolment) atKeyboard(ad admin.Admin, who account.Owner) error {
	if err := e.check(who); err != nil {
		return err
	}
	keyboard, err := openKeyboard()
	if err != nil {
		return err
	}
	defer keyboard.Close()
	if a, _ := ad.Read(who); a.Claim(who) != account.Unrelated && !e.yes {
		const question = " is enrolled already. Replace the profile and the fallback?"
		if err := agreed(screen.Inert(who.Name) + question); err != nil {
			return err
		}
	}
	sitting := admin.Sitting{
		Person: enroll.Seated{Keyboard: keyboard}, Samples: e.samples, Phase: phaseFor(e.audit), Place: admin.Here(),
	}
	if e.yes {
		sitting.Codes = handover{yes: true}.codes
	}
	r, err := ad.Enrol(who, sitting)
	if err != nil {
		return err
	}
	fmt.Println()
	printNotes(nowIs(who, r.After) + ` That holds on the services that "keyprint status" lists as guarded.`)
	fmt.Print(enroll.Outlook(r.Account.Quality()))
	return nil
}

func phaseFor(audit bool) account.Phase {
	if audit {
		return account.Audited
	}
	return account.Enforced
}
