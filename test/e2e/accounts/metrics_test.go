//go:build slow

package accounts

import (
	"regexp"
	"strings"
	"testing"

	"keyprint/test/rig"
)

func TestMetricsAndAlertRulesPassPromtool(t *testing.T) {
	o := newOffice(t)
	promtool := rig.New(t, rig.Options{Suite: rig.Trixie, Packages: []string{"promtool"}, NoKeyprint: true})
	const rules = "/usr/local/share/keyprint/examples/prometheus-alerts.yml"
	promtool.WriteFile(rules, o.ReadFile(rules), 0o644)
	promtool.CopyIn("testdata/alerts_test.yml", "/srv/alerts_test.yml")
	promtool.Sh(`promtool check rules "$1"; promtool test rules /srv/alerts_test.yml`, rules)

	want := func(samples ...string) string {
		t.Helper()
		metrics := o.Sh(`keyprint metrics`)
		promtool.Must(rig.Command("promtool", "check", "metrics").WithStdin(metrics))
		for _, sample := range samples {
			if !strings.Contains(metrics, "\n"+sample+"\n") {
				t.Errorf("there is no %s in:\n%s", sample, metrics)
			}
		}
		if strings.Contains(metrics, "alice") {
			t.Errorf("a user is named in:\n%s", metrics)
		}
		return metrics
	}
	o.wantTyped(in, login("alice"), owner)
	o.wantIn("alice", password, o.codes[0])
	metrics := want(`keyprint_users{state="enforced"} 1`, `keyprint_users_password_alone 1`, `keyprint_faults 0`,
		`keyprint_recent_logins{way="first-try"} 1`, `keyprint_recent_fallbacks{reason="no-timings"} 1`,
		`keyprint_users_password_stolen 0`, `keyprint_enforcing 1`)
	for _, name := range regexp.MustCompile(`keyprint_\w+`).FindAllString(o.ReadFile(rules), -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") && !strings.HasPrefix(name, "keyprint_fleet_") {
			t.Errorf("a rule uses %s, which keyprint does not print", name)
		}
	}

	o.wantOut("alice", password, "AAAA-AAAA-AAAA-AAAA")
	want(`keyprint_users_password_stolen 1`, `keyprint_recent_unexplained_tries 1`)
	o.Sh(`keyprint clear alice; echo 'mode = 1' >/etc/keyprint/config.toml`)
	want(`keyprint_users_password_stolen 0`, `keyprint_faults 1`)
	o.Sh(`rm /etc/keyprint/config.toml; truncate -s 0 /var/lib/keyprint/1000/account`)
	want(`keyprint_users{state="unreadable"} 1`, `keyprint_faults 1`)
}
