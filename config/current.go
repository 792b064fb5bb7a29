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
	if !bytes.Equal(old, from.text) && (len(from.text) == 0 || trusted.Replace(f.lastGood, from.text, 0o600) != nil) {
		// The defaults are safer than a stale copy.
		_ = os.Remove(f.lastGood)
	}
	if c.Mode != Audit {
		_ = os.RemoveAll(f.audit)
		return
	}
	stat := from.info.Sys().(*syscall.Stat_t)
	marker := filepath.Join(f.audit, fmt.Sprintf("%d-%d-%d-%d", stat.Ino, stat.Size, stat.Ctim.Sec, stat.Ctim.Nsec))
	if _, err := os.Lstat(marker); err != nil {
		_, _, _ = os.RemoveAll(f.audit), os.Mkdir(f.audit, 0o700), os.WriteFile(marker, nil, 0o600)
	}
}
