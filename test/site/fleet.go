package site

import (
	"strings"

	"keyprint/test/rig"
)

// Keyprint returns a keyprint command, which uses the machine's own role.
func Keyprint(args ...string) rig.Cmd { return rig.Command(append([]string{"keyprint"}, args...)...) }

// AsAdmin returns a keyprint command that uses the admin's role.
func AsAdmin(args ...string) rig.Cmd {
	return Keyprint(args...).WithEnv("KEYPRINT_ADMIN_URL=" + AdminURLAt(Address))
}

// JoinWith returns the command that joins a fleet.
func JoinWith(url string) rig.Cmd {
	return Keyprint("fleet", "join", "--yes", "--json", "-").WithStdin(url + "\n")
}

// Add makes the fleet's tables, if it has none, and the machine's role, and
// returns the role's connection string.
func (m *Machine) Add() (url string) {
	m.Must(AsAdmin("fleet", "init"))
	return strings.TrimSpace(m.Must(AsAdmin("fleet", "add", m.Name)))
}

// Join adds the machine and joins it, and returns its connection string.
func (m *Machine) Join() (url string) {
	url = m.Add()
	m.Must(JoinWith(url))
	return url
}

// Sync does at once what the machine's agent does every few seconds, and starts it if it is dead.
func (m *Machine) Sync() { m.Must(Keyprint("fleet", "sync")) }
