//go:build unix

package sshclient

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// become replaces this process with a program, so that signals, descriptors and
// the exit status are that program's own. It returns only if that fails.
func become(program string, args ...string) error {
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("run %s: %w", program, err)
}

// takesArgumentsWhole is always true, since Unix passes a program its arguments unchanged.
func takesArgumentsWhole(string) bool { return true }

// awaitEnd returns once the process that was this one's parent has ended.
func awaitEnd(parent int) {
	for os.Getppid() == parent {
		time.Sleep(200 * time.Millisecond)
	}
}
