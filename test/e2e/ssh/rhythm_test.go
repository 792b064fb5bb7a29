package ssh

import (
	"strings"
	"syscall"
	"testing"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// These tests follow the keyprint-ssh route, where sshd's own stack is guarded.

const onlyPrompts = "-oPreferredAuthentications=keyboard-interactive"

func TestOwnerInImpostorOut(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()

		term := s.spawn("keyprint-ssh", "alice@localhost")
		s.owner(term, timedPrompt)
		answer(term, "alice@rig:~$ ", whoami+"; exit")
		s.wantIn(term, "alice")
		term.CheckRestored()

		// The owner's rhythm does not help a wrong password.
		term = s.spawn("keyprint-ssh", onlyPrompts, "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami)
		term.Expect(timedPrompt)
		term.Type(strings.ToUpper(password), s.alice.typings[0])
		s.wantOut(term)

		// Nor do all the tries and methods of a client left to its defaults.
		term = s.spawn("keyprint-ssh", "alice@localhost", whoami)
		for next := 0; next != rig.Ended; {
			next = term.Next("assword: ", codePrompt)
			switch next {
			case 0:
				s.impostor(term, "")
			case 1:
				term.Paste("AAAA-AAAA-AAAA-AAAA")
			}
		}
		s.wantOut(term)
		s.awaitLog("verdict=refuse", 2)
		if log := s.Log(); strings.Contains(log, password) || strings.Contains(log, "keyprint2:") {
			t.Error("an answer reached the log")
		}
	})
}

func TestSpentBudgetNeedsARecoveryCode(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		once := []string{"keyprint-ssh", onlyPrompts, "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami}
		for tries, spent := 0, false; !spent; tries++ {
			if tries > 5 {
				t.Fatal("new connections refill the budget")
			}
			term := s.spawn(once...)
			s.impostor(term, timedPrompt)
			spent = term.Next(rig.Retyping, codePrompt) == 1
			if spent {
				term.Paste("")
			} else {
				term.ExpectPassword().GiveUp()
			}
			s.wantOut(term)
		}
		term := s.spawn(once...)
		s.owner(term, timedPrompt)
		answer(term, codePrompt, s.codes[0])
		term.Expect("wrong rhythm") // This is the alarm, which needs no Enter.
		s.wantIn(term, "alice")

		term = s.spawn(once...)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
	})
}

func TestOwnerRetypesInOneRound(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		term := s.spawn("keyprint-ssh", onlyPrompts, "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami)
		s.impostor(term, timedPrompt)
		term.Expect("the rhythm was off")
		answer(term, timedPrompt, "a typo")
		term.Expect("not the same password")
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
		if log := s.Log(); strings.Contains(log, "uthentication failure") ||
			strings.Contains(term.Text(), "did not get in") {
			t.Error("her retypes counted as a failure")
		}
	})
}

func TestStockClientNeedsTheFallback(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.guard()
		s.serve()
		for _, valid := range []bool{true, false} { // A code works once.
			term := s.spawn("ssh", onlyPrompts, "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami)
			s.owner(term, stockPrompt)
			term.Expect("Give a code, or connect with the present release of keyprint-ssh.\n" + codePrompt)
			term.Paste(s.codes[0])
			if !valid {
				s.wantOut(term)
				continue
			}
			for term.Next("Press Enter to continue: ", "in as alice") == 0 {
				term.Paste("")
			}
			s.wantExit(term, 0)
		}
		for _, client := range []string{"ssh", "keyprint-ssh"} {
			term := s.spawn(client, "-oPreferredAuthentications=password", "-oNumberOfPasswordPrompts=1",
				"alice@localhost", whoami)
			s.owner(term, "alice@localhost's password: ")
			s.wantOut(term)
		}
	})
}

func TestPasswordMethodThenPromptsOnOneConnection(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.guard()
		s.serve()
		for _, first := range []string{"wrong", password} {
			term := s.spawn("keyprint-ssh", "-oPreferredAuthentications=password,keyboard-interactive",
				"-oNumberOfPasswordPrompts=1", "alice@localhost", whoami)
			answer(term, "alice@localhost's password: ", first)
			s.owner(term, timedPrompt)
			s.wantIn(term, "alice")
		}
		// The lines that let the second try through must let no wrong password through.
		for _, user := range []string{"alice", "bob", "nobody", "unknown"} {
			term := s.spawn("keyprint-ssh", "-oPreferredAuthentications=password,keyboard-interactive",
				"-oNumberOfPasswordPrompts=1", user+"@localhost", whoami)
			answer(term, "'s password: ", "wrong")
			answer(term, ") Password: ", "wrong")
			term.Expect("Permission denied (")
			s.wantOut(term)
		}
		s.awaitIdle()
	})
}

func TestClientThatVanishesLeavesNothing(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.guard()
		s.serve()
		for _, prompt := range []string{stockPrompt, codePrompt} {
			term := s.spawn("ssh", "alice@localhost", whoami)
			if prompt == codePrompt {
				answer(term, stockPrompt, password)
			}
			term.Expect(prompt)
			term.Process.Signal(syscall.SIGKILL)
			s.awaitIdle()
		}
		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
	})
}

