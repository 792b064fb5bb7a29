package account

import (
	"fmt"
	"testing"
)

// converted returns a world whose enforced account is of format 2, with these codes.
func converted(t *testing.T, codes string) *world {
	w := enforced(t)
	var err error
	w.home, err = FromFormat2(fmt.Appendf(nil, `{"id": "old", "owner": {"uid": 1000, "name": "alice"},
		"enrolled": "2027-01-02T12:00:00Z", "state": "enforced", "rhythms": [{"id": %q, "typings": 20}], "codes": %s}`,
		w.home.Rhythm().ID, codes))
	w.must(err)
	return w
}

func TestAnUpgradeLocksOutNoOwnerWhoHasNoFallback(t *testing.T) {
	w := converted(t, `{"salt": "used up"}`)
	w.want(w.try(laptop, usual), Pass)
	w.want(w.try(desk, impostor), Refuse)

	w.root(RenewFallback{Held: w.newSheet()})
	w.root(Revoke{Codes: true})
	w.want(w.try(desk, usual), NeedsFallback, NewPlace)
	w.want(w.try(laptop, usual), Pass)
}

func TestAfterAnUpgradeAnOwnerWithACodeHasNoFamiliarPlace(t *testing.T) {
	w := converted(t, `{"salt": "s", "hashes": ["h"]}`)
	w.want(w.try(desk, usual), NeedsFallback, NewPlace)
}
