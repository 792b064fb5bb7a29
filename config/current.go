package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"keyprint/account/trusted"
)

// files holds the paths of the config and of what Publish writes about it.
type files struct {
	config string
	// lastGood is a copy of the config as it last stood without a fault. There is
	// none while the defaults hold.
	lastGood string
	// audit holds one empty file while the machine audits, for pam/module/user.c.
	// Its name describes the config's file, so any edit of that voids it at once.
	audit string
}

var system = files{Path, "/var/lib/keyprint/config.toml", "/etc/keyprint/audit"}

// Current returns the config that logins go by. While the file is broken, that
// is the last good one, and the error says what to mend.
func Current() (Config, error) { return system.current() }

// Publish notes a sound config as the last good one, and tells the module whether
// it audits. What cannot be written is left out, which only makes logins stricter.
func Publish() { system.publish() }

func (f files) current() (Config, error) {
	c, _, fault := load(f.config)
	if fault == nil {
		return c, nil
	}
	c, _, err := load(f.lastGood)
	c.unknown = err != nil
	return c, errors.Join(fault, err)
}

func (f files) publish() {
	c, from, fault := load(f.config)
	if fault != nil {
		return
	}
	old, _ := os.ReadFile(f.lastGood)
	if !bytes.Equal(old, from.text) {
		f.keepAsLastGood(from.text)
	}
	if c.Mode != Audit {
		_ = os.RemoveAll(f.audit)
		return
	}
	stat := from.info.Sys().(*syscall.Stat_t)
	marker := filepath.Join(f.audit, fmt.Sprintf("%d-%d-%d-%d", stat.Ino, stat.Size, stat.Ctim.Sec, stat.Ctim.Nsec))
	if _, err := os.Lstat(marker); err != nil {
		_ = os.RemoveAll(f.audit)
		_ = os.Mkdir(f.audit, 0o700)
		_ = os.WriteFile(marker, nil, 0o600)
	}
}

// keepAsLastGood leaves no copy if it cannot write this one, since the defaults are safer than a stale config.
func (f files) keepAsLastGood(text []byte) {
	if len(text) == 0 {
		_ = os.Remove(f.lastGood)
	} else if err := trusted.Replace(f.lastGood, text, 0o600); err != nil {
		_ = os.Remove(f.lastGood)
	}
}
