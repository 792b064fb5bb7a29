// Package module tests pam_keyprint.so itself, through real libpam: what it does
// to its host, what it gives its worker, and what happens when either misbehaves.
package module

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"keyprint/capture"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	password = "tr0ub4dor&3x" // Every user has this password.

	enforced = "alice"
	stranger = "bob"
	member   = "carol" // She has no entry in the store, and is in the group that enrolGroup enrols.

	hostPath   = "/usr/local/bin/host"
	reportPath = "/run/report"
	workerPath = "/usr/local/libexec/keyprint/keyprint-worker"
)

// result is a PAM return value.
type result int

const (
	success          result = 0
	systemErr        result = 4
	permDenied       result = 6
	authErr          result = 7
	credInsufficient result = 8
	userUnknown      result = 10
	abort            result = 26
)

// system has the three users, the guarded service "test" and the test host.
type system struct {
	*rig.System
	t     *testing.T
	owner *typist.Typist
	codes []string
}

func newSystem(t *testing.T) *system {
	t.Helper()
	s := &system{System: rig.New(t, rig.Options{}), t: t, owner: typist.New(1, password)}
	s.AddUser(enforced, password, "sudo")
	s.Sh(`hash=$(getent shadow "$1" | cut -d: -f2); shift
		for user; do useradd --password "$hash" "$user"; done`, enforced, stranger, member)
	s.Guard("test")
	// The test host has no device key, and callers vary.
	s.WriteFile("/etc/keyprint/config.toml", `new_places = "score"`+"\n", 0o644)
	s.codes = s.Seed(enforced, password, s.owner.Take(20))
	s.install(hostPath, plainHost)
	return s
}

func (s *system) with(t *testing.T) *system {
	view := *s
	view.System, view.t = s.With(t), t
	return &view
}

func (s *system) enrolGroup() {
	s.t.Helper()
	s.Sh(`keyprint enroll --passive --group "$1"`, member)
}

// stack replaces the lines of the service "test".
func (s *system) stack(lines ...string) {
	s.t.Helper()
	s.WriteFile("/etc/pam.d/test", strings.Join(lines, "\n")+"\n", 0o644)
}

// The lines of a stack. With anyPassword, only keyprint can refuse.
const (
	captureLine  = "auth requisite pam_keyprint.so capture"
	passwordLine = "auth requisite pam_unix.so nodelay"
	anyPassword  = "auth required pam_permit.so"
	verifyLine   = "auth required pam_keyprint.so verify"
)

// handOver is a stack with another factor as its fallback.
func handOver(factor string) []string {
	return []string{
		captureLine,
		"auth [success=2 ignore=2 authinfo_unavail=ignore default=die] pam_keyprint.so verify fallback=pam",
		"auth requisite " + factor,
		"auth requisite pam_keyprint.so confirm",
		anyPassword,
	}
}

// fakeWorker puts a script in the worker's place. It has had the first call by
// the time body runs, and afterwards stays until the module is done with it.
func (s *system) fakeWorker(body string) {
	s.t.Helper()
	s.Sh(`rm -f "$1" "$1"32`, workerPath) // The files are removed first, as a running program cannot be written.
	s.WriteFile(workerPath, `#!/bin/sh
say() { printf '%s\0' "$@" >&3; }
hear() { dd bs=10240 count=1 status=none of=/dev/null <&3; }
hear
`+body+`
exec cat <&3
`, 0o755)
}

// soundCapture takes a fake worker through capture and up to the next call.
const soundCapture = `say authtok '` + password + `'; say result ignore; hear; `

// workerOf returns the process id of a host's worker.
func (s *system) workerOf(host *rig.Process) string {
	s.t.Helper()
	return strings.TrimSpace(
		s.Sh(
			`pgrep --parent "$(pgrep --parent "$1" --exact keyprint-launch)" --exact keyprint-worker`,
			fmt.Sprint(host.PID()),
		),
	)
}

func (s *system) wantLog(text string) {
	s.t.Helper()
	if !strings.Contains(s.Log(), text) {
		s.t.Errorf("the log lacks %q", text)
	}
}

// compile returns a function that runs cc once and gives what it wrote.
func compile(args ...string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		dir, err := os.MkdirTemp("", "keyprint-cc")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		out := filepath.Join(dir, "out")
		said, err := exec.Command("cc", append([]string{"-g", "-Wall", "-o", out}, args...)...).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("cc: %w\n%s", err, said)
		}
		return os.ReadFile(out)
	})
}

var plainHost = compile("testdata/host.c", "-lpam")

func built(t *testing.T, build func() ([]byte, error)) []byte {
	t.Helper()
	content, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (s *system) install(path string, build func() ([]byte, error)) {
	s.t.Helper()
	s.WriteFile(path, string(built(s.t, build)), 0o755)
}

// report is the test host's state after a step.
type report struct {
	Step                      string
	Result                    result
	Children                  children
	Threads, Descriptors      int
	Heap                      int // Heap counts the bytes in use.
	Mapped, Private, Resident int // These sizes are in KiB.
}

type children string

const (
	none   children = "none"
	hidden children = "hidden" // The host has a child that only a wait with __WALL can see.
)

// script is steps for the test host, which testdata/host.c lists.
type script []string

// as logs in with the right password and no timings.
func as(user string) script { return script{"user=" + user, "password=" + password} }

// typed logs in as keyprint-ssh would. The timings travel in the answer, so no
// load on the machine can bend them.
func typed(user string, typing scorer.Typing) script {
	challenge := capture.NewChallenge()
	answer := challenge.Answer(capture.Entry{Password: []byte(password), Typing: typing}, nil)
	return script{"user=" + user, "tty=ssh", "password=" + string(answer)}
}

func (sc script) then(steps ...string) script { return slices.Concat(sc, steps) }

// command runs the script, under a program such as valgrind if one is given.
func (sc script) command(under ...string) rig.Cmd {
	return rig.Command(slices.Concat(under, []string{hostPath, reportPath, "service=test"}, sc)...)
}

func (s *system) host(sc script) []report {
	s.t.Helper()
	s.Must(sc.command())
	return s.reports()
}

// reports takes all that hosts have reported since it was last called.
func (s *system) reports() (all []report) {
	s.t.Helper()
	for line := range strings.Lines(s.Sh(`cat "$1"; rm "$1"`, reportPath)) {
		var r report
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			s.t.Fatalf("%q: %v", line, err)
		}
		all = append(all, r)
	}
	return all
}

// wantLogin authenticates once, and checks that the host is left as it was.
func (s *system) wantLogin(sc script, want result) {
	s.t.Helper()
	r := s.host(sc.then("report", "login"))
	if before, after := r[0], r[1]; after.Result != want || !after.asClean(before) {
		s.t.Errorf("%.80q: want result %d and no trace in the host\nbefore %+v\nafter  %+v", sc, want, before, after)
	}
}

func (r report) asClean(before report) bool {
	return r.Children == none && r.Threads == 1 && r.Descriptors == before.Descriptors
}

// prompt starts a command on a terminal that gives releases, and waits until
// the worker has both taken its echo and changed its keyboard mode.
func (s *system) prompt(c rig.Cmd) *rig.Terminal {
	s.t.Helper()
	term := s.Terminal().SpeakKitty().Start(c.WithEnv("TERM=xterm-kitty"))
	term.Match(`(?i)password.*: `)
	if term.Echoes() || term.KittyFlags() == 0 {
		s.t.Fatal("the prompt is not the worker's")
	}
	return term
}
