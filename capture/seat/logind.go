package seat

import (
	"io/fs"
	"strings"

	"keyprint/capture/logind"
)

// session is a logind session. Its numbers stay text: they are only compared.
type session struct {
	id, uid, seat, class string
	display              string // Under X11 it is a name such as ":0".
	console              string // On a seat that has consoles it is a name such as "tty7".
}

// sessionsInFront returns the local sessions that get their seats' keys.
func sessionsInFront(root fs.FS) (sessions []session) {
	seats, _ := fs.ReadDir(root, logind.Seats) // There are none without logind.
	for _, seat := range seats {
		if s, ok := sessionInFront(root, seat.Name()); ok {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

func sessionInFront(root fs.FS, name string) (session, bool) {
	seat := logind.Seat(root, name)
	f := logind.Session(root, seat["ACTIVE"])
	s := session{id: seat["ACTIVE"], uid: f["UID"], seat: f["SEAT"], class: f["CLASS"], display: f["DISPLAY"]}
	if seat["CAN_TTY"] != "0" {
		// logind hears of a switch after the keys have begun to go elsewhere.
		s.console = "tty" + f["VTNR"]
		if s.console != read(root, "sys/class/tty/tty0/active") {
			return s, false
		}
	}
	belongsToSeat := s.seat == name && s.uid != "" && s.uid == seat["ACTIVE_UID"]
	return s, belongsToSeat && f["REMOTE"] == "0" && f["STATE"] == "active"
}

// read returns "" for a file that cannot be read.
func read(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name)
	return strings.TrimSuffix(string(content), "\n")
}
