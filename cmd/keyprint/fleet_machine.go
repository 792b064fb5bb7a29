package main

// This file has the fleet's commands that work on this machine.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keyprint/admin/fleet"
	"keyprint/capture/screen"
	"keyprint/install"
)

func thisMachine() fleet.Machine { return fleet.Machine{Disk: ownDisk(), Agent: install.FleetAgent{}} }

func tidyFleet() error { return thisMachine().Tidy() }

// listed returns a note that ends in names, or none if there are none.
func listed(text string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{text + strings.Join(names, ", ")}
}

// confirm asks a question, unless --yes has answered it.
func confirm(yes bool, question string) error {
	if yes {
		return nil
	}
	return agreed(question)
}

func fleetJoin() *cobra.Command {
	var yes, asJSON bool
	cmd := &cobra.Command{
		Use:   "join URL",
		Short: "Make this machine one of the fleet",
		Long: `Join with the URL that "keyprint fleet add" printed, start the agent, and carry
this machine's profiles up. If the fleet has a user already, the stricter state
holds, with its model, and both sheets of codes work. root's profile stays this
machine's own.`,
		Args:    needsOne("URL"),
		PreRunE: needRoot,
		RunE: func(_ *cobra.Command, args []string) error {
			url, err := givenURL(args[0])
			if err != nil {
				return err
			}
			machine := thisMachine()
			j, err := machine.Join(url, func(name string) error {
				return confirm(yes, fmt.Sprintf("Join as %s, and share this machine's profiles?", screen.Inert(name)))
			})
			if err != nil {
				return err
			}
			if j.Unproven {
				printError(errors.New("warning: the server does not check this machine's password by scram-sha-256, " +
					"so a local user could pose as either: set that method in pg_hba.conf, and join again"))
			}
			if !(install.FleetAgent{}).StartsAtBoot() {
				printError(errors.New("warning: this machine has neither systemd nor cron to start the agent again: " +
					`keep "keyprint fleet sync --every 30s" running`))
			}
			aside := ", with this machine's models kept in " + machine.AsideDir() + ": "
			return tellEither(asJSON, j, slices.Concat(
				[]string{fmt.Sprintf("This machine is %s in the fleet. Accounts: %d.", j.Machine, j.Accounts)},
				listed("Carried up: ", j.Carried),
				listed("Merged with the fleet's"+aside, j.Merged),
				listed("Removed, as the fleet has removed them"+aside, j.Removed))...)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func fleetLeave() *cobra.Command {
	var yes, force, asJSON bool
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Make this machine stand alone, with everyone still guarded",
		Long: `Give each of the fleet's users a profile on this machine, and stop the agent.
Whoever has never logged in here needs the fallback once. The fleet keeps its
accounts, and the machine's role until "keyprint fleet revoke".`,
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			left, err := thisMachine().Leave(force, func() error { return confirm(yes, "Leave the fleet?") })
			if err != nil {
				return err
			} else if !left.Changed {
				return tellEither(asJSON, left, "This machine is in no fleet; nothing changed.")
			}
			return tellEither(asJSON, left, slices.Concat(
				[]string{fmt.Sprintf("This machine stands alone. Profiles kept: %d.", left.Kept)},
				listed("These have never logged in here, and need the fallback once: ", left.WithoutModel),
				listed(`These are not known here now, and cannot log in until you run "keyprint enroll" or `+
					`"keyprint remove": `, left.Unknown))...)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&force, "force", false, "leave even if the database is out of reach")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func fleetSync() *cobra.Command {
	var asJSON bool
	var every time.Duration
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring this machine and the fleet up to date with each other",
		Long: `Start the agent if it does not run, and have it sync now. It does so by itself
every five seconds. With --every this keeps it running where there is no systemd.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("every") && every < time.Second {
				return usageError("--every takes a second or more")
			}
			return cobra.NoArgs(cmd, args)
		},
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			for machine := thisMachine(); ; time.Sleep(every) {
				done, err := machine.Sync()
				if err == nil && (every == 0 || done.Updated+done.Merged+done.Removed > 0) {
					err = tellEither(asJSON, done, fmt.Sprintf(
						"Accounts: %d. Updated: %d. Merged: %d. Removed: %d. Repaired: %d.",
						done.Accounts, done.Updated, done.Merged, done.Removed, done.Repaired))
				}
				if every == 0 || errors.Is(err, fleet.ErrNoFleet) {
					return err
				} else if err != nil {
					printError(err)
				}
			}
		},
	}
	cmd.Flags().DurationVar(&every, "every", 0, "keep syncing, with this `time` in between")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func fleetStatus() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show this machine's place in the fleet, and the other machines",
		Long: `Show each machine's version, mode and guarded services, and flag one that is
silent, differs from most others, has a wrong clock, or is a clone.`,
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			status, err := fleet.ReadStatus(os.Getenv(adminURL))
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(status)
			}
			printFleet(status)
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printFleet(s fleet.Status) {
	if s.Joined {
		printNotes("This machine is " + s.Machine + " in the fleet.")
	} else {
		printNotes("This machine is in no fleet.")
	}
	note(os.Stdout, "database", s.Problem)
	if s.Unmerged > 0 {
		note(os.Stdout, "outage", fmt.Sprintf("accounts that have changed here, and wait to be merged: %d", s.Unmerged))
	}
	if len(s.Machines) == 0 {
		return
	}
	var t table
	t.add("NAME", "ROLE", "LAST SYNC", "VERSION", "MODE", "GUARDS", "FLAGS")
	for _, m := range s.Machines {
		role, synced := "machine", "-"
		if m.Revoked {
			role = "revoked"
		} else if m.Admin {
			role = "admin"
		}
		if m.LastSync != nil {
			synced = clockTime(*m.LastSync)
		}
		t.add(m.Name, role, synced, cmp.Or(m.Version, "-"), cmp.Or(m.Mode, "-"),
			cmp.Or(strings.Join(m.Services, ","), "-"), strings.Join(m.Flags, ", "))
	}
	fmt.Println()
	t.print(os.Stdout)
}
