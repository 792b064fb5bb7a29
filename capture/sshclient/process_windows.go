package sshclient

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// become stands in for exec, which Windows lacks: it runs a program on this
// process's handles, and exits as that does. It returns only if that fails.
func become(program string, args ...string) error {
	// Ctrl-C reaches the program too, which decides what it means.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("run %s: %w", program, err)
	}
	// If this fails, ssh still works, and ends when its pipes close.
	_ = cmd.Process.WithHandle(func(child uintptr) { _ = endWithThisProcess(windows.Handle(child)) })
	// scp and git must see a pipe close when ssh closes it.
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("wait for %s: %w", program, err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// endWithThisProcess has a child killed if this process is, since whoever does
// that takes it for ssh. The child's own children, such as a master connection,
// are free to stay. The job's handle is left open until the exit.
func endWithThisProcess(child windows.Handle) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	var pin runtime.Pinner
	pin.Pin(&limits) // The call takes its address as a number.
	defer pin.Unpin()
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, child)
}

// takesArgumentsWhole rules out batch files. cmd.exe would read a prompt, which
// the server writes, as commands.
func takesArgumentsWhole(program string) bool {
	return strings.EqualFold(filepath.Ext(program), ".exe")
}

// awaitEnd returns once the process that was this one's parent has ended. If it
// may not watch that process, it never does.
func awaitEnd(parent int) {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(parent))
	if err != nil {
		select {}
	}
	_, _ = windows.WaitForSingleObject(process, windows.INFINITE) // The handle is valid.
}
