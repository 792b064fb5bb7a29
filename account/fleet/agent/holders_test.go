package agent

import (
	"testing"

	"keyprint/account"
	"keyprint/account/fleet"
)

func TestAHolderIsGoneOnlyIfTheUserIsDeletedOrReplaced(t *testing.T) {
	user := func(name string, uid uint32, homeBorn int64) account.Owner {
		return account.Owner{UID: uid, Name: name, HomeBorn: homeBorn}
	}
	alice, nobody := user("alice", 1000, 1), account.Owner{}
	for _, c := range []struct {
		what            string
		wasGone         bool
		named, numbered account.Owner
		uid             uint32
		gone, vacated   bool
	}{
		{what: "unchanged", named: alice, numbered: alice, uid: 1000},
		{what: "given a new uid", named: user("alice", 2000, 1), uid: 2000},
		{what: "renamed", numbered: user("alicia", 1000, 1), uid: 1000},
		{what: "deleted", named: nobody, uid: 1000, gone: true, vacated: true},
		{what: "a newcomer with the uid", numbered: user("bob", 1000, 2), uid: 1000, gone: true},
		{what: "a newcomer with the name", named: user("alice", 2000, 2), uid: 1000, gone: true, vacated: true},
		{
			what: "a newcomer with both", named: user("alice", 1000, 2), numbered: user("alice", 1000, 2),
			uid: 1000, gone: true,
		},
		{what: "back with her home", wasGone: true, named: alice, numbered: alice, uid: 1000},
		{
			what: "back without one", wasGone: true, named: user("alice", 1000, 0), numbered: user("alice", 1000, 0),
			uid: 1000, gone: true,
		},
	} {
		got := followed(fleet.Holder{Account: "alice", Owner: alice, Gone: c.wasGone}, c.named, c.numbered)
		if got.Owner.UID != c.uid || got.Gone != c.gone || got.Vacated != c.vacated {
			t.Errorf("%s: %+v", c.what, got)
		}
	}
}
