//go:build slow

package upgrade

import (
	"encoding/json"
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password = "tide4lamp"
	// oldClient is the earlier release's client, as on a laptop that no one has upgraded.
	oldClient = "/srv/keyprint-ssh"
)

// Everyone here types alike, so that any of them can use another's export.
func rhythm() *typist.Typist { return typist.New(1, password) }

var owner, impostor = rhythm().Usual(), rhythm().Impostor()

// site is a system that has an earlier release's package at hand, and nothing guarded yet.
type site struct {
	*rig.System
	t    *testing.T
	from *rig.Release
}

// eachUpgrade runs a test for each earlier release, on each Debian in turn.
func eachUpgrade(t *testing.T, test func(t *testing.T, suite rig.Suite, from *rig.Release)) {
	t.Parallel()
	for i, from := range rig.Releases {
		suite := rig.Suites[i%len(rig.Suites)]
		t.Run(from.Version, func(t *testing.T) {
			t.Parallel()
			test(t, suite, from)
		})
	}
}

func newSite(t *testing.T, suite rig.Suite, from *rig.Release) site {
	t.Helper()
	s := site{rig.New(t, rig.Options{Suite: suite, NoKeyprint: true}), t, from}
	s.CopyIn(from.Deb(t), "/srv/old.deb")
	s.CopyIn(rig.Deb(t), "/srv/new.deb")
	s.NoFailDelay()
	s.Sh(`sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT 600/' /etc/login.defs
		echo 'LoginGraceTime 10m' >/etc/ssh/sshd_config.d/50-site.conf
		mkdir -p /root/.ssh
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts`)
	if suite != rig.Bookworm { // Every failure comes from one address, which a newer sshd would penalise.
		s.Sh(`echo 'PerSourcePenalties no' >>/etc/ssh/sshd_config.d/50-site.conf`)
	}
	return s
}

func (s site) installOld() {
	s.t.Helper()
	s.Sh(`dpkg --install /srv/old.deb; keyprint --version | grep -F "$1"; cp /usr/bin/keyprint-ssh "$2"`,
		s.from.Version, oldClient)
}

func (s site) upgrade() {
	s.t.Helper()
	r := s.Run(rig.Command("dpkg", "--install", "/srv/new.deb"))
	if r.Code != 0 || r.Stderr != "" || strings.Contains(s.Sh(`keyprint --version`), s.from.Version) {
		s.t.Fatalf("the upgrade ended with status %d:\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
}

// together runs named steps at once, and stops the test if one fails.
func (s site) together(name string, steps map[string]func(site)) {
	s.t.Helper()
	passed := s.t.Run(name, func(t *testing.T) {
		for name, step := range steps {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				step(site{s.With(t), t, s.from})
			})
		}
	})
	if !passed {
		s.t.FailNow()
	}
}

// A way is a program that asks for a user's password.
type way func(user string) rig.Cmd

func byLogin(user string) rig.Cmd { return rig.Pamtester("login", user) }
func bySu(user string) rig.Cmd    { return rig.Command("su", "-", user, "-c", "true").As("bob") }
func bySudo(user string) rig.Cmd  { return rig.Command("sudo", "-k", "true").As(user) }

// Keys pass through the client, so other tests must not delay it.
func bySSH(client string) way {
	return func(user string) rig.Cmd {
		return rig.Urgent(client, user+"@localhost", "true")
	}
}

// ways are at three places, since sudo's is login's.
var ways = []way{byLogin, bySu, bySSH("keyprint-ssh")}

// prompt starts a command, on a terminal that gives release times if kitty is
// set, and waits until it asks for the password.
func (s site) prompt(c rig.Cmd, kitty bool) *rig.Terminal {
	s.t.Helper()
	term := s.Terminal()
	if kitty {
		term, c = term.SpeakKitty(), c.WithEnv("TERM=xterm-kitty")
	}
	return term.Start(c).ExpectPassword()
}

func (s site) want(in bool, c rig.Cmd, typing scorer.Typing, kitty bool) {
	s.t.Helper()
	term := s.prompt(c, kitty)
	term.Type(password, typing)
	if got := term.Finish() == rig.LetIn; got != in {
		s.t.Fatalf("%q let the typist in: %t, want %t", c.Args, got, in)
	}
}

// atCodePrompt pastes the password, which leaves only the fallback.
func (s site) atCodePrompt(c rig.Cmd) *rig.Terminal {
	s.t.Helper()
	term := s.prompt(c, false)
	term.Paste(password)
	if term.Outcome() != rig.Offered {
		s.t.Fatalf("%q asked for no code", c.Args)
	}
	return term
}

// introduce makes a command's place familiar, as an owner must once after the upgrade.
func (s site) introduce(c rig.Cmd, kitty bool, code string) {
	s.t.Helper()
	term := s.prompt(c, kitty)
	term.Type(password, owner)
	term.Expect("not seen you at this place")
	term.Expect("code: ")
	term.Paste(code)
	if term.Finish() != rig.LetIn {
		s.t.Fatalf("%q refused the code", c.Args)
	}
}

func (s site) wantCode(in bool, c rig.Cmd, code string) {
	s.t.Helper()
	term := s.atCodePrompt(c)
	term.Paste(code)
	if got := term.Finish() == rig.LetIn; got != in {
		s.t.Fatalf("%q took the code: %t, want %t", c.Args, got, in)
	}
}

// status holds those fields of `status --json` that every release has printed and scripts rely on.
type status struct {
	User      string
	State     string
	Typings   int
	Signal    string
	Refusals  []struct{ Service string }
	CodesLeft int `json:"codes_left"`
}

func (s site) statuses(user ...string) []status {
	s.t.Helper()
	var report struct{ Users []status }
	if err := json.Unmarshal([]byte(s.Sh(`keyprint status --json "$@"`, user...)), &report); err != nil {
		s.t.Fatal(err)
	}
	return report.Users
}
