package trusted

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/renameio/v2"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if string(got) != content || info.Mode() != mode {
		t.Errorf("%s holds %q with mode %v, want %q with mode %v", path, got, info.Mode(), content, mode)
	}
}

func TestReplaceSetsTheModeAndEditKeepsIt(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	path := filepath.Join(t.TempDir(), "file")
	must(t, Edit(path, []byte("one"), 0o644))
	expectFile(t, path, "one", 0o644)
	must(t, Replace(path, []byte("two"), 0o640))
	expectFile(t, path, "two", 0o640)
	must(t, Edit(path, []byte("three"), 0o666))
	expectFile(t, path, "three", 0o640)
}

func TestReplaceFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, Replace(target, []byte("kept"), 0o600))
	must(t, os.Symlink(target, link))
	must(t, Replace(link, []byte("new"), 0o600))
	expectFile(t, target, "kept", 0o600)
	expectFile(t, link, "new", 0o600)
}

func TestAFailedReplaceLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "directory")
	must(t, os.Mkdir(path, 0o700))
	if Replace(path, []byte("text"), 0o600) == nil {
		t.Error("a directory was replaced")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestRemovePendingRemovesOnlyTemporaryFiles(t *testing.T) {
	dir := t.TempDir()
	kept := filepath.Join(dir, ".sshd.20240101")
	must(t, Replace(kept, []byte("a backup"), 0o600))
	pending, err := renameio.NewPendingFile(filepath.Join(dir, "sshd"), renameio.WithTempDir(dir))
	must(t, err)
	must(t, pending.Close())
	RemovePending(dir)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
	expectFile(t, kept, "a backup", 0o600)
}
