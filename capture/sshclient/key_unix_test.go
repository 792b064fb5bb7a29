//go:build unix

package sshclient

import (
	"crypto/ed25519"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// newDevice gives the test an empty config directory, and returns the key's path.
func newDevice(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	dir, err := os.UserConfigDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, KeyFile)
}

func TestKeyIsMadeOnceAndKeptPrivate(t *testing.T) {
	path := newDevice(t)
	var first, second strings.Builder
	made, read := deviceKey(&first), deviceKey(&second)
	if made == nil || !made.Equal(read) {
		t.Fatal("the key changed")
	}
	if !strings.Contains(first.String(), "made a key for this device in "+path) || second.Len() > 0 {
		t.Errorf("the user was told %q, and then %q", &first, &second)
	}
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestClientsThatStartAtOnceShareOneKey(t *testing.T) {
	path := newDevice(t)
	keys := make([]ed25519.PrivateKey, 16)
	var clients sync.WaitGroup
	for i := range keys {
		clients.Go(func() { keys[i] = deviceKey(io.Discard) })
	}
	clients.Wait()
	for i, key := range keys {
		if key == nil || !key.Equal(keys[0]) {
			t.Errorf("client %d has another key", i)
		}
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestClientSaysWhyItHasNoKey(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"is damaged":             func(path string) error { return os.WriteFile(path, []byte("abcd\n"), 0o600) },
		"is open to other users": func(path string) error { return os.Chmod(path, 0o640) },
		"not a directory":        func(path string) error { return os.Setenv("HOME", path) },
		"$HOME":                  func(string) error { return os.Setenv("HOME", "") },
	} {
		path := newDevice(t)
		deviceKey(io.Discard)
		if err := spoil(path); err != nil {
			t.Fatal(err)
		}
		var told strings.Builder
		key := deviceKey(&told)
		if key != nil || !strings.Contains(told.String(), want) || !strings.Contains(told.String(), "ask for a code") {
			t.Errorf("%s: the user was told %q", want, &told)
		}
	}
}
