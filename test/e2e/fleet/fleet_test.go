//go:build slow

// Package fleet tests machines that share their accounts, from outside: through
// real libpam, keyprint's commands and Debian's PostgreSQL.
package fleet

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"keyprint/account"
	shared "keyprint/account/fleet"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

const (
	password = "blue-fig7"
	service  = "test"
	budget   = scorer.DefaultBudget
)

var (
	owners = typist.New(1, password).Usual()
	thiefs = typist.New(1, password).Impostor()
)

// pasted has no timings, and so leads straight to the fallback.
var pasted scorer.Typing

// fleet is a database and its machines. Alice is enforced, and has logged in
// nowhere yet. Bob is not enrolled.
type fleet struct {
	t        *testing.T
	db       *site.Database
	machines []machine
	codes    []string
}

func newFleet(t *testing.T, machines int, settings ...string) *fleet {
	t.Helper()
	f := &fleet{t: t, db: site.NewDatabase(t, settings...)}
	for i := range machines {
		m := f.outsider()
		if i == 0 {
			f.codes = m.seed("alice")
		}
		m.url = m.Join()
		f.machines[i] = m
	}
	return f
}

// pair is a fleet of two machines, on both of which alice has logged in.
func pair(t *testing.T, settings ...string) (f *fleet, web1, web2 machine) {
	t.Helper()
	f = newFleet(t, 2, settings...)
	for _, m := range f.machines {
		m.expect(rig.LetIn, owners)
	}
	return f, f.machines[0], f.machines[1]
}

// outsider starts a machine that has not joined. No two give alice one uid.
func (f *fleet) outsider() machine {
	f.t.Helper()
	n := len(f.machines) + 1
	return f.add(f.db.Machine(fmt.Sprint("web", n)))
}

func (f *fleet) add(system *site.Machine) machine {
	f.t.Helper()
	m := machine{Machine: system, t: f.t, service: service, user: "alice", password: password}
	m.Guard(service)
	m.Sh(`useradd --create-home --uid "$1" alice; useradd bob`, fmt.Sprint(1010+10*len(f.machines)))
	m.Must(rig.Command("chpasswd").WithStdin("alice:" + password + "\nbob:" + password + "\n"))
	f.machines = append(f.machines, m)
	return m
}

// machine is a machine, and who logs in on it with what password.
type machine struct {
	*site.Machine
	t                       *testing.T
	url                     string
	service, user, password string
}

func (m machine) as(user string) machine { m.user = user; return m }

// seed enforces a user whose usual typing is owners.
func (m machine) seed(user string) (codes []string) {
	m.t.Helper()
	return m.Seed(user, m.password, typist.New(1, m.password).Take(account.EnrolTypings))
}

func (m machine) prompt() *rig.Terminal {
	m.t.Helper()
	return m.Spawn(rig.Pamtester(m.service, m.user)).ExpectPassword()
}

func (m machine) enter(term *rig.Terminal, typing scorer.Typing) *rig.Terminal {
	m.t.Helper()
	if typing == nil {
		term.Paste(m.password)
	} else {
		term.Type(m.password, typing)
	}
	return term
}

func (m machine) try(typing scorer.Typing) *rig.Terminal {
	m.t.Helper()
	return m.enter(m.prompt(), typing)
}

// expect makes a try, and declines any fallback.
func (m machine) expect(want rig.Outcome, typing scorer.Typing) (screen string) {
	m.t.Helper()
	term := m.try(typing)
	if got := term.Finish(); got != want {
		m.t.Fatalf("%s on %s was %s, but should have been %s", m.user, m.Name, got, want)
	}
	return term.Text()
}

// offer makes a try that must be asked for a code, and leaves it at that prompt.
func (m machine) offer(typing scorer.Typing) *rig.Terminal {
	m.t.Helper()
	term := m.try(typing)
	if got := term.Outcome(); got != rig.Offered {
		m.t.Fatalf("%s on %s was %s, and not asked for a code", m.user, m.Name, got)
	}
	return term
}

func (m machine) expectCode(want rig.Outcome, code string) {
	m.t.Helper()
	term := m.offer(pasted)
	term.Paste(code)
	if got := term.Finish(); got != want {
		m.t.Fatalf("%s's code on %s was %s, but should have been %s", m.user, m.Name, got, want)
	}
}

// signalAgent sends a signal to the process that listens on this system's socket.
func (m machine) signalAgent(signal string) {
	m.t.Helper()
	m.Sh(`pid=$(ss -Hxlp src "$2" | sed 's/.*pid=\([0-9]*\).*/\1/'); kill -s "$1" "$pid"
		while [ "$1" = KILL ] && [ -n "$(ss -Hxl src "$2")" ]; do sleep 0.05; done`, signal, shared.System.Socket())
}

// awaitSync waits until the machine is in step again after a fault.
func (m machine) awaitSync() {
	m.t.Helper()
	m.Eventually("a sync", func() bool { return m.Run(site.Keyprint("fleet", "sync")).Code == 0 })
}

// recoverAndTeach passes the fallback with a typing, and then types for as long as it is asked to.
func (m machine) recoverAndTeach(owner *typist.Typist, code string) {
	m.t.Helper()
	term := m.offer(owner.Usual())
	term.Paste(code)
	for term.Match(`Password \(\d+ of \d+\): \z`) != nil {
		term.Type(m.password, owner.Next())
	}
	if term.Wait() != 0 {
		m.t.Fatalf("the fallback of %s on %s failed", m.user, m.Name)
	}
}

func decode[T any](m machine, c rig.Cmd) (report T) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(m.Must(c)), &report); err != nil {
		m.t.Fatalf("%q: %v", c.Args, err)
	}
	return report
}

func (m machine) status() *admin.Status {
	m.t.Helper()
	return decode[admin.Overview](m, site.Keyprint("status", "--json", m.user)).Users[0]
}

// refusedOn names the machine of each refusal that counts against the user.
func (m machine) refusedOn() (machines []string) {
	m.t.Helper()
	for _, refusal := range m.status().Refusals {
		machines = append(machines, refusal.Machine)
	}
	return machines
}

var scoredAndRefused = regexp.MustCompile(`verdict=(refuse|fallback) reason=rhythm`)

// failedScores counts the typings that this machine has scored and refused.
func (m machine) failedScores() int { return len(scoredAndRefused.FindAllString(m.Log(), -1)) }

func (m machine) mustFail(c rig.Cmd) (message string) {
	m.t.Helper()
	r := m.Run(c)
	if r.Code != 1 {
		m.t.Errorf("%q on %s ended with status %d, want 1:\n%s%s", c.Args, m.Name, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) { // Messages are wrapped.
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
