package rig

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"keyprint/account"
	"keyprint/capture"
	"keyprint/capture/sshclient"
)

// Device gives a user's keyprint-ssh a device key, and returns its place for
// [System.Seed]. The key depends on the user's name alone.
func (s *System) Device(user string) account.Place {
	s.t.Helper()
	seed := sha256.Sum256([]byte(user))
	const plant = `umask 077; mkdir -p "$(dirname ~/.config/"$1")"; echo "$2" >~/.config/"$1"`
	s.Must(Shell(plant, sshclient.KeyFile, fmt.Sprintf("%x", seed)).As(user))
	return account.DevicePlace(capture.Fingerprint(ed25519.NewKeyFromSeed(seed[:]).Public().(ed25519.PublicKey)))
}
