//go:build slow

package accounts

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password      = "blue-fig7"
	otherPassword = "red-plum4"
	store         = "/var/lib/keyprint"
	enrolled      = 20 // alice is enrolled with this many typings.
	budget        = 3
)

func rhythm() *typist.Typist { return typist.New(1, password) }

var owner, impostor = rhythm().Usual(), rhythm().Impostor()

// office is a system where login, su and sudo are guarded, alice (uid 1000) is
// enforced, and bob is not enrolled.
type office struct {
	*rig.System
	t     *testing.T
	codes []string // These are alice's recovery codes.
}

func newOffice(t *testing.T) office {
	t.Helper()
	t.Parallel()
	o := office{System: rig.New(t, rig.Options{}), t: t}
	o.NoFailDelay()
	o.AddUser("alice", password, "sudo")
	o.AddUser("bob", password, "sudo")
	// Installing runs tidy, which the rig does not.
	o.Sh(`keyprint tidy; keyprint enable --yes login su sudo`)
	o.codes = o.Seed("alice", password, rhythm().Take(enrolled),
		account.Unknown.CalledBy("nobody"), account.Unknown.CalledBy("bob"))
	return o
}

// each runs a test in an office of its own for each case.
func each[Case any](t *testing.T, cases map[string]Case, test func(office, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(newOffice(t), c) })
	}
}

var suToAlice = rig.Command("su", "alice", "-c", "true").As("nobody")

func login(user string) rig.Cmd { return rig.Pamtester("login", user) }

func sudo(user string) rig.Cmd { return rig.Command("sudo", "-k", "true").As(user) }

const (
	in      = rig.LetIn
	refused = rig.Refused
	offered = rig.Offered
)

func (o office) atPassword(c rig.Cmd) *rig.Terminal {
	o.t.Helper()
	return o.Spawn(c).ExpectPassword()
}

func (o office) wantEnd(want rig.Outcome, term *rig.Terminal) {
	o.t.Helper()
	if got := term.Finish(); got != want {
		o.t.Fatalf("the login on %s was %s, but should have been %s", term.Path, got, want)
	}
}

func (o office) wantTyped(want rig.Outcome, c rig.Cmd, typing scorer.Typing) {
	o.t.Helper()
	term := o.atPassword(c)
	term.Type(password, typing)
	o.wantEnd(want, term)
}

// admits pipes a password and any further answers to a login. That has no rhythm.
func (o office) admits(user string, answers ...string) bool {
	o.t.Helper()
	return o.Run(login(user).WithStdin(strings.Join(answers, "\n")+"\n")).Code == 0
}

func (o office) wantIn(user string, answers ...string) {
	o.t.Helper()
	if !o.admits(user, answers...) {
		o.t.Fatalf("%s was not let in on %q", user, answers)
	}
}

func (o office) wantOut(user string, answers ...string) {
	o.t.Helper()
	if o.admits(user, answers...) {
		o.t.Fatalf("%s was let in on %q", user, answers)
	}
}

// spend has an impostor use up alice's budget.
func (o office) spend() {
	o.t.Helper()
	for range budget - 1 {
		o.wantTyped(refused, login("alice"), impostor)
	}
	o.wantTyped(offered, login("alice"), impostor)
}

// status is a user's entry in `keyprint status --json`.
type status struct {
	User      string
	State     string
	Typings   int
	Refusals  []struct{ Service string }
	CodesLeft int `json:"codes_left"`
	Problem   string
}

func (o office) statuses(user ...string) []status {
	o.t.Helper()
	r := o.Run(rig.Shell(`keyprint status --json "$@"`, user...))
	var report struct{ Users []status }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		o.t.Fatalf("keyprint status: %v\n%s%s", err, r.Stdout, r.Stderr)
	}
	return report.Users
}

func (o office) status(user string) status {
	o.t.Helper()
	return o.statuses(user)[0]
}

func (o office) wantState(user, state string, typings int) {
	o.t.Helper()
	if got := o.status(user); got.State != state || got.Typings != typings {
		o.t.Fatalf("status says %+v, want %s with %d typings", got, state, typings)
	}
}

// fails runs a script that must end with status 1, and returns all that it printed.
func (o office) fails(script string) string {
	o.t.Helper()
	r := o.Run(rig.Shell(script))
	if r.Code != 1 {
		o.t.Fatalf("%s: exit status %d, want 1\n%s%s", script, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}

// wantSaid looks for a pattern, whatever the case and wherever lines were wrapped.
func (o office) wantSaid(text, pattern string) {
	o.t.Helper()
	if !regexp.MustCompile("(?i)" + pattern).MatchString(strings.Join(strings.Fields(text), " ")) {
		o.t.Errorf("nothing matches %#q in:\n%s", pattern, text)
	}
}

// contents changes if anything that keyprint keeps of accounts does.
func (o office) contents() string {
	o.t.Helper()
	return o.Sh(`find "$1" /etc/keyprint/enforced ! -type d -exec sha256sum {} + | sort`, store)
}

func (o office) configure(text string) { o.WriteFile("/etc/keyprint/config.toml", text, 0o644) }
