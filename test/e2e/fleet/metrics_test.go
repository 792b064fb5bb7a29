//go:build slow

package fleet

import "testing"

func TestMetricsCoverTheFleetAndNameAMachineThatIsCutOff(t *testing.T) {
	t.Parallel()
	_, web1, web2 := pair(t)
	web1.Sync()
	web2.Sync()
	wantIn(t, web1.Sh("keyprint metrics"), "keyprint_fleet_reachable 1",
		`keyprint_fleet_silence_seconds{machine="web2"} `,
		`keyprint_users{state="enforced"} 1`, `keyprint_recent_logins{way="first-try"} 2`)
	web2.Link.Cut()
	wantIn(t, web2.Sh("keyprint metrics"), "keyprint_fleet_reachable 0", `keyprint_users{state="enforced"} 1`)
	wantIn(t, web2.Sh("keyprint status"), "may be out of date", "alice")
}
