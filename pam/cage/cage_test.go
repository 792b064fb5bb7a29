// The race detector links cgo, under which no call reaches all threads.

//go:build !race

package cage

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// inChild runs the test again in a process of its own, since no cage opens.
// There it returns a directory to work in; in the parent it returns "".
func inChild(t *testing.T) (dir string) {
	t.Helper()
	const variable = "KEYPRINT_CAGE_TEST"
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = []string{variable + "=" + t.TempDir()}
	out, err := child.CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Error(err)
	}
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// olderThread returns a way to run code on a thread that exists already.
func olderThread() func(func()) {
	work, done := make(chan func()), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		for f := range work {
			f()
			done <- struct{}{}
		}
	}()
	run := func(f func()) { work <- f; <-done }
	run(func() {})
	return run
}

func TestDetach(t *testing.T) {
	if inChild(t) == "" {
		return
	}
	must(t, unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
	unix.Umask(0)
	must(t, Detach())

	var core unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_CORE, &core))
	dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	must(t, err)
	if umask := unix.Umask(0); core.Max != 0 || dumpable != 0 || umask != 0o022 {
		t.Errorf("core limit %d, dumpable %d, umask %o", core.Max, dumpable, umask)
	}
	// A signal to the calling thread acts before the call returns.
	runtime.LockOSThread()
	for _, signal := range []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGTERM} {
		must(t, unix.Tgkill(os.Getpid(), unix.Gettid(), signal))
	}
}

func TestCloseTakesPowersFromEveryThread(t *testing.T) {
	dir := inChild(t)
	if dir == "" {
		return
	}
	onThread := olderThread()
	must(t, Close(dir))
	onThread(func() {
		_, socket := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		_, truncating := unix.Open(dir, unix.O_RDONLY|unix.O_TRUNC, 0)
		_, owning := unix.FcntlInt(0, unix.F_SETOWN, os.Getppid())
		for power, err := range map[string]error{
			"empty a file":       unix.Truncate(dir, 0),
			"empty it by a read": truncating,
			"redate a file":      unix.UtimesNano(dir, nil),
			"aim SIGIO":          owning,
			"aim a socket's":     unix.IoctlSetPointerInt(-1, fiosetown, os.Getppid()),
			"run a program":      unix.Exec("/bin/false", []string{"false"}, nil),
			"make a socket":      socket,
			"signal a process":   unix.Kill(os.Getpid(), 0),
			"signal a thread":    unix.Tgkill(os.Getppid(), os.Getppid(), 0),
			"limit a process":    unix.Prlimit(os.Getppid(), unix.RLIMIT_CORE, nil, &unix.Rlimit{}),
			"type at a shell":    unix.IoctlSetPointerInt(-1, unix.TIOCSTI, 0),
			"drop an attribute":  unix.Removexattr(dir, "user.none"),
			"leave a namespace":  unix.Unshare(0),
			"give a file away":   os.Chown(dir, os.Getuid()+1, -1),
		} {
			if !errors.Is(err, unix.EPERM) {
				t.Errorf("%s: got %v, want EPERM", power, err)
			}
		}
		if set, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set != 1 {
			t.Errorf("no_new_privs is %d (%v)", set, err)
		}
	})
}

func TestCloseConfinesWrites(t *testing.T) {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		t.Skipf("this kernel has no Landlock: %v", errno)
	}
	dir := inChild(t)
	if dir == "" {
		return
	}
	store, outside := filepath.Join(dir, "store"), filepath.Join(dir, "outside")
	must(t, os.Mkdir(store, 0o700))
	early, err := os.Create(outside)
	must(t, err)
	onThread := olderThread()
	must(t, Close(filepath.Join(dir, "missing"), store))

	onThread(func() {
		draft, entry := filepath.Join(store, "draft"), filepath.Join(store, "entry")
		_, write := early.WriteString("kept")
		_, read := os.ReadFile(outside)
		if err := errors.Join(write, read, os.Mkdir(draft, 0o700), os.WriteFile(draft+"/file", []byte("x"), 0o600),
			os.WriteFile(draft+"/file", nil, 0o600), os.Rename(draft, entry), os.RemoveAll(entry)); err != nil {
			t.Errorf("the store's own work failed: %v", err)
		}
		_, reopen := os.OpenFile(outside, os.O_WRONLY, 0)
		refused := map[string]error{
			"write outside":  reopen,
			"create outside": os.Mkdir(outside+".d", 0o700),
			"remove outside": os.Remove(outside),
			"link inside":    os.Symlink(outside, entry),
		}
		for what, err := range refused {
			if !errors.Is(err, unix.EACCES) {
				t.Errorf("%s: got %v, want EACCES", what, err)
			}
		}
	})
}
