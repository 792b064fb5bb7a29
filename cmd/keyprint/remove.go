package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/capture/screen"
)

type removal struct {
	yes, group, orphans, dryRun, force bool
}

func init() {
	var r removal
	cmd := &cobra.Command{
		Use:   "remove USER",
		Short: "Delete a user's profile, so that their password alone logs in",
		Long: `Delete a user's model, fallback, places and budget, whatever state they are in.
What "keyprint log" has of them stays. A member of a group that enrols starts
again at their next login, with the whole time to enrol.`,
		Example: `  keyprint remove alice
  keyprint remove --group staff
  keyprint remove --orphans --dry-run`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case r.orphans && r.group:
				return usageError("give --group or --orphans, not both")
			case r.force && !r.orphans:
				return usageError("--force goes with --orphans")
			case r.orphans && len(args) == 0:
				return nil
			case r.group:
				return needsOne("group")(cmd, args)
			}
			return needsOne("user")(cmd, args)
		},
		PreRunE: needRoot,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ad, err := accounts()
			switch name := cmd.Flags().Arg(0); {
			case err != nil:
				return err
			case r.orphans:
				return r.removeOrphans(ad, name)
			case r.group:
				return r.removeGroup(ad, name)
			default:
				return withUser(ad, name, r.removeUser)
			}
		},
	}
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVarP(&r.dryRun, "dry-run", "n", false, "say what would be deleted, and change nothing")
	cmd.Flags().BoolVar(&r.group, "group", false, "stop enrolling the named group; members keep profiles")
	cmd.Flags().BoolVar(&r.orphans, "orphans", false,
		"delete the profiles of deleted accounts; with USER, only that one")
	cmd.Flags().BoolVar(&r.force, "force", false, "with --orphans: trust that the directory server is up")
	root.AddCommand(cmd)
}

func (r *removal) removeUser(ad admin.Admin, who account.Owner) error {
	filed, err := ad.Removable(who)
	if err != nil {
		return err
	}
	return r.remove(ad, filed)
}

func (r *removal) remove(ad admin.Admin, filed account.Owner) error {
	what := fmt.Sprintf("the profile of %s (uid %d)", screen.Inert(filed.Name), filed.UID)
	if r.dryRun {
		printNotes("Would delete " + what + ".")
		return nil
	}
	if !r.yes {
		if err := agreed("Delete " + what + "?"); err != nil {
			return err
		}
	}
	if err := ad.Remove(filed); err != nil {
		return err
	}
	printNotes(filed.Name + " is no longer enrolled.")
	return nil
}

func (r *removal) removeOrphans(ad admin.Admin, name string) error {
	orphans, err := ad.Orphans(name)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	} else if len(orphans) == 0 {
		fmt.Println("No deleted account's profile was found; nothing changed.")
	}
	unproven := 0
	for _, o := range orphans {
		if !o.Proven && !r.force {
			unproven++
		} else if err := r.remove(ad, o.Owner); err != nil {
			return err
		}
	}
	if unproven > 0 {
		return fmt.Errorf("profiles kept: %d. "+
			"Their users may only be out of reach, as when a directory server is down. "+
			"If you know that it is up, add --force, and --dry-run to see who they are", unproven)
	}
	return nil
}

func (r *removal) removeGroup(ad admin.Admin, name string) error {
	if r.dryRun {
		return errors.New("--dry-run has nothing to show for a group: no profile would be deleted")
	}
	if err := ad.RemoveGroup(name); err != nil {
		return fmt.Errorf("%s: %w", screen.Inert(name), err)
	}
	printNotes("Being in " + name + " no longer enrols anyone.")
	return nil
}
