package module

import (
	"fmt"
	"testing"
)

// The worker finds a user's home before its cage closes, so it cannot serve another user.
func TestAUserWhomAModuleMapsToIsLookedUpAfresh(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	const mapper = "/usr/local/lib/become_bob.so"
	s.install(mapper, compile("-shared", "-fPIC", "testdata/become_bob.c", "-lpam"))
	s.stack(captureLine, "auth required "+mapper, verifyLine)
	s.wantLogin(as(enforced), success)
	s.Sh(`mkdir -p /etc/keyprint/fleet; touch /etc/keyprint/fleet/bob.enforced`)
	s.wantLogin(as(enforced), authErr)
}

// requireDirectoryGroup makes member overdue, through a group that only a directory knows.
func (s *system) requireDirectoryGroup() {
	s.t.Helper()
	s.install("/usr/lib/libnss_directory.so.2", compile("-shared", "-fPIC", "testdata/nss_directory.c"))
	s.Sh(`sed -i 's/^group:.*/group: files directory/' /etc/nsswitch.conf
		mkdir -p /etc/keyprint/groups; cd /etc/keyprint/groups; touch 5000 5000.required`)
	s.stack(captureLine, anyPassword, verifyLine)
	s.wantLogin(as(stranger), success)
	s.wantLogin(as(member), authErr)
}

func TestAMemberStaysRequiredWhenTheDirectoryAndTheWorkerAreDown(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Sh(`keyprint enroll --passive "$1"`, stranger)
	s.requireDirectoryGroup()
	for _, failing := range []string{"/usr/lib/libnss_directory.so.2", workerPath} {
		s.Sh(`rm "$1"`, failing)
		s.wantLogin(as(member), authErr)
		s.wantLogin(as(stranger), success)
	}
}

func TestACallerCannotHideARequiredGroupByLeavingFewDescriptors(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.requireDirectoryGroup()
	for files := 5; files <= 20; files++ {
		if s.Run(as(member).then("quit").command("prlimit", fmt.Sprint("--nofile=", files))).Code == 0 {
			t.Errorf("with %d descriptors, an overdue member got in", files)
		}
	}
}

// The lines in between stand for what root does while a thief keeps his su stopped.
func TestALoginThatWasStoppedAfterItsPasswordIsNotLetOff(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	const run = "auth required pam_exec.so "
	s.stack(captureLine, passwordLine,
		run+"/bin/sleep 4", run+"/usr/local/bin/keyprint remove --yes "+enforced, verifyLine)
	s.wantLogin(as(enforced), authErr)
	s.stack(captureLine, passwordLine, verifyLine)
	s.wantLogin(as(enforced), success)
}

// The factor stands for what root does while a thief waits at its prompt.
func TestALoginThatNeededTheFallbackIsNotLetOffAtConfirm(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(handOver("pam_exec.so /usr/local/bin/keyprint audit " + enforced)...)
	s.Sh(`sed -i 's/^auth requisite \(.* confirm\)$/auth required \1 device/' /etc/pam.d/test`)
	s.wantLogin(as(enforced), authErr)
	s.wantLogin(as(enforced), success)
}
