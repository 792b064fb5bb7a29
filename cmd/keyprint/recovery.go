package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/admin"
)

func init() {
	var h handover
	var app bool
	cmd := forUser(&cobra.Command{
		Use:   "recovery USER",
		Short: "Replace a user's recovery codes, or set up their authenticator",
		Long: `Show new recovery codes, or with --authenticator a QR code for an app. At a
terminal, nothing changes until a code has been typed back. New codes leave the
app as it is, and a new app the codes.`,
		Example: `  keyprint recovery alice
  keyprint recovery alice --authenticator`,
	}, func(ad admin.Admin, who account.Owner) error {
		get, done := h.codes, "The earlier codes of "+who.Name+" no longer work."
		if app {
			get, done = h.app, "The app is now the fallback of "+who.Name+", in the place of any earlier one."
		}
		r, err := ad.RenewFallback(who, get)
		if err != nil {
			return err
		}
		return h.tell(who, r, done)
	})
	cmd.Flags().BoolVar(&app, "authenticator", false, "set up an authenticator app")
	h.addFlags(cmd)
	root.AddCommand(cmd)
}

func init() {
	var h handover
	within := period{admin.Period(time.Hour)}
	cmd := forUser(&cobra.Command{
		Use:   "rescue USER",
		Short: "Let a user who has lost their fallback back in, once",
		Long: `Print one code, to be read out to a user whom you have identified. With their
password it lets them in once, and that login has them teach a new password and
set up a new fallback. Their earlier codes and authenticator stop working.
A user who is required to enrol, and has let the time pass, enrols with it.`,
		Example: "  keyprint rescue alice --within 30m",
	}, func(ad admin.Admin, who account.Owner) error {
		sheet, until := recovery.NewSheet(1), time.Now().Add(within.length()).Truncate(time.Second)
		r, err := ad.Rescue(who, within.length(), func(account.Owner) (recovery.Held, error) {
			report := changeReport{User: who.Name, Changed: true, Codes: sheet.Codes(), Until: until}
			return sheet.ForRoot(), h.show(report, "    "+sheet.Codes()[0])
		})
		if err != nil {
			return err
		}
		text := fmt.Sprintf("This code lets %s in once, until %s. %s", who.Name, clockTime(until), afterRescue(r))
		return h.tell(who, r, text)
	})
	cmd.Flags().Var(&within, "within", "the code works for this long")
	addJSONFlag(cmd, &h.asJSON)
	root.AddCommand(cmd)
}

func afterRescue(r admin.Result) string {
	const logIn = "They should log in at a terminal or through keyprint-ssh, "
	switch {
	case r.Held.Ends:
		return "Their earlier codes and authenticator still work."
	case r.After.Phase == account.Invited:
		return logIn + "to enrol."
	}
	return logIn + "to set up a new fallback. Their earlier codes and authenticator no longer work."
}
