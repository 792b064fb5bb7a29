package module

import "testing"

// The worker finds a user's home before its cage closes, so it cannot serve another user.
func TestAUserWhomAModuleMapsToIsLookedUpAfresh(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	const mapper = "/usr/local/lib/become_bob.so"
	s.install(mapper, compile("-shared", "-fPIC", "testdata/become_bob.c", "-lpam"))
	s.stack(captureLine, "auth required "+mapper, verifyLine)
	s.wantLogin(as(enforced), success)
	s.Sh(`mkdir -p /etc/keyprint/fleet; touch /etc/keyprint/fleet/bob.enforced`)
	s.wantLogin(as(enforced), authErr)
}
