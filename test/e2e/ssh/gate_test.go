//go:build slow

package ssh

import (
	"regexp"
	"strings"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const (
	gatePrompt = "Password: "
	marker     = "/tmp/ran" // A command that gets past the gate leaves this file.
	touch      = "touch " + marker
)

// gate puts alice behind the gate, on a server that otherwise allows all it can.
func (s *site) gate() {
	s.t.Helper()
	s.Sh(`groupadd gated; usermod -aG gated alice`)
	s.configure("AcceptEnv *", "PermitTunnel yes", "X11Forwarding yes")
	s.guard("--gate", "gated")
	s.serve()
}

// stock is the stock client with the key.
func stock(args ...string) []string { return append([]string{"ssh", "-i", "/root/key"}, args...) }

func (s *site) wantNothingRan() {
	s.t.Helper()
	if s.Exists(marker) {
		s.t.Fatal("a command ran before the gate had passed")
	}
}

func TestGateOwnerInImpostorOut(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.gate()

		// sshd's own password check is as it was.
		term := s.spawn("ssh", "alice@localhost")
		answer(term, "alice@localhost's password: ", password)
		s.owner(term, gatePrompt)
		answer(term, "alice@rig:~$ ", `echo "$0 $SHLVL [$ZDOTDIR$BASH_ENV] ${SSH_TTY%/*}"; exit 3`)
		term.Expect("-bash 1 [] /dev/pts")
		s.wantExit(term, 3)

		// A refusal may be followed by another try.
		term = s.spawn(stock("-t", "alice@localhost", whoami)...)
		answer(term, gatePrompt, "wrong")
		s.owner(term, gatePrompt)
		s.wantIn(term, "alice")

		term = s.spawn(stock("-t", "alice@localhost", touch)...)
		asked := false
		for next := 0; next != rig.Ended; {
			next = term.Next(gatePrompt, codePrompt)
			switch next {
			case 0:
				s.impostor(term, "")
			case 1:
				asked = true
				term.Paste("")
			}
		}
		s.wantOut(term)
		s.wantNothingRan()
		if !asked {
			t.Error("the gate's tries did not reach the fallback")
		}

		term = s.spawn(stock("-t", "alice@localhost", whoami)...)
		s.owner(term, gatePrompt)
		answer(term, codePrompt, s.codes[0])
		s.wantIn(term, "alice")
	})
}

func TestGateNeedsATerminal(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.gate()
		for _, script := range []string{
			`ssh -i /root/key alice@localhost ` + touch,
			`echo ` + touch + ` | ssh -i /root/key -T alice@localhost`,
			`echo ` + password + ` | ssh -i /root/key alice@localhost ` + touch,
			`echo put /etc/passwd ` + marker + ` | sftp -i /root/key alice@localhost`,
			`scp -i /root/key /etc/passwd alice@localhost:` + marker,
			`scp -O -i /root/key /etc/passwd alice@localhost:` + marker,
			`rsync -e 'ssh -i /root/key' /etc/passwd alice@localhost:` + marker,
		} {
			// sshd drops what a subsystem writes to stderr.
			r := s.Run(rig.Shell(script))
			if r.Code == 0 || !regexp.MustCompile("use ssh -t|Connection closed").MatchString(r.Stderr) {
				t.Errorf("%s: %+v", script, r)
			}
			s.wantNothingRan()
		}
		// With one, a subsystem meets the gate like any command.
		s.spawn(stock("-tt", "-s", "alice@localhost", "sftp")...).Expect(gatePrompt)

		// Outside the group nothing has changed.
		s.Sh(`scp -i /root/key /etc/passwd bob@localhost:` + marker)
	})
}

func TestGateAllowsNoForwarding(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.gate()
		s.Start(rig.Command("nc", "-NlU", "/tmp/socket").WithStdin("hello\n"))
		s.Eventually("the socket", func() bool { return s.Exists("/tmp/socket") })
		s.Sh(`chmod 777 /tmp/socket`)
		const ssh = "ssh -i /root/key -o ExitOnForwardFailure=yes "
		// bob shows that each of these works where there is no gate.
		for _, script := range []string{
			ssh + `-W 127.0.0.1:22 $1@localhost | grep SSH-2.0`,
			ssh + `-fN -R 127.0.0.1:0:127.0.0.1:22 $1@localhost >/dev/null 2>&1`,
			ssh + `-fN -R /tmp/remote-$1:127.0.0.1:22 $1@localhost >/dev/null 2>&1`,
			ssh + `-fN -D 127.0.0.1:$(id -u $1) $1@localhost >/dev/null 2>&1
				nc -N -x 127.0.0.1:$(id -u $1) 127.0.0.1 22 | grep SSH-2.0`,
			ssh + `-fN -L /tmp/local-$1:/tmp/socket $1@localhost >/dev/null 2>&1
				nc -dU /tmp/local-$1 | grep hello`,
		} {
			if r := s.Run(rig.Shell(script, "alice")); r.Code == 0 {
				t.Errorf("alice: %s: %+v", script, r)
			}
			if r := s.Run(rig.Shell(script, "bob")); r.Code != 0 {
				t.Errorf("bob: %s: %+v", script, r)
			}
		}
		// The system has no tun device, X server or xauth, so sshd is asked about those.
		settings := s.Sh(`sshd -T -C user=alice,host=localhost,addr=127.0.0.1`)
		for _, want := range []string{"permittunnel no\n", "x11forwarding no\n"} {
			if !strings.Contains(settings, want) {
				t.Errorf("sshd -T lacks %q", want)
			}
		}
		term := s.spawn(append([]string{"ssh-agent"},
			stock("-At", "alice@localhost", `echo "agent [$SSH_AUTH_SOCK]"`)...)...)
		s.owner(term, gatePrompt)
		term.Expect("agent []")
	})
}

