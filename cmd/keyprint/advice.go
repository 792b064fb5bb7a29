package main

import (
	"errors"
	"slices"
	"syscall"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/admin"
)

// cure is the next step after an error.
type cure struct {
	fault error
	cure  string
}

// cures are for the errors of the account commands.
var cures = []cure{
	{account.ErrNotEnrolled, `See "keyprint enroll --help".`},
	{account.ErrUnrelated, `Enrol this user, which replaces it, or run "keyprint remove".`},
	{account.ErrMoved, `If it is the same person, run "keyprint rename USER USER"; if not, "keyprint remove".`},
	{account.ErrAnotherUsersModel, "If it is this user's all the same, add --force."},
	{admin.ErrDisplaces, `First run "keyprint rename USER USER" for them, to file it under their new uid.`},
	{admin.ErrGroupNotEnrolled, `"keyprint status" lists those that do.`},
	{admin.ErrNameTaken, `If that one is not needed, run "keyprint remove" for it first.`},
	{account.ErrUnknownPlace, `"keyprint status USER" lists them.`},
	{store.ErrLost, `Mount or restore the store, or run "keyprint enroll", "keyprint import" or "keyprint remove".`},
	{store.ErrBusy, "Find it with lslocks, and end it."},
	{syscall.EROFS, "Nothing was changed. Mount it read-write, and run this again."},
	{syscall.ENOSPC, "Nothing was changed. Make room, and run this again."},
	{syscall.EDQUOT, "Nothing was changed. Make room, and run this again."},
	{seal.ErrDamaged, `A login with the fallback learns a lost model anew. ` +
		`Otherwise run "keyprint enroll" or "keyprint remove".`},
}

// advised adds the next step to an error, if there is a known one.
func advised(err error) string {
	for _, c := range slices.Concat(fleetCures, cures) {
		if errors.Is(err, c.fault) {
			return err.Error() + "\n" + c.cure
		}
	}
	return err.Error()
}
