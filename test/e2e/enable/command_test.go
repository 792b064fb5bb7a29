package enable_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"keyprint/install"
	"keyprint/install/stacktest"
	"keyprint/test/rig"
)

const worker = "/usr/local/libexec/keyprint/keyprint-worker"

func TestEnableRefusesABrokenInstallation(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.refuses("cannot load pam_nosuch.so", "enable", "--yes", "sudo", "--fallback", "pam_nosuch.so")
	m.keyprint("enable", "--yes", "login")
	for _, c := range []struct{ damage, want string }{
		{`chmod o+w ` + worker, "can be written by others"},
		{`chmod 644 ` + worker, "fails a real try"},
		// The Go runtime ends a crash with status 2, as the worker does wrong usage.
		{`printf '#!/bin/sh\nexit 2\n' >` + worker + `; chmod 755 ` + worker, "fails a real try"},
		{`chmod 755 ` + worker + `; truncate -s 100 ` + worker, "fails a real try"},
		{`rm ` + worker, "no such file"},
		{`truncate -s 100 /usr/lib/*/security/pam_keyprint.so`, "cannot load pam_keyprint.so"},
	} {
		m.Sh(c.damage)
		m.refuses(c.want, "enable", "--yes", "sudo")
		m.finds(install.Fault, "module", c.want)
	}
}

func TestAFingerprintOrSmartcardIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for feature, module := range map[string]string{"fingerprint": "pam_fprintd.so",
		"smartcard": "pam_sss.so try_cert_auth"} {
		t.Run(feature, func(t *testing.T) {
			m := newMachine(t, rig.Bookworm, stacktest.Fedora("sssd", feature))
			m.refuses(module+" can succeed without the password", "enable", "--yes", "sshd", "sudo")
			m.finds(install.Unguarded, "login", "disable-feature with-"+feature)
			m.keyprint("enable", "--yes", "sshd") // password-auth has neither.
		})
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`mount --bind /etc/pam.d/sudo-i /etc/pam.d/sudo-i`) // A mount point cannot be renamed over.
	m.refuses("nothing was changed", "enable", "--yes", "--revert-after", "1h", "sudo")
}

func TestEnableAsksFirst(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	before := m.snapshot()
	m.refuses("add --yes", "enable", "sudo")
	out := m.keyprint("enable", "--dry-run", "--yes", "sudo")
	if !strings.Contains(out, "+auth requisite pam_keyprint.so capture") {
		t.Error(out)
	}
	ask := func(answer, trial, meanwhile string) int {
		term := m.Spawn(rig.Command("keyprint", "enable", "sudo"))
		term.Expect("[y/N] ")
		m.Sh(meanwhile)
		term.Paste(answer)
		if term.Next("[Y/n] ") == 0 {
			term.Paste(trial)
		}
		return term.Wait()
	}
	if ask("", "", "true") != 1 {
		t.Error("no answer was taken for yes")
	}
	m.checkSame(before)
	if ask("y", "", `echo '# mine' >>/etc/pam.d/sudo`) != 1 ||
		!strings.HasSuffix(m.ReadFile("/etc/pam.d/sudo"), "# mine\n") {
		t.Error("an edit made during the question was not respected")
	}
	if ask("y", "", "true") != 0 || !m.Exists(trialFile) {
		t.Error("the default answer did not start a trial")
	}
	m.keyprint("revert")
	if ask("y", "n", "true") != 0 || m.Exists(trialFile) {
		t.Error("no was not taken for an answer")
	}
	m.keyprint("enable", "--yes", "su")
	if m.Exists(trialFile) {
		t.Error("--yes started a trial")
	}

	for _, args := range []string{"enable", "enable su --waive", "enable su --revert-after=-1s", "disable",
		"disable su --all"} {
		if r := m.Run(rig.Shell("keyprint " + args)); r.Code != 2 {
			t.Errorf("keyprint %s: %+v", args, r)
		}
	}
	r := m.Run(rig.Shell("keyprint disable --all --yes").As("bob"))
	if r.Code != 1 || !strings.Contains(r.Stderr, "only root") {
		t.Errorf("as bob: %+v", r)
	}
}

func TestJSONSaysWhetherAnythingChanged(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.refuses("add --yes", "enable", "--json", "sudo")
	for _, c := range []struct {
		args    string
		changed bool
	}{
		{"disable -y sudo", false}, {"enable -n sudo", true}, {"enable -y --revert-after 1h sudo", true},
		{"enable -y sudo", false},
		{"disable -n sudo", true}, {"disable -y --all", true}, {"disable -n --all", false},
	} {
		var report struct {
			Changed  *bool
			Files    []struct{ Path, Diff string }
			RevertAt time.Time `json:"revert_at"`
		}
		out := m.Sh("keyprint " + c.args + " --json")
		err := json.Unmarshal([]byte(out), &report)
		if err != nil || report.Changed == nil || *report.Changed != c.changed ||
			len(report.Files) > 0 != c.changed || report.RevertAt.IsZero() == strings.Contains(c.args, "revert") {
			t.Errorf("%s: %v\n%s", c.args, err, out)
		}
	}
}

