//go:build slow

package packages

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const password = "tide4lantern"

// machine is a clean system with the distribution's own PAM stacks. alice gets
// enrolled, and bob never does.
type machine struct {
	*rig.System
	t     *testing.T
	alice *typist.Typist
}

func newMachine(t *testing.T, o rig.Options) machine {
	t.Helper()
	o.NoKeyprint = true
	s := rig.New(t, o)
	s.AddUser("alice", password, "sudo")
	s.AddUser("bob", password, "sudo")
	return machine{s, t, typist.New(1, password)}
}

// snapshot lists the files under the paths with their modes, owners and checksums.
func (m machine) snapshot(paths ...string) string {
	m.t.Helper()
	return m.Sh(`{ find "$@" ! -type d -printf '%p %M %u:%g %l\n'
		find "$@" -type f -exec sha256sum {} +; } | sort`, paths...)
}

// stacks is a snapshot of what guarding a service edits, less the package's own files.
func (m machine) stacks() string {
	m.t.Helper()
	return m.Sh(`find /etc/pam.d /etc/security /etc/ssh -type f ! -path /etc/pam.d/keyprint \
		! -path '/etc/security/keyprint-*.pam' -exec sha256sum {} + | sort`)
}

func (m machine) wantSame(what, before, after string) {
	m.t.Helper()
	if before != after {
		m.t.Errorf("%s:\n%s", what, udiff.Unified("before", "after", before, after))
	}
}

// mainJob guards every service, enrols alice, and sees her in and an impostor out.
func (m machine) mainJob() {
	m.t.Helper()
	m.Sh(`keyprint enable --yes --revert-after 10m login su sudo sshd`)
	codes := m.Enrol("alice", password, m.alice.Take(10))
	if len(codes) == 0 {
		m.t.Fatal("enrolment showed no recovery codes")
	}
	m.wantGuarded(rig.Pamtester("login", "alice"))

	// bob's shell is a new place for her, so the first su there needs a code.
	su := rig.Command("su", "alice", "-c", "true").As("bob")
	first := m.Spawn(su).ExpectPassword()
	first.Type(password, m.alice.Usual())
	first.Expect("code: ")
	first.Paste(codes[0])
	if first.Finish() != rig.LetIn {
		m.t.Error("su refused a code")
	}
	m.wantGuarded(su)
	m.wantGuarded(sudo("alice"))
	m.wantAnyRhythm("bob")
	m.Sh(`keyprint confirm; keyprint doctor`)
}

func sudo(user string) rig.Cmd {
	return rig.Command("sudo", "-k", "-p", "Password: ", "true").As(user)
}

// admits types the password once, and reports whether the command succeeded.
func (m machine) admits(c rig.Cmd, typing scorer.Typing) bool {
	m.t.Helper()
	term := m.Spawn(c)
	term.Expect("Password: ")
	return answer(term, typing)
}

func answer(term *rig.Terminal, typing scorer.Typing) bool {
	term.Type(password, typing)
	return term.Finish() == rig.LetIn
}

// wantGuarded checks a command that authenticates alice.
func (m machine) wantGuarded(c rig.Cmd) {
	m.t.Helper()
	if !m.admits(c, m.alice.Usual()) {
		m.t.Errorf("%s refused the owner", c.Args[0])
	}
	refusals := strings.Count(m.Log(), "verdict=refuse")
	if m.admits(c, m.alice.Impostor()) {
		m.t.Errorf("%s admitted an impostor", c.Args[0])
	}
	m.Eventually("the refusal in the log", func() bool { return strings.Count(m.Log(), "verdict=refuse") > refusals })
	m.Must(rig.Command("keyprint", "unlock", "alice"))
}

// wantAnyRhythm checks that the password alone admits a user.
func (m machine) wantAnyRhythm(user string) {
	m.t.Helper()
	for _, c := range []rig.Cmd{rig.Pamtester("login", user), sudo(user)} {
		if !m.admits(c, m.alice.Impostor()) {
			m.t.Errorf("%s refused %s's password", c.Args[0], user)
		}
	}
}

// leftovers lists what is named after keyprint.
func (m machine) leftovers() string {
	m.t.Helper()
	return m.Sh(`find /etc /usr /var /run -iname '*keyprint*'`)
}
