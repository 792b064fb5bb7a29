package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
)

func init() {
	addChange(&cobra.Command{
		Use:   "lock USER",
		Short: "Have every login of a user need the fallback",
		Long: `Have every login of a user need the fallback, until "keyprint unlock". It holds
in audit mode too. A user who has no fallback cannot log in by password.`,
	}, always(account.Lock{}), func(user string, r admin.Result) string {
		if r.After.Stranded() {
			return user + " is locked, and has no fallback, so no password login on a guarded service succeeds."
		}
		return user + " is locked: every login on a guarded service needs the fallback."
	})

	addChange(&cobra.Command{
		Use:   "unlock USER",
		Short: "Lift a user's lock, and refill their budget",
		Long: `Lift a user's lock, and refill their budget. That gives new tries to anyone who
has the password, so have a stolen one changed first.`,
	}, always(account.Unlock{}), func(user string, r admin.Result) string {
		text := fmt.Sprintf("%s has a full budget again. Refusals forgotten: %d.", user, len(r.Before.Refusals))
		if r.After.Obstacle != "" {
			text += ` The next login needs the fallback all the same; for a user who has none, run "keyprint rescue".`
		}
		return text
	})

	addChange(&cobra.Command{
		Use:   "clear USER",
		Short: "Mark a user's alarms as looked into",
		Long: `Stop saying that someone else seems to know the user's password, until there is
a new sign of that. The budget, any lock and the log stay as they are.`,
	}, always(account.Clear{}), func(user string, r admin.Result) string {
		if !r.Changed {
			return user + " has no alarm to clear; nothing changed."
		}
		return "The alarms of " + user + " are cleared."
	})

	addForget()
	addRevoke()
	addPhase("audit USER", "Score and log a user's logins, but refuse none", account.Audited)
	addPhase("enforce USER", "Enforce a user who is audited or learning", account.Enforced)
}

func always(action account.Action) func() account.Action {
	return func() account.Action { return action }
}

// addChange adds a command that brings a user's account one action, which is built once the flags are parsed.
func addChange(cmd *cobra.Command, action func() account.Action, say func(user string, r admin.Result) string) {
	var h handover
	addJSONFlag(cmd, &h.asJSON)
	root.AddCommand(forUser(cmd, func(ad admin.Admin, who account.Owner) error {
		r, err := ad.Apply(who, action())
		if err != nil {
			return err
		}
		return h.tell(who, r, say(who.Name, r))
	}))
}

func addForget() {
	cmd := &cobra.Command{
		Use:   "forget USER [PLACE]",
		Short: "Forget one of a user's familiar places, or all of them",
		Long: `Have the user's next login from a place need the fallback, and end any grace
there. "keyprint status USER" lists the places. Without PLACE, forget them all.`,
		Example: "  keyprint forget alice 192.0.2.0/24",
		Args:    needsOneOrTwo("name one user, and one place unless all are to be forgotten"),
	}
	forget := func() account.Action { return account.Forget{Place: account.Place(cmd.Flags().Arg(1))} }
	addChange(cmd, forget, func(user string, r admin.Result) string {
		return fmt.Sprintf("Places forgotten: %d. A login of %s from there needs the fallback once.",
			len(r.Before.Places)-len(r.After.Places), user)
	})
}

func addRevoke() {
	var revoke account.Revoke
	cmd := &cobra.Command{
		Use:   "revoke USER",
		Short: "Void a user's lost recovery codes, or their stolen phone",
		Long: `Void the recovery codes or the authenticator app, and leave the other working.
The user need not be there. They can then set up a new one with "keyprint me".`,
		Example: "  keyprint revoke alice --authenticator",
	}
	cmd.Flags().BoolVar(&revoke.Codes, "codes", false, "void the recovery codes")
	cmd.Flags().BoolVar(&revoke.App, "authenticator", false, "void the authenticator app")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !revoke.Codes && !revoke.App {
			return usageError("give --codes, --authenticator or both")
		}
		return needsOne("user")(cmd, args)
	}
	addChange(cmd, func() account.Action { return revoke }, sayRevoked)
}

func sayRevoked(user string, r admin.Result) (text string) {
	if !r.Changed {
		return user + " has no such fallback; nothing changed."
	}
	if r.Before.CodesLeft > r.After.CodesLeft {
		text += "The recovery codes of " + user + " no longer work. "
	}
	if r.Before.Authenticator != r.After.Authenticator {
		text += "The authenticator of " + user + " no longer works. "
	}
	switch {
	case r.After.Authenticator:
		return text + `With the app, they can get new codes from "keyprint me --codes".`
	case r.After.CodesLeft > 0:
		return text + `With a recovery code, they can set up a new app in "keyprint me --authenticator".`
	}
	return text + `They have no fallback left: "keyprint rescue" lets them set up a new one.`
}

func addPhase(use, short string, phase account.Phase) {
	var h handover
	cmd := forUser(&cobra.Command{Use: use, Short: short}, func(ad admin.Admin, who account.Owner) error {
		r, err := ad.SetPhase(who, phase, h.codes)
		if err != nil {
			return err
		}
		return h.tell(who, r, nowIs(who, r.After))
	})
	h.addFlags(cmd)
	root.AddCommand(cmd)
}

// nowIs names a user's new state, and anything that keeps it from holding.
func nowIs(who account.Owner, s account.Standing) string {
	switch text := fmt.Sprintf("%s is now %s", who.Name, s.Phase); {
	case s.Locked:
		return text + `, and still locked: see "keyprint unlock".`
	case s.Phase == account.Enforced && !s.Enforced:
		return text + ", but this machine is in audit mode, and refuses no one."
	default:
		return text + "."
	}
}
