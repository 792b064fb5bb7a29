//go:build slow

package packages

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"keyprint/test/rig"
)

// scratch holds the builds that the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "keyprint-packages-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// nextVersion labels the package that the tests upgrade to.
const nextVersion = "99.0.0"

// smallRoot lacks pamtester, so that the Containerfile has to install it.
var smallRoot = []string{"mount", "passwd", "rpm", "sudo"}

var built struct {
	once sync.Once
	err  error
}

// artefact returns the one file that matches pattern, under "dist" for this
// release's packages, "next" for the upgrade, or "build" for the staged trees.
func artefact(t *testing.T, pattern string) string {
	t.Helper()
	repo := rig.Repo(t)
	built.once.Do(func() {
		_, built.err = output(exec.Command("sh", "-ec", `
			make -C "$1" packages BUILD="$2/build" DIST="$2/next" RELEASE="$3 2027-01-02"
			make -C "$1" packages BUILD="$2/build" DIST="$2/dist"`,
			"sh", repo, scratch, nextVersion))
	})
	if built.err != nil {
		t.Fatal(built.err)
	}
	return only(t, filepath.Join(scratch, pattern))
}

// only returns the one path that matches a pattern.
func only(t *testing.T, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(pattern)
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s matches %q (%v), want one file", pattern, matches, err)
	}
	return matches[0]
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Env = append(cmd.Environ(), "MAKEFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), err
}

// sh runs a script on the real machine and returns what it printed. It must succeed.
func sh(t *testing.T, script string, args ...string) string {
	t.Helper()
	out, err := output(exec.Command("sh", rig.Shell(script, args...).Args[1:]...))
	if err != nil {
		t.Fatal(err)
	}
	return out
}
