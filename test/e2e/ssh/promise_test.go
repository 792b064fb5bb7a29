//go:build slow

package ssh

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"keyprint/install"
	"keyprint/test/rig"
)

// These tests hold enable, status and doctor to the word "guarded".

func (s *site) keyprint(args ...string) rig.Result {
	return s.Run(rig.Command(append([]string{"keyprint"}, args...)...))
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// files describes all that `enable sshd` may change.
func (s *site) files() string {
	return s.Sh(`find /etc/ssh /etc/pam.d -type f -exec cksum {} + | sort`)
}

// wantRefusal checks that `enable sshd` gives this cause, and changes nothing.
func (s *site) wantRefusal(cause string, flags ...string) {
	s.t.Helper()
	before := s.files()
	r := s.keyprint(append([]string{"enable", "--yes", "sshd"}, flags...)...)
	if r.Code != 1 || !strings.Contains(unwrapped(r.Stderr), cause) || strings.Contains(r.Stdout, "Guarded") ||
		s.files() != before {
		s.t.Fatalf("want a refusal for %q, and no change; got %+v", cause, r)
	}
}

// doctor returns its findings about a subject, and its exit status.
func (s *site) doctor(subject string) ([]install.Finding, int) {
	s.t.Helper()
	r := s.keyprint("doctor", "--json")
	var report install.Report
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		s.t.Fatalf("%v: %+v", err, r)
	}
	return slices.DeleteFunc(report.Findings, func(f install.Finding) bool { return f.Subject != subject }), r.Code
}

func isOK(f install.Finding) bool { return f.Level == install.OK }

func (s *site) wantSound(subject string) {
	s.t.Helper()
	if findings, code := s.doctor(subject); code != 0 || !slices.ContainsFunc(findings, isOK) {
		s.t.Fatalf("doctor's status is %d, with %+v", code, findings)
	}
}

func (s *site) wantFault(subject, cause string) {
	s.t.Helper()
	findings, code := s.doctor(subject)
	names := func(f install.Finding) bool { return f.Level == install.Fault && strings.Contains(f.Detail, cause) }
	if code != 1 || !slices.ContainsFunc(findings, names) || slices.ContainsFunc(findings, isOK) {
		s.t.Fatalf("want a fault for %q; doctor's status is %d, with %+v", cause, code, findings)
	}
}

// wantUnguarded checks that doctor, status and enable all report a way round.
func (s *site) wantUnguarded(cause string) {
	s.t.Helper()
	s.wantFault("sshd", cause)
	s.wantRefusal(cause)
	var status struct{ Services []install.Service }
	r := s.keyprint("status", "--json")
	err := json.Unmarshal([]byte(r.Stdout), &status)
	if err != nil || !slices.ContainsFunc(status.Services, func(service install.Service) bool {
		return service.Name == "sshd" && !service.Guarded && strings.Contains(service.Problem, cause)
	}) {
		s.t.Fatalf("status does not report %q: %+v", cause, r)
	}
}

// serveWith starts an sshd from its own command line, and returns what stops it.
func (s *site) serveWith(args ...string) (stop func()) {
	s.t.Helper()
	started := strings.Count(s.Log(), "Server listening on")
	server := s.Start(rig.Urgent(append(args, "-D", "-4", "-o", "ListenAddress=127.0.0.1")...))
	s.awaitLog("Server listening on", started+1)
	s.offered("bob") // sshd has set its title once it answers.
	return func() {
		server.Signal(syscall.SIGTERM)
		server.Wait()
	}
}

// offered returns the methods that the running sshd offers a user.
func (s *site) offered(user string) string {
	_, methods, _ := strings.Cut(s.Run(rig.Command("ssh", "-oPreferredAuthentications=none", user+"@localhost")).Stderr,
		"Permission denied (")
	return strings.TrimRight(methods, ").\r\n")
}

// pasteGetsAliceIn shows that a way round is real.
func (s *site) pasteGetsAliceIn() {
	s.t.Helper()
	term := s.spawn("ssh", "-oPreferredAuthentications=password", "alice@localhost", whoami)
	answer(term, "password: ", password)
	s.wantIn(term, "alice")
}