func TestKeysAndOtherUsersWorkAsBefore(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		for _, client := range []string{"ssh", "keyprint-ssh"} {
			s.wantIn(s.spawn(client, "-i", "/root/key", "alice@localhost", whoami), "alice")
			for method, prompt := range map[string]string{"password": bobPrompt,
				"keyboard-interactive": "(bob@localhost) Password: "} {
				term := s.spawn(client, "-oPreferredAuthentications="+method, "bob@localhost", whoami)
				answer(term, prompt, bobPassword)
				s.wantIn(term, "bob")
			}
		}
		if strings.Contains(s.Log(), "verdict=pass") {
			t.Error("a rhythm was judged")
		}
	})
}

func TestKeyPlusRhythm(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.configure("KbdInteractiveAuthentication yes", "AuthenticationMethods publickey,keyboard-interactive")
		s.guard()
		s.serve()
		withKey := []string{"keyprint-ssh", "-i", "/root/key", "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami}

		term := s.spawn(withKey...)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")

		term = s.spawn(withKey...)
		s.impostor(term, timedPrompt)
		term.ExpectRetype().GiveUp()
		s.wantOut(term)

		term = s.spawn("keyprint-ssh", "alice@localhost", whoami)
		s.wantOut(term)
		if strings.Contains(term.Text(), "assword") {
			t.Error("asked for the password without the key")
		}
	})
}

func TestProgramsThatRunSSH(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		s.Sh(`echo cargo >/home/alice/file; echo 'get file /root/sftp' >/root/batch`)
		s.Must(rig.Shell(`cd; git init -q repo; cd repo; cp ../file .; git add file
			git -c user.name=a -c user.email=a@localhost commit -qm file`).As("alice"))
		for _, c := range [][2]string{
			{"/root/scp", `scp -S keyprint-ssh alice@localhost:file /root/scp`},
			{"/root/sftp", `sftp -S keyprint-ssh alice@localhost </root/batch`},
			{"/root/rsync", `rsync -e keyprint-ssh alice@localhost:file /root/rsync`},
			{"/root/git/file", `GIT_SSH_COMMAND=keyprint-ssh git clone alice@localhost:repo /root/git`},
			{"/root/askpass", `export SSH_ASKPASS=keyprint-ssh SSH_ASKPASS_REQUIRE=force
				scp alice@localhost:file /root/askpass`},
			{"/root/piped", `echo cargo | keyprint-ssh alice@localhost cat >/root/piped`},
		} {
			term := s.spawn("sh", "-c", c[1])
			s.owner(term, timedPrompt)
			s.wantExit(term, 0)
			if got := s.ReadFile(c[0]); got != "cargo\n" {
				t.Errorf("%s copied %q", c[1], got)
			}
		}
	})
}

func TestForwardingAndJumpHosts(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.guard()
		s.serve()
		term := s.spawn("keyprint-ssh", "-N", "-L", "/root/forwarded:127.0.0.1:22", "alice@localhost")
		s.owner(term, timedPrompt)
		s.Eventually("the forwarded socket", func() bool { return s.Exists("/root/forwarded") })
		s.wantIn(s.spawn("ssh", "-i", "/root/key", "-oProxyCommand=nc -U /root/forwarded", "bob@localhost", whoami),
			"bob")

		term = s.spawn("keyprint-ssh", "-J", "bob@127.0.0.1", "alice@localhost", whoami)
		answer(term, "(bob@127.0.0.1) Password: ", bobPassword)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")

		term = s.spawn("keyprint-ssh", "-oProxyCommand=keyprint-ssh -W %h:%p alice@localhost", "bob@127.0.0.1", whoami)
		s.owner(term, timedPrompt)
		answer(term, "(bob@127.0.0.1) Password: ", bobPassword)
		s.wantIn(term, "bob")
	})
}

func TestPasswordChange(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		const changed = "nëw:pass 9"
		s.guard()
		s.serve()
		s.SetPassword("alice", changed)
		typist := typist.New(1, changed)

		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		term.Expect(timedPrompt)
		term.Type(changed, typist.Next())
		answer(term, codePrompt, s.codes[0])
		more := 0
		for ; term.Match(`Password \(\d+ of \d+\): `) != nil; more++ {
			term.Type(changed, typist.Next())
		}
		s.wantExit(term, 0)
		if more == 0 {
			t.Fatal("no more typings were asked for")
		}

		term = s.spawn("keyprint-ssh", "alice@localhost", whoami)
		term.Expect(timedPrompt)
		term.Type(changed, typist.Impostor())
		s.awaitLog("verdict=refuse", 1)
		term.Process.Signal(syscall.SIGTERM)
		s.wantOut(term)
	})
}

