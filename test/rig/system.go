package rig

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// T is the part of testing.TB that the rig needs, so that the demo can use it.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Options describe a system. The zero value is Debian 12 with [Packages] and
// the current build.
type Options struct {
	Suite Suite
	// Packages replaces the default list. Each new list costs a download.
	Packages []string
	// NoKeyprint leaves the current build out.
	NoKeyprint bool
}

// System is a throwaway Debian system. It is safe for concurrent use.
type System struct {
	t   T
	pid int // pid is the id of the system's process 1, as seen from outside.
	log *stream
}

const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

//go:embed boot.sh
var bootScript string

// Go never ends the main thread, so it must not be the one that enters a system.
func init() { runtime.LockOSThread() }

// New starts a system that lasts until the test ends.
func New(t T, o Options) *System {
	t.Helper()
	if o.Packages == nil {
		o.Packages = Packages
	}
	// A descriptor that the test's caller left open would count against a program's limit.
	check(t, unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
	layers := Root(t, cmp.Or(o.Suite, Bookworm), o.Packages)
	if !o.NoKeyprint {
		layers = Stage(t) + ":" + layers
	}
	s := &System{t: t, pid: boot(t, layers)}
	check(t, s.Do(func() error { return errors.Join(dropOldRoot(), raiseLoopback(), s.collectLog()) }))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the system's log:\n%s", s.Log())
		}
		s.log.close()
	})
	return s
}

func boot(t T, layers string) (pid int) {
	t.Helper()
	cmd := exec.Command("sh", "-c", bootScript, "boot", layers)
	cmd.Dir = filepath.Join(cacheDir(t), "mnt")
	check(t, os.MkdirAll(cmd.Dir, 0o700))
	cmd.Env = []string{searchPath}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Setsid: true}
	life, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatalf("rig: cannot make namespaces (a container must be privileged): %v", err)
	}
	t.Cleanup(func() {
		life.Close()
		_ = cmd.Wait() // The code below has already reported a failed boot.
	})
	said, err := io.ReadAll(output)
	check(t, err)
	if string(said) != "ready\n" {
		t.Fatalf("rig: the system did not start:\n%s", said)
	}
	return cmd.Process.Pid
}

// dropOldRoot is not in the boot script because a small root has no umount.
func dropOldRoot() error {
	if err := unix.Unmount("/old", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Rmdir("/old")
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}

func (s *System) collectLog() error {
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "/dev/log"})
	if err != nil {
		return err
	}
	s.log, err = follow(conn, func(message []byte) []byte { return append(message, '\n') })
	return errors.Join(err, os.Chmod("/dev/log", 0o666))
}

// Log returns everything sent to syslog so far, one message a line.
func (s *System) Log() string {
	text, _ := s.log.snapshot()
	return text
}

// With returns the same system, reporting to a subtest.
func (s *System) With(t T) *System {
	view := *s
	view.t = t
	return &view
}

// Do runs f as root with the system's files and network. Goroutines that f
// starts are outside again, and /proc/self does not exist for it.
func (s *System) Do(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread is never unlocked, so it ends with the goroutine.
		if err := s.enter(); err != nil {
			done <- fmt.Errorf("enter the system: %w", err)
			return
		}
		done <- f()
	}()
	return <-done
}

func (s *System) enter() error {
	// A thread that shares its root directory cannot change mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	unix.Umask(0o022)
	fd, err := unix.PidfdOpen(s.pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Setns(fd, namespaces)
}

// WriteFile writes a file owned by root, and makes its directory.
func (s *System) WriteFile(path, content string, mode fs.FileMode) {
	s.t.Helper()
	check(s.t, s.Do(func() error {
		return errors.Join(
			os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(content), mode),
			os.Chmod(path, mode))
	}))
}

// ReadFile returns a file's content.
func (s *System) ReadFile(path string) string {
	s.t.Helper()
	var content []byte
	check(s.t, s.Do(func() (err error) {
		content, err = os.ReadFile(path)
		return err
	}))
	return string(content)
}

// Exists reports whether there is anything at path.
func (s *System) Exists(path string) bool {
	s.t.Helper()
	err := s.Do(func() error {
		_, err := os.Lstat(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	check(s.t, err)
	return true
}

// CopyIn copies a file from the real machine, with its mode.
func (s *System) CopyIn(outside, inside string) {
	s.t.Helper()
	content, err := os.ReadFile(outside)
	check(s.t, err)
	info, err := os.Stat(outside)
	check(s.t, err)
	s.WriteFile(inside, string(content), info.Mode())
}

func needRoot(t T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skipf("a throwaway system needs root: run `make test`, which uses sudo")
	}
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("rig: %v", err)
	}
}
