// Package sshd plans keyprint's edits to sshd's config, has sshd check them,
// and reads what is in effect. It changes nothing: its caller writes the edits.
package sshd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Server is an installed sshd.
type Server struct {
	Program string // the sshd that checks configs
	Config  string // its main config file
}

// System is the machine's own sshd.
var System = Server{Program: "/usr/sbin/sshd", Config: "/etc/ssh/sshd_config"}

// Plan is a change to sshd's config. It takes effect when sshd is reloaded.
type Plan struct {
	Edits []Edit   // to be written in this order; none if there is nothing to do
	Notes []string // consequences that the admin should read
}

// Edit is the new content of one file.
type Edit struct {
	Path   string
	Before []byte // nil for a new file, whose mode should be 0644
	After  []byte
}

// Installed reports whether the server is there at all.
func (s Server) Installed() bool {
	_, err := os.Stat(s.Program)
	return err == nil
}

// keyprint's two files. Each can be added or removed without the other.
const (
	promptsFile = "00-keyprint.conf"
	gateFile    = "00-keyprint-gate.conf"
)

func (s Server) owns(path string) bool {
	name := filepath.Base(path)
	return name == promptsFile || name == gateFile
}

// place returns the edits that make sshd read content before anything of the
// admin's, since the first value wins. Content always gets a file of its own:
// a Match block ends with its file, but would run on in the main one.
func (s Server) place(name, content string) ([]Edit, error) {
	main, err := os.ReadFile(s.Config)
	if err != nil {
		return nil, fmt.Errorf("read sshd's config: %w", err)
	}
	path, reached := s.locate(name, string(main))
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var edits []Edit
	if string(before) != content {
		edits = append(edits, Edit{path, before, []byte(content)})
	}
	if !reached {
		edits = append(edits, Edit{s.Config, main, slices.Concat([]byte(includeLine(path)), main)})
	}
	return edits, nil
}

func includeLine(path string) string { return `Include "` + path + "\"\n" }

// places returns where one of keyprint's files may be: beside the main config,
// or in its directory of drop-ins.
func (s Server) places(name string) (beside, dropIn string) {
	return filepath.Join(filepath.Dir(s.Config), name), filepath.Join(s.Config+".d", name)
}

// locate chooses where one of keyprint's files goes, and reports whether the
// main config already reaches it before any setting of the admin's.
func (s Server) locate(name, main string) (path string, reached bool) {
	beside, dropIn := s.places(name)
	for line := range strings.Lines(main) {
		keyword, value := splitLine(line)
		if keyword == "" {
			continue
		}
		patterns := s.patterns(value)
		if keyword != "include" || len(patterns) == 0 {
			break
		}
		if patterns[0] == beside {
			return beside, true
		}
		if s.owns(patterns[0]) {
			continue
		}
		matches, _ := filepath.Match(patterns[0], dropIn)
		_, noDir := os.Stat(filepath.Dir(dropIn))
		others := s.included(value)
		if matches && noDir == nil && (len(others) == 0 || others[0] > dropIn) {
			return dropIn, true
		}
		break
	}
	return beside, false
}

// settings is what sshd -T prints: each keyword's values.
type settings map[string][]string

func (e settings) get(keyword string) string { return strings.Join(e[keyword], " ") }

// effective asks sshd what a config means: for a user who connects from this
// machine, or outside any Match if user is "".
func (s Server) effective(config, user string) (settings, error) {
	// sshd's NSS look-ups may wait for a directory server that is down.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.Program, "-T", "-f", config) // -T makes every check of -t
	if user != "" {
		cmd.Args = append(cmd.Args, "-C", "user="+user+",host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=22")
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("sshd -T: %w: %s; start sshd, or mend its config until `sshd -t` passes",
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

// try has sshd read the config as it would be with content in place.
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