func TestLaterNoToPasswordsWins(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.Sh(`cp -a /etc/ssh /root/enabled`)
		const no = `printf 'PasswordAuthentication no\nKbdInteractiveAuthentication no\n'`
		for _, script := range []string{
			no + ` >sshd_config.d/99-later.conf`,
			no + ` >>sshd_config`,
			`printf 'PasswordAuthentication no\nChallengeResponseAuthentication no\n' >>sshd_config`,
			`{ echo Match User alice,bob; ` + no + `; } >>sshd_config`,
			`sed -Ei 's/^#?(Password|KbdInteractive)Authentication .*/\1Authentication no/' sshd_config`,
		} {
			s.Sh(`rm -r /etc/ssh; cp -a /root/enabled /etc/ssh; cd /etc/ssh; ` + script)
			stop := s.serveWith("/usr/sbin/sshd")
			if got := s.offered("alice") + " " + s.offered("bob"); got != "publickey publickey" {
				t.Errorf("sshd offers %s after: %s", got, script)
			}
			s.wantSound("sshd")
			stop()
		}

		// Half a "no" is reported, and enable makes it whole.
		s.Sh(`rm -r /etc/ssh; cp -a /root/enabled /etc/ssh`)
		s.configure("PasswordAuthentication no")
		s.wantFault("sshd", "turns passwords off, but they still get in")
		s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
		if password, prompts := s.methods("bob"); password || prompts {
			t.Error("bob may still use a password")
		}
		s.wantSound("sshd")
	})
}

// runDropIn runs one of the commands that keyprint's drop-in adds to sshd's unit.
// The rig cannot run systemd.
func (s *site) runDropIn(key string, mainPID int) {
	s.t.Helper()
	script := `export MAINPID=$2; ` +
		`eval "$(sed -n "s/^$1=-//p" /usr/local/lib/systemd/system/ssh.service.d/keyprint.conf)"`
	if out := s.Sh(script, key, strconv.Itoa(mainPID)); out != "" {
		s.t.Errorf("%s printed %q", key, out)
	}
}

func TestPasswordAuthenticationAloneDecidesUnderSystemd(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		before := s.files()
		s.guard()
		const later, both = "/etc/ssh/sshd_config.d/99-later.conf", "publickey,password,keyboard-interactive"
		wantOffered := func(alice, bob string) {
			t.Helper()
			if gotAlice, gotBob := s.offered("alice"), s.offered("bob"); gotAlice != alice || gotBob != bob {
				t.Errorf("sshd offers alice %s and bob %s, with\n%s", gotAlice, gotBob, s.ReadFile(later))
			}
			s.wantSound("sshd")
		}
		s.WriteFile(later, "PasswordAuthentication no\n", 0o644)
		s.runDropIn("ExecStartPre", 0)
		s.serveWith("/usr/sbin/sshd")
		wantOffered("publickey", "publickey")

		pid, _ := strconv.Atoi(strings.TrimSpace(s.ReadFile("/run/sshd.pid")))
		editAndReload := func(script string) {
			s.Sh(script+`; kill -HUP "$2"`, later, strconv.Itoa(pid))
			s.runDropIn("ExecReload", pid)
		}
		editAndReload(`printf 'Match User alice\nPasswordAuthentication yes\n' >>"$1"`)
		wantOffered(both, "publickey")
		editAndReload(`sed -i 's/^PasswordAuthentication no/PasswordAuthentication yes/' "$1"`)
		wantOffered(both, both)
		editAndReload(`printf 'Match User bob\nPasswordAuthentication no\n' >>"$1"`)
		wantOffered(both, "publickey")

		s.Must(rig.Command("keyprint", "disable", "--yes", "sshd"))
		if text := s.Sh(`cat "$1"; rm "$1"`, later); strings.Contains(text, "Kbd") || s.files() != before {
			t.Errorf("disable left something behind:\n%s", text)
		}
	})
}

