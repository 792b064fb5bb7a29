// Package layout tests the rules of docs/architecture.md about what imports what.
package layout

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	top    = "../.."
	module = "keyprint/"
)

// pkg is a part of what `go list` says of a package.
type pkg struct {
	ImportPath                         string
	Imports, TestImports, XTestImports []string
}

func list(t *testing.T, args ...string) (packages []pkg) {
	t.Helper()
	lookAtSources(t)
	cmd := exec.Command(
		"go",
		append([]string{"list", "-json=ImportPath,Imports,TestImports,XTestImports", "-tags=slow"}, args...)...)
	cmd.Dir, cmd.Stderr = top, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var p pkg
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 {
		t.Fatalf("go list %q found nothing", args)
	}
	return packages
}

// `go test` reuses a result until something that the test itself has looked at
// changes, and it cannot see what `go list` reads.
func lookAtSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".git", "build", "dist"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func within(path string, trees ...string) bool {
	if path == "net/url" || path == "net/netip" {
		return false // These two packages only parse and print.
	}
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(path+"/", tree+"/") })
}

func TestTopLevelFoldersFormNoCycle(t *testing.T) {
	folder := func(path string) string { return strings.Split(path, "/")[1] }
	// imports[a][b] is an example of folder a importing folder b.
	imports := map[string]map[string]string{}
	for _, p := range list(t, "./...") {
		from := folder(p.ImportPath)
		if imports[from] == nil {
			imports[from] = map[string]string{}
		}
		for _, path := range slices.Concat(p.Imports, p.TestImports, p.XTestImports) {
			if strings.HasPrefix(path, module) && folder(path) != from {
				imports[from][folder(path)] = p.ImportPath + " imports " + path
			}
		}
	}
	var follow func(folders, examples []string)
	follow = func(folders, examples []string) {
		for next, example := range imports[folders[len(folders)-1]] {
			switch examples := append(slices.Clip(examples), example); {
			case next == folders[0]:
				t.Errorf(
					"%s form a cycle (tests count):\n%s",
					strings.Join(folders, ", "),
					strings.Join(examples, "\n"),
				)
			// Each cycle is reported once, from its first folder in the alphabet.
			case next > folders[0] && !slices.Contains(folders, next):
				follow(append(slices.Clip(folders), next), examples)
			}
		}
	}
	for start := range imports {
		follow([]string{start}, nil)
	}
}

// The standard library's own imports are not followed: fmt and time import os or syscall.
func TestTheRulesImportNoIO(t *testing.T) {
	io := []string{
		"C",
		"database",
		"io/ioutil",
		"log",
		"net",
		"os",
		"path/filepath",
		"syscall",
		"golang.org/x/sys",
		"golang.org/x/term",
	}
	for _, p := range list(t, "-deps", "./account", "./scorer") {
		for _, path := range p.Imports {
			if strings.HasPrefix(p.ImportPath, module) && within(path, io...) {
				t.Errorf("%s imports %s, but account, scorer and what they import must be pure", p.ImportPath, path)
			}
		}
	}
}

func TestRootsCommandLinksNoEvaluation(t *testing.T) {
	for _, p := range list(t, "-deps", "./cmd/keyprint") {
		if within(p.ImportPath, "gonum.org", module+"eval") {
			t.Errorf("keyprint links %s, which belongs in keyprint-eval", p.ImportPath)
		}
	}
}

func TestTheWorkerLinksOnlyWhatALoginNeeds(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0") // The Makefile builds the worker without cgo too.
	unwanted := []string{
		"net", "database", "github.com/jackc", "github.com/spf13", "gonum.org", "testing",
		module + "account/fleet/postgres", module + "admin", module + "eval", module + "install", module + "test",
	}
	for _, p := range list(t, "-deps", "./cmd/keyprint-worker") {
		for _, path := range p.Imports {
			if within(path, unwanted...) && !within(p.ImportPath, unwanted...) {
				t.Errorf("the worker links %s, through %s", path, p.ImportPath)
			}
		}
	}
}
