package ssh

import (
	"strings"
	"syscall"
	"testing"

	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// These tests run keyprint-ssh against a server that knows nothing of keyprint.

const bobPrompt = "bob@localhost's password: "

func TestClientSendsOtherServersTheBarePassword(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.configure("KbdInteractiveAuthentication yes")
		s.serve()
		for method, prompt := range map[string]string{"password": bobPrompt,
			"keyboard-interactive": "(bob@localhost) Password: "} {
			term := s.spawn("keyprint-ssh", "-o", "PreferredAuthentications="+method, "bob@localhost",
				whoami+"; exit 7")
			term.Expect(prompt)
			term.Type(bobPassword, typist.New(1, bobPassword).Usual())
			term.Expect("in as bob")
			s.wantExit(term, 7)
			term.CheckRestored()
			if strings.Contains(term.Text(), bobPassword) {
				t.Error("the password was echoed")
			}
		}
	})
}

func TestClientAsksSSHsOwnQuestions(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.serve()
		s.Sh(`rm /root/.ssh/known_hosts; ssh-keygen -q -p -a 1 -N 'a passphrase' -f /root/key`)
		args := []string{"keyprint-ssh", "-i", "/root/key", "bob@localhost", whoami}
		const question = "(yes/no/[fingerprint])? "

		term := s.spawn(args...)
		answer(term, question, "no")
		term.Expect("Host key verification failed")
		s.wantExit(term, 255)

		term = s.spawn(args...)
		answer(term, question, "maybe")
		term.Expect("maybe") // The answer is echoed.
		answer(term, "or the fingerprint: ", "yes")
		term.Expect("yes")
		answer(term, "Enter passphrase for key '/root/key': ", "a passphrase")
		s.wantIn(term, "bob")
		if strings.Contains(term.Text(), "a passphrase") {
			t.Error("the passphrase was echoed")
		}
	})
}

func TestClientLeavesTheUsersAskpassItsWork(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.serve()
		s.WriteFile("/root/askpass", "#!/bin/sh\n[ \"$SSH_ASKPASS_PROMPT\" = confirm ] || echo '"+bobPassword+"'\n",
			0o755)
		login := rig.Command("keyprint-ssh", "bob@localhost", whoami)
		desktop := []string{"SSH_ASKPASS=/root/askpass", "DISPLAY=:99"}

		if r := s.Run(login); r.Code != 255 || !strings.Contains(r.Stderr, "Permission denied") ||
			strings.Contains(r.Stderr, "keyprint") {
			t.Errorf("with no terminal: %+v", r)
		}
		if r := s.Run(login.WithEnv(desktop...)); r.Stdout != "in as bob\n" {
			t.Errorf("with no terminal but a desktop: %+v", r)
		}
		s.wantIn(s.Spawn(login.WithEnv("SSH_ASKPASS=/root/askpass", "SSH_ASKPASS_REQUIRE=force")), "bob")

		// A confirmation goes to the desktop, and without one is refused.
		for socket, env := range map[string][]string{"/root/refuses": nil, "/root/allows": desktop} {
			master := rig.Command("keyprint-ssh", "-i", "/root/key", "-o", "ControlMaster=ask", "-S", socket, "-N",
				"bob@localhost")
			s.Spawn(master.WithEnv(env...))
			s.Eventually("the control socket", func() bool { return s.Exists(socket) })
			r := s.Run(rig.Command("ssh", "-o", "BatchMode=yes", "-S", socket, "bob@localhost", whoami))
			if (r.Code == 0) != (env != nil) {
				t.Errorf("%s: %+v", socket, r)
			}
		}
	})
}

func TestClientObeysTheKeyboardsSignals(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.serve()
		term := s.spawn("keyprint-ssh", "bob@localhost", whoami)
		term.Expect(bobPrompt)
		term.Send("bob" + rig.CtrlC)
		s.wantExit(term, 128+int(syscall.SIGINT))
		s.awaitIdle()
		term.CheckRestored()

		term = s.Spawn(rig.Command("bash", "--norc", "-i").WithEnv("PS1=ready> "))
		answer(term, "ready> ", "keyprint-ssh bob@localhost '"+whoami+"'")
		term.Expect(bobPrompt)
		term.Send(rig.CtrlZ)
		term.Expect("Stopped")
		answer(term, "ready> ", "fg")
		answer(term, bobPrompt, bobPassword)
		term.Expect("in as bob")

		// The prompt of a killed ssh must not stay to read the shell's input.
		answer(term, "ready> ", `sh -c 'echo $$ >/root/pid; exec keyprint-ssh bob@localhost'`)
		term.Expect(bobPrompt)
		s.Sh(`kill "$(cat /root/pid)"`)
		s.awaitIdle()
	})
}

func TestClientShowsAServersTextAsText(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.configure("KbdInteractiveAuthentication yes")
		s.WriteFile("/etc/banner", "one\rtwo\x1b[2Jthree\n", 0o644)
		s.Sh(`sed -i '1i auth optional pam_echo.so file=/etc/banner' /etc/pam.d/sshd`)
		s.serve()
		term := s.spawn("keyprint-ssh", "bob@localhost", whoami)
		answer(term, "Password: ", bobPassword)
		s.wantIn(term, "bob")
		if want := `(bob@localhost) one\rtwo\033[2Jthree`; !strings.Contains(term.Raw(), want) {
			t.Errorf("the terminal did not get %s", want)
		}
	})
}

func TestClientCanBeInstalledAsSSH(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.Sh(`ln -s keyprint-ssh /usr/local/bin/ssh`)
		if r := s.Run(rig.Command("ssh", "-V")); !strings.HasPrefix(r.Stderr, "OpenSSH_") {
			t.Errorf("ssh -V: %+v", r)
		}
		s.Sh(`rm /usr/bin/ssh`)
		if r := s.Run(rig.Command("ssh", "-V")); r.Code != 255 ||
			!strings.Contains(r.Stderr, "install the OpenSSH client") {
			t.Errorf("with no ssh: %+v", r)
		}
	})
}
