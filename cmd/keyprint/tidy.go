package main

import (
	"errors"

	"github.com/spf13/cobra"

	"keyprint/account/registry"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "tidy",
		Short:   "Finish what an upgrade, a kill or a failing disk has left undone",
		Long:    "The package runs this after an upgrade, at boot and at shutdown.",
		Hidden:  true,
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			err := errors.Join(tidyInstall(), tidyFleet())
			disk := registry.Disk{Disk: ownDisk()}
			err = errors.Join(err, disk.Tidy())
			disk.ConvertHistories()
			return err
		},
	})
}
