package install

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyALoginsStackTellsLogindOfSessions(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"common-session", "session optional pam_systemd.so\n", true},
		{"postlogin", "-session optional /lib/security/pam_elogind.so\n", true},
		{"common-session", "session required pam_unix.so\n#session optional pam_systemd.so\n", false},
		{"runuser-l", "-session optional pam_systemd.so\n", false},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, c.name), []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := tellsLogind(filepath.Join(dir, "missing"), dir); got != c.want {
			t.Errorf("%s with %q: %t", c.name, c.text, got)
		}
	}
}
