package pamproof

import (
	"errors"
	"strings"

	"keyprint/install/pamstack"
)

// probePassed is what the probe line returns for a sound worker: it never succeeds.
const probePassed pamstack.Code = 8 // PAM_CRED_INSUFFICIENT.

// Probe has the module put a real try through its worker, on a scratch account.
func Probe() error {
	files := map[string]string{name: "auth required " + pamstack.ModuleName + " probe\n"}
	return within(files, func(t *transaction) error {
		result, said := t.authenticate()
		switch {
		case result == probePassed:
			return nil
		case len(said) > 0:
			return errors.New(strings.Join(said, "; "))
		}
		return errors.New("the module answered " + result.String())
	})
}
