package login

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func wantFits(t *testing.T, screen string) {
	t.Helper()
	for line := range strings.Lines(screen) {
		if utf8.RuneCountInString(line) > 81 || strings.Contains(line, "\x1b") {
			t.Errorf("too wide, or not plain text: %q", line)
		}
	}
}

func TestEnrolmentAtTheKeyboard(t *testing.T) {
	d := newDesk(t)
	term := d.Spawn(rig.Command("keyprint", "enroll", "--samples", fmt.Sprint(scorer.MinTypings), "alice"))
	answer(term, "[y/N] ", "y", "Password: ", "wrong", "not the account's password")
	for term.Next("Password: ", "as a rehearsal") == 0 {
		term.Type(password, d.owner.Next())
	}
	term.Expect("Password: ")
	term.Type(password, d.owner.Usual())
	term.Expect("would have let you in")
	codes := term.KeepCodes()
	if term.Wait() != 0 {
		t.Fatal("enrolment failed")
	}
	term.CheckRestored()
	d.wantIn(term.Text(), "alice is now enforced", "expected error is about")
	wantFits(t, term.Text()+d.Sh("keyprint status"))
	d.expect(out, try{code: d.codes[0]})
	d.expect(in, try{code: codes[0]})
	if loose := d.Sh(`find /var/lib/keyprint -perm /077 -o ! -user root`); loose != "" {
		t.Errorf("not root's alone: %s", loose)
	}
}

func TestAnInterruptedEnrolmentChangesNothing(t *testing.T) {
	d := newDesk(t)
	before := d.fingerprint()
	for _, stop := range []func(*rig.Terminal){
		func(term *rig.Terminal) { term.Send(rig.CtrlC); term.Wait(); term.CheckRestored() },
		func(term *rig.Terminal) { term.Send(rig.CtrlD); term.Wait(); term.CheckRestored() },
		(*rig.Terminal).HangUp,
	} {
		term := d.start(try{cmd: rig.Command("keyprint", "enroll", "--yes", "alice"), typing: d.owner.Next()})
		term.Expect("2/20")
		stop(term)
		if term.Process.Wait().Code == 0 || d.fingerprint() != before {
			t.Fatal("it succeeded, or the profile changed")
		}
	}
}

func TestTestScoresAndChangesNothing(t *testing.T) {
	d := newDesk(t)
	before, test := d.fingerprint(), rig.Command("keyprint", "test", "alice")
	d.wantIn(d.expect(in, try{cmd: test, typing: d.owner.Usual()}), "would pass", "threshold", "Enter")
	screen := d.expect(out, try{cmd: test, kitty: true, typing: d.owner.Impostor()})
	d.wantIn(screen, "would refuse", "===", "time held")
	wantFits(t, screen)
	d.wantIn(d.expect(out, try{cmd: test, password: "wrong"}), "not the one that was enrolled")
	if d.fingerprint() != before {
		t.Error("the profile changed")
	}
}

func TestTwoCorrectionsMeanTypingItAgain(t *testing.T) {
	d := newDesk(t)
	term := d.Spawn(rig.Pamtester(service, "alice"))
	term.Expect("Password: ")
	keys := password[:2] + "x\x7f" + password[2:6] + "y\x7f" + password[6:]
	term.Type(keys, typist.New(1, keys).Usual())
	term.Expect("Type it again")
	term.Expect("Password: ")
	term.Type(password, d.owner.Usual())
	if term.Wait() != 0 || strings.Contains(term.Text(), codePrompt) {
		t.Error("she did not get in by her rhythm")
	}
}

func TestRemove(t *testing.T) {
	d := newDesk(t)
	term := d.Spawn(rig.Command("keyprint", "remove", "alice"))
	answer(term, "[y/N] ", "", "nothing was changed")
	d.wantState("alice", account.Enforced)
	d.Sh("keyprint remove --yes alice")
	d.wantState("alice", admin.NotEnrolled)
	d.expect(in, try{})
}

func TestExitStatusAndAdvice(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct {
		user, args string
		status     int
		says       string
	}{
		{"alice", "test alice", 1, "only root"},
		{"alice", "status", 1, "only root"},
		{"root", "enroll bob", 1, "only on a terminal"},
		{"root", "unlock bob", 1, "bob is not enrolled"},
		{"root", "remove ../1000", 1, `no user "../1000"`},
		{"root", "enroll --passive --group nosuch", 1, `no group "nosuch"`},
		{"root", "enroll", 2, "name one user"},
		{"root", "enroll --samples 2 bob", 2, "--samples must be from"},
		{"root", "enroll --passive --audit bob", 2, "--help"},
		{"root", "unlock", 2, "--help"},
		{"root", "frobnicate", 2, "unknown command"},
	} {
		r := d.Run(rig.Command(append([]string{"keyprint"}, strings.Fields(c.args)...)...).As(c.user))
		if r.Code != c.status || !strings.Contains(r.Stderr, c.says) {
			t.Errorf("keyprint %s: %+v", c.args, r)
		}
	}
}
