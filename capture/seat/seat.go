package seat

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"keyprint/capture/logind"
)

// Seat guards the keyboards for one prompt. It is a capture.Seat.
type Seat struct {
	root fs.FS
	// owns reports whether the prompt belongs to a session.
	owns func(session) bool
	// name is the seat on which the prompt was first found, or "".
	name    string
	resumes bool
}

// OfProcess returns the seat of a program that prompts in a terminal. It looks
// at the process now, and at the sessions whenever it is asked.
func OfProcess(pid int) *Seat { return ofProcess(os.DirFS("/"), pid) }

func ofProcess(root fs.FS, pid int) *Seat {
	p := readProcess(root, pid)
	return &Seat{root: root, owns: func(s session) bool {
		return (p.uid == s.uid || p.uid == rootUID) && (p.inSession(s) || p.underManagerOf(s.uid))
	}}
}

// InFront reports whether the keys of exactly one seat go to the prompt's session.
func (s *Seat) InFront() bool {
	_, ok := s.Session()
	return ok
}

// Session returns logind's id for the prompt's session, if that is in front.
func (s *Seat) Session() (id string, inFront bool) {
	own := slices.DeleteFunc(sessionsInFront(s.root), func(front session) bool { return !s.owns(front) })
	if len(own) != 1 {
		return "", false
	}
	s.name = cmp.Or(s.name, own[0].seat)
	return own[0].id, s.name == own[0].seat // The keyboards that are open belong to the first seat.
}

// Has reports whether udev gave a device, such as /sys/class/input/event3, to
// the seat that InFront found.
func (s *Seat) Has(device string) bool {
	number := read(s.root, path.Join(strings.TrimPrefix(device, "/"), "dev"))
	properties := logind.ReadFields(s.root, "run/udev/data/c"+number)
	if properties["E:ID_INPUT"] != "1" { // udev has not yet given the device a seat.
		return false
	}
	if name, placed := properties["E:ID_SEAT"]; placed {
		return name == s.name
	}
	return s.name == "seat0"
}
