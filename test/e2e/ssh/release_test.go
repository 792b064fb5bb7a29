//go:build slow

package ssh

import (
	"testing"

	"keyprint/test/rig"
)

// These tests mix earlier releases with the present build.

func TestOldClientGetsTheFallback(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Options{Suite: rig.Bookworm})
	s.guard()
	s.serve()
	for i, release := range rig.Releases {
		s.CopyIn(release.Deb(t), "/root/old.deb")
		s.Sh(`dpkg -x /root/old.deb /opt/old`)
		term := s.spawn("/opt/old/usr/bin/keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, stockPrompt)
		term.Expect("the present release of keyprint-ssh")
		answer(term, codePrompt, s.codes[i])
		s.wantIn(term, "alice")
	}
}

func TestServerSetUpByTheOldRelease(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Options{Suite: rig.Bookworm, NoKeyprint: true})
	s.CopyIn(rig.Releases[0].Deb(t), "/root/old.deb")
	s.CopyIn(rig.Deb(t), "/root/new.deb")
	s.CopyIn(rig.Stage(t)+"/usr/local/bin/keyprint-ssh", "/opt/keyprint-ssh")
	s.configure("Match User root", "PasswordAuthentication no")
	s.Sh(`groupadd gated; useradd -G gated -s /bin/bash carol; dpkg -i /root/old.deb`)
	before := s.files()
	s.alice = loadSubject(t)
	s.codes = s.Enrol("alice", password, s.alice.enrolment)
	s.Sh(`keyprint enable --yes sshd; keyprint enable --yes sshd --gate gated`)
	s.serve()
	logIn := func() {
		t.Helper()
		s.Eventually("sshd", func() bool { return s.offered("root") == "publickey" })
		term := s.spawn("/opt/keyprint-ssh", "alice@localhost", whoami)
		s.owner(term, timedPrompt)
		s.wantIn(term, "alice")
	}
	// The old server gets the bare password from the new client, and so asks for a code.
	s.Eventually("sshd", func() bool { return s.offered("root") == "publickey" })
	term := s.spawn("/opt/keyprint-ssh", "alice@localhost", whoami)
	s.owner(term, "[keyprint1 ")
	answer(term, codePrompt, s.codes[0])
	s.wantIn(term, "alice")

	s.Sh(`dpkg -i /root/new.deb; cp -a /etc/ssh /etc/pam.d /root`)
	// Her device is new to the upgraded server, which asks for a code once.
	s.Eventually("sshd", func() bool { return s.offered("root") == "publickey" })
	term = s.spawn("/opt/keyprint-ssh", "alice@localhost", whoami)
	s.owner(term, timedPrompt)
	answer(term, codePrompt, s.codes[1])
	s.wantIn(term, "alice")
	logIn()
	s.wantSound("sshd")
	s.wantSound("gate")

	// Its file would overrule the admin, so enable replaces it.
	const oldFile = "/etc/ssh/sshd_config.d/00-keyprint.conf"
	s.WriteFile("/etc/ssh/sshd_config.d/99.conf", "PasswordAuthentication no\nKbdInteractiveAuthentication no\n", 0o644)
	s.wantFault("sshd", `run "keyprint enable sshd"`)
	s.Sh(`rm /etc/ssh/sshd_config.d/99.conf; keyprint enable --yes sshd`)
	if s.Exists(oldFile) {
		t.Error("enable left the old file")
	}
	logIn()

	for _, from := range []string{`true`, `cp -a /root/ssh /root/pam.d /etc`} {
		s.Sh(from + `; keyprint disable --yes sshd su`)
		if s.files() != before {
			t.Errorf("after %s, disable left\n%s\nin place of\n%s", from, s.files(), before)
		}
	}
}
