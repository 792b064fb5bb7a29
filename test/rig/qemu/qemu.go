// Package qemu boots a Linux kernel for tests that need a real keyboard driver or a
// whole machine, and types on its keyboards.
package qemu

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/test/rig"
)

// An emulated machine is many times slower than a real one.
const patience = 4 * rig.Patience

// Guest is a running machine.
type Guest struct {
	pid        int
	shell      io.Writer
	output     *bufio.Reader
	outputPipe *os.File
	qmp        *os.File
	replies    *bufio.Scanner
}

// Need skips the test where a guest could not run this machine's build.
func Need(t *testing.T) {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest runs this machine's build on an amd64 kernel")
	}
}

// Model is a kind of machine that qemu can emulate.
type Model struct {
	program string
	options []string
	console string // console is the kernel's name for the first serial line.
}

// The models. Arm64 has no screen and no keyboard.
var (
	PC    = Model{"qemu-system-x86_64", []string{"-device", "VGA"}, "ttyS0"}
	Arm64 = Model{"qemu-system-aarch64", []string{"-machine", "virt", "-cpu", "cortex-a72"}, "ttyAMA0"}
)

// Machine describes a guest. The guest must write "booted" to its first serial
// line, and then run a shell there with no echo.
type Machine struct {
	Model Model
	// Launcher is the command that runs qemu, such as nice or nsenter with their options.
	Launcher []string
	// KernelArgs are added to the kernel's command line, and Options to qemu's.
	KernelArgs string
	Options    []string
}

// Boot starts a PC at the highest priority, for tests that measure its keyboard's timing.
func Boot(t *testing.T, kernelArgs string, options ...string) *Guest {
	t.Helper()
	return Machine{PC, []string{"nice", "-n", "-39"}, kernelArgs, append(options, "-mem-prealloc")}.Start(t)
}

func (m Machine) command() []string {
	const quickBoot = " loglevel=1 panic=-1 mitigations=off no_timer_check tsc=reliable cryptomgr.notests "
	return slices.Concat(m.Launcher, []string{m.Model.program}, m.Model.options, []string{
		"-accel", "tcg", "-nodefaults", "-no-reboot", "-display", "none",
		"-append", "console=" + m.Model.console + quickBoot + m.KernelArgs,
		"-serial", "stdio", "-chardev", "socket,id=qmp,fd=3", "-mon", "chardev=qmp,mode=control",
	}, m.Options)
}

// Start boots a guest that lasts until it reboots, or the test ends.
func (m Machine) Start(t *testing.T) *Guest {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	g := &Guest{qmp: os.NewFile(uintptr(pair[0]), "qmp")}
	theirs := os.NewFile(uintptr(pair[1]), "qmp")
	defer theirs.Close()
	t.Cleanup(func() { g.qmp.Close() })

	command := m.command()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay, cmd.ExtraFiles, cmd.Stderr = rig.Patience, []*os.File{theirs}, t.Output()
	g.shell, err = cmd.StdinPipe()
	check(t, err)
	output, input, err := os.Pipe()
	check(t, err)
	defer input.Close()
	t.Cleanup(func() { output.Close() })
	g.outputPipe, cmd.Stdout = output, input
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is signalled, so it fails.
	g.pid = cmd.Process.Pid

	g.output, g.replies = bufio.NewReader(g.outputPipe), bufio.NewScanner(g.qmp)
	g.Execute(t, "qmp_capabilities", "{}")
	g.readTo(t, "booted")
	return g
}

// readTo returns the shell's lines before the one that starts with mark, and
// the rest of that one.
func (g *Guest) readTo(t *testing.T, mark string) (before, rest string) {
	t.Helper()
	check(t, g.outputPipe.SetReadDeadline(time.Now().Add(patience)))
	for {
		line, err := g.output.ReadString('\n')
		if err != nil {
			t.Fatalf("the guest's shell: %v, after:\n%s%s", err, before, line)
		}
		if rest, ok := strings.CutPrefix(line, mark); ok {
			return before, strings.TrimSpace(rest)
		}
		before += line
	}
}

// Sh runs a command as root, which must succeed, and returns its output without
// the blank lines around it.
func (g *Guest) Sh(t *testing.T, command string) string {
	t.Helper()
	_, err := fmt.Fprintf(g.shell, "%s\nprintf '\\nstatus=%%s\\n' $?\n", command)
	check(t, err)
	out, status := g.readTo(t, "status=")
	if status != "0" {
		t.Fatalf("%s: status %s\n%s", command, status, out)
	}
	return strings.Trim(out, "\r\n")
}

// Reboot runs a command that restarts the guest, and waits until the guest has stopped.
// It is for the caller to start the machine again.
func (g *Guest) Reboot(t *testing.T, command string) {
	t.Helper()
	_, err := fmt.Fprintln(g.shell, command)
	check(t, err)
	g.awaitEnd(t)
}

// CutPower stops the guest at once. It loses whatever it has not yet written to its disks.
func (g *Guest) CutPower(t *testing.T) {
	t.Helper()
	g.Execute(t, "stop", "{}")
	check(t, syscall.Kill(g.pid, syscall.SIGTERM))
	g.awaitEnd(t)
}

func (g *Guest) awaitEnd(t *testing.T) {
	t.Helper()
	check(t, g.outputPipe.SetReadDeadline(time.Now().Add(patience)))
	if said, err := io.ReadAll(g.output); err != nil {
		t.Fatalf("the guest did not stop: %v, after:\n%s", err, said)
	}
}

// Execute sends qemu a command of its machine protocol, with arguments in JSON.
func (g *Guest) Execute(t *testing.T, command, arguments string) {
	t.Helper()
	_, err := fmt.Fprintf(g.qmp, `{"execute": %q, "arguments": %s}`, command, arguments)
	check(t, err)
	for g.replies.Scan() && !strings.HasPrefix(g.replies.Text(), `{"error"`) {
		if strings.HasPrefix(g.replies.Text(), `{"return"`) {
			return
		}
	}
	t.Fatalf("qemu's %s: %q, %v", command, g.replies.Text(), g.replies.Err())
}

// Settle waits until the guest has next to nothing to do. A screen cannot be
// read as text, but by then it is drawn and listens.
func (g *Guest) Settle(t *testing.T) {
	t.Helper()
	const spell = 300 * time.Millisecond
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := g.demand(t)
		time.Sleep(spell)
		if g.demand(t)-before < spell/4 && !g.running(t) {
			return
		}
	}
	t.Fatal("the guest stays busy")
}

// demand is how long qemu's threads have run or waited for a core.
func (g *Guest) demand(t *testing.T) (total time.Duration) {
	for _, stat := range g.threads(t, "schedstat") {
		var ran, waited time.Duration
		_, _ = fmt.Sscanf(stat, "%d %d", &ran, &waited) // A thread that has ended counts as 0.
		total += ran + waited
	}
	return total
}

// running covers a wait that is still going on, which schedstat has yet to count.
func (g *Guest) running(t *testing.T) bool {
	return strings.Contains(strings.Join(g.threads(t, "stat"), ""), ") R ")
}

// threads returns one file of /proc for each of qemu's threads.
func (g *Guest) threads(t *testing.T, file string) (contents []string) {
	dir := "/proc/" + strconv.Itoa(g.pid) + "/task/"
	threads, err := os.ReadDir(dir)
	check(t, err)
	for _, thread := range threads {
		content, _ := os.ReadFile(dir + thread.Name() + "/" + file) // The thread may have ended.
		contents = append(contents, string(content))
	}
	return contents
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
