package rig

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is how long the rig waits for anything before it fails the test.
const Patience = 2 * time.Minute

// Cmd is a command to run in a system.
type Cmd struct {
	Args []string
	// User is a name in /etc/passwd. The default is root.
	User string
	// Env adds to PATH, HOME, USER, LOGNAME, SHELL, LANG and TERM, or overrides them.
	Env []string
	// Stdin is piped to the command. On a terminal, an empty one means the terminal.
	Stdin string
	// Urgent is for a command that keystrokes pass through, which other tests must not delay.
	Urgent bool
}

// Command returns a command for root.
func Command(args ...string) Cmd { return Cmd{Args: args} }

// Urgent returns a command for root that keystrokes pass through, which other tests must not delay.
func Urgent(args ...string) Cmd { return Cmd{Args: args, Urgent: true} }

// Shell returns a command that runs a script with `sh -e`. The args become $1 and on.
func Shell(script string, args ...string) Cmd {
	return Command(append([]string{"sh", "-ec", script, "sh"}, args...)...)
}

// As returns the command for another user.
func (c Cmd) As(user string) Cmd {
	c.User = user
	return c
}

// WithEnv returns the command with more NAME=value settings.
func (c Cmd) WithEnv(env ...string) Cmd {
	c.Env = slices.Concat(c.Env, env)
	return c
}

// WithStdin returns the command with text piped to it.
func (c Cmd) WithStdin(text string) Cmd {
	c.Stdin = text
	return c
}

// Result is how a command ended.
type Result struct {
	// Code is the exit status, or 128 plus the signal that killed it.
	Code int
	// Stdout and Stderr are empty for a command on a terminal.
	Stdout, Stderr string
}

// Process is a command that was started. It leads a session of its own.
type Process struct {
	t              T
	args           []string
	cmd            *exec.Cmd
	urgent         bool
	stdout, stderr strings.Builder
	done           chan struct{}
}

// Sh runs a script as root and returns its standard output. It must succeed.
func (s *System) Sh(script string, args ...string) string {
	s.t.Helper()
	return s.Must(Shell(script, args...))
}

// Must runs a command and returns its standard output. It must succeed.
func (s *System) Must(c Cmd) string {
	s.t.Helper()
	r := s.Run(c)
	if r.Code != 0 {
		s.t.Fatalf("rig: %q: exit status %d\n%s%s", c.Args, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Run runs a command on pipes, with no controlling terminal.
func (s *System) Run(c Cmd) Result {
	s.t.Helper()
	return s.Start(c).Wait()
}

// Start is Run without the wait. The command ends with the system at the latest.
func (s *System) Start(c Cmd) *Process {
	s.t.Helper()
	p := s.prepare(c)
	check(s.t, s.Do(p.start))
	return p
}

// Attach runs a command on this program's own terminal, and returns its [Result.Code].
func (s *System) Attach(c Cmd) int {
	s.t.Helper()
	p := s.prepare(c.WithEnv("TERM=" + os.Getenv("TERM")))
	p.cmd.SysProcAttr.Setsid = false
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	check(s.t, s.Do(p.start))
	<-p.done // This wait has no limit, because a person may take any length of time.
	return p.Wait().Code
}

func (s *System) prepare(c Cmd) *Process {
	s.t.Helper()
	user := s.User(cmp.Or(c.User, "root"))
	// env searches the system's PATH, and undoes signals that the test's own
	// caller ignores.
	cmd := exec.Command("/usr/bin/env", append([]string{"--default-signal", "--"}, c.Args...)...)
	p := &Process{t: s.t, args: c.Args, cmd: cmd, urgent: c.Urgent, done: make(chan struct{})}
	cmd.Dir = "/"
	cmd.Env = append([]string{searchPath, "HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name,
		"SHELL=" + user.Shell, "LANG=C.UTF-8", "TERM=xterm"}, c.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Credential: &syscall.Credential{Uid: user.UID, Gid: user.GID, Groups: user.Groups},
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = 5 * time.Second // A daemon may keep the pipes open after the command has ended.
	return p
}

// start and startOn must be called inside the system.
func (p *Process) start() error {
	if p.urgent {
		// The command inherits these from this thread. Where the kernel shares time out by session,
		// niceness does nothing, and only a short slice lets a process run as soon as it wakes.
		urgency := unix.SchedAttr{Nice: -15, Runtime: uint64(100 * time.Microsecond)}
		_ = unix.SchedSetAttr(0, &urgency, 0) // Where this is forbidden, the timing is as good as the load allows.
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // Process.Wait reads the exit status.
		close(p.done)
	}()
	return nil
}

func (p *Process) startOn(terminal string) error {
	tty, err := os.OpenFile(terminal, os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer tty.Close()
	// keyprint takes a pty whose ctime has changed for a new one.
	info, err := tty.Stat()
	if uid := p.cmd.SysProcAttr.Credential.Uid; err == nil && info.Sys().(*syscall.Stat_t).Uid != uid {
		err = tty.Chown(int(uid), -1)
	}
	if err != nil {
		return err
	}
	p.cmd.Stdout, p.cmd.Stderr = tty, tty
	if p.cmd.Stdin == nil {
		p.cmd.Stdin = tty
	}
	p.cmd.SysProcAttr.Setctty, p.cmd.SysProcAttr.Ctty = true, 1
	return p.start()
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("rig: %q is still running after %v", p.args, Patience)
	}
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	r := Result{Code: status.ExitStatus(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if status.Signaled() {
		r.Code = 128 + int(status.Signal())
	}
	return r
}

// Done is closed when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal signals the command, unless it has ended.
func (p *Process) Signal(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig)
}

// PID returns the running command's process id inside the system.
func (p *Process) PID() int {
	p.t.Helper()
	status, err := os.ReadFile("/proc/" + strconv.Itoa(p.cmd.Process.Pid) + "/status")
	check(p.t, err)
	_, ids, _ := strings.Cut(string(status), "\nNSpid:")
	ids, _, _ = strings.Cut(ids, "\n")
	pid, err := strconv.Atoi(ids[strings.LastIndexByte(ids, '\t')+1:])
	check(p.t, err)
	return pid
}

// Eventually waits until holds returns true. What names the condition.
func (s *System) Eventually(what string, holds func() bool) {
	s.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > Patience {
			s.t.Fatalf("rig: waited %v for %s", Patience, what)
		}
	}
}
