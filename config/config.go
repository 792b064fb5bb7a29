// Package config reads /etc/keyprint/config.toml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"keyprint/account"
	"keyprint/account/trusted"
	"keyprint/scorer"
)

// Path is where logins look for the config.
const Path = "/etc/keyprint/config.toml"

const maxSize = 64 << 10

// Mode says whether the machine acts on its verdicts.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Audit   Mode = "audit"
)

// Config holds the machine's settings; config.toml describes each.
type Config struct {
	Mode            Mode
	Strictness      scorer.Strictness
	Budget          int
	RequireReleases []string
	AuditServices   []string

	// unknown says that these are the defaults, where the admin may have wanted more.
	unknown bool
}

// Default is the config of a machine without the file.
func Default() Config { return Config{Mode: Enforce, Budget: scorer.DefaultBudget} }

// Load reads the config at path. With an error it returns the defaults.
func Load(path string) (Config, error) {
	c, _, err := load(path)
	return c, err
}

func load(path string) (c Config, text []byte, err error) {
	file, err := trusted.Open(path, os.O_RDONLY)
	if _, absent := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && absent != nil {
		return Default(), nil, nil // but a dangling link is a config gone missing
	}
	if err != nil {
		return Default(), nil, err
	}
	defer file.Close()
	if text, err = trusted.ReadAll(file, maxSize, nil); err != nil {
		return Default(), nil, err
	}
	if c, err = Parse(string(text)); err != nil {
		return Default(), nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, text, nil
}

// Companions are the other PAM services that a program uses, by its main one.
// What is set for a service holds for its companions.
var Companions = map[string][]string{
	"login":        {"remote"},
	"su":           {"su-l"},
	"sudo":         {"sudo-i"},
	"gdm-password": {"gdm-smartcard", "gdm-switchable-auth"},
}

// Services returns every PAM service that the config names.
func (c Config) Services() []string { return slices.Concat(c.RequireReleases, c.AuditServices) }

func covers(services []string, service string) bool {
	service = strings.ToLower(service) // as libpam does
	return slices.ContainsFunc(services, func(s string) bool {
		s = strings.ToLower(s)
		return s == service || slices.Contains(Companions[s], service)
	})
}

// Policy is what the config asks of a login through a PAM service.
func (c Config) Policy(service string) account.Policy {
	p := account.Policy{Strictness: c.Strictness, Budget: c.Budget, RequireReleases: covers(c.RequireReleases, service)}
	if c.Mode == Audit {
		p.Audit = account.AuditMachine
	} else if covers(c.AuditServices, service) {
		p.Audit = account.AuditService
	}
	if c.unknown {
		p.Fault = account.ConfigBroken
	}
	return p
}
