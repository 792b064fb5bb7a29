package module

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// unraisable runs a host that may not raise a hard limit, as in a container.
var unraisable = []string{"setpriv", "--bounding-set=-sys_resource"}

func TestWorkerStartsUnderAnyLimit(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, anyPassword, verifyLine)
	soft := []string{
		"--as=60000000:",
		"--data=10000000:",
		"--fsize=0:",
		"--nofile=6:",
		"--stack=131072:",
		"--sigpending=0:",
	}
	hard := []string{
		"--nofile=24",
		"--nproc=0",
		"--stack=131072",
		"--cpu=1",
		"--rttime=0",
		"--sigpending=0",
		"--memlock=0",
		"--as=2100000000",
		"--data=270000000",
	}
	if runtime.GOARCH == "amd64" {
		hard = append(
			hard,
			"--as=100000000",
			"--as=268435456",
			"--as=275000000",
			"--as=536870912",
			"--as=1073741824",
			"--data=67108864",
		)
	}
	for _, limit := range append(soft, hard...) {
		login := func(steps script) bool {
			// The host writes no report, which the limit might forbid.
			return s.Run(steps.then("quit").command(append(unraisable, "prlimit", limit)...)).Code == 0
		}
		if login(typed(enforced, s.owner.Impostor())) || !login(typed(enforced, s.owner.Usual())) {
			t.Errorf("%s: want the impostor out and the owner in", limit)
		}
		s.Sh(`keyprint unlock "$1"`, enforced)
	}
	if log := s.Log(); strings.Contains(log, "verdict=error") || strings.Count(log, "cage-incomplete") != 2 {
		t.Error("want no error, and the cage whole but for the two tries under a hard sigpending=0")
	}
}

// keyprint is such a host itself: it maps ten times what the 32-bit worker is allowed.
func TestWorkerStartsFromALargeHostUnderALimit(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("there is no 32-bit worker")
	}
	s := newSystem(t)
	doctor := func(under ...string) string { return s.Run(rig.Command(append(under, "keyprint", "doctor")...)).Stdout }
	if got, want := doctor(
		append(unraisable, "prlimit", "--as=2048000000")...), doctor(); got != want ||
		!strings.Contains(want, "worker") {
		t.Errorf("doctor says:\n%s\nand without the limit:\n%s", got, want)
	}
}

func TestCodeWorksOnceUnderAnyLimit(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, anyPassword, verifyLine)
	limits := []string{"--fsize=0", "--fsize=100", "--fsize=4096", "--nofile=24"}
	mustWork := len(limits)
	for files := 7; files <= 12; files++ {
		limits = append(limits, fmt.Sprint("--nofile=", files))
	}
	for i, limit := range limits {
		steps := as(enforced).then("code="+s.codes[i], "quit")
		limited := steps.command(append(unraisable, "prlimit", limit)...)
		if worked := s.Run(limited).Code == 0; !worked && i < mustWork {
			t.Errorf("%s: the code was refused", limit)
		} else if worked && (s.Run(limited).Code == 0 || s.Run(steps.command()).Code == 0) {
			t.Errorf("%s: the code worked again", limit)
		}
	}
}

func TestWorkerInheritsNoSchedulingOrSignals(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	state := func(under ...string) string {
		term := s.prompt(rig.Command(append(under, "pamtester", "test", enforced, "authenticate")...))
		defer term.HangUp()
		return s.Sh(
			`cd "/proc/$1"; grep -E '^(Umask|SigIgn|Cpus_allowed):' status; cat limits timerslack_ns; readlink cwd
			ps -o cls=,ni= "$1"; ionice -p "$1"`,
			s.workerOf(term.Process),
		)
	}
	want := state("env")
	for _, under := range [][]string{
		{"chrt", "--fifo", "1", "prlimit", "--rttime=5000000:"},
		{"chrt", "--idle", "0", "ionice", "-c3", "taskset", "1"},
		{"nice", "-19", "env", "--ignore-signal", "--block-signal", "--chdir=/tmp"},
		{"sh", "-c", `umask 777; ulimit -Sn 30; ulimit -Ss 512; ulimit -St 5; exec "$@"`, "sh"},
	} {
		if got := state(under...); got != want {
			t.Errorf("under %q the worker has\n%s\nand not\n%s", under, got, want)
		}
	}
}

