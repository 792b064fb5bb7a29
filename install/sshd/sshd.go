package sshd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"keyprint/pam/host/sshdconfig"
)

// Server is an installed sshd.
type Server struct {
	Program string // Program is the sshd that checks configs.
	Config  string // Config is its main config file.
}

// System is the machine's own sshd.
var System = Server{Program: "/usr/sbin/sshd", Config: sshdconfig.Path}

// Installed reports whether the server is there at all.
func (s Server) Installed() bool {
	_, err := os.Stat(s.Program)
	return err == nil
}

// settings is what sshd -T prints: each keyword's values.
type settings map[string][]string

func (e settings) get(keyword string) string { return strings.Join(e[keyword], " ") }

// privsepDir must exist for sshd to check a config. systemd makes it only when
// the service starts, which on a socket is at the first connection.
const privsepDir = "/run/sshd"

// anyUser is for questions whose answer does not depend on the user.
const anyUser = "nobody"

// effective asks sshd what a config on disk means for a user who connects from
// this machine.
func (s Server) effective(config, user string) (settings, error) {
	if !s.Installed() {
		return nil, fmt.Errorf("there is no %s; install the OpenSSH server first", s.Program)
	}
	_ = os.Mkdir(privsepDir, 0o755) // If it is needed and missing, sshd says so.
	// sshd's NSS look-ups may wait for a directory server that is down.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	// -T makes every check of -t. Without -C, it fails on any "Match LocalPort".
	cmd := exec.CommandContext(ctx, s.Program, "-T", "-f", config,
		"-C", "user="+user+",host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=22")
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf(`sshd -T: %w: %s; mend its config until "sshd -t" passes`,
			err, strings.TrimSpace(complaint.String()))
	}
	e := settings{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		keyword = strings.ToLower(keyword)
		e[keyword] = append(e[keyword], value)
	}
	return e, nil
}

// try returns the settings that a user would get if content stood before the main config.
func (s Server) try(content, user string) (settings, error) {
	dir, err := os.MkdirTemp("", "keyprint-sshd")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ours, main := filepath.Join(dir, "keyprint.conf"), filepath.Join(dir, "sshd_config")
	err = errors.Join(
		os.WriteFile(ours, []byte(content), 0o600),
		os.WriteFile(main, []byte(includeLine(ours)+includeLine(s.Config)), 0o600))
	if err != nil {
		return nil, err
	}
	return s.effective(main, user)
}
