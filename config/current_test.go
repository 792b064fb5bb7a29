package config

import (
	"os"
	"path/filepath"
	"testing"

	"keyprint/account"
)

func scratchFiles(t *testing.T) files {
	dir := t.TempDir()
	return files{filepath.Join(dir, "config"), filepath.Join(dir, "kept"), filepath.Join(dir, "audit")}
}

func TestOnlyASoundAuditConfigIsPublishedAsOne(t *testing.T) {
	for text, want := range map[string]int{`mode = "Audit"`: 1, `mode = "audit-only"`: 0, `mode = "enforce"`: 0} {
		f := scratchFiles(t)
		if err := os.WriteFile(f.config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		f.publish()
		if markers, _ := os.ReadDir(f.audit); len(markers) != want {
			t.Errorf("%s: the markers are %v", text, markers)
		}
	}
}

func TestTheLastGoodConfigHolds(t *testing.T) {
	f := scratchFiles(t)
	path, kept := f.config, f.lastGood
	for _, step := range []struct {
		text   string
		broken bool
		want   Mode
	}{
		{`mode = "audit`, true, Enforce},
		{`mode = "audit"`, false, Audit},
		{`mode = "audit"` + "\nbugdet = 2", true, Audit},
		{``, false, Enforce},
		{`mode = audit`, true, Enforce},
	} {
		if err := os.WriteFile(path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		f.publish()
		if c, err := f.current(); c.Mode != step.want || (err != nil) != step.broken || c.Policy("").Fault != "" {
			t.Errorf("%q: %+v, %v", step.text, c, err)
		}
	}
	if err := os.WriteFile(kept, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	if c, _ := f.current(); c.Policy("").Fault != account.ConfigBroken {
		t.Error("with no good config at all, rhythms are still trusted")
	}
}

func TestAServicesSettingCoversItsCompanions(t *testing.T) {
	c := Config{RequireReleases: []string{"SU", "sudo-i"}, AuditServices: []string{"login"}}
	covered := map[string]bool{"su": true, "su-l": true, "sudo-i": true, "sudo": false, "login": false}
	for service, want := range covered {
		if got := c.Policy(service).RequireReleases; got != want {
			t.Errorf("%s requires releases: %v", service, got)
		}
	}
	if c.Policy("remote").Audit != account.AuditHere || c.Policy("su").Audit != account.NoAudit {
		t.Error("the wrong services audit")
	}
}
