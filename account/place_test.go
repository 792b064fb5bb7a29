package account

import (
	"net/netip"
	"testing"
	"time"

	"keyprint/account/recovery"
)

func TestANetworkIsOnePlace(t *testing.T) {
	for address, want := range map[string]Place{
		"192.0.2.7":            "192.0.2.0/24",
		"::ffff:192.0.2.200":   "192.0.2.0/24",
		"2001:db8:1:2ff::9":    "2001:db8:1:200::/56",
		"2001:db8:1:300::9":    "2001:db8:1:300::/56",
		"fe80::1234:5678%eth0": "fe80::/56",
	} {
		if got := NetworkPlace(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s is at %q, want %q", address, got, want)
		}
	}
	if got := NetworkPlace(netip.Addr{}); got != Unknown {
		t.Errorf("no address is at %q", got)
	}
}

func TestAnImportBringsNoForgottenPlaceBack(t *testing.T) {
	w := enforced(t)
	importSince := func(since time.Time) {
		i := w.importing(recovery.Held{})
		i.Force, i.Places = true, []FamiliarPlace{{Place: cafe.Place, Since: since, Used: w.now.Wall}}
		w.root(i)
	}
	exported := w.now.Wall
	importSince(exported)
	w.want(w.try(cafe, usual), Pass)
	w.root(Forget{cafe.Place})
	importSince(exported)
	w.want(w.try(cafe, usual), NeedsFallback, NewPlace)
	importSince(w.now.Wall) // She has proved herself there again, on the other machine.
	w.want(w.try(cafe, usual), Pass)
}