func TestAnotherModuleAsFallback(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		const secret, oathPrompt = "00112233445566778899", "One-time password"
		s.WriteFile("/etc/users.oath", "HOTP alice - "+secret+"\n", 0o600)
		s.guard("--fallback", "pam_oath.so usersfile=/etc/users.oath")
		s.serve()
		once := []string{onlyPrompts, "-oNumberOfPasswordPrompts=1", "alice@localhost", whoami}

		term := s.spawn(append([]string{"ssh"}, once...)...)
		answer(term, stockPrompt, password)
		answer(term, oathPrompt, "000000")
		s.wantOut(term)

		term = s.spawn(append([]string{"ssh"}, once...)...)
		answer(term, stockPrompt, password)
		answer(term, oathPrompt, strings.TrimSpace(s.Sh("oathtool "+secret)))
		term.Expect("did not get in")
		answer(term, "Press Enter to continue: ", "")
		s.wantIn(term, "alice")
		s.awaitLog("verdict=recovered", 1)

		term = s.spawn(append([]string{"keyprint-ssh"}, once...)...)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
	})
}

func TestLongestPasswordArrivesWithReleases(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		long := strings.Repeat("𝄞", 12) + strings.Repeat("€", scorer.MaxKeys-12) // It has 396 bytes.
		typist := typist.New(1, long)
		s.guard()
		s.SetPassword("bob", long)
		s.Seed("bob", long, typist.Take(20), s.Device("root"))
		s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["sshd"]`, 0o644)
		s.serve()

		term := s.spawnInKitty("keyprint-ssh", "bob@localhost", whoami)
		term.Expect("Password: ")
		term.Type(long, typist.Usual())
		s.wantIn(term, "bob")
		term.CheckRestored()
	})
}

func TestNewCodesAreShown(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		useCode := func(code string) {
			term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
			answer(term, timedPrompt, password)
			answer(term, codePrompt, code)
			s.wantIn(term, "alice")
		}
		for _, code := range s.codes[1:] {
			useCode(code)
		}
		// The last code earns new ones, if timings show that a person is there to read them.
		s.WriteFile("/etc/keyprint/config.toml", `require_releases = ["sshd"]`, 0o644)
		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, timedPrompt)
		answer(term, codePrompt, s.codes[0])
		codes := term.KeepCodes()
		s.wantIn(term, "alice")
		if len(codes) != len(s.codes) {
			t.Fatalf("%d new codes were shown", len(codes))
		}
		useCode(codes[0])
	})
}

func TestExpiredPasswordIsChangedAfterTheRhythm(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.guard()
		s.serve()
		s.Sh(`chage -d 0 alice`)
		term := s.spawn("keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, timedPrompt)
		answer(term, "Current password: ", password)
		answer(term, "New password: ", "quite another 9")
		answer(term, "Retype new password: ", "quite another 9")
		s.wantIn(term, "alice")
	})
}

func TestInvitedUserOnAStockClientIsTold(t *testing.T) {
	eachSuite(t, func(_ *testing.T, s *site) {
		s.Sh(`keyprint enroll --invite alice; keyprint enable --yes sshd`)
		s.serve()
		term := s.spawn("ssh", "alice@localhost")
		answer(term, stockPrompt, password)
		term.Expect("To enrol, log in with keyprint-ssh")
		answer(term, "alice@rig:~$ ", whoami+"; exit")
		s.wantIn(term, "alice")
	})
}

// appKey finds an authenticator's key on the screen.
const appKey = `this key: ([A-Z2-7 ]+)\n`

// A client whose locale is not UTF-8 cannot be shown a QR code.
func TestRescueSetsUpAFallbackInAnyClient(t *testing.T) {
	eachSuite(t, func(t *testing.T, s *site) {
		s.guard()
		s.serve()
		for _, c := range []struct {
			client, locale string
			showsQR        bool
		}{{"ssh", "C", false}, {"keyprint-ssh", "C", false}, {"keyprint-ssh", "C.UTF-8", true}} {
			logIn := func(code string) *rig.Terminal {
				term := s.spawn("env", "LC_ALL="+c.locale, c.client, "alice@localhost", whoami)
				answer(term, "Password: ", password)
				answer(term, "ode: ", code)
				return term
			}
			finish := func(term *rig.Terminal) {
				for term.Next("Press Enter", "in as alice") == 0 {
					term.Expect(": ")
					term.Paste("")
				}
				s.wantExit(term, 0)
			}
			term := logIn(rig.Codes(s.Sh(`keyprint rescue alice`))[0])
			key := strings.ReplaceAll(term.Match(appKey)[1], " ", "")
			answer(term, "no app: ", strings.TrimSpace(s.Sh(`oathtool --totp -b "$1"`, key)))
			finish(term)
			if text := term.Text(); strings.Contains(text, "██") != c.showsQR || strings.Contains(text, `\342`) {
				t.Errorf("%+v was shown:\n%s", c, text)
			}
			finish(logIn(strings.TrimSpace(s.Sh(`oathtool --totp -b -N "30 seconds" "$1"`, key))))
		}
	})
}
