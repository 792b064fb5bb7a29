package sshd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"keyprint/install/draft"
)

// ConfigChanges returns those of the changes that are to sshd's config.
func (s Server) ConfigChanges(changes []draft.Change) []draft.Change {
	config, _ := filepath.EvalSymlinks(s.Config)
	return slices.DeleteFunc(slices.Clone(changes), func(c draft.Change) bool {
		return c.Path != config && !isMarked(c.Before.Text) && !isMarked(c.After.Text) &&
			!strings.HasPrefix(c.Path, filepath.Dir(s.Config)+"/")
	})
}

func (s Server) touchedBy(changes []draft.Change) bool {
	return s.Installed() && len(s.ConfigChanges(changes)) > 0
}

// Test has sshd check its config as it now stands, if the changes touch it.
func (s Server) Test(changes []draft.Change) error {
	if !s.touchedBy(changes) {
		return nil
	}
	_, err := s.effective(s.Config, anyUser)
	return err
}

// ReloadAfter calls Reload if the changes touch sshd's config.
func (s Server) ReloadAfter(changes []draft.Change) (notes []string) {
	if !s.touchedBy(changes) {
		return nil
	}
	return s.Reload()
}

// Reload makes each running sshd read its config again, and says what happened.
// Open connections are not affected.
func (s Server) Reload() (notes []string) {
	for _, in := range s.listeners() {
		note := "sshd was reloaded."
		if err := s.reload(in); err != nil {
			note = fmt.Sprintf("Restart sshd (process %d) yourself, or it keeps its old settings: %v.", in.pid, err)
		}
		notes = append(notes, note)
	}
	if notes == nil {
		return []string{"No running sshd was found. It reads the new settings when it next starts."}
	}
	return slices.Compact(notes)
}

func (s Server) reload(in instance) error {
	// sshd exits if it is told to read a config that it rejects.
	if _, err := s.effective(in.config, anyUser); err != nil {
		return err
	}
	switch activated, err := socketActivated(in.pid); {
	case err != nil:
		return fmt.Errorf("cannot tell whether it would survive a reload: %w", err)
	case activated:
		return restartService(in.pid)
	}
	return s.HangUp(in.pid)
}

// HangUp sends the listening sshd with this process id a SIGHUP, on which it
// executes itself anew and reads its config. Meanwhile it ignores that signal,
// so HangUp waits until it listens, both before and after.
func (s Server) HangUp(pid int) error {
	var listeners []instance
	if !waitUntil(func() bool {
		listeners = s.listeners()
		return slices.ContainsFunc(listeners, func(in instance) bool { return in.pid == pid })
	}) {
		return fmt.Errorf("process %d is not a listening sshd", pid)
	}
	// This file reads the memory that the process has now, and nothing once that is replaced.
	memory, err := os.Open(procFile(pid, "mem"))
	if err != nil {
		return err
	}
	defer memory.Close()
	replaced := func() bool {
		_, err := memory.ReadAt(make([]byte, 1), 0)
		return errors.Is(err, io.EOF)
	}
	if err := syscall.Kill(pid, syscall.SIGHUP); err != nil {
		return err
	}
	if !waitUntil(func() bool { return replaced() && len(s.listeners()) >= len(listeners) }) {
		return errors.New("it did not come back from the reload")
	}
	return nil
}

// waitUntil waits for a condition, and returns false if it does not come about in time.
func waitUntil(holds func() bool) bool {
	for limit := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			return false
		}
	}
	return true
}

var heapRange = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) .*\[heap\]$`)

// socketActivated reports whether an sshd was handed its sockets. On SIGHUP such
// a one closes them, and then dies for want of them. Its environment tells, but
// sshd has moved that to its heap, and written its title over the copy in /proc.
func socketActivated(pid int) (bool, error) {
	maps, err := os.ReadFile(procFile(pid, "maps"))
	if err != nil {
		return false, err
	}
	memory, err := os.Open(procFile(pid, "mem"))
	if err != nil {
		return false, err
	}
	defer memory.Close()
	for _, m := range heapRange.FindAllStringSubmatch(string(maps), -1) {
		start, _ := strconv.ParseInt(m[1], 16, 64)
		end, _ := strconv.ParseInt(m[2], 16, 64)
		heap := make([]byte, end-start)
		_, err := memory.ReadAt(heap, start)
		found := bytes.Contains(heap, fmt.Appendf(nil, "LISTEN_PID=%d\x00", pid))
		clear(heap) // The host keys are there too.
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// restartService has systemd, which holds the socket meanwhile, restart an sshd.
func restartService(pid int) error {
	const unit = "ssh.service" // Socket activation is a patch of Debian's and Ubuntu's.
	out, _ := exec.Command("systemctl", "show", "--property=MainPID,KillMode", unit).Output()
	// Any other KillMode would end the open connections, the admin's among them.
	if properties := strings.Fields(string(out)); !slices.Contains(properties, fmt.Sprint("MainPID=", pid)) ||
		!slices.Contains(properties, "KillMode=process") {
		return errors.New("it is socket-activated, and a reload would end it")
	}
	if out, err := exec.Command("systemctl", "try-restart", unit).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl try-restart %s: %w: %s", unit, err, bytes.TrimSpace(out))
	}
	return nil
}
