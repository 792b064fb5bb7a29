//go:build slow

package module

import (
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/test/rig"
)

const moduleSource = "../../../pam/module"

var (
	// _FORTIFY_SOURCE would rename the calls that are to be wrapped.
	sanitize = []string{"-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-U_FORTIFY_SOURCE"}
	// Older sanitizers crash at random under a newer kernel's address randomisation.
	fixedAddresses = []string{"setarch", "--addr-no-randomize"}

	faultyHost = compile(append(sanitize, "-rdynamic", "testdata/host.c", "testdata/faults.c", "-lpam")...)
	wireFuzzer = compile(append(sanitize, "-D_GNU_SOURCE", "-I"+moduleSource, "testdata/fuzz.c", "-lpam")...)
)

// infallible lists the module's calls that have no way to fail as it makes them.
var infallible = []string{
	"atoi", "clock_gettime", "dgettext", "dcgettext", "explicit_bzero", "free", "getenv", "geteuid", "getpgrp",
	"getpid", "getuid", "memcmp", "memcpy", "memset", "pam_syslog", "pthread_sigmask", "sigaddset", "sigemptyset",
	"sigfillset", "snprintf", "strchr", "strcmp", "strerror", "strlen", "strnlen", "strspn", "strtol", "strtoul",
	"time", "vsnprintf",
}

// inLauncher lists calls that the launcher makes, where the host cannot count them.
// One that fails there at worst keeps the worker from starting.
var inLauncher = []string{
	"_exit", "access", "chdir", "closefrom", "dup2", "execve", "isatty", "vfork", "sigprocmask",
	"prctl", "sched_setaffinity", "sched_setscheduler", "setpriority", "setrlimit", "sigaction", "sigwaitinfo",
}

func symbolsOf(t *testing.T, build func() ([]byte, error)) (exported, imported []string) {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(built(t, build)))
	if err != nil {
		t.Fatal(err)
	}
	return dynamicSymbols(t, file)
}

// faultyModule builds the module to make its calls through testdata/faults.c.
func faultyModule(t *testing.T) (build func() ([]byte, error), calls []string) {
	t.Helper()
	sources, _ := filepath.Glob(moduleSource + "/*.c")
	args := slices.Concat(sanitize, []string{"-D_GNU_SOURCE", "-fvisibility=hidden", "-fPIC", "-shared"}, sources)
	exported, _ := symbolsOf(t, faultyHost)
	for _, symbol := range exported {
		if call, wraps := strings.CutPrefix(symbol, "__wrap_"); wraps {
			calls, args = append(calls, call), append(args, "-Wl,--wrap="+call)
		}
	}
	build = compile(append(args, "-lpam")...)
	_, imported := symbolsOf(t, build)
	for _, call := range imported {
		if !strings.HasPrefix(call, "__") && !slices.Contains(infallible, call) && !slices.Contains(inLauncher, call) {
			t.Errorf("the module calls %s: add it to testdata/faults.c", call)
		}
	}
	return build, calls
}

func (s *system) installSanitizers() {
	s.t.Helper()
	for _, name := range []string{"libasan.so", "libubsan.so"} {
		path, err := exec.Command("cc", "-print-file-name="+name).Output()
		if err != nil {
			s.t.Fatal(err)
		}
		s.CopyIn(strings.TrimSpace(string(path)), "/usr/local/lib/"+name)
	}
	s.Sh("ldconfig")
}

// diesPrompting is a worker that leaves its terminal for the module to restore.
// The Enter that the module then waits for is typed by pressEnter.
const diesPrompting = "say guard /dev/tty undo; hear; say signal 20; hear; exit"

// pressEnter does so again and again, until the command ends.
func pressEnter(term *rig.Terminal) {
	for {
		select {
		case <-term.Process.Done():
			return
		case <-time.After(20 * time.Millisecond):
			term.Send(rig.Enter)
		}
	}
}

func TestEachCallFailsInTurn(t *testing.T) {
	t.Parallel()
	module, calls := faultyModule(t)
	var sweeps script
	for _, call := range calls {
		sweeps = append(sweeps, "sweep="+call)
	}
	var (
		mu     sync.Mutex
		failed []string
	)
	t.Cleanup(func() {
		t.Logf("%d logins, each with one of %d calls failing", len(failed), len(calls))
		for _, call := range calls {
			if !slices.Contains(failed, call) && !t.Failed() {
				t.Errorf("no login called %s", call)
			}
		}
	})

	for name, c := range map[string]struct {
		prepare func(*system) script
		sound   result // The login has this result when no call fails.
	}{
		"an impostor": {func(s *system) script {
			return typed(enforced, s.owner.Impostor()).then("code=0000-0000-0000-0000")
		}, authErr},
		"an impostor without the other factor": {func(s *system) script {
			s.stack(handOver("pam_deny.so")...)
			return as(enforced).then("tty=ssh")
		}, authErr},
		"a worker that dies prompting": {func(s *system) script {
			s.fakeWorker(diesPrompting)
			return as(enforced).then("block-signals", "close=0")
		}, authErr},
		"a worker that is confirmed": {func(s *system) script {
			s.stack(handOver("pam_permit.so")...)
			s.fakeWorker(soundCapture + "say result fallback; hear; say tell hello; hear; say result success")
			return as(enforced)
		}, success},
		"a stranger": {func(*system) script { return as(stranger) }, success},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t)
			s.enrolGroup()
			s.installSanitizers()
			s.Sh("keyprint enroll --invite --group staff --required")
			s.install(hostPath, faultyHost)
			s.install(modulePath(t), module)
			s.stack(captureLine, anyPassword, verifyLine)
			// On a terminal, a real worker would wait for keys once it had lost PAM_TTY.
			host := c.prepare(s).then("report", "login").then(sweeps...).command(fixedAddresses...).WithStdin("\n")
			term := s.Spawn(host)
			pressEnter(term)
			if term.Wait() != 0 {
				t.Fatal("the host failed, or a sanitizer found a fault or a leak")
			}

			r := s.reports()
			if r[1].Result != c.sound {
				t.Errorf("with no call failing: %+v, want result %d", r[1], c.sound)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, login := range r[2:] {
				failed = append(failed, login.Step)
				if login.Step == "kill" || login.Step == "waitid" || login.Step == "waitpid" {
					// A child may be left when one of these calls fails, since nothing else can end or reap it.
					login.Children = none
				}
				if login.Result == success && c.sound != success || !login.asClean(r[0]) {
					t.Errorf("admitted, or left a trace in the host: %+v", login)
				}
			}
		})
	}
}

