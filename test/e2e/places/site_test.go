package places

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password = "blue.5torm"
	// whoami is a command whose output cannot come from an echo.
	whoami = `echo "in as $(id -un)"`

	// All of 127.0.0.0/8 is on loopback, so a client can come from several networks.
	home, nextDoor, elsewhere = "127.1.0.5", "127.1.0.200", "127.2.0.5"
)

// site is a system with sshd, alice who is enforced and has no familiar place, and
// bob who is not enrolled. Root is the client, and its key opens both accounts.
type site struct {
	*rig.System
	t     *testing.T
	alice *typist.Typist
	codes []string
}

func newSite(t *testing.T, o rig.Options) *site {
	t.Parallel()
	s := &site{System: rig.New(t, o), t: t, alice: typist.New(1, password)}
	s.AddUser("alice", password, "sudo")
	s.AddUser("bob", "bob is not enrolled", "sudo")
	s.NoFailDelay()
	s.Sh(`ssh-keygen -q -t ed25519 -N '' -f /root/key
		for user in alice bob; do install -D -m 644 /root/key.pub /home/$user/.ssh/authorized_keys; done
		mkdir -p /root/.ssh
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		printf 'KexAlgorithms curve25519-sha256\nUpdateHostKeys no\n' >/root/.ssh/config
		echo 'FAIL_DELAY 0' >>/etc/login.defs
		printf 'Defaults timestamp_timeout=0, passwd_tries=1\n' >/etc/sudoers.d/site`)
	s.codes = s.Seed("alice", password, s.alice.Take(20))
	s.Sh(`keyprint forget alice`)
	return s
}

// serve runs `keyprint enable` with each list of arguments, and starts sshd.
func (s *site) serve(enable ...string) {
	s.t.Helper()
	for _, arguments := range enable {
		s.Sh(`keyprint enable --yes ` + arguments)
	}
	s.Start(rig.Urgent("/usr/sbin/sshd", "-D", "-4", "-o", "ListenAddress=127.0.0.1"))
	s.Eventually("sshd", func() bool { return strings.Contains(s.Log(), "Server listening on") })
}

// configure adds lines to sshd's config.
func (s *site) configure(lines ...string) {
	s.Sh(`printf '%s\n' "$@" >>/etc/ssh/sshd_config.d/50-site.conf`, lines...)
}

// device logs alice in with keyprint-ssh, from the device of that name.
func device(name, address string, options ...string) rig.Cmd {
	ssh := []string{"keyprint-ssh", "-b", address, "-oPreferredAuthentications=publickey,keyboard-interactive",
		"-oNumberOfPasswordPrompts=1"}
	return rig.Urgent(slices.Concat(ssh, options, []string{"alice@127.0.0.1", whoami})...).
		WithEnv("XDG_CONFIG_HOME=/root/" + name)
}

// session runs a script in an SSH session that a user opens with a key.
func session(user, address, script string) rig.Cmd {
	return rig.Urgent("ssh", "-t", "-i", "/root/key", "-b", address, user+"@127.0.0.1", script)
}

// job runs a script as a user, outside any session.
func job(user, script string) rig.Cmd { return rig.Shell(script).As(user) }

// typeAsAlice starts a login, and gives alice's own typing at its first prompt.
func (s *site) typeAsAlice(login rig.Cmd) *rig.Terminal {
	s.t.Helper()
	term := s.Spawn(login).ExpectPassword()
	term.Type(password, s.alice.Usual())
	return term
}

// wantFamiliar checks that her rhythm alone lets her in.
func (s *site) wantFamiliar(login rig.Cmd) {
	s.t.Helper()
	s.wantInByRhythm(s.typeAsAlice(login))
}

// wantInByRhythm types at each prompt. She may have to type again if a busy machine has blurred her rhythm.
func (s *site) wantInByRhythm(term *rig.Terminal) {
	s.t.Helper()
	for prompt := term.Match(anyPrompt); prompt != nil; prompt = term.Match(anyPrompt) {
		if prompt[1] == "code" {
			s.t.Fatal("she was asked for a code")
		}
		term.Type(password, s.alice.Usual())
	}
	s.wantIn(term)
}

// anyPrompt matches the last line of the screen, if that asks for something.
const anyPrompt = `(?m)^[^\n]*?(assword|code)[^\n]*: \z`

func (s *site) wantIn(term *rig.Terminal) {
	s.t.Helper()
	if status := term.Wait(); status != 0 || !strings.Contains(term.Text(), "in as ") {
		s.t.Fatalf("she was not let in: the status is %d", status)
	}
}

// askedForACode checks that her rhythm is not scored, and leaves the code's prompt open.
func (s *site) askedForACode(login rig.Cmd) *rig.Terminal {
	s.t.Helper()
	term := s.typeAsAlice(login)
	if prompt := term.Match(anyPrompt); prompt == nil || prompt[1] != "code" {
		s.t.Fatalf("%q did not ask for a code", login.Args)
	}
	return term
}

// wantUnfamiliar checks that her own typing is asked for a code, and that without
// one it neither gets in nor changes what the account has learned.
func (s *site) wantUnfamiliar(login rig.Cmd) {
	s.t.Helper()
	before, logged := s.learned(), strings.Count(s.Log(), "reason=new-place")
	term := s.askedForACode(login)
	term.Paste("")
	if term.Finish() == rig.LetIn || strings.Contains(term.Text(), "in as ") {
		s.t.Fatalf("%q got in without a code", login.Args)
	}
	s.Eventually("the log to name a new place", func() bool {
		return strings.Count(s.Log(), "reason=new-place") > logged
	})
	if after := s.learned(); after != before {
		s.t.Fatalf("%q changed the account from\n%s\nto\n%s", login.Args, before, after)
	}
}

// introduce makes a place familiar, with a code.
func (s *site) introduce(login rig.Cmd) {
	s.t.Helper()
	term := s.askedForACode(login)
	term.Paste(s.codes[0])
	s.codes = s.codes[1:]
	s.wantIn(term)
}

// status is what `keyprint status` says that a try could teach or cost.
type status struct {
	Samples   int
	TriesLeft int `json:"tries_left"`
	Places    []account.FamiliarPlace
}

func (s *site) status() (got status) {
	s.t.Helper()
	var report struct{ Users []status }
	out := s.Sh(`keyprint status alice --json`)
	if err := json.Unmarshal([]byte(out), &report); err != nil || len(report.Users) != 1 {
		s.t.Fatalf("%v: %s", err, out)
	}
	return report.Users[0]
}

// learned describes alice's model, places and budget.
func (s *site) learned() string {
	return fmt.Sprintf("%+v\n%s", s.status(), s.Sh(`cksum /var/lib/keyprint/1000/model*`))
}
