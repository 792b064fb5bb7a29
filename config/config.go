// Package config reads /etc/keyprint/config.toml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"keyprint/account"
	"keyprint/account/trusted"
	"keyprint/scorer"
)

// Path is where logins look for the config.
const Path = "/etc/keyprint/config.toml"

const maxSize = 64 << 10

// Mode says whether the machine acts on its verdicts.
type Mode string

// These are the modes that a config can set.
const (
	Enforce Mode = "enforce"
	Audit   Mode = "audit"
)

// NewPlaces says what becomes of a typing at a place that is not familiar.
type NewPlaces string

// These are the ways to treat a typing at a new place.
const (
	AskFallback NewPlaces = "fallback"
	Score       NewPlaces = "score"
)

// Config holds the machine's settings; config.toml describes each.
type Config struct {
	Mode            Mode
	Strictness      scorer.Strictness
	Budget          int
	RequireReleases []string
	AuditServices   []string
	NewPlaces       NewPlaces
	LongestGrace    time.Duration

	// unknown says that these are the defaults, where the admin may have wanted more.
	unknown bool
}

// Default is the config of a machine without the file.
func Default() Config {
	return Config{Mode: Enforce, Budget: scorer.DefaultBudget, NewPlaces: AskFallback, LongestGrace: time.Hour}
}

// Load reads the config at path. With an error it returns the defaults.
func Load(path string) (Config, error) {
	c, _, err := load(path)
	return c, err
}

// source is the file that a config was read from. It is zero if there is none.
type source struct {
	text []byte
	info fs.FileInfo
}

func load(path string) (c Config, from source, err error) {
	file, err := trusted.Open(path, os.O_RDONLY)
	if _, absent := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && absent != nil {
		// Only a file that is really absent means the defaults. A dangling link is a config that has gone missing.
		return Default(), source{}, nil
	}
	if err != nil {
		return Default(), source{}, err
	}
	defer file.Close()
	if from.info, err = file.Stat(); err == nil {
		from.text, err = trusted.ReadAll(file, maxSize, nil)
	}
	if err != nil {
		return Default(), source{}, err
	}
	if c, err = Parse(string(from.text)); err != nil {
		return Default(), source{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, from, nil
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
	// Libpam also puts a service's name into lower case.
	service = strings.ToLower(service)
	return slices.ContainsFunc(services, func(s string) bool {
		s = strings.ToLower(s)
		return s == service || slices.Contains(Companions[s], service)
	})
}

// Policy is what the config asks of a login through a PAM service.
func (c Config) Policy(service string) account.Policy {
	p := account.Policy{
		Strictness: c.Strictness, Budget: c.Budget, RequireReleases: covers(c.RequireReleases, service),
		ScoreNewPlaces: c.NewPlaces == Score, LongestGrace: c.LongestGrace,
	}
	if c.Mode == Audit {
		p.Audit = account.AuditEverywhere
	} else if covers(c.AuditServices, service) {
		p.Audit = account.AuditHere
	}
	if c.unknown {
		p.Fault = account.ConfigBroken
	}
	return p
}
