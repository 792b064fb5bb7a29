package admin

import (
	"keyprint/account"
	"keyprint/account/store"
	"keyprint/account/users"
)

// nameService is what this package asks of NSS. Tests bring their own.
type nameService struct {
	find            func(name string) (users.User, error)
	findID          func(uid uint32) (users.User, error)
	all             func() ([]users.User, error)
	findGroup       func(key string) (users.Group, error)
	members         func(g users.Group, all []users.User) ([]users.User, error)
	in              func(u users.User, gid uint32) bool
	inFiles         func(name string) (bool, error)
	onlyFiles       func() bool
	withoutPassword func() map[string]bool
}

var systemNSS = nameService{
	find: users.Find, findID: users.FindID, all: users.All, findGroup: users.FindGroup,
	members: users.Group.MembersAmong, in: users.User.In, inFiles: users.InFiles, onlyFiles: users.OnlyFiles,
	withoutPassword: users.WithoutPassword,
}

func (nss nameService) owner(name string) (account.Owner, error) {
	u, err := nss.find(name)
	if err != nil {
		return account.Owner{}, err
	}
	return nss.ownerFor(u), nil
}

func (nss nameService) ownerFor(u users.User) account.Owner {
	who := store.NewOwner(u.UID, u.Name, u.Home)
	if local, err := nss.inFiles(u.Name); local {
		who.Source = account.Files
	} else if err == nil {
		who.Source = account.Directory
	}
	return who
}
