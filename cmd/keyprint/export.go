package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/admin"
	"keyprint/capture/screen"
)

func init() {
	root.AddCommand(forUser(&cobra.Command{
		Use:   "export USER",
		Short: `Print a user's sealed model, for "keyprint import" elsewhere`,
		Long: `Print the model as JSON, still sealed under the password. Passwords can be
guessed against it, so a file that it is sent to becomes readable by its owner
alone. The codes and the budget stay here.`,
		Example: "  keyprint export alice > alice.keyprint",
	}, export))

	var i importing
	cmd := &cobra.Command{
		Use:   "import USER [FILE]",
		Short: `Enrol a user from the output of "keyprint export"`,
		Long: `Read FILE, or standard input, and enforce the user, whose password must be the
same as on the other machine. A user without a fallback here is given codes.
Importing the same file again changes nothing.`,
		Example: "  keyprint import --json alice alice.keyprint",
		Args:    needsOneOrTwo("name one user, and one file unless it is on standard input"),
	}
	cmd.Flags().BoolVar(&i.audit, "audit", false, "score and log this user's logins, but refuse none")
	cmd.Flags().BoolVar(&i.force, "force", false,
		"take a file that was exported under another name, or imported before")
	addJSONFlag(cmd, &i.asJSON)
	i.addFlag(cmd)
	root.AddCommand(forUser(cmd, func(ad admin.Admin, who account.Owner) error {
		return i.run(ad, who, cmd.Flags().Arg(1))
	}))
}

func export(ad admin.Admin, who account.Owner) error {
	e, err := ad.Export(who)
	if err != nil {
		return err
	}
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		if err := os.Stdout.Chmod(0o600); err != nil {
			return fmt.Errorf("others could read the file, so nothing was written: %w", err)
		}
	}
	return printJSON(e)
}

type importing struct {
	rootSafety
	audit, force, asJSON bool
}

func (i *importing) run(ad admin.Admin, who account.Owner, path string) (err error) {
	if err := i.check(who); err != nil {
		return err
	}
	in := os.Stdin
	if path != "" && path != "-" {
		if in, err = os.Open(path); err != nil {
			return err
		}
		defer in.Close()
	}
	e, err := store.ReadExport(in)
	if err != nil {
		return fmt.Errorf("%s %w", screen.Inert(in.Name()), err)
	}
	h := handover{yes: true, asJSON: i.asJSON}
	r, err := ad.Import(who, e, account.Import{Phase: phaseFor(i.audit), Force: i.force}, h.codes)
	if err != nil {
		return err
	} else if !r.Changed {
		return h.tell(who, r, who.Name+" has this model already; nothing changed.")
	}
	return h.tell(who, r, fmt.Sprintf("%s The model is the one exported for %s.", nowIs(who, r.After), e.User))
}
