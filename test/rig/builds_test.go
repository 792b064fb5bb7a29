package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestInputsAreTheCodeAndNoDoc(t *testing.T) {
	t.Parallel()
	out, err := makeCommand(Repo(t), "inputs").Output()
	check(t, err)
	files := strings.Split(string(out), "\n")[1:]
	for _, want := range []string{
		"Makefile", "go.sum", "pam/module/module.c", "config/config.toml", "install/packaging/etc-files.sh",
	} {
		if !slices.Contains(files, want) {
			t.Errorf("an edit to %s would not be tested", want)
		}
	}
	for _, file := range files {
		if strings.HasSuffix(file, ".md") || strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/man/") {
			t.Errorf("an edit to %s voids every cached result", file)
		}
	}
}

func TestABuildIsMadeOncePerKey(t *testing.T) {
	t.Parallel()
	s, source, made := shelf(filepath.Join(t.TempDir(), "shelf")), "a", 0
	get := func(editedMeanwhile string) string {
		dir, err := findOrMake(
			"repo",
			s,
			func(string) (string, error) { return source, nil },
			func(_, out string) error {
				made++
				source += editedMeanwhile
				return os.WriteFile(filepath.Join(out, "from"), []byte(source), 0o600)
			},
		)
		check(t, err)
		from, err := os.ReadFile(filepath.Join(dir, "from"))
		check(t, err)
		return string(from)
	}
	get(" edited")
	for _, source = range []string{"a", "b", "a", "b"} {
		if got := get(""); got != source {
			t.Errorf("source %q was given the build of %q", source, got)
		}
	}
	if made != 3 {
		t.Errorf("%d builds were made, want 3", made)
	}
}

func TestAShelfKeepsTheRecentAndTheBorrowed(t *testing.T) {
	t.Parallel()
	s := shelf(t.TempDir())
	path := func(age int) string { return filepath.Join(string(s), fmt.Sprint(age)) }
	const borrowed = 2*shelfRoom - 1
	for age := range 2 * shelfRoom {
		check(t, os.Mkdir(path(age), 0o700))
		if age == borrowed {
			_, err := s.borrow(fmt.Sprint(age))
			check(t, err)
		}
		check(t, os.Chtimes(path(age), time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	check(t, s.makeRoom())
	for age := range 2 * shelfRoom {
		if _, err := os.Stat(path(age)); (err == nil) != (age < shelfRoom || age == borrowed) {
			t.Errorf("the build of %d hours ago: %v", age, err)
		}
	}
}

func TestACopyWithoutHistorySaysWhatItLacks(t *testing.T) {
	t.Parallel()
	err := Releases[0].makeDeb(t.TempDir(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "commit 8d330a2") {
		t.Errorf("got %v", err)
	}
}