func TestUnderValgrind(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.enrolGroup()
	run := func(steps script, want ...result) {
		t.Helper()
		term := s.Spawn(
			steps.command("valgrind", "--quiet", "--error-exitcode=99", "--leak-check=full",
				"--child-silent-after-fork=yes").
				WithStdin("\n"),
		)
		pressEnter(term)
		if term.Wait() != 0 {
			t.Fatal("valgrind found a fault or a leak")
		}
		if got := s.reports(); !slices.EqualFunc(got, want, func(r report, w result) bool { return r.Result == w }) {
			t.Errorf("got %+v, want results %v", got, want)
		}
	}
	s.stack(
		captureLine,
		anyPassword,
		verifyLine,
		"password required pam_permit.so",
		"password optional pam_keyprint.so notice",
	)
	run(slices.Concat(
		typed(enforced, s.owner.Usual()).then("login"),
		typed(enforced, s.owner.Impostor()).then("login"),
		as(enforced).then("code="+s.codes[0], "login", "chauthtok", "end"),
		as(stranger).then("login"), as(member).then("login"), as("../x").then("login"),
	), success, authErr, success, success, success, success, success, userUnknown)

	s.stack(handOver("pam_permit.so")...)
	run(as(enforced).then("tty=ssh", "code="+s.codes[1], "login"), success)

	s.fakeWorker(diesPrompting)
	run(as(enforced).then("block-signals", "login"), authErr)
}

func TestWireFuzzedUnderSanitizers(t *testing.T) {
	t.Parallel()
	const messages = 1_000_000
	fuzzer := filepath.Join(t.TempDir(), "fuzz")
	if err := os.WriteFile(fuzzer, built(t, wireFuzzer), 0o700); err != nil {
		t.Fatal(err)
	}
	// A child that another test forks meanwhile can hold the new file open, so
	// the shell runs a copy.
	out, err := exec.Command("sh", slices.Concat([]string{"-ec", `cp "$0" "$0.run"; exec "$@"`, fuzzer},
		fixedAddresses, []string{fuzzer + ".run", "1", fmt.Sprint(messages)})...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if served, _ := strconv.Atoi(strings.TrimSpace(string(out))); served < messages/10 || served > messages*9/10 {
		t.Errorf("%s of %d messages were served: the generator reaches too little", out, messages)
	}
}

var soakEnforced = flag.Bool("enforced", false, "soak with an enforced user's logins, which takes a quarter of an hour")

// By default the user has left the group that enrolled them. A real worker
// starts, cages itself, reads the profile and serves both lines, but it derives
// no key, which is most of a login's time.
func TestTenThousandLoginsInOneHost(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.stack(captureLine, anyPassword, verifyLine)
	steps := typed(enforced, s.owner.Usual())
	if !*soakEnforced {
		steps = as(member)
		owner := account.Owner{UID: s.User(member).UID, Name: member}
		if err := s.Do(func() error {
			keeper := store.Keeper{Home: store.System, Who: owner}
			_, err := keeper.Apply(account.Start{Terms: account.Terms{Phase: account.Learning}, ByGroup: true})
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	const warmUp, logins = 100, 10_000
	steps = steps.then("report", fmt.Sprint("login=", warmUp), fmt.Sprint("login=", logins))
	// Blocks in malloc's cache would count as in use.
	host := s.Start(steps.command().WithEnv("GLIBC_TUNABLES=glibc.malloc.tcache_count=0"))
	<-host.Done() // On a busy machine, this can outlast the rig's patience.
	r := s.reports()
	before, after := r[1], r[2]
	t.Logf("before %+v\nafter  %+v", before, after)
	// A block's size wavers with where it lies. The least leak adds 32 bytes a login.
	if after.Result != success || !after.asClean(r[0]) || after.Heap-before.Heap >= logins ||
		after.Mapped > before.Mapped {
		t.Error("a login failed, or the host grew")
	}
}