func TestGateCannotBeInterrupted(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.gate()
		for _, key := range []string{rig.CtrlC, rig.CtrlZ, rig.CtrlD, "\x1c"} {
			for _, prompt := range []string{gatePrompt, codePrompt} {
				term := s.spawn(stock("-t", "alice@localhost", touch)...)
				if prompt == codePrompt {
					answer(term, gatePrompt, password)
				}
				term.Expect(prompt)
				term.Send(key)
				// The gate ends, or asks again: no shell is there to read a command.
				for term.Next(gatePrompt, codePrompt) != rig.Ended {
					term.Paste(touch)
				}
				s.wantOut(term)
				s.wantNothingRan()
			}
		}
		term := s.spawn(stock("alice@localhost")...)
		term.Expect(gatePrompt)
		term.HangUp()
		s.awaitIdle()
	})
}

func TestGateComesBeforeTheUsersFilesAndTheClientsEnvironment(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.configure("PermitUserEnvironment yes")
		s.gate()
		for _, file := range []string{".ssh/environment", ".pam_environment"} {
			s.WriteFile("/home/alice/"+file, "BASH_ENV=/home/alice/env\n", 0o644)
		}
		for _, file := range []string{".bashrc", ".profile", ".ssh/rc", "env"} {
			s.WriteFile("/home/alice/"+file, touch+"\n", 0o755)
		}
		term := s.spawn(stock("-oSetEnv=BASH_ENV=/home/alice/env SHLVL=0", "alice@localhost")...)
		term.Expect(gatePrompt)
		s.wantNothingRan()
		s.owner(term, "")
		s.Eventually("the login shell to read .profile", func() bool { return s.Exists(marker) })
	})
}

func TestGateAsksEverySessionOfASharedConnection(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.gate()
		master := s.spawn(stock("-M", "-S", "/root/control", "alice@localhost")...)
		s.owner(master, gatePrompt)
		master.Expect("alice@rig:~$ ")
		s.spawn("ssh", "-t", "-S", "/root/control", "alice@localhost", touch).Expect(gatePrompt)
		s.wantOut(s.spawn("ssh", "-S", "/root/control", "alice@localhost", touch))
		s.wantNothingRan()
	})
}

func TestGateFailsClosed(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.gate()
		refuses := func(user, reason string) {
			s.t.Helper()
			term := s.spawn(stock("-t", user+"@localhost", touch)...)
			term.Expect(reason)
			s.wantOut(term)
			s.wantNothingRan()
		}
		s.Sh(`usermod -aG gated root; cp /root/key.pub /root/.ssh/authorized_keys`)
		refuses("root", "cannot check root")

		guarded := s.ReadFile("/etc/pam.d/su")
		for _, stack := range []string{
			"@include common-auth\n@include common-account\n@include common-session\n",
			"auth sufficient pam_wheel.so trust group=gated\n" + guarded,
			"auth sufficient pam_succeed_if.so user ingroup gated\n" + guarded,
			"auth sufficient pam_permit.so\n" + guarded,
		} {
			s.WriteFile("/etc/pam.d/su", stack, 0o644)
			refuses("alice", "the gate relies on su")
		}
	})
}

func TestGateTimesReleasesOfTheClientsTerminal(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.gate()
		typist := typist.New(1, bobPassword)
		s.Seed("bob", bobPassword, typist.Take(20))
		s.Sh(`usermod -aG gated bob`)
		s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["su"]`, 0o644)

		// The grid would blur a simulated typist who was enrolled without it.
		term := s.spawnInKitty(stock("-t", "-oIgnoreUnknown=ObscureKeystrokeTiming", "-oObscureKeystrokeTiming=no",
			"bob@localhost", `echo ready; read line; echo "read [$line]"`)...)
		term.Expect(gatePrompt)
		term.Type(bobPassword, typist.Usual())
		answer(term, "ready", "clean")
		term.Expect("read [clean]")
		s.wantExit(term, 0)
		term.CheckRestored()
	})
}
