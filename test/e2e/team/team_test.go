// Package team follows people through their days with keyprint, on real sudo,
// login, passwd and sshd. Its slow test lives through a whole team's first month.
package team

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"keyprint/capture/screen"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const password = "blue-fig7"

// team is a system where login, sudo and sshd are guarded, and alice may use sudo.
type team struct {
	*rig.System
	t     *testing.T
	alice *typist.Typist
}

func newTeam(t *testing.T) team {
	t.Parallel()
	m := team{rig.New(t, rig.Options{}), t, typist.New(1, password)}
	m.NoFailDelay()
	m.AddUser("alice", password, "sudo")
	m.Sh(`echo 'FAIL_DELAY 0' >>/etc/login.defs
		mkdir -p /root/.ssh; echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		echo 'KexAlgorithms curve25519-sha256' >/root/.ssh/config
		keyprint enable --yes login sudo sshd; /usr/sbin/sshd`)
	m.Eventually("sshd", func() bool { return strings.Contains(m.Log(), "listening") })
	return m
}

func sudo() rig.Cmd { return rig.Command("sudo", "-k", "echo", "got in").As("alice") }

func ssh(client string) rig.Cmd {
	return rig.Command(client, "-o", "NumberOfPasswordPrompts=1", "-o", "PasswordAuthentication=no",
		"alice@127.0.0.1", "echo", "got", "in")
}

func me(flags ...string) rig.Cmd {
	return rig.Command(append([]string{"keyprint", "me"}, flags...)...).As("alice")
}

// typed starts a command and types the password at its prompt.
func (m team) typed(c rig.Cmd, typing scorer.Typing) *rig.Terminal {
	m.t.Helper()
	term := m.Spawn(c).ExpectPassword()
	term.Type(password, typing)
	return term
}

func answer(term *rig.Terminal, prompt, line string) {
	term.Expect(prompt)
	term.Paste(line)
}

// practise types a password for as long as it is asked for, or until next shows.
func practise(term *rig.Terminal, password string, typing func() scorer.Typing, next string) (typings int) {
	for ; term.Match(`(` + next + `)|Password \(\d+ of \d+\): \z`)[1] == ""; typings++ {
		term.Type(password, typing())
	}
	return typings
}

// phone is an authenticator app. Each code that it gives is of a later step.
type phone struct {
	team
	secret string
	shown  int
}

var appKey = regexp.MustCompile(`this key: ([A-Z2-7 ]+)`)

// scan reads the latest key on a terminal into a new phone, and types its code back.
func (m team) scan(term *rig.Terminal) *phone {
	m.t.Helper()
	keys := appKey.FindAllStringSubmatch(term.Text(), -1)
	p := &phone{team: m, secret: keys[len(keys)-1][1]}
	term.Paste(p.code())
	return p
}

// code works twice: for the present step, and for the next.
func (p *phone) code() string {
	p.shown++
	when := fmt.Sprintf("now + %d seconds", 30*(p.shown-1))
	return strings.TrimSpace(p.Sh(`oathtool --totp -b -N "$1" "$2"`, when, p.secret))
}

// ends waits for a command, and checks what its terminal showed.
func (m team) ends(term *rig.Terminal, status int, texts ...string) {
	m.t.Helper()
	if got := term.Wait(); got != status {
		m.t.Fatalf("exit status %d, want %d", got, status)
	}
	m.reads(term.Text(), texts...)
}

// fromClient matches the lines that an SSH client has written or added to.
var fromClient = regexp.MustCompile(`^\(\S+@\S+\) |^keyprint-ssh: `)

// reads checks that a text fits the screen, and holds these others.
func (m team) reads(shown string, texts ...string) {
	m.t.Helper()
	if testing.Verbose() {
		m.t.Log("\n" + shown)
	}
	for line := range strings.Lines(shown) {
		if utf8.RuneCountInString(strings.TrimRight(line, "\r\n")) > screen.Width && !fromClient.MatchString(line) {
			m.t.Errorf("too wide: %s", line)
		}
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(shown), " "), text) {
			m.t.Errorf("no %q in:\n%s", text, shown)
		}
	}
}
