package host

import (
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/capture/logind"
)

// SessionKind says where a login began.
type SessionKind int

const (
	// Untraced is the kind of cron's jobs, of containers, and of all that a
	// user's systemd runs. That includes GNOME Terminal, because the same systemd
	// runs whatever its user asks of it over SSH.
	Untraced SessionKind = iota
	// Local is the kind of a console and of a desktop on one of the machine's seats.
	Local
	// Remote is the kind of a login over the network.
	Remote
)

// Session is the login that a process descends from.
type Session struct {
	Kind SessionKind
	// Host is the remote host as logind has it. It may be a name that DNS gave,
	// so it is fit only for the log.
	Host string
	// Address is the remote address, unmapped and without a zone. It is not valid
	// if root cannot tell it.
	Address netip.Addr
	// Ended says that the login is over, and that only programs such as tmux or
	// mosh-server are left of it. Its user may be anywhere by now.
	Ended bool
}

// noAuditSession is the audit session of a process that descends from no login.
const noAuditSession = "4294967295"

// Trace returns the session of the process pid.
//
// It goes by the kernel's audit session, which logind names its own after. A user
// cannot leave an audit session or join another, but can forge the environment,
// and utmp too by way of utempter. A greeter that has let no one in yet has no
// session, so package seat must vouch for it.
func Trace(pid int) Session { return trace(os.DirFS("/"), pid) }

// HasLogind reports whether logind runs here. Without it, nothing is traced.
func HasLogind() bool { return hasLogind(os.DirFS("/")) }

func hasLogind(root fs.FS) bool {
	// systemd makes the directory at boot, but only logind writes a seat's file.
	return len(logind.Seat(root, "seat0")) > 0
}

func trace(root fs.FS, pid int) Session {
	id := readProc(root, pid, "sessionid")
	if id == noAuditSession && hasLogind(root) && isOnConsole(root, pid) {
		return Session{Kind: Local} // This is login, before it has opened a session.
	}
	fields := logind.Session(root, id)
	session := Session{Host: fields["REMOTE_HOST"], Ended: fields["STATE"] == "closing"}
	switch {
	case session.Host != "":
		// logind says REMOTE=0 if DNS has given a name such as "x.localhost".
		session.Kind = Remote
		if fields["REMOTE"] == "1" {
			session.Address = literalAddress(session.Host)
		}
		if leader, err := strconv.Atoi(fields["LEADER"]); err == nil && !session.Address.IsValid() &&
			!session.Ended && readProc(root, leader, "sessionid") == id {
			session.Address = clientOf(root, leader)
		}
	case isLocal(root, id, fields):
		session.Kind = Local
	default:
		return Session{}
	}
	return session
}

// literalAddress returns no valid address for a name. sshd never passes on a name
// from DNS that reads as an address.
func literalAddress(host string) netip.Addr {
	address, _ := netip.ParseAddr(host)
	if address.Zone() != "" && !address.IsLinkLocalUnicast() {
		return netip.Addr{}
	}
	return address.WithZone("").Unmap()
}

// isLocal reports whether a session with no remote host began at the machine.
func isLocal(root fs.FS, id string, fields logind.Fields) bool {
	// su and sudo open a session when a job that has none runs them, and the job's
	// environment may name its seat. Unlike a greeter, they give a REMOTE_USER.
	if fields["REMOTE"] != "0" || fields["REMOTE_USER"] != "" {
		return false
	}
	onSeat := slices.Contains(strings.Fields(logind.Seat(root, fields["SEAT"])["SESSIONS"]), id)
	onSerialLine := fields["SERVICE"] == "login" && fields["TTY"] != "" && !strings.HasPrefix(fields["TTY"], "pts/")
	return onSeat || onSerialLine
}

// isOnConsole reports whether a process's controlling terminal is a device of the
// machine, and not a pseudo-terminal.
func isOnConsole(root fs.FS, pid int) bool {
	const legacyPty, firstPty, lastPty = 3, 136, 143 // These are majors in the kernel's devices.txt.
	device, _ := statField(root, pid, statTerminal)
	major := unix.Major(uint64(uint32(device)))
	return major != 0 && major != legacyPty && (major < firstPty || major > lastPty)
}

// SessionAge returns how long ago this process's session leader started. sshd
// starts one for each connection.
func SessionAge() (age time.Duration, known bool) {
	const tick = 10 * time.Millisecond
	leader, _ := unix.Getsid(0) // It cannot fail for the caller itself.
	ticks, known := statField(os.DirFS("/"), leader, statStartTime)
	var now unix.Timespec
	if !known || unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) != nil {
		return 0, false
	}
	return time.Duration(now.Nano()) - time.Duration(ticks)*tick, true
}
