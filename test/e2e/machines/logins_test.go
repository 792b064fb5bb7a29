//go:build machines

package machines

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const password = "blue-fig7"

// sayAdmitted is what a login runs. An echo of the command does not look like its output.
const sayAdmitted = `echo "admit""ted"`

// alice types slowly, so that an emulated machine's delays are small beside her intervals.
var (
	ownersRhythm = slowly(typist.New(1, password).Usual())
	thiefsRhythm = slowly(typist.New(1, password).Impostor())
)

func slowly(typing scorer.Typing) scorer.Typing {
	typing = typing.PressOnly()
	for i := range typing[1:] {
		typing[i+1].Interval *= 3
	}
	return typing
}

func enrolment() (typings []scorer.Typing) {
	for _, typing := range typist.New(1, password).Take(account.EnrolTypings) {
		typings = append(typings, slowly(typing))
	}
	return typings
}

// A login starts one way of authenticating a user, on a terminal at the desk.
type login func(user string) *rig.Terminal

func (m *machine) console(user string) *rig.Terminal {
	term := m.desk.Spawn(rig.Command("socat", "-d", "-d", "-,rawer", "tcp:"+consoleAddress+",nodelay"))
	term.Expect("starting data transfer")
	m.sh(m.newGetty)
	term.Expect("rig login: ")
	term.Paste(user)
	return term
}

// byKey runs a command in a remote session. The keys reach the guest as they are typed.
func (m *machine) byKey(user, command string) *rig.Terminal {
	return m.desk.Spawn(
		rig.Command("ssh", "-t", "-i", "/root/key", "-o", "ObscureKeystrokeTiming=no", user+"@guest", command))
}

func (m *machine) sudo(user string) *rig.Terminal { return m.byKey(user, "sudo -k "+sayAdmitted) }

func (m *machine) su(user string) *rig.Terminal {
	return m.byKey("bob", "su "+user+" -c '"+sayAdmitted+"'")
}

func (m *machine) ssh(user string) *rig.Terminal {
	return m.desk.Spawn(rig.Command("keyprint-ssh", user+"@guest", sayAdmitted))
}

// A serial line delivers a message bit by bit, so a prompt is known by its words, and not by its last colon.
const prompt = `(?im)(recovery code|^rig login|^(\S+ )?password( for \w+)?): \z`

// outcome waits for what follows an answer, and leaves any prompt open.
func outcome(term *rig.Terminal) rig.Outcome {
	switch match := term.Match(`admitted|` + prompt); {
	case match == nil:
		return rig.Refused
	case match[0] == "admitted":
		return rig.LetIn
	case strings.Contains(match[0], "code"):
		return rig.Offered
	}
	return rig.Refused
}

func hangUp(term *rig.Terminal) {
	term.HangUp()
	term.Wait()
}

// try types the password once.
func try(term *rig.Terminal, typing scorer.Typing) rig.Outcome {
	term.ExpectPassword()
	time.Sleep(time.Second) // The guest is still busy just after it has shown a prompt.
	term.Type(password, typing)
	return outcome(term)
}

// verdicts returns what keyprint has logged of alice's logins since the guest was started.
func (m *machine) verdicts() []string {
	m.t.Helper()
	return regexp.MustCompile(`verdict=.*user="alice".*`).FindAllString(m.sh(m.readLog), -1)
}

// patientTries is how often a login is tried before its result is taken to be no accident of timing.
const patientTries = 12

// A follower is told what has followed a typing, while the terminal is still open.
type follower func(*rig.Terminal, rig.Outcome)

// until has alice's password typed until keyprint logs a verdict that matches a pattern, and returns that verdict.
func (m *machine) until(pattern string, start login, typing scorer.Typing, next follower) (verdict string) {
	m.t.Helper()
	before := len(m.verdicts())
	for range patientTries {
		m.sh(`keyprint unlock alice`)
		term := start("alice")
		next(term, try(term, typing))
		hangUp(term)
		fresh := m.verdicts()[before:]
		if i := slices.IndexFunc(fresh, regexp.MustCompile(pattern).MatchString); i >= 0 {
			return fresh[i]
		}
		before += len(fresh)
		m.t.Logf("The login is tried again after: %q", fresh)
	}
	m.t.Fatalf("no login had %s", pattern)
	return ""
}

// wantOwnerIn checks that alice gets in by her rhythm, and returns the verdict. At a place that is new to her, she
// first gives a code.
func (m *machine) wantOwnerIn(start login) (verdict string) {
	m.t.Helper()
	var last rig.Outcome
	verdict = m.until(`verdict=pass`, start, ownersRhythm, func(term *rig.Terminal, result rig.Outcome) {
		last = result
		if result == rig.Offered && strings.Contains(term.Text(), "not seen you") {
			m.wantCode(term, m.nextCode(), rig.LetIn)
		}
	})
	if last != rig.LetIn {
		m.t.Fatalf("keyprint passed alice, but she was %s", last)
	}
	return verdict
}

// wantThiefOut checks that alice's password in another rhythm never gets in, and is refused for its rhythm.
func (m *machine) wantThiefOut(start login) {
	m.t.Helper()
	m.until(`verdict=(refuse|fallback) reason=rhythm`, start, thiefsRhythm, m.wantNoEntry)
}

func (m *machine) wantNoEntry(_ *rig.Terminal, result rig.Outcome) {
	m.t.Helper()
	if result == rig.LetIn {
		m.t.Fatal("the login succeeded")
	}
}

// These begin the log's names for the places that alice logs in from. qemu shows the desk to the guest as 10.0.2.2.
const (
	atConsole  = `place="local"`
	onNetwork  = `place="10.0.2.0/24"`
	throughBob = `place="10.0.2.0/24+bob"`
	onDevice   = `place="device:`
	untraced   = `place="unknown"`
)

// wantGuarded checks that alice gets in and a thief stays out, and that keyprint knows where they are.
func (m *machine) wantGuarded(start login, place string) {
	m.t.Helper()
	wantAll(m.t, m.wantOwnerIn(start), place)
	m.wantThiefOut(start)
}

// wantPasted pastes a user's password, and returns the terminal with any further prompt open.
func (m *machine) wantPasted(start login, user string, want rig.Outcome) *rig.Terminal {
	m.t.Helper()
	term := start(user).ExpectPassword()
	term.Paste(password)
	if got := outcome(term); got != want {
		m.t.Fatalf("after pasting the password, %s was %s, want %s", user, got, want)
	}
	return term
}

func (m *machine) wantCode(term *rig.Terminal, code string, want rig.Outcome) {
	m.t.Helper()
	term.Paste(code)
	if got := outcome(term); (got == rig.LetIn) != (want == rig.LetIn) {
		m.t.Fatalf("after a code, alice was %s, want %s", got, want)
	}
}

// wantCodeAtConsole has alice paste her password, which leads to the fallback, and give a code.
func (m *machine) wantCodeAtConsole(code string, want rig.Outcome) {
	m.t.Helper()
	term := m.wantPasted(m.console, "alice", rig.Offered)
	m.wantCode(term, code, want)
	hangUp(term)
}

// newCodes replaces alice's recovery codes.
func (m *machine) newCodes() {
	m.t.Helper()
	m.codes = rig.Codes(m.sh(`keyprint recovery --yes alice`))
}

func (m *machine) nextCode() string {
	m.t.Helper()
	if len(m.codes) == 0 {
		m.t.Fatal("alice has been asked for all of her codes")
	}
	code := m.codes[0]
	m.codes = m.codes[1:]
	return code
}
