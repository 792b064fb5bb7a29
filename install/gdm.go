package install

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
)

const (
	gdmPassword = "gdm-password"
	// gdm starts gdmSmartcard when any card is put in. Each of the stacks that
	// Debian offers for it turns to the password if the card is of no use.
	gdmSmartcard = "gdm-smartcard"
)

// isSmartcardChoice says whether a file is one of the stacks that gdm-smartcard
// can be a link to. gdm never asks for them by name.
func isSmartcardChoice(name string) bool { return strings.HasPrefix(name, gdmSmartcard+"-") }

// guardSmartcard sends gdm-smartcard's password through gdm-password's guard. A card logs in as before.
func guardSmartcard(d *draft.Draft) error {
	if checkGuard(d, gdmSmartcard) == nil {
		return nil
	}
	if err := pamstack.Delegate(d, gdmSmartcard, gdmPassword); err != nil {
		return err
	}
	if err := checkGuard(d, gdmSmartcard); err != nil {
		return fmt.Errorf(`%s takes a password, and %w; make the line that checks it "auth substack %s"`,
			d.Resolve(path.Join(pamstack.Dir, gdmSmartcard)), err, gdmPassword)
	}
	return nil
}

// unguardSmartcard takes keyprint out of every stack that gdm-smartcard can link to, since the link
// may have been moved.
func unguardSmartcard(d *draft.Draft) error {
	files, err := pamstack.Files(d)
	for _, file := range files {
		if name := path.Base(file); name == gdmSmartcard || isSmartcardChoice(name) {
			err = errors.Join(err, pamstack.Unguard(d, file))
		}
	}
	return err
}
