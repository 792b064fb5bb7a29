package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keyprint/internal/accounts"
	"keyprint/internal/store"
)

type removal struct {
	yes, group, orphans bool
}

func init() {
	var r removal
	cmd := &cobra.Command{
		Use:   "remove USER",
		Short: "Delete a user's profile, so that their password alone logs in",
		Long: `Deletes a user's model, codes and budget, whatever state they are in. A member
of a group that enrols starts learning again at their next login.`,
		Example: `  keyprint remove alice
  keyprint remove --group staff
  keyprint remove --orphans`,
		Args: func(cmd *cobra.Command, args []string) error {
			if r.orphans {
				return cobra.MaximumNArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		PreRunE: needRoot,
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case r.orphans:
				return r.removeOrphans(args)
			case r.group:
				return removeGroup(args[0])
			}
			return withUser(args[0], r.removeUser)
		},
	}
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&r.group, "group", false, "stop enrolling the named group; members keep profiles")
	cmd.Flags().BoolVar(&r.orphans, "orphans", false, "delete the profiles of deleted accounts, or of USER's")
	cmd.MarkFlagsMutuallyExclusive("group", "orphans")
	root.AddCommand(cmd)
}

func (r *removal) removeUser(owner store.Owner) error {
	if _, err := store.System.Read(owner.UID); errors.Is(err, store.ErrNotEnrolled) {
		return err
	}
	if !r.yes {
		if err := agreed(fmt.Sprintf("Delete the profile of %s (uid %d)?", asText(owner.Name), owner.UID)); err != nil {
			return err
		}
	}
	if err := store.System.Remove(owner.UID); err != nil {
		return err
	}
	fmt.Printf("%s is no longer enrolled.\n", asText(owner.Name))
	return nil
}

func (r *removal) removeOrphans(only []string) error {
	orphans, err := accounts.Orphans(store.System)
	for _, l := range orphans {
		if len(only) == 0 || l.Record.Owner.Name == only[0] || l.Record.Renamed.Name == only[0] {
			err = errors.Join(err, r.removeUser(store.Owner{UID: l.UID, Name: l.Record.Owner.Name}))
		}
	}
	return err
}

func removeGroup(name string) error {
	gid, err := accounts.FindGroup(name)
	if err != nil {
		return err
	}
	if err := store.System.RemoveGroup(gid); err != nil {
		return fmt.Errorf("group %s: %w", asText(name), err)
	}
	fmt.Printf("Being in %s no longer enrols anyone.\n", asText(name))
	return nil
}
