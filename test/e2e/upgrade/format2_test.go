//go:build slow

package upgrade

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/test/rig"
)

const readOnly = `mount --bind /var/lib/keyprint /var/lib/keyprint; mount -o remount,bind,ro /var/lib/keyprint`

// counted is what `report --json` says of all logins, in the keys that 0.2.0 had.
func (s site) counted() (report struct {
	Total struct {
		Logins, Fallbacks, Unexplained int
		FirstTry                       int `json:"first_try"`
	}
}) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.Sh(`keyprint report --json --since 7d`)), &report); err != nil {
		s.t.Fatal(err)
	}
	return report
}

func TestAppsLocksHistoryAndWhatWaitsInRunOutliveTheUpgrade(t *testing.T) {
	t.Parallel()
	for name, mend := range map[string]struct{ before, after string }{
		"the store is mended first":    {before: "umount /var/lib/keyprint"},
		"the store is still read-only": {after: "umount /var/lib/keyprint; keyprint tidy; rm -r /run/keyprint"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, rig.Trixie, rig.Releases[1])
			s.installOld()
			for _, user := range []string{"ann", "lou", "bob"} {
				s.AddUser(user, password)
			}
			s.Sh("keyprint enable --yes login")
			codes := s.Enrol("ann", password, rhythm().Take(8))
			s.Sh("keyprint export ann | keyprint import --force --audit lou; keyprint lock lou")
			setUp := s.Sh("keyprint recovery --yes --authenticator --json ann")
			secret := regexp.MustCompile(`secret=([A-Z2-7]+)`).FindStringSubmatch(setUp)[1]
			s.want(true, byLogin("ann"), owner, false)
			s.wantCode(true, byLogin("ann"), codes[0])
			history := s.counted()

			s.Sh(readOnly)
			s.wantCode(true, byLogin("ann"), codes[1])
			s.want(false, byLogin("ann"), impostor, false)
			before := s.statuses()
			s.Sh(mend.before)
			s.upgrade()
			for _, step := range []string{"", mend.after} {
				s.Sh(step)
				if after := s.statuses(); !reflect.DeepEqual(before, after) || len(after[0].Refusals) != 1 {
					t.Fatalf("after %q:\nbefore %+v\n after %+v", step, before, after)
				}
			}
			if now := s.counted(); now != history || now.Total.Logins != 2 {
				t.Errorf("the history is %+v, and was %+v", now, history)
			}
			s.wantCode(false, byLogin("ann"), codes[1])
			fromApp, err := totp.GenerateCode(secret, time.Now())
			if err != nil {
				t.Fatal(err)
			}
			s.introduce(byLogin("ann"), false, fromApp)
			s.want(true, byLogin("ann"), owner, false)
			s.want(false, byLogin("lou"), owner, false)
			if !strings.Contains(s.Log(), "reason=locked") {
				t.Error("lou's lock is gone")
			}
		})
	}
}
