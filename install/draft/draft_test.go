package draft

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChangesApplyAndReverse(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, "etc", name) }
	must(t, os.Mkdir(at(""), 0o755))
	must(t, os.WriteFile(at("target"), []byte("old\n"), 0o640))
	must(t, os.WriteFile(at("gone"), []byte("gone\n"), 0o644))
	must(t, os.Symlink("target", at("link")))

	d := New(os.DirFS(root))
	must(t, d.Set("/etc/link", Text("new\n")))
	must(t, d.Set("/etc/gone", Content{}))
	must(t, d.Set("/etc/made", Text("")))
	want := []string{"/etc/link", "/etc/made", "/etc/target"}
	if got, _ := d.List("/etc"); !slices.Equal(got, want) {
		t.Errorf("the draft lists %v", got)
	}
	if diff := d.Changes()[0].Diff(); !strings.HasSuffix(diff, "-old\n+new\n") {
		t.Errorf("diff:\n%s", diff)
	}
	for _, c := range d.Changes() {
		must(t, c.Apply(root))
		must(t, c.Apply(root))
	}
	disk := New(os.DirFS(root))
	target, _ := disk.Read("/etc/target")
	info, err := os.Stat(at("target"))
	must(t, err)
	got, _ := disk.List("/etc")
	if !slices.Equal(got, want) || target.Text != "new\n" || info.Mode() != 0o640 ||
		disk.Resolve("/etc/link") != "/etc/target" {
		t.Errorf("on disk: %v, %q, mode %v", got, target.Text, info.Mode())
	}
	for _, c := range d.Changes() {
		must(t, c.Reversed().Apply(root))
		if now, _ := disk.Read(c.Path); now != c.Before {
			t.Errorf("%s is %v", c.Path, now)
		}
	}
}

func TestApplyKeepsAnEditMadeMeanwhile(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "f"), []byte("theirs"), 0o644))
	err := Change{Path: "/f", Before: Text("old"), After: Text("ours")}.Apply(root)
	if now, _ := New(os.DirFS(root)).Read("/f"); err == nil || now.Text != "theirs" {
		t.Errorf("got %q, %v", now.Text, err)
	}
}

func TestReadDoesNotWaitForAFIFO(t *testing.T) {
	root := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(root, "f"), 0o600))
	if _, err := New(os.DirFS(root)).Read("/f"); err == nil {
		t.Error("it was read")
	}
}
