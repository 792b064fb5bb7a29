package seat

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"keyprint/capture/logind"
)

// IsGreeter reports whether a PAM service is that of a graphical login whose
// keys can be timed: one that runs as root, and asks before the keys are typed.
// gdm's also unlocks GNOME.
func IsGreeter(service string) bool {
	return service == "gdm-password" || service == "gdm-switchable-auth" || service == "lightdm"
}

// Greeter is what a display manager has told PAM about one prompt.
type Greeter struct {
	Service, TTY, RHost string
	// Seat is XDG_SEAT, which gdm sets and lightdm does not.
	Seat string
	// UID is the user who is asked for a password.
	UID uint32
}

// OfGreeter returns the seat of the display manager's process pid.
func OfGreeter(pid int, g Greeter) *Seat { return ofGreeter(os.DirFS("/"), pid, g) }

func ofGreeter(root fs.FS, pid int, g Greeter) *Seat {
	p, user := readProcess(root, pid), fmt.Sprint(g.UID)
	// Any session can have gdm check a password for it, as a lock screen does.
	// Such a prompt is not the greeter's, even where it runs in gdm's own unit.
	environment := read(root, fmt.Sprintf("proc/%d/environ", pid))
	fresh := environment != "" && !strings.Contains(environment, "GDM_SESSION_FOR_REAUTH=")
	seat := &Seat{root: root}
	seat.owns = func(s session) bool {
		switch {
		case !IsGreeter(g.Service) || p.uid != rootUID || g.RHost != "" || !g.isOn(s):
			return false
		case s.class == "greeter" && p.inAnySessionOf(user):
			seat.resumes = true
			return !hasOtherPrompt(root, pid)
		case s.class == "greeter":
			return p.isSystemService() && fresh
		default:
			return s.uid == user && p.inSession(s)
		}
	}
	return seat
}

// Resumes reports whether the prompt has run in a session behind the greeter.
// Nothing proves that such a prompt is the one on the screen.
func (s *Seat) Resumes() bool { return s.resumes }

// hasOtherPrompt reports whether the display manager has another process like pid that
// is still checking a password. gdm resumes a session with a prompt that runs in
// it, and a program left behind in that session can ask for just such a prompt.
// But whoever types at the greeter then does so for a prompt of their own.
func hasOtherPrompt(root fs.FS, pid int) bool {
	file := func(pid int, name string) string { return read(root, fmt.Sprintf("proc/%d/%s", pid, name)) }
	program, title := file(pid, "comm"), file(pid, "cmdline")
	entries, err := fs.ReadDir(root, "proc")
	for _, entry := range entries {
		other, err := strconv.Atoi(entry.Name())
		if err != nil || other == pid || file(other, "comm") != program {
			continue
		}
		// One that has let its user in stays on as the leader of their session.
		// The title comes last, since a user's process can make reading it hang.
		p := readProcess(root, other)
		leader := logind.Session(root, p.session())["LEADER"]
		if p.uid == rootUID && leader != entry.Name() && file(other, "cmdline") == title {
			return true
		}
	}
	return err != nil || title == ""
}

// isOn reports whether the prompt is on a session's screen. lightdm's VNC and
// nested greeters name no remote host, and differ in their display alone.
func (g Greeter) isOn(s session) bool {
	if g.Seat != "" {
		return g.Seat == s.seat
	}
	return s.display != "" && g.TTY == s.display || s.console != "" && g.TTY == "/dev/"+s.console
}
