package main

import (
	"github.com/spf13/cobra"

	"keyprint/admin/journal"
	"keyprint/install"
)

func init() {
	var running int
	cmd := &cobra.Command{
		Use:   "follow-sshd",
		Short: "Make keyboard-interactive follow PasswordAuthentication",
		Long: `Update the lines that "keyprint enable sshd" added to sshd's config, so that
keyboard-interactive is off wherever PasswordAuthentication has been turned off.
systemd runs this whenever it starts or reloads sshd.`,
		Hidden:  true,
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		// It prints nothing: where systemd starts an sshd for each connection, the output goes to the client.
		RunE: func(*cobra.Command, []string) error {
			changed, err := install.FollowSSHD(running)
			if changed {
				journal.Record("follow-sshd", "sshd")
			}
			return err
		},
	}
	cmd.Flags().IntVar(&running, "reload", 0, "if the config changes, reload the sshd with this `PID`")
	root.AddCommand(cmd)
}
