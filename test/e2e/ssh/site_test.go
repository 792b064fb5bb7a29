package ssh

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/test/rig"
)

const (
	password    = ".tie5Roanl" // The CMU subjects typed this.
	bobPassword = "bob is not enrolled"

	timedPrompt = "(alice@localhost) Password: " // keyprint-ssh shows it so.
	stockPrompt = "Password: [keyprint-ssh tag "
	codePrompt  = "Recovery code: "
)

// subject is a typist of the CMU data.
//
// These tests check the routes, not the accuracy. So that a busy machine cannot
// change a verdict, they replay the subject's most typical later typings, and
// the least similar of the other subjects'.
type subject struct {
	enrolment, typings, impostors []scorer.Typing
}

func loadSubject(t *testing.T) (owner subject) {
	t.Helper()
	const chosen, practised, samples = 48, 300, 20 // A quick typist on a late day keeps the tests short.
	for i, s := range dataset.PressOnly(datatest.ForTest(t, "cmu.csv")) {
		switch typings := s.Typings[practised:]; {
		case i == chosen:
			owner.enrolment, owner.typings = typings[:samples], typings[samples:]
		case length(typings[0]) < 3*time.Second:
			owner.impostors = append(owner.impostors, typings[0])
		}
	}
	model := scorer.Train(owner.enrolment)
	byScore := func(a, b scorer.Typing) int {
		return cmp.Compare(model.Judge(a, nil, 0).Score, model.Judge(b, nil, 0).Score)
	}
	slices.SortFunc(owner.typings, byScore)
	slices.SortFunc(owner.impostors, func(a, b scorer.Typing) int { return byScore(b, a) })
	owner.typings, owner.impostors = owner.typings[:10], owner.impostors[:5]
	return owner
}

func length(typing scorer.Typing) (d time.Duration) {
	for _, key := range typing[1:] {
		d += key.Interval
	}
	return d
}

// site is a system with sshd, alice who is enforced, and bob who is not. Root
// is the client. Its key, /root/key, opens both accounts but is offered only with -i.
type site struct {
	*rig.System
	t     *testing.T
	alice subject
	codes []string // These are her recovery codes.
	typed int
}

// eachSuite runs a test on a new site of each Debian release.
func eachSuite(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	for _, suite := range rig.Suites {
		t.Run(string(suite), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, rig.Options{Suite: suite}))
		})
	}
}

func newSite(t *testing.T, o rig.Options) *site {
	s := &site{System: rig.New(t, o), t: t}
	s.AddUser("alice", password)
	s.AddUser("bob", bobPassword)
	s.NoFailDelay()
	s.Sh(`ssh-keygen -q -t ed25519 -N '' -f /root/key
		for user in alice bob; do install -D -m 644 /root/key.pub /home/$user/.ssh/authorized_keys; done
		mkdir -p /root/.ssh
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		printf 'KexAlgorithms curve25519-sha256\nUpdateHostKeys no\n' >/root/.ssh/config
		echo 'FAIL_DELAY 0' >>/etc/login.defs`)
	if o.Suite != rig.Bookworm {
		s.configure("PerSourcePenalties no") // Every test's failures come from one address.
	}
	return s
}

// configure adds lines to sshd's config, as the admin's own.
func (s *site) configure(lines ...string) {
	s.Sh(`printf '%s\n' "$@" >>/etc/ssh/sshd_config.d/50-site.conf`, lines...)
}

// enrol enforces alice. Root's keyprint-ssh is her familiar device.
func (s *site) enrol() {
	s.t.Helper()
	s.alice = loadSubject(s.t)
	s.codes = s.Seed("alice", password, s.alice.enrolment, s.Device("root"))
}

// guard enforces alice and runs `keyprint enable sshd` with flags.
func (s *site) guard(flags ...string) {
	s.t.Helper()
	s.enrol()
	s.Must(rig.Command(append([]string{"keyprint", "enable", "--yes", "sshd"}, flags...)...))
}

// serve starts sshd.
func (s *site) serve() {
	s.t.Helper()
	s.Start(rig.Urgent("/usr/sbin/sshd", "-D", "-4", "-o", "ListenAddress=127.0.0.1"))
	s.awaitLog("Server listening on", 1)
}

func (s *site) spawn(args ...string) *rig.Terminal { return s.Spawn(rig.Urgent(args...)) }

// spawnInKitty uses a terminal that reports key releases.
func (s *site) spawnInKitty(args ...string) *rig.Terminal {
	return s.Terminal().SpeakKitty().Start(rig.Urgent(args...).WithEnv("TERM=xterm-kitty"))
}

func (s *site) awaitLog(text string, times int) {
	s.t.Helper()
	s.Eventually(text, func() bool { return strings.Count(s.Log(), text) >= times })
}

// owner waits for a prompt and types as alice does.
func (s *site) owner(term *rig.Terminal, prompt string) {
	s.t.Helper()
	term.Expect(prompt)
	term.Type(password, s.alice.typings[s.typed%len(s.alice.typings)])
	s.typed++
}

// impostor waits for a prompt and types alice's password as someone else does.
func (s *site) impostor(term *rig.Terminal, prompt string) {
	s.t.Helper()
	term.Expect(prompt)
	term.Type(password, s.alice.impostors[s.typed%len(s.alice.impostors)])
	s.typed++
}

// answer waits for a prompt and pastes a line.
func answer(term *rig.Terminal, prompt, line string) {
	term.Expect(prompt)
	term.Paste(line)
}

// whoami is a remote command whose output cannot come from an echo.
const whoami = `echo "in as $(id -un)"`

// wantIn checks that a terminal's command ran whoami and succeeded.
func (s *site) wantIn(term *rig.Terminal, user string) {
	s.t.Helper()
	term.Expect("in as " + user)
	s.wantExit(term, 0)
}

// wantOut checks that a terminal's command ends without having run whoami.
func (s *site) wantOut(term *rig.Terminal) {
	s.t.Helper()
	if term.Wait() == 0 || strings.Contains(term.Text(), "in as alice") {
		s.t.Fatal("the login succeeded")
	}
}

func (s *site) wantExit(term *rig.Terminal, want int) {
	s.t.Helper()
	if got := term.Wait(); got != want {
		s.t.Fatalf("exit status %d, want %d", got, want)
	}
}

// awaitIdle waits until nothing is left of any login. Nothing but time can end
// the wait, so a leak shows as a failure after rig.Patience.
func (s *site) awaitIdle() {
	s.t.Helper()
	s.Eventually("the logins' processes to end", func() bool {
		return s.Sh(`ps -e -o comm= | grep -cE '^(ssh|su$|keyprint)'`) == "1\n" // The listener stays.
	})
}
