// Package logind reads the files in which systemd-logind and udev keep their
// state. Only root can write them. They are no stable interface, so a caller must
// trust nothing when a field is missing.
package logind

import (
	"io/fs"
	"strings"
)

// These directories hold a file for each session and for each seat.
const (
	Sessions = "run/systemd/sessions"
	Seats    = "run/systemd/seats"
)

// Fields are the NAME=value lines of a file.
type Fields map[string]string

// Session returns the fields of the session with this id.
//
// A session's owner chooses its DISPLAY, which logind writes unescaped. So the
// owner can add a field that logind did not write, but cannot change one that it did.
func Session(root fs.FS, id string) Fields { return ReadFields(root, Sessions+"/"+id) }

// Seat returns the fields of a seat, such as "seat0".
func Seat(root fs.FS, name string) Fields { return ReadFields(root, Seats+"/"+name) }

// ReadFields returns no fields if the file cannot be read, or if a name comes twice.
func ReadFields(root fs.FS, name string) Fields {
	content, _ := fs.ReadFile(root, name)
	all := Fields{}
	for line := range strings.SplitSeq(string(content), "\n") {
		if key, value, ok := strings.Cut(line, "="); ok {
			if _, twice := all[key]; twice {
				return nil
			}
			all[key] = value
		}
	}
	return all
}