func TestDoctorChecksAConfigBeforehand(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	for text, want := range map[string]string{
		`require_releases = ["su", "SUDO", "doas"]`: "",
		`require_releases = ["sudoo"]`:              `"sudoo" is no PAM service`,
		`mode = "adit"`:                             "line 1",
	} {
		m.WriteFile("/tmp/new.toml", text, 0o644)
		r := m.Run(rig.Command("keyprint", "doctor", "--config", "/tmp/new.toml"))
		if r.Code != min(len(want), 1) || !strings.Contains(unwrapped(r.Stdout), want) {
			t.Errorf("%s: %+v", text, r)
		}
	}
	m.refuses("faults found", "doctor", "--config", "/tmp/none.toml")
	m.WriteFile("/etc/keyprint/config.toml", `require_releases = ["common-auth"]`, 0o644)
	m.finds(install.Fault, "config", "is no PAM service")
}

func TestDoctorMissesWhatWasEnabled(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Sh(`groupadd gated; usermod -aG gated alice; cp /etc/pam.d/login /tmp`)
	m.keyprint("enable", "--yes", "login", "--gate", "gated")
	m.Sh(`cp /tmp/login /etc/pam.d; rm /etc/ssh/sshd_config.d/*keyprint*`)
	m.finds(install.Fault, "login", "its guard is gone")
	m.finds(install.Fault, "gate", "keyprint enable sshd --gate gated")
	m.keyprint("disable", "--yes", "login", "--gate")
	if report := m.doctor(); report.Faults > 0 {
		t.Errorf("after disable: %v", report.Findings)
	}
}

func TestEachChangeIsLogged(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.Must(rig.Shell(`keyprint enable -n su; keyprint disable -y su
		keyprint enable -y --revert-after 1h sudo; keyprint confirm
		keyprint enable -y --revert-after 1h su; keyprint revert
		keyprint disable -y --all`).WithEnv("SUDO_USER=bob"))
	m.Eventually("the last line", func() bool { return strings.Contains(m.Log(), `subject="all"`) })
	var got []string
	byBob := regexp.MustCompile(`action=(\w+) subject="(.*?)" by="bob"`)
	for _, line := range byBob.FindAllStringSubmatch(m.Log(), -1) {
		got = append(got, line[1]+" "+line[2])
	}
	want := "enable sudo, sudo-i|confirm sudo, sudo-i|enable su, su-l|revert su, su-l|disable all"
	if strings.Join(got, "|") != want {
		t.Errorf("logged %q", got)
	}
}

func TestScreens(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	for _, c := range []struct {
		env     string
		colours bool
	}{{"NO_COLOR=", true}, {"NO_COLOR=1", false}} {
		term := m.Spawn(rig.Shell(`keyprint enable -y --revert-after 1h login su sshd; keyprint doctor
			keyprint enable other || keyprint disable -y --all`).WithEnv(c.env))
		if term.Wait() != 0 || strings.Contains(term.Raw(), "\x1b[") != c.colours {
			t.Errorf("%s:\n%q", c.env, term.Raw())
		}
		for line := range strings.SplitSeq(term.Text(), "\n") {
			if diff := strings.IndexAny(line, " +-") == 0 && !strings.HasPrefix(line, "  "); len(line) > 80 && !diff {
				t.Errorf("over 80 columns: %s", line)
			}
		}
	}
	if out := m.keyprint("doctor") + m.keyprint("enable", "-n", "su"); strings.Contains(out, "\x1b") {
		t.Errorf("colour in a pipe: %q", out)
	}
}

func TestDoctor(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.WriteFile("/etc/pam.d/cockpit", "@include common-auth\n", 0o644)
	var open []string
	for _, f := range m.doctor().Findings {
		if f.Level == install.Unguarded {
			open = append(open, f.Subject)
		}
	}
	if got := strings.Join(open, " "); got != "cockpit login sshd su su-l sudo sudo-i other" {
		t.Errorf("unguarded: %s", got)
	}
	m.finds(install.Unguarded, "su-l", "gets in keyprint enable su")
	m.finds(install.Unguarded, "cockpit", "need the fallback")

	m.keyprint("enable", "--yes", "login", "su", "sudo")
	for _, c := range []struct{ damage, subject, want string }{
		{`sed -i /capture/d /etc/pam.d/su`, "su", "before capture"},
		{`echo 'auth required pam_oath.so' >>/etc/pam.d/sudo`, "sudo", "keyprint enable sudo"},
		{`sed -i '1i auth sufficient pam_fprintd.so' /etc/pam.d/common-auth`, "login", "pam_fprintd.so can succeed"},
		{`sed -i 1d /etc/pam.d/common-auth; rm /etc/security/keyprint-abort.pam`, "login", "keyprint enable login"},
		{`rm /etc/pam.d/keyprint`, "enrolment", "install keyprint again"},
		{`chmod 755 /var/lib/keyprint`, "store", "chmod 700"},
		{`mkdir -p /etc/keyprint; echo 'budget = 0' >/etc/keyprint/config.toml`, "config", "budget"},
	} {
		m.Sh(c.damage)
		m.finds(install.Fault, c.subject, c.want)
	}
	m.keyprint("enable", "--yes", "login", "su", "sudo")
	for _, service := range []string{"login", "su-l", "sudo"} {
		m.finds(install.OK, service, "guarded")
	}
}
