//go:build slow

package upgrade

import (
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"keyprint/test/rig"
)

func (s site) files(paths ...string) string {
	s.t.Helper()
	return s.Sh(`find "$@" ! -type d ! -path /etc/pam.d/keyprint -printf '%M %u:%g ' -exec sha256sum {} \; |
		sort -k 4`, paths...)
}

func (s site) wantSame(what, before, after string) {
	s.t.Helper()
	if before != after {
		s.t.Errorf("%s:\n%s", what, udiff.Unified("before", "after", before, after))
	}
}

func TestWhatTheOldReleaseGuardedIsRestored(t *testing.T) {
	const enable = "keyprint enable --yes login su sudo sshd"
	eachUpgrade(t, func(t *testing.T, suite rig.Suite, from *rig.Release) {
		for name, c := range map[string]struct{ old, new string }{
			"disable":       {enable, "keyprint disable --all --yes"},
			"by name":       {enable, "keyprint disable --yes login su sudo sshd"},
			"enabled again": {enable, enable + "; keyprint doctor; keyprint disable --all --yes"},
			"the gate": {
				"groupadd gated; keyprint enable --yes sshd --gate gated", "keyprint disable --all --yes",
			},
			"a PAM fallback": {
				"keyprint enable --yes --fallback pam_google_authenticator.so sudo", "keyprint disable --all --yes",
			},
			"purge": {enable, "dpkg --purge keyprint; ! find /etc /usr /var/lib -iname '*keyprint*' | grep . >&2"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, suite, from)
				stacks := []string{"/etc/pam.d", "/etc/ssh"}
				stock := s.files(stacks...)
				s.installOld()
				s.Sh(c.old)
				guarded := s.files(stacks...)
				if guarded == stock {
					t.Fatal("nothing was guarded")
				}
				s.upgrade()
				s.wantSame("the upgrade changed a stack", guarded, s.files(stacks...))
				s.Sh(c.new)
				s.wantSame("the files were not restored", stock, s.files(stacks...))
			})
		}
	})
}
