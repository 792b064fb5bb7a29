package sshclient

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"keyprint/capture/screen"
)

// KeyFile is where the device's key is kept, under [os.UserConfigDir]. It holds
// the seed of an Ed25519 key, as one line of hexadecimal digits.
const KeyFile = "keyprint/device-key"

// deviceKey returns this device's key, which it makes on first use, or nil. It
// tells the user whenever the server will not know the device.
func deviceKey(tty io.Writer) ed25519.PrivateKey {
	tell := func(text string) {
		_, _ = io.WriteString(tty, "keyprint-ssh: "+screen.Inert(text)+"\r\n") // The login goes on without it.
	}
	key, madeAt, err := loadOrMakeKey()
	if err != nil {
		tell("this device has no key, so the server may ask for a code: " + err.Error())
	} else if madeAt != "" {
		tell("made a key for this device in " + madeAt)
		tell("a server may ask for a code when it first sees this device")
	}
	return key
}

// loadOrMakeKey also returns the key's path if there was no key before.
func loadOrMakeKey() (key ed25519.PrivateKey, madeAt string, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(dir, KeyFile)
	if key, err = readKey(path); !errors.Is(err, fs.ErrNotExist) {
		return key, "", err
	}
	if err := makeKey(path); err != nil {
		return nil, "", err
	}
	key, err = readKey(path)
	return key, path, err
}

func readKey(path string) (ed25519.PrivateKey, error) {
	if err := checkPrivate(path); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	seed, err := hex.AppendDecode(nil, bytes.TrimSpace(text))
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s is damaged; delete it, and a new key will be made", path)
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// makeKey writes the key under another name and then links it into place. A link
// replaces nothing, so two clients that start at once end up with one whole key.
func makeKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := createPrivate(path + "." + rand.Text())
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // A file that stays behind is private too.
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // It never fails.
	_, err = fmt.Fprintf(file, "%x\n", seed)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
