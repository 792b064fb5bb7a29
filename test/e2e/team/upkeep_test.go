package team

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func (m team) enrol() []string { return m.Seed("alice", password, m.alice.Take(account.EnrolTypings)) }

// piped reports whether a login takes these lines.
func (m team) piped(lines ...string) bool {
	return m.Run(rig.Pamtester("login", "alice").WithStdin(strings.Join(lines, "\n")+"\n")).Code == 0
}

func TestAnInvitationLeavesLoginItsTime(t *testing.T) {
	m := newTeam(t)
	m.Sh(`sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT 20/' /etc/login.defs; keyprint enroll --invite alice`)
	term := m.typed(rig.Command("login", "alice"), m.alice.Next())
	term.Expect("Password (2 of 20): ")
	term.Expect("next login") // She has walked away.
	term.Expect("alice@rig")
}

func TestRootAddsAnAuthenticatorWithoutANewEnrolment(t *testing.T) {
	m := newTeam(t)
	codes := m.enrol()
	term := m.Spawn(rig.Command("keyprint", "recovery", "alice", "--authenticator"))
	answer(term, "no app: ", "")
	m.ends(term, 1, "nothing was changed")
	m.reads(m.Must(me()), "Authenticator app: none")

	var made struct{ URI string }
	if err := json.Unmarshal([]byte(m.Sh(`keyprint recovery alice --authenticator --json`)), &made); err != nil {
		t.Fatal(err)
	}
	address, _ := url.Parse(made.URI)
	code := (&phone{team: m, secret: address.Query().Get("secret")}).code()
	m.SetPassword("alice", "red-plum42")
	if !m.piped("red-plum42", code) || m.piped("red-plum42", code) || !m.piped("red-plum42", codes[0]) {
		t.Error("the app's code did not work exactly once, or the paper ones are gone")
	}
}

func TestHerOwnChangesNeedThePasswordAndTheFallback(t *testing.T) {
	m := newTeam(t)
	m.reads(m.Must(me()), "not enrolled")
	codes := m.enrol()
	shadow := m.Sh(`getent shadow alice`)
	term := m.Spawn(me("--codes"))
	answer(term, "Password: ", "not it")
	m.ends(term, 1, "the password or the code was wrong")
	term = m.Spawn(me("--codes"))
	answer(term, "Password: ", password)
	answer(term, "code: ", "123456")
	m.ends(term, 1, "the password or the code was wrong")

	term = m.Spawn(me("--codes"))
	answer(term, "Password: ", password)
	answer(term, "code: ", codes[0])
	renewed := term.KeepCodes()
	m.ends(term, 0, "Recovery codes left: 10")
	if m.piped(password, codes[1]) || !m.piped(password, renewed[0]) || m.Sh(`getent shadow alice`) != shadow {
		t.Error("the old codes work, the new ones do not, or passwd went on")
	}
	if card := m.Must(me("--json")); regexp.MustCompile(`score|threshold|typings`).MatchString(card) {
		t.Errorf("she is shown too much:\n%s", card)
	}
	m.AddUser("bob", password)
	r := m.Run(rig.Command("passwd", "alice").WithEnv("KEYPRINT_ME=card").As("bob"))
	if strings.Contains(r.Stdout, "enforced") {
		t.Errorf("bob reads her card: %s", r.Stdout)
	}
}

func TestSheEnrolsAnewByHerself(t *testing.T) {
	m := newTeam(t)
	codes, changed := m.enrol(), typist.New(2, password)
	term := m.typed(me("--enroll"), changed.Next())
	answer(term, "code: ", codes[0])
	practise(term, password, changed.Next, `You are enforced`)
	m.ends(term, 0)
	m.ends(m.typed(sudo(), changed.Usual()), 0, "got in")
}

func TestATemporaryPasswordCostsOneFallback(t *testing.T) {
	const temporary, final = "Welcome-123", "red-plum42"
	m := newTeam(t)
	codes, owner := m.enrol(), typist.New(2, final)
	m.SetPassword("alice", temporary)
	m.Sh(`passwd -e alice`)
	term := m.Spawn(ssh("keyprint-ssh")).ExpectPassword()
	term.Type(temporary, typist.New(3, temporary).Next())
	answer(term, "Recovery code: ", codes[0])
	answer(term, "Current password: ", temporary)
	answer(term, "New password: ", final)
	answer(term, "new password: ", final)
	if typings := practise(term, final, owner.Next, `got in`); typings != scorer.MinTypings {
		t.Errorf("she typed it %d times", typings)
	}
	m.ends(term, 0)
	term = m.Spawn(sudo()).ExpectPassword()
	term.Type(final, owner.Usual())
	m.ends(term, 0, "got in")
}

func TestPasswdWarnsSomeoneWithNoFallbackFirst(t *testing.T) {
	m := newTeam(t)
	if slices.ContainsFunc(m.enrol(), func(code string) bool { return !m.piped(password, code) }) {
		t.Fatal("a code was refused")
	}
	term := m.Spawn(rig.Command("passwd").As("alice"))
	term.Expect("WARNING")
	answer(term, "Current password: ", "")
	term.Wait()
	m.reads(term.Text(), "keyprint rescue")
	m.reads(m.Sh(`keyprint status`), "no fallback is left")
}

func TestOneServiceCanAuditWhileOthersEnforce(t *testing.T) {
	m := newTeam(t)
	m.enrol()
	m.WriteFile("/etc/keyprint/config.toml", `audit_services = ["login"]`, 0o644)
	if !m.piped(password) || m.Run(rig.Pamtester("sudo", "alice").WithStdin(password+"\n")).Code == 0 {
		t.Fatal("the wrong service let the password in")
	}
	m.reads(m.Sh(`keyprint status; keyprint report`),
		"1 of 1 logins would have needed the fallback", "1 on login: no timings", "1 login: no timings")
}

func TestTheLinesOfOneLoginShareAnID(t *testing.T) {
	m := newTeam(t)
	m.enrol()
	term := m.typed(sudo(), m.alice.Impostor())
	term.ExpectPassword().Type(password, m.alice.Usual())
	m.ends(term, 0)
	m.ends(m.typed(sudo(), m.alice.Usual()), 0)
	id := regexp.MustCompile(`verdict=.* login=(\w+)`)
	m.Eventually("three lines", func() bool { return len(id.FindAllString(m.Log(), -1)) == 3 })
	if ids := id.FindAllStringSubmatch(m.Log(), -1); ids[0][1] != ids[1][1] || ids[1][1] == ids[2][1] {
		t.Errorf("%q", ids)
	}
}

func TestTheEndOfEnrolmentPromisesOnlyWhatHolds(t *testing.T) {
	m := newTeam(t)
	m.WriteFile("/etc/keyprint/config.toml", `mode = "audit"`, 0o644)
	m.Sh(`keyprint disable --yes sudo; keyprint enable --yes sudo --fallback 'pam_oath.so usersfile=/etc/users.oath'
		keyprint enroll --invite alice`)
	term := m.typed(sudo(), m.alice.Next())
	practise(term, password, m.alice.Next, `no app: `)
	term.Paste("")
	term.KeepCodes()
	m.ends(term, 0, "its own second factor instead", "refuses no one", "got in")
	m.reads(m.Sh(`keyprint enforce alice`)+m.Must(me()), "this machine is in audit mode", "no login is refused")
}
