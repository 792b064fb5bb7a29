//go:build slow

package ssh

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"keyprint/install/draft"
	"keyprint/install/sshd"
	"keyprint/pam/host"
	"keyprint/test/rig"
)

// apply makes edits inside the system, and writes them unless they are refused.
func (s *site) apply(edit func(*draft.Draft) ([]string, error)) error {
	return s.Do(func() error {
		d := draft.New(os.DirFS("/"))
		_, err := edit(d)
		for _, c := range d.Changes() {
			if err == nil {
				err = c.Apply("/")
			}
		}
		return err
	})
}

func (s *site) health() (h sshd.Health) {
	_ = s.Do(func() error {
		h = sshd.System.Health(draft.New(os.DirFS("/")))
		return nil
	})
	return h
}

// methods asks sshd which methods can let a user in with a password.
func (s *site) methods(user string) (password, prompts bool) {
	settings := s.Must(rig.Command("/usr/sbin/sshd", "-T", "-C", "user="+user+",host=localhost,addr=127.0.0.1"))
	on := func(keyword string) bool { return strings.Contains(settings, "\n"+keyword+" yes\n") }
	return on("passwordauthentication"), on("usepam") && on("kbdinteractiveauthentication")
}

func TestPlanOpensAndClosesNoLogin(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		maybe := func(keyword string) string { return pick("", keyword+" yes\n", keyword+" no\n") }
		users := []string{"alice", "bob", "root"}
		for range 25 {
			config := pick("", "Include /etc/ssh/sshd_config.d/*.conf\n") + pick("UsePAM yes\n", maybe("UsePAM")) +
				pick("KbdInteractiveAuthentication no\n", maybe("KbdInteractiveAuthentication")) +
				maybe("PasswordAuthentication")
			explicit := false
			for range random.IntN(3) {
				prompts := pick("", maybe("KbdInteractiveAuthentication"))
				explicit = explicit || prompts != ""
				config += "Match " + pick("User alice", "User alice,bob", "Group bob", "all") + "\n" +
					maybe("PasswordAuthentication") + prompts
			}
			s.WriteFile(sshd.System.Config, config, 0o644)
			var before [3][2]bool
			for i, user := range users {
				before[i][0], before[i][1] = s.methods(user)
			}
			err := s.apply(sshd.System.Enable)
			if explicit && strings.Contains(fmt.Sprint(err), "in the first block too") {
				continue
			} else if err != nil {
				t.Fatalf("%v\n%s", err, config)
			}
			for i, user := range users {
				hadPassword, hadPrompts := before[i][0], before[i][1]
				password, prompts := s.methods(user)
				opened, closed := prompts && !hadPassword && !hadPrompts, hadPrompts && !prompts
				if password != hadPassword || opened || closed || (password && !prompts && !explicit) {
					t.Fatalf("%s had %v, and has [%v %v], with\n%s", user, before[i], password, prompts, config)
				}
			}
		}
	})
}

func TestPlanLeavesAKeysOnlyUserSo(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		const keysOnly = "UsePAM yes\nKbdInteractiveAuthentication no\nPasswordAuthentication no\n"
		s.WriteFile("/etc/ssh/site/.hidden.conf", "PasswordAuthentication yes\n", 0o644)
		s.WriteFile("/etc/ssh/site/_off", "PasswordAuthentication yes\n", 0o644)
		for _, config := range []string{
			"Include site/*.conf\n" + keysOnly,
			"Include site/[!_]off\n" + keysOnly,
			"PasswordAuthentication no\nMatch User alice\nPasswordAuthentication yes\nMatch User bob\n" +
				"KbdInteractiveAuthentication yes\n",
		} {
			s.WriteFile(sshd.System.Config, config, 0o644)
			if password, prompts := s.methods("bob"); password || prompts {
				t.Fatalf("bob may use a password from the start, with\n%s", config)
			}
			if err := s.apply(sshd.System.Enable); err != nil {
				t.Fatal(err)
			}
			if password, prompts := s.methods("bob"); password || prompts {
				t.Errorf("the plan let bob use a password, with\n%s", config)
			}
		}
	})
}