func TestHostNeverNoticesAChild(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	owner := typed(enforced, s.owner.Usual())
	// Orphans come back to process 1.
	for _, under := range [][]string{nil, {"unshare", "--pid", "--fork"}} {
		s.Must(script{"fatal-children"}.then(owner...).then("password=wrong", "authenticate", "wait", "end").
			then(owner...).then("login").command(under...))
		if r := s.reports(); r[0].Children != hidden || r[2].Result != success || r[2].Children != none {
			t.Errorf("under %q: %+v", under, r)
		}
	}
}

func TestWaitingPromptsCostLittle(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Guard("su")
	term := s.prompt(rig.Command("su", enforced).As(stranger))
	term.Send(password[:3])
	worker := s.workerOf(term.Process)
	// What each further prompt adds is what it does not share.
	small := func() bool {
		var kib int
		for _, found := range regexp.MustCompile(`Pss_Anon: +(\d+)`).FindAllStringSubmatch(
			s.Sh(`cat /proc/$1/smaps_rollup /proc/$(($(ps -o ppid= $1)))/smaps_rollup`, worker), -1) {
			var n int
			_, _ = fmt.Sscan(found[1], &n)
			kib += n
		}
		return kib > 0 && kib < 6<<10
	}
	if !small() {
		t.Error("a waiting prompt takes 6 MiB or more")
	}
	s.Eventually("typing to bring the key's memory", func() bool { term.Send("x"); return !small() })
	s.Eventually("a pause to give it back", small)
}

func TestProbe(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack("auth sufficient pam_keyprint.so probe", "auth required pam_keyprint.so probe")
	before := s.Sh("find /var/lib/keyprint -type f -exec cksum {} +")
	s.wantLogin(as("nobody-here"), credInsufficient)
	if s.Sh("find /var/lib/keyprint -type f -exec cksum {} +") != before || strings.Contains(s.Log(), "pam_keyprint") {
		t.Error("a sound probe changed the store or logged")
	}
	for cause, damage := range map[string]func(){
		"crashed":                   func() { s.fakeWorker("exit 2") },
		"garbled":                   func() { s.fakeWorker("say result success") },
		"No such file or directory": func() { s.Sh(`rm "$1"`, workerPath) },
	} {
		damage()
		said := s.Run(as(enforced).then("login").command()).Stderr
		if r := s.reports()[0]; r.Result != systemErr || !strings.Contains(said, workerPath+": "+cause) {
			t.Errorf("%s: got %+v and %q", cause, r, said)
		}
	}
}

func TestFallbackModuleMustAsk(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	untimed := as(enforced).then("tty=ssh")
	s.stack(handOver("pam_permit.so")...)
	s.wantLogin(untimed, authErr)
	s.wantLog("reason=fallback-unasked")
	if strings.Contains(s.Log(), "verdict=error") {
		t.Error("an empty code was logged as an error")
	}
	s.wantLogin(untimed.then("code="+s.codes[0]), success)

	s.stack(handOver("pam_echo.so Allowing unknown user")...)
	s.wantLogin(untimed, authErr)

	s.Sh(`umask 077; echo "HOTP $1 - 00" >/etc/users.oath`, enforced)
	s.stack(handOver("pam_oath.so usersfile=/etc/users.oath")...)
	s.wantLogin(untimed.then("code="+strings.TrimSpace(s.Sh("oathtool 00"))), success)

	onDevice := handOver("pam_permit.so")
	onDevice[3] += " device"
	s.stack(onDevice...)
	s.wantLogin(untimed, success)
}