func TestEnableReloadsAConfigThatItNeedNotEdit(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.serveWith("/usr/sbin/sshd")
		keyAlone := rig.Command(stock("-oBatchMode=yes", "alice@localhost", "true")...)
		s.Must(keyAlone)
		s.configure("UsePAM yes", "KbdInteractiveAuthentication yes",
			"AuthenticationMethods publickey,keyboard-interactive")
		s.guard()
		if r := s.Run(keyAlone); !strings.Contains(r.Stderr, "Permission denied (keyboard-interactive)") {
			t.Errorf("the key alone: %+v", r)
		}

		// So does a second run, which changes no file at all.
		s.Sh(`sed -i /AuthenticationMethods/d /etc/ssh/sshd_config.d/50-site.conf; keyprint enable --dry-run sshd`)
		if s.Run(keyAlone).Code == 0 {
			t.Error("a dry run reloaded sshd")
		}
		s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
		s.Must(keyAlone)
	})
}

func TestAWayRoundForOneUserIsTheOnlyFault(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Options{Suite: rig.Trixie})
	s.Sh(`cp /etc/pam.d/sshd /etc/pam.d/sshd2`)
	s.configure("Match User bob", "PAMServiceName sshd2")
	s.guard()
	s.Seed("bob", password, s.alice.enrolment)
	s.wantFault("sshd", `for "bob"`)
	r := s.keyprint("doctor")
	if !strings.Contains(r.Stderr, "faults found: 1") || strings.Contains(r.Stdout, "--all") {
		t.Errorf("%+v", r)
	}
}

func TestCommandLinesCount(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.WriteFile("/etc/ssh/second", "UsePAM no\n", 0o644)
		for _, args := range [][]string{{"/usr/sbin/sshd", "-o", "UsePAM no"},
			{"/usr/sbin/sshd", "-f", "/etc/ssh/second"}} {
			stop := s.serveWith(args...)
			s.pasteGetsAliceIn()
			s.wantUnguarded("UsePAM is off")
			stop()
		}
		// With no environment to write over, sshd's title loses the end of its options.
		stop := s.serveWith("env", "-i", "/usr/sbin/sshd")
		s.wantFault("sshd", "cannot be read whole")
		stop()
		s.wantSound("sshd")

		s.WriteFile("/etc/default/ssh", `SSHD_OPTS="-o GSSAPIAuthentication=yes"`, 0o644)
		s.wantUnguarded("/etc/default/ssh: GSSAPIAuthentication")

		// A "no" there opens nothing.
		s.WriteFile("/etc/default/ssh", `SSHD_OPTS="-o PasswordAuthentication=no"`, 0o644)
		s.Must(rig.Command("keyprint", "enable", "--yes", "sshd"))
		if _, prompts := s.methods("bob"); prompts {
			t.Error("keyboard-interactive is on")
		}

		// Only root's sshd is believed.
		s.Sh(`install /bin/sleep /tmp/sshd`)
		s.Start(rig.Command("bash", "-c",
			`exec -a 'sshd: /usr/sbin/sshd -f /etc/ssh/second [listener]' /tmp/sshd 600`).As("bob"))
		s.Eventually("bob's process", func() bool {
			return s.Run(rig.Command("pgrep", "-u", "bob", "-x", "sshd")).Code == 0
		})
		s.wantSound("sshd")
	})
}

func TestOtherPAMServices(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.Sh(`cp /etc/pam.d/sshd /etc/pam.d/sshd2; ln -s sshd /usr/sbin/sshd2`)
		s.guard()
		// An sshd that has no PAMServiceName goes by its own name.
		if s.Run(rig.Command("/usr/sbin/sshd", "-t", "-oPAMServiceName=sshd")).Code == 0 {
			s.configure("Match Address 127.0.0.1", "PAMServiceName sshd2")
		}
		s.serveWith("/usr/sbin/sshd2")
		s.pasteGetsAliceIn()
		s.wantUnguarded(`the PAM service "sshd2"`)

		s.Must(rig.Command("keyprint", "enable", "--yes", "sshd2"))
		s.wantSound("sshd")
		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
	})
}

func TestSecondServerWithoutTheGate(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.Sh(`groupadd gated; usermod -aG gated alice`)
		s.guard("--gate", "gated")
		s.WriteFile("/etc/ssh/second", "UsePAM yes\n", 0o644)
		s.serveWith("/usr/sbin/sshd", "-f", "/etc/ssh/second")
		s.wantFault("gate", "/etc/ssh/second, which has no gate")
		s.WriteFile("/etc/ssh/second", "Include /etc/ssh/sshd_config.d/00-keyprint-gate.conf\nUsePAM yes\n", 0o644)
		s.wantSound("gate")
	})
}
