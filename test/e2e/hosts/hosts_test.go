// Package hosts tests keyprint inside the real login, su and sudo, with Debian's
// own PAM stacks guarded by `keyprint enable`.
package hosts

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password = "tulip 42"
	// admitted is what the command behind each host prints.
	admitted = "you are in"
	greet    = "/usr/local/bin/greet"
)

// machine has alice, who is enrolled, and bob, who is not. Both may use sudo.
type machine struct {
	*rig.System
	t     *testing.T
	alice *typist.Typist
	codes []string
	// services are what guard enables.
	services string
}

// stock returns a machine on which nothing is guarded yet.
func stock(t *testing.T, suite rig.Suite) *machine {
	t.Helper()
	return furnish(t, rig.New(t, rig.Options{Suite: suite}))
}

func furnish(t *testing.T, s *rig.System) *machine {
	t.Helper()
	m := &machine{System: s, t: t, alice: typist.New(1, password), services: "login su sudo"}
	m.NoFailDelay()
	m.WriteFile(greet, "#!/bin/sh\necho "+admitted+"\n", 0o755)
	m.WriteFile("/etc/skel/.profile", "exec "+greet+"\n", 0o644)
	m.WriteFile("/etc/skel/.hushlogin", "", 0o644)
	m.sudoers("Defaults timestamp_timeout=0, !lecture")
	m.AddUser("alice", password, "sudo")
	m.AddUser("bob", password, "sudo")
	m.codes = m.Seed("alice", password, m.alice.Take(20),
		account.Unknown.CalledBy("nobody"), account.Unknown.CalledBy("bob"))
	return m
}

func guarded(t *testing.T, suite rig.Suite) *machine {
	t.Helper()
	m := stock(t, suite)
	m.guard()
	return m
}

func (m *machine) guard() {
	m.t.Helper()
	m.Sh("keyprint enable --yes " + m.services)
}

func (m *machine) sudoers(line string) {
	m.t.Helper()
	m.Sh(`umask 227; printf '%s\n' "$1" >>/etc/sudoers.d/test`, line)
}

// letIn types as alice does, and checks that this is enough.
func (m *machine) letIn(term *rig.Terminal) {
	m.t.Helper()
	term.Type(password, m.alice.Usual())
	term.Expect(admitted)
}

// wantVerdicts checks what keyprint has logged, apart from cancelled prompts.
func (m *machine) wantVerdicts(want ...string) {
	m.t.Helper()
	var got []string
	for word := range strings.FieldsSeq(m.Log()) {
		if verdict, found := strings.CutPrefix(word, "verdict="); found && verdict != "cancel" {
			got = append(got, verdict)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		m.t.Errorf("the verdicts are %v, want %v", got, want)
	}
}

func (m *machine) wantNoWorker() {
	m.t.Helper()
	m.Eventually("the worker to end", func() bool { return m.Run(rig.Command("pgrep", "^keyprint-work")).Code == 1 })
}

// settle waits until everything on the terminal sleeps. A stock sudo misses a
// signal that comes between its prompt and its read.
func (m *machine) settle(term *rig.Terminal) {
	m.t.Helper()
	m.Eventually("the host to read", func() bool {
		return strings.Trim(m.Must(rig.Command("ps", "-t", term.Path, "-o", "state=")), "S\n") == ""
	})
}

// parallel runs a subtest beside the others.
func parallel(t *testing.T, name string, f func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		f(t)
	})
}

// host is one way to meet a password prompt on a terminal.
type host struct {
	name    string
	command func(user string) rig.Cmd
	prompt  string // The prompt is a regular expression.
	refusal string
}

const (
	stockPrompt = `Password: \z`
	sudoPrompt  = `\[sudo\] password for \w+: \z`
)

var (
	login = host{
		"login",
		func(user string) rig.Cmd { return rig.Command("login", user) },
		stockPrompt,
		"Login incorrect",
	}
	su   = suHost("su", "-c", greet)
	sudo = sudoHost("sudo", "exec sudo greet")

	terminalHosts = []host{
		login, su, sudo,
		suHost("su -", "-"),
		sudoHost("sudo -i", "exec sudo -i greet"),
		sudoHost("piped into sudo", "echo "+admitted+" | sudo cat"),
	}
)

func suHost(name string, options ...string) host {
	return host{name, func(user string) rig.Cmd {
		return rig.Command(append(append([]string{"su"}, options...), user)...).As("nobody")
	}, stockPrompt, "su: Authentication failure"}
}

func sudoHost(name, script string) host {
	return host{name, func(user string) rig.Cmd { return rig.Shell(script).As(user) }, sudoPrompt, "Sorry, try again."}
}

// ask starts the host on a new terminal and waits for its prompt.
func (m *machine) ask(h host, user string) *rig.Terminal {
	m.t.Helper()
	term := m.Spawn(h.command(user))
	m.prompted(term, h.prompt)
	return term
}

func (m *machine) prompted(term *rig.Terminal, pattern string) {
	m.t.Helper()
	if term.Match(pattern) == nil {
		m.t.Fatalf("ended with status %d before the prompt %#q", term.Wait(), pattern)
	}
	// A stock sudo-rs shows its prompt first.
	m.Eventually("echo to go off", func() bool { return !term.Echoes() })
}

// onEach runs f for every host on every release, each on its own stock machine.
func onEach(t *testing.T, hosts []host, f func(t *testing.T, m *machine, h host)) {
	t.Parallel()
	for _, suite := range rig.Suites {
		for _, h := range hosts {
			parallel(t, string(suite)+"/"+h.name, func(t *testing.T) { f(t, stock(t, suite), h) })
		}
	}
}
