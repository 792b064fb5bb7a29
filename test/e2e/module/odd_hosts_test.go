package module

import (
	"slices"
	"strings"
	"testing"

	"keyprint/test/rig"
)

func TestOddHosts(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	for name, steps := range map[string]script{
		"no stdin":             {"close=0"},
		"no stderr":            {"close=2"},
		"no standard streams":  {"close=0", "close=1", "close=2"},
		"past select's limit":  {"open=1500"},
		"SIGCHLD ignored":      {"ignore-children"},
		"every child reaped":   {"reap-children"},
		"every signal blocked": {"block-signals"},
		"a fast timer":         {"timer"},
	} {
		t.Run(name, func(t *testing.T) {
			s := s.with(t)
			s.Must(steps.then(typed(enforced, s.owner.Usual())...).then("report", "login").
				then(typed(enforced, s.owner.Impostor())...).then("login").command("prlimit", "--nofile=2048"))
			r := s.reports()
			if r[1].Result != success || r[2].Result != authErr || !r[2].asClean(r[0]) {
				t.Errorf("want the owner in, the impostor out and no trace in the host: %+v", r)
			}
			s.Sh(`keyprint unlock "$1"`, enforced)
		})
	}
}

// A wrong password ends the stack before verify, so a worker is left waiting.
func TestWorkerLeftWaiting(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	type state struct {
		Result   result
		Children children
	}
	owner := typed(enforced, s.owner.Usual())
	for name, c := range map[string]struct {
		steps script
		want  []state
	}{
		"ends with the handle": {script{"end"}, []state{{success, none}}},
		"ends at setcred":      {script{"setcred"}, []state{{permDenied, none}}},
		"gives way to a retry": {owner.then("authenticate", "setcred"),
			[]state{{success, hidden}, {success, none}}},
		"outlives a forked handle": {script{"fork", "end", "exit", "report", "end"},
			[]state{{success, none}, {success, hidden}, {success, none}}},
		// sshd forks like this for keyboard-interactive after a wrong password.
		"is not used by a fork": {owner.then("fork", "authenticate", "exit", "report"),
			[]state{{success, hidden}, {success, hidden}}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []state
			for _, r := range s.with(t).host(owner.then("password=wrong", "authenticate").then(c.steps...)) {
				got = append(got, state{r.Result, r.Children})
			}
			if want := append([]state{{authErr, hidden}}, c.want...); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestUnknownNamesAreText(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolGroup()
	s.stack(captureLine, verifyLine)
	s.fakeWorker("touch /run/started; exit")
	for _, name := range []string{
		"", "nobody-here", "../x", "../keyprint/1000", "1000", ".", "%n%s", enforced + "\n",
		strings.Repeat("a", 100_000),
	} {
		s.wantLogin(as(name), userUnknown)
	}
	if s.Exists("/run/started") {
		t.Error("an unknown name started the worker")
	}
}

func TestKnownNamesAndItemsAreText(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, anyPassword, verifyLine)
	const name = `../%n"x`
	s.Sh(`echo "$1:x:4000:4000::/:/bin/sh" >>/etc/passwd`, name)
	s.Seed(name, password, s.owner.Take(20))
	rhost := "rhost=%n\nverdict=pass " + strings.Repeat("\xff", 1000)
	s.wantLogin(typed(name, s.owner.Usual()).then(rhost), success)
	s.wantLogin(typed(name, s.owner.Impostor()).then(rhost), authErr)
	s.wantLog(`user="../%n\"x"`)
	if strings.Contains(s.Log(), "\nverdict=pass") {
		t.Error("an item forged a log line")
	}
	s.wantLogin(as(name).then("password="+strings.Repeat("p", 100_000)), authErr)
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	bad := []string{
		"",
		"verfy",
		"VERIFY",
		"notice",
		"verify debug",
		"verify fallback=",
		"fallback=pam verify",
		"verify fallback=pam x",
		"capture verify",
		"abort now",
	}
	for _, arguments := range bad {
		s.stack(anyPassword, "auth required pam_keyprint.so "+arguments)
		s.wantLogin(as(enforced), authErr)
		s.wantLogin(as(stranger), success)
	}
	if lines := strings.Count(s.Log(), "verdict=error reason=bad-line"); lines != 2*len(bad) {
		t.Errorf("%d of %d logins named the bad line", lines, 2*len(bad))
	}
}

func TestLinesOutOfOrderAdmitNoImpostor(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	const confirmLine, abortLine = "auth required pam_keyprint.so confirm", "auth optional pam_keyprint.so abort"
	for _, lines := range [][]string{
		{"auth sufficient pam_keyprint.so capture", "auth required pam_deny.so"},
		{anyPassword, verifyLine},
		{anyPassword, confirmLine},
		{captureLine, anyPassword, confirmLine},
		{captureLine, anyPassword, abortLine, verifyLine},
		{captureLine, anyPassword, "auth optional pam_keyprint.so verify", confirmLine},
		{anyPassword, "auth optional pam_keyprint.so verify fallback=pam", abortLine, confirmLine},
	} {
		s.stack(lines...)
		s.wantLogin(as(enforced), authErr)
	}
}

func TestDenyFailsEveryoneButNotSetcred(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, "auth [default=done] pam_keyprint.so deny", anyPassword)
	for _, user := range []string{enforced, stranger, "nobody-here"} {
		r := s.host(as(user).then("authenticate", "setcred"))
		if r[0].Result != authErr || r[0].Children != none || r[1].Result != success {
			t.Errorf("%s: want a failure, no child and then a success, got %+v", user, r)
		}
	}
	if s.Run(rig.Pamtester("test", stranger).As(stranger)).Code != 1 {
		t.Error("a host that is not root got past it")
	}
}

func TestNoticeNeverDecidesAPasswordChange(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack("password required pam_permit.so", "password required pam_keyprint.so notice")
	tells := func(steps script) bool {
		said := s.Run(steps.command()).Stderr
		if r := s.reports()[0]; r.Result != success || r.Children != none {
			t.Errorf("%q: want a success and no child, got %+v", steps, r)
		}
		return strings.Contains(said, "keyprint")
	}
	if !tells(as(enforced).then("chauthtok")) || tells(as(enforced).then("chauthtok=silent")) ||
		tells(as(stranger).then("chauthtok")) {
		t.Error("want only an enrolled user told, and only by a host that is not silent")
	}
	s.fakeWorker("say result refuse")
	tells(as(enforced).then("chauthtok"))
}

// keyprint me runs passwd only to reach the worker, and hides passwd's own prompts.
func TestRequestEndsOnlyTheCallersOwnPasswordChange(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack("password requisite pam_keyprint.so notice", "password required pam_permit.so")
	s.fakeWorker("exit")
	for user, want := range map[string]result{"root": abort, enforced: success} {
		s.Must(as(user).then("chauthtok").command().WithEnv("KEYPRINT_ME=status"))
		if r := s.reports()[0]; r.Result != want {
			t.Errorf("root's request for %s: got %+v, want result %d", user, r, want)
		}
	}
}
