package rig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// Release is an earlier release, whose package is built from git history.
type Release struct {
	Version string
	commit  string
	deb     build
}

// Releases are all the earlier ones, oldest first.
var Releases = []*Release{
	{Version: "0.1.0", commit: "8d330a206ad0e7d5f11a1e7244bf46d015ae6003"},
	{Version: "0.2.0", commit: "0c715d6701a4b67b194a6e396363653015acf906"},
}

// A recipe makes something from the source tree repo, in the empty directory out.
type recipe func(repo, out string) error

// build is the result of a recipe, which this process looks for once.
type build struct {
	once sync.Once
	dir  string
	err  error
}

var stage, deb build

// Stage returns the tree that `make install DESTDIR=...` writes for the current
// source, less the docs. It is shared through the cache: never write to it.
func Stage(t T) string {
	t.Helper()
	return stage.get(t, "stage", fingerprint, func(repo, out string) error {
		return runMake(repo, "install-programs", "install-data", "PREFIX=/usr/local", "DESTDIR="+out)
	})
}

// Deb returns the path of the .deb of the current source. Its docs may be stale.
func Deb(t T) string {
	t.Helper()
	return filepath.Join(deb.get(t, "deb", fingerprint, makeDeb), "keyprint.deb")
}

// Deb returns the path of the release's .deb.
func (r *Release) Deb(t T) string {
	t.Helper()
	commit := func(string) (string, error) { return r.commit, nil }
	return filepath.Join(r.deb.get(t, "release-"+r.Version, commit, r.makeDeb), "keyprint.deb")
}

func makeDeb(repo, out string) error {
	scratch := filepath.Join(out, "build")
	if err := runMake(repo, "deb", "BUILD="+scratch, "DIST="+scratch); err != nil {
		return err
	}
	return run(exec.Command("sh", "-ec", `mv "$1"/*.deb "$2/keyprint.deb"; rm -r "$1"`, "sh", scratch, out))
}

func (r *Release) makeDeb(repo, out string) error {
	source := filepath.Join(out, "source")
	// Tests run as root, in a clone that may be someone else's.
	archive := exec.Command("git", "-c", "safe.directory="+repo, "-C", repo,
		"archive", "--prefix=source/", "-o", source+".tar", r.commit)
	if err := run(archive); err != nil {
		return fmt.Errorf("release %s is built from commit %.7s, which this copy lacks: "+
			"use a full git clone, or run `git fetch --unshallow`\n%w", r.Version, r.commit, err)
	}
	if err := run(exec.Command("tar", "-C", out, "-xf", source+".tar")); err != nil {
		return err
	}
	return errors.Join(makeDeb(source, out), os.RemoveAll(source), os.Remove(source+".tar"))
}

// get returns the cached result of the recipe, and follows the recipe if there
// is none for the source's present key.
func (b *build) get(t T, kind string, key func(repo string) (string, error), recipe recipe) string {
	t.Helper()
	needRoot(t)
	repo, shelf := Repo(t), shelf(filepath.Join(cacheDir(t), "builds", kind))
	b.once.Do(func() { b.dir, b.err = findOrMake(repo, shelf, key, recipe) })
	check(t, b.err)
	return b.dir
}

func findOrMake(repo string, s shelf, key func(repo string) (string, error), recipe recipe) (string, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	// Test binaries run in parallel, and those of one source tree share its build directory.
	building, err := lock(fmt.Sprintf("%s-%.6x.lock", s, sha256.Sum256([]byte(repo))), syscall.LOCK_EX)
	if err != nil {
		return "", err
	}
	defer building.Close()
	name, err := key(repo)
	if err != nil {
		return "", err
	}
	if dir, err := s.borrow(name); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	draft, err := s.draft()
	if err != nil {
		return "", err
	}
	if err := recipe(repo, draft); err != nil {
		return "", errors.Join(err, os.RemoveAll(draft))
	}
	// A build of files that were edited meanwhile must not pass for that of their old content.
	if now, err := key(repo); err != nil || now != name {
		return draft, err
	}
	return s.publish(draft, name)
}

// fingerprint names the content of the files that the programs are made from.
//
// `go test` reuses a result until something that the test process itself has
// looked at changes. So this reads those files, and nothing else: an edit to a
// doc or to another package's tests voids no result.
func fingerprint(repo string) (string, error) {
	inputs, err := makeCommand(repo, "inputs").Output()
	if err != nil {
		return "", fmt.Errorf("make inputs: %w", err)
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%s\n%s", runtime.Version(), inputs)
	_, files, _ := strings.Cut(string(inputs), "\n")
	for file := range strings.FieldsSeq(files) {
		content, err := os.ReadFile(filepath.Join(repo, file))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%x", sha256.Sum256(content))
		// A folder's date is how `go test` learns of a new file in it.
		if dir := filepath.Dir(file); dir != "." {
			if _, err := os.Stat(filepath.Join(repo, dir)); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%.10x", sum.Sum(nil)), nil
}

func makeCommand(repo string, args ...string) *exec.Cmd {
	cmd := exec.Command("make", append([]string{"--no-print-directory", "-C", repo}, args...)...)
	cmd.Env = append(os.Environ(), "MAKEFLAGS=")
	return cmd
}

func runMake(repo string, args ...string) error { return run(makeCommand(repo, args...)) }
