package main

import (
	"github.com/spf13/cobra"
)

func init() {
	var h handover
	cmd := &cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Give a profile to its user under their new name",
		Long: `Run this once the user has been renamed, with usermod or in the directory. They
keep their model, fallback, places and history, and any lock.`,
		Example: "  usermod -l alice.smith alice && keyprint rename alice alice.smith",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError("give the old name and the new one")
			}
			return nil
		},
		PreRunE: needRoot,
		RunE: func(_ *cobra.Command, args []string) error {
			ad, err := accounts()
			if err != nil {
				return err
			}
			changed, err := ad.Rename(args[0], args[1])
			if err != nil {
				return err
			}
			text := "The profile of " + args[0] + " is now that of " + args[1] + "."
			if !changed {
				text = args[1] + " has that profile already; nothing changed."
			}
			return h.say(changeReport{User: args[1], Changed: changed}, text)
		},
	}
	addJSONFlag(cmd, &h.asJSON)
	root.AddCommand(cmd)
}
