// Package enable_test runs keyprint enable, disable and doctor on throwaway
// systems, and logs in through the stacks that they write.
package enable_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/install"
	"keyprint/install/stacktest"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password   = "tr0ub4dor&3x"
	wrong      = "tr0ub4dor&3y"
	codePrompt = "Recovery code: "
)

var lines = stacktest.Lines

// machine is a system with alice, who is enforced, and bob, who is not enrolled.
type machine struct {
	*rig.System
	t     *testing.T
	owner *typist.Typist
	codes []string
}

// newMachine starts a system. With files, they replace Debian's own PAM stacks.
func newMachine(t *testing.T, suite rig.Suite, files stacktest.Files) *machine {
	t.Helper()
	m := newMachineWith(t, rig.Options{Suite: suite})
	if files != nil {
		m.Sh(`rm /etc/pam.d/*`)
		for name, text := range files.With(stacktest.Files{"keyprint": "auth required pam_unix.so\n"}) {
			m.WriteFile(stacktest.Path(name), text, 0o644)
		}
		m.NoFailDelay()
	}
	return m
}

func newMachineWith(t *testing.T, o rig.Options) *machine {
	t.Helper()
	t.Parallel()
	m := &machine{System: rig.New(t, o), t: t, owner: typist.New(1, password)}
	m.AddUser("alice", password, "sudo")
	m.AddUser("bob", password, "sudo")
	m.codes = m.Seed("alice", password, m.owner.Take(20), account.Unknown.CalledBy("bob"))
	m.NoFailDelay()
	m.Sh(`echo nodelay >>/etc/security/faillock.conf`)
	return m
}

func (m *machine) keyprint(args ...string) string {
	m.t.Helper()
	return m.Must(rig.Command(append([]string{"keyprint"}, args...)...))
}

// refuses checks that a command fails with this message, and changes nothing.
func (m *machine) refuses(want string, args ...string) {
	m.t.Helper()
	before := m.snapshot()
	r := m.Run(rig.Command(append([]string{"keyprint"}, args...)...))
	if r.Code != 1 || !strings.Contains(unwrapped(r.Stderr), want) {
		m.t.Errorf("keyprint %q: status %d, want 1 and %q:\n%s", args, r.Code, want, r.Stderr)
	}
	m.checkSame(before)
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// snapshot describes every file that enable could touch.
func (m *machine) snapshot() string {
	return m.Sh(`set -- /etc/pam.d /etc/keyprint/guarded /etc/security /etc/ssh /etc/systemd \
			/usr/lib/pam.d /var/lib/keyprint/install
		{ find "$@" ! -type d -printf '%p %m %u:%g %l\n'; find "$@" -type f -exec cksum {} +; } 2>/dev/null | sort`)
}

func (m *machine) checkSame(before string) {
	m.t.Helper()
	was, now := strings.Split(before, "\n"), strings.Split(m.snapshot(), "\n")
	for _, line := range slices.Concat(was, now) {
		if slices.Contains(was, line) != slices.Contains(now, line) {
			m.t.Errorf("differs: %s", line)
		}
	}
}

// pamtester takes the steps that every real host does.
func pamtester(service, user string) rig.Cmd {
	return rig.Command("pamtester", service, user, "authenticate", "acct_mgmt", "setcred(PAM_ESTABLISH_CRED)")
}

// person is someone at the password prompt.
type person func(*machine, *rig.Terminal)

func owner(m *machine, term *rig.Terminal)    { term.Type(password, m.owner.Usual()) }
func impostor(m *machine, term *rig.Terminal) { term.Type(password, m.owner.Impostor()) }
func guesser(m *machine, term *rig.Terminal)  { term.Type(wrong, m.owner.Usual()) }
func paster(_ *machine, term *rig.Terminal)   { term.Paste(password) }
func stranger(_ *machine, term *rig.Terminal) { term.Paste(wrong) }

// login runs a command and answers its password prompt.
func (m *machine) login(c rig.Cmd, who person) *rig.Terminal {
	m.t.Helper()
	term := m.Spawn(c)
	term.Match(`[Pp]assword[^\n]*: `)
	who(m, term)
	return term
}

// ends checks that a login ends as it should, with no further prompt.
func (m *machine) ends(what string, term *rig.Terminal, in bool) {
	m.t.Helper()
	if term.Next(codePrompt, "One-time password", "Verification code", "Password: ") != rig.Ended {
		m.t.Fatalf("%s: a further prompt:\n%s", what, term.Text())
	}
	if got := term.Wait() == 0; got != in {
		m.t.Errorf("%s: got in = %t:\n%s", what, got, term.Text())
	}
}

// givesUp checks that a login is told of its rhythm, and fails once the retype and the code are left empty.
func (m *machine) givesUp(what string, term *rig.Terminal) {
	m.t.Helper()
	term.ExpectRetype().GiveUp()
	m.ends(what, term, false)
}

// spendBudget has an impostor type at a login's first prompt and at every retype.
func spendBudget(m *machine, term *rig.Terminal) {
	impostor(m, term)
	for range scorer.DefaultBudget - 1 {
		impostor(m, term.ExpectRetype())
	}
}

func (m *machine) doctor() install.Report {
	m.t.Helper()
	r := m.Run(rig.Command("keyprint", "doctor", "--json"))
	var report install.Report
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Code != min(report.Faults, 1) {
		m.t.Fatalf("status %d, %v:\n%s%s", r.Code, err, r.Stdout, r.Stderr)
	}
	return report
}

// finds checks that doctor has a finding whose detail or fix holds the text.
func (m *machine) finds(level install.Level, subject, text string) {
	m.t.Helper()
	findings := m.doctor().Findings
	if !slices.ContainsFunc(findings, func(f install.Finding) bool {
		return f.Level == level && f.Subject == subject && strings.Contains(f.Detail+" "+f.Fix, text)
	}) {
		m.t.Errorf("no %s %s %q in:\n%v", level, subject, text, findings)
	}
}
