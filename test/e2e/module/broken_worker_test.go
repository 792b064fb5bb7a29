package module

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"keyprint/test/rig"
)

// wantOnlyEnforcedFail checks the module's one decision, and that it says why.
func (s *system) wantOnlyEnforcedFail(reason string) {
	s.t.Helper()
	before := len(s.Log())
	s.wantLogin(as(enforced), authErr)
	if line := "verdict=error reason=" + reason; !strings.Contains(s.Log()[before:], line) {
		s.t.Errorf("the log lacks %q", line)
	}
	for _, user := range []string{member, learning, audited} {
		s.wantLogin(as(user), success)
	}
}

const learning, audited = "dave", "erin"

// enrolOthers adds every kind of user who is enrolled and not enforced.
func (s *system) enrolOthers() {
	s.t.Helper()
	s.enrolGroup()
	s.Sh(
		`for user; do useradd --password "$(getent shadow `+enforced+` | cut -d: -f2)" "$user"; done`,
		learning,
		audited,
	)
	s.Seed(audited, password, s.owner.Take(20))
	s.Sh(`keyprint enroll --passive "$1"; keyprint audit "$2"`, learning, audited)
}

func TestWorkerThatCannotStart(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolOthers()
	for _, c := range []struct{ name, damage string }{
		{"not executable", `chmod 644 "$1"`},
		{"not a program", `echo text >"$1"; chmod 755 "$1"`},
		{"missing", `rm "$1"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := s.with(t)
			s.Sh(c.damage, workerPath)
			s.wantOnlyEnforcedFail("worker-missing")
			s.wantLogin(as(stranger), success)
			s.wantLogin(as(member).then("password=wrong"), authErr)
		})
	}
}

func TestStrangerNeverStartsTheWorker(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.fakeWorker("touch /run/started; exit")
	for _, prepare := range []func(){func() {}, s.enrolGroup, func() { s.Sh("rm -r /var/lib/keyprint") }} {
		prepare()
		s.wantLogin(as(stranger), success)
		s.wantLogin(as(stranger).then("password=wrong"), authErr)
	}
	if s.Exists("/run/started") || strings.Contains(s.Log(), "pam_keyprint") {
		t.Error("keyprint took notice of a user who is not enrolled")
	}
}

func TestWorkerThatCrashesOrTalksNonsense(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolOthers()
	const crashed, garbled = "worker-crashed", "worker-garbled"
	for _, c := range []struct{ name, worker, reason string }{
		{"exits at once", "exit 0", crashed},
		{"is killed before the prompt", "kill -KILL $$", crashed},
		{"exits once it has asked", "say ask 'Password: '; exit", crashed},
		{"exits at verify", soundCapture + "exit 0", crashed},
		{"succeeds at capture", "say result success", garbled},
		{"hands over unasked", soundCapture + "say result fallback", garbled},
		{"unknown verb", soundCapture + "say success", garbled},
		{"unknown result", soundCapture + "say result 0", garbled},
		{"empty result", soundCapture + "say result ''", garbled},
		{"extra field", soundCapture + "say result success ''", garbled},
		{"many fields", soundCapture + "say result success a b c d e", garbled},
		{"unended field", soundCapture + `printf 'result\0success' >&3`, garbled},
		{"oversized", soundCapture + `printf 'result\0success\0' | dd bs=11000 conv=sync >&3`, garbled},
		{"forbidden signal", soundCapture + "say signal 9", garbled},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := s.with(t)
			s.fakeWorker(c.worker)
			s.wantOnlyEnforcedFail(c.reason)
		})
	}
	// Else the failures above might be the script's.
	s.fakeWorker(soundCapture + "say result success")
	s.wantLogin(as(enforced), success)
}

func TestNewMemberIsNeverRefused(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolGroup()
	s.Sh("chmod g+w /var/lib/keyprint")
	s.wantLogin(as(member), success)
	s.wantLogin(typed(enforced, s.owner.Usual()), authErr)

	s.fakeWorker(soundCapture + fmt.Sprintf("mkdir /var/lib/keyprint/%d; exit", s.User(member).UID))
	s.wantLogin(as(member), success)
}

func TestWorkerThatStalls(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, worker string
		login        script
		want         result
	}{
		{"before the prompt", "", as(enforced), authErr},
		{"at verify, in a host with a timer", soundCapture, as(enforced).then("timer"), authErr},
		{"for a group's member", soundCapture, as(member), success},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t)
			s.enrolGroup()
			s.fakeWorker(c.worker + "exec sleep 1d")
			s.wantLogin(c.login, c.want)
			s.wantLog("verdict=error reason=worker-stalled")
		})
	}
}

func TestSlowTypistIsNoStall(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	term := s.prompt(rig.Pamtester("test", enforced))
	time.Sleep(9 * time.Second) // This outlasts the eight seconds that the module waits for a silent worker.
	term.Paste(password)
	term.Expect("Recovery code: ")
	term.Paste(s.codes[0])
	if term.Wait() != 0 {
		t.Error("the owner was refused")
	}
}

func TestWorkerLostAtThePrompt(t *testing.T) {
	t.Parallel()
	for signal, reason := range map[string]string{"KILL": "worker-crashed", "STOP": "worker-stalled"} {
		t.Run(signal, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t)
			term := s.prompt(rig.Pamtester("test", enforced))
			worker := s.workerOf(term.Process)
			s.Sh(`kill -STOP "$1"`, worker)
			s.Eventually("the worker to stop", func() bool {
				return strings.Trim(s.Sh(`ps -L -o state= "$1"`, worker), "T\n") == ""
			})
			term.Send(password[:5])
			s.Run(rig.Command("kill", "-"+signal, worker))
			term.Expect("Press Enter.")
			term.Paste(password[5:])

			if term.Wait() == 0 {
				t.Error("the login succeeded")
			}
			s.wantLog("verdict=error reason=" + reason)
			term.CheckRestored()
			if strings.Contains(term.Text(), password[5:]) {
				t.Error("the rest of the password was shown")
			}
			if s.Exists("/proc/" + worker) {
				t.Error("the worker is still there")
			}
			term.Start(rig.Shell(`read -r line; echo "[$line]"`)).Paste("")
			if line := term.Match(`\[.*\]`); line[0] != "[]" {
				t.Errorf("the next reader got %s", line[0])
			}
		})
	}
}

func TestMemberGetsTheStockPromptAfterACrash(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolGroup()
	term := s.prompt(rig.Pamtester("test", member))
	s.Sh(`kill -KILL "$1"`, s.workerOf(term.Process))
	term.Expect("Press Enter.")
	term.Paste(password)
	term.Expect("Password: ")
	term.Paste(password)
	if term.Wait() != 0 {
		t.Error("a user with no entry was refused")
	}
	term.CheckRestored()
}

func TestWorkerKilledAfterThePrompt(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, passwordLine, "auth required pam_exec.so /usr/local/bin/pause", verifyLine)
	s.WriteFile(
		"/usr/local/bin/pause",
		"#!/bin/sh\ntouch /run/paused\nwhile [ -e /run/paused ]; do sleep 0.05; done\n",
		0o755,
	)
	host := s.Start(typed(enforced, s.owner.Usual()).then("login").command())
	s.Eventually("the stack to pause", func() bool { return s.Exists("/run/paused") })
	s.Sh(`kill -KILL "$1"; rm /run/paused`, s.workerOf(host))
	host.Wait()
	if r := s.reports()[0]; r.Result != authErr || r.Children != none {
		t.Errorf("want a failure and no child, got %+v", r)
	}
	s.wantLog("verdict=error reason=worker-crashed")
}

func TestResultWhileTheTerminalIsBorrowed(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.fakeWorker(soundCapture + "say guard /dev/tty ''; hear; stty raw -echo; say result success")
	term := s.Spawn(rig.Pamtester("test", enforced))
	term.Expect("Press Enter.")
	term.Paste("")
	if term.Wait() == 0 {
		t.Error("the login succeeded")
	}
	s.wantLog("verdict=error reason=worker-garbled")
	term.CheckRestored()
}

func TestHostKilledAtThePrompt(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	for name, kill := range map[string]func(*system, *rig.Process){
		"alone": func(_ *system, host *rig.Process) { host.Signal(syscall.SIGKILL) },
		"with its job": func(s *system, host *rig.Process) {
			s.Must(rig.Command("kill", "-TERM", "--", fmt.Sprint(-host.PID())))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := s.with(t)
			term := s.prompt(rig.Pamtester("test", enforced))
			worker := s.workerOf(term.Process)
			kill(s, term.Process)
			term.Wait()
			s.Eventually("the worker to end", func() bool { return !s.Exists("/proc/" + worker) })
			term.CheckRestored()
		})
	}
}
