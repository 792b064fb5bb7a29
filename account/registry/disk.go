package registry

import (
	"keyprint/account"
	"keyprint/account/store"
)

// Disk is the registry of a machine that stands alone.
type Disk struct{ store.Disk }

// HomeOf returns the disk itself, which keeps everyone's account.
func (d Disk) HomeOf(account.Owner) Registry { return d }

// Rename gives the account of from to the user to, in an admin's name.
func (d Disk) Rename(from, to account.Owner, admin string) error {
	_, err := (&store.Keeper{Home: d, Who: from, Admin: admin}).Apply(account.Rename{To: to})
	return err
}

// Contacts returns no machines and never fails, since no other machine shares a disk.
func (d Disk) Contacts() ([]Contact, error) { return nil, nil }
