package places

import (
	"testing"

	"keyprint/test/rig"
)

// Each of these asks for alice's password, whoever runs it.
const (
	suAlice   = `su alice -c '` + whoami + `'`
	sudoAlice = `sudo sh -c '` + whoami + `'`
)

// bobsSudoAsksForAlice makes sudoAlice do so for bob too.
func (s *site) bobsSudoAsksForAlice() {
	s.WriteFile("/etc/sudoers.d/bob", "Defaults:bob runas_default=alice, runaspw\n", 0o440)
}

func TestWithoutLogindOnlyTheCallerCounts(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.bobsSudoAsksForAlice()
	s.serve("su sudo")
	s.wantUnfamiliar(session("alice", home, sudoAlice))
	s.introduce(session("alice", home, sudoAlice))
	s.wantFamiliar(session("alice", elsewhere, suAlice))
	s.wantFamiliar(job("alice", sudoAlice))

	const claimsToBeAlice = "export USER=alice LOGNAME=alice SUDO_USER=alice SUDO_UID=1000 HOME=/home/alice; "
	for _, script := range []string{suAlice, sudoAlice} {
		s.wantUnfamiliar(session("bob", home, script))
		s.wantUnfamiliar(job("bob", claimsToBeAlice+script))
	}

	// A code that is given for bob vouches for bob alone.
	s.introduce(job("bob", suAlice))
	s.wantFamiliar(job("bob", sudoAlice))
	s.AddUser("carol", "carol is not enrolled")
	s.wantUnfamiliar(job("carol", suAlice))
}

func TestTheGateWithoutLogind(t *testing.T) {
	s := newSite(t, rig.Options{})
	s.Sh(`groupadd gated; usermod -aG gated alice`)
	s.serve("sshd --gate gated")
	s.introduce(session("alice", home, whoami))
	s.wantFamiliar(session("alice", elsewhere, whoami))
	s.wantUnfamiliar(job("bob", suAlice))
}
