package main

// The commands that work on a fleet's database. fleet_machine.go has those that
// work on this machine.

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/account/fleet/postgres"
	"keyprint/account/store"
	"keyprint/admin"
	"keyprint/admin/fleet"
	"keyprint/admin/journal"
)

const adminURL = "KEYPRINT_ADMIN_URL"

func init() {
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Share enrolments, budgets and fallbacks between machines",
		Long: `Keep the accounts of many machines in one PostgreSQL database.
A URL is a PostgreSQL connection string. Give "-" in its place to have it read
from standard input, which keeps its password out of ps and sudo's log.`,
		Example: `  export KEYPRINT_ADMIN_URL=postgresql://owner@localhost/keyprint
  keyprint fleet init
  keyprint fleet add web1 | ssh root@web1 keyprint fleet join --yes -`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageError("name what to do, such as init, add or join") },
	}
	cmd.AddCommand(fleetInit(), fleetAdd(), fleetRevoke(), fleetJoin(), fleetLeave(), fleetSync(), fleetStatus())
	root.AddCommand(cmd)
}

// fleetCures gives the next step for the errors of a fleet.
var fleetCures = []cure{
	{store.ErrDenied, "An admin's role can do more: set " + adminURL + "."},
	{fleet.ErrNobodys, `"keyprint status" says what to do with it. Then join again.`},
	{fleet.ErrNotLeft, "To leave all the same, with this machine's copies, add --force."},
	{postgres.ErrNameInUse, "To give it a new password, which cuts off whoever has the old one, add --replace."},
}

// fleetOrDisk returns the Admin of the fleet, if there is one to manage.
func fleetOrDisk(disk store.Disk) (admin.Admin, error) {
	registry, err := fleet.Open(disk, os.Getenv(adminURL))
	if registry == nil {
		return admin.OnDisk(disk), err
	}
	return admin.New(registry, disk), err
}

// givenURL reads a URL that is given as "-".
func givenURL(arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	lines := bufio.NewScanner(os.Stdin)
	if !lines.Scan() {
		return "", errors.Join(errors.New("standard input has no URL"), lines.Err())
	}
	return strings.TrimSpace(lines.Text()), nil
}

// asOwner runs work on the database of a URL, or else of the admin's.
func asOwner(urls []string, work func(*postgres.DB) error) (err error) {
	url := os.Getenv(adminURL)
	if len(urls) > 0 {
		if url, err = givenURL(urls[0]); err != nil {
			return err
		}
	} else if url == "" {
		return errors.New("set " + adminURL + " to the URL of the database's owner")
	}
	db, err := postgres.Open(url)
	if err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

// tellEither prints a report as JSON, or else the notes.
func tellEither[Report any](asJSON bool, report Report, notes ...string) error {
	if asJSON {
		return printJSON(report)
	}
	printNotes(notes...)
	return nil
}

func fleetInit() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "init [URL]",
		Short: "Create or upgrade the fleet's tables",
		Long: `Create or upgrade the tables, in the schema "keyprint". URL is that of a role
which owns the database and has CREATEROLE. The default is $` + adminURL + ".",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 0 && os.Getenv(adminURL) == "" {
				return usageError("give one URL, or set " + adminURL)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			return asOwner(args, func(db *postgres.DB) error {
				before, after, err := db.Init()
				if err != nil {
					return err
				}
				text := fmt.Sprintf("The tables are of version %d already; nothing changed.", after)
				if after != before {
					journal.Record("fleet-init", fmt.Sprint("version ", after))
					text = fmt.Sprintf(
						`The tables are ready, in version %d. Add a machine with "keyprint fleet add NAME".`, after)
				}
				return tellEither(asJSON, struct {
					Version int  `json:"version"`
					Changed bool `json:"changed"`
				}{after, after != before}, text)
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func fleetAdd() *cobra.Command {
	var asJSON, isAdmin, replace bool
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a machine's role, and print its URL",
		Long: `Make a role for one machine, and print the URL that it is to join with. The URL
holds a password, and is not shown again. This needs the owner's URL in
$` + adminURL + ".",
		Args: needsOne("machine"),
		RunE: func(_ *cobra.Command, args []string) error {
			return asOwner(nil, func(db *postgres.DB) error {
				url, err := db.Add(args[0], isAdmin, replace)
				if err != nil {
					return err
				}
				action := "fleet-add"
				if isAdmin {
					action = "fleet-add-admin"
				}
				journal.Record(action, args[0])
				if !asJSON {
					_, err = fmt.Println(url)
					return err
				}
				return printJSON(struct {
					Name string `json:"name"`
					URL  string `json:"url"`
				}{args[0], url})
			})
		},
	}
	cmd.Flags().BoolVar(&isAdmin, "admin", false, "make a role for a person, who may run every account command")
	cmd.Flags().BoolVar(&replace, "replace", false, "give a role that exists a new password")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func fleetRevoke() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Shut a machine or an admin out of the database",
		Long: `End a role's rights at once. The machine's logins go on from its own copies, as
in an outage. This needs the owner's URL in $` + adminURL + ".",
		Args: needsOne("machine"),
		RunE: func(_ *cobra.Command, args []string) error {
			return asOwner(nil, func(db *postgres.DB) error {
				changed, err := db.Revoke(args[0])
				if err != nil {
					return err
				}
				text := args[0] + " was revoked already; nothing changed."
				if changed {
					journal.Record("fleet-revoke", args[0])
					text = args[0] + " is revoked."
				}
				return tellEither(asJSON, struct {
					Changed bool `json:"changed"`
				}{changed}, text)
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
