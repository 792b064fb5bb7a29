//go:build unix

package capture

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Ask reads a password as Read does, for a program that owns its process. It raises the signals that a
// stock prompt would get, asks again when it is continued after a stop, and
// restores the terminal before a signal from elsewhere ends the process. If
// the program survives the signal, Ask returns Signalled.
func (t *Terminal) Ask(ctx context.Context, prompt string) (Entry, error) {
	for {
		entry, caught, err := t.readCatching(ctx, prompt)
		var typed Signalled
		switch {
		case caught != 0:
			clear(entry.Password)
			raise(unix.Getpid(), caught)
			return Entry{}, Signalled{caught}
		case !errors.As(err, &typed):
			return entry, err
		case typed.Signal == syscall.SIGTTOU:
			if !t.awaitForeground() {
				return Entry{}, err
			}
		default:
			job := -t.foreground()
			if job == 0 {
				job = unix.Getpid()
			}
			raise(job, typed.Signal)
			if typed.Signal != syscall.SIGTSTP {
				return Entry{}, err
			}
		}
	}
}

// readCatching calls Read, and cuts it short at any signal that would end the process.
func (t *Terminal) readCatching(ctx context.Context, prompt string) (Entry, syscall.Signal, error) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	first := make(chan syscall.Signal)
	go func() {
		s, _ := (<-signals).(syscall.Signal)
		cancel()
		first <- s
	}()
	entry, err := t.Read(ctx, prompt)
	signal.Stop(signals)
	close(signals)
	return entry, <-first, err
}

// raise sends a signal that includes this process, and gives it time to act.
func raise(pid int, s syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = unix.Kill(pid, s) // A process may always signal itself.
	select {
	case <-continued:
	case <-time.After(signalDelay):
	}
}

// awaitForeground reports whether the job got the terminal back. The kernel
// stops a background job that discards input until it has, or fails the call if
// no shell is left to continue the job.
func (t *Terminal) awaitForeground() bool {
	return discardInput(t.in) == nil && !t.inBackground()
}