// On random configs, Health finds a way round just where sshd -T shows one.
func TestHealthAgreesWithSSHD(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.enrol()
		random := rand.New(rand.NewPCG(3, 4))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		settings := func() (text string) {
			for _, keyword := range []string{"KerberosAuthentication", "GSSAPIAuthentication",
				"PasswordAuthentication"} {
				text += pick("", "", keyword+" yes\n", keyword+" no\n")
			}
			return text
		}
		block := func() string {
			return "Match " + pick("User alice", "User *,!alice", "Group alice,bob", "Group bob", "all", "LocalPort 2",
				"User alice LocalPort 2") + "\n"
		}
		for range 20 {
			inner := settings() + block() + settings()
			config := "UsePAM yes\n" + settings() + block() + pick("", "Include inner\n") + settings() + block() +
				settings()
			s.WriteFile("/etc/ssh/inner", inner, 0o644)
			s.WriteFile(sshd.System.Config, config, 0o644)
			open := false
			for _, port := range []string{"1", "2"} {
				settings := s.Must(rig.Command("/usr/sbin/sshd", "-T", "-C",
					"user=alice,host=localhost,addr=127.0.0.1,lport="+port))
				on := func(keyword string) bool {
					return strings.Contains(settings, "\n"+keyword+"authentication yes\n")
				}
				open = open || on("gssapi") || on("kerberos") && on("password")
			}
			if got := s.health().Bypass; (got != nil) != open {
				t.Errorf("got %v, with\n%s\nand in inner\n%s", got, config, inner)
			}
		}
	})
}

func TestGatePlanKeepsTheAdminsRules(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.Sh(`groupadd gated; usermod -aG gated alice; useradd -G gated carol; useradd -g gated dora`)
		for config, refusal := range map[string]string{
			"ForceCommand /bin/false\n":                          "would replace",
			"Match User alice\nForceCommand internal-sftp\n":     "would replace",
			"Match User alice\nAcceptEnv BASH_ENV\n":             "AcceptEnv",
			"Match User carol\nAcceptEnv BASH_ENV\n":             "AcceptEnv",
			"Match Address 127.0.0.2\nAcceptEnv *\n":             "AcceptEnv",
			"Match Group *,!gated\nAcceptEnv *\n":                "",
			"Match User carol\nAcceptEnv LANG\n":                 "",
			"Match User dora\nForceCommand internal-sftp\n":      "would replace",
			"Match User bob\nForceCommand internal-sftp\n":       "",
			"AcceptEnv *\nMatch all\nPermitTunnel yes\n":         "",
			"Match User alice\nDisableForwarding no\nSetEnv A=b": "",
		} {
			s.Sh(`rm -f /etc/ssh/00-keyprint-gate.conf`)
			s.WriteFile(sshd.System.Config, config, 0o644)
			r := s.keyprint("enable", "--yes", "sshd", "--gate", "gated")
			if (r.Code != 0) != (refusal != "") || !strings.Contains(unwrapped(r.Stderr), refusal) {
				t.Errorf("got %+v, want %q, with\n%s", r, refusal, config)
			}
			if refusal == "" {
				s.wantSound("gate")
			}
		}
	})
}

func TestLoginGraceIsThatOfTheRunningServer(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		// graceAtPrompt asks what the worker would, about the process that has started it.
		graceAtPrompt := func() (grace time.Duration) {
			term := s.spawn("ssh", "-oPreferredAuthentications=keyboard-interactive", "alice@localhost")
			term.Expect("Password")
			parent := s.Sh(`ps -o ppid= "$(pgrep --newest --exact keyprint-launch)"`)
			pid, err := strconv.Atoi(strings.TrimSpace(parent))
			if err != nil {
				t.Fatal(err)
			}
			_ = s.Do(func() error {
				grace = host.LoginGrace(pid)
				return nil
			})
			term.HangUp()
			return grace
		}
		s.WriteFile("/etc/ssh/second", "LoginGraceTime 7m\nInclude sshd_config\n", 0o644)
		for _, c := range []struct {
			config, options string
			want            time.Duration
		}{
			{"", "", 2 * time.Minute},
			{"LoginGraceTime 3m30 # why\nLoginGraceTime 9m\n", "", 210 * time.Second},
			{"logingracetime=0\n", "", 0},
			{"LoginGraceTime 3m\n", "-o LoginGraceTime=4m", 4 * time.Minute},
			{"LoginGraceTime 3m\n", "-o LoginGraceTime=4m -g 300", 5 * time.Minute},
			{"LoginGraceTime 3m\n", "-f /etc/ssh/second", 7 * time.Minute},
		} {
			s.WriteFile("/etc/ssh/sshd_config.d/60-grace.conf", c.config, 0o644)
			command := strings.Fields("/usr/sbin/sshd " + c.options)
			own := s.Must(rig.Command(append(command, "-T")...))
			stop := s.serveWith(command...)
			got := graceAtPrompt()
			if got != c.want || !strings.Contains(own, fmt.Sprintf("\nlogingracetime %.0f\n", c.want.Seconds())) {
				t.Errorf("got %v, want %v as sshd -T has it, with %q and %q", got, c.want, c.options, c.config)
			}
			stop()
		}
	})
}
