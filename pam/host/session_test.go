package host

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"
)

func file(lines string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(strings.ReplaceAll(lines, ";", "\n"))}
}

func socketRow(localPort int, peer, state string, inode int) string {
	var digits string
	for word := range slices.Chunk(netip.MustParseAddr(peer).AsSlice(), 4) {
		digits += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("0: 00000000:%04X %s:C000 %s 0:0 00:0 0 0 0 %d 1;", localPort, digits, state, inode)
}

// machine has process 50 in session 7. The session's leader, 40, has accepted a
// connection from 198.51.100.9, and has made one to a directory server.
func machine(session string) fstest.MapFS {
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	}
	return fstest.MapFS{
		"proc/50/sessionid": file("7"),
		"proc/40/sessionid": file("7"),
		"proc/41/sessionid": file("8"),
		"proc/40/fd/3":      link("socket:[102]"),
		"proc/40/fd/4":      link("socket:[101]"),
		"proc/40/net/tcp":   file(socketRow(40000, "192.0.2.1", "01", 102) + socketRow(22, "192.0.2.2", "01", 103)),
		"proc/40/net/tcp6":  file(socketRow(22, "::", "0A", 100) + socketRow(22, "::ffff:198.51.100.9", "01", 101)),

		"run/systemd/seats/seat0": file("IS_SEAT0=1;SESSIONS=c1 7"),
		"run/systemd/seats/seat1": file("IS_SEAT0=0;SESSIONS=17"),
		"run/systemd/sessions/7":  file(session),
	}
}

func TestTrace(t *testing.T) {
	remote := func(host, address string) Session {
		parsed, _ := netip.ParseAddr(address)
		return Session{Kind: Remote, Host: host, Address: parsed}
	}
	ended := func(s Session) Session {
		s.Ended = true
		return s
	}
	local := Session{Kind: Local}
	for session, want := range map[string]Session{
		"REMOTE=1;REMOTE_HOST=192.0.2.7;LEADER=40":     remote("192.0.2.7", "192.0.2.7"),
		"REMOTE=1;REMOTE_HOST=::ffff:192.0.2.7":        remote("::ffff:192.0.2.7", "192.0.2.7"),
		"REMOTE=1;REMOTE_HOST=fe80::1%eth0":            remote("fe80::1%eth0", "fe80::1"),
		"REMOTE=1;SEAT=seat0;REMOTE_HOST=192.0.2.7":    remote("192.0.2.7", "192.0.2.7"),
		"STATE=closing;REMOTE=1;REMOTE_HOST=192.0.2.7": ended(remote("192.0.2.7", "192.0.2.7")),

		// A name from DNS chooses nothing.
		"REMOTE=1;REMOTE_HOST=192.0.2.7.example;LEADER=40":       remote("192.0.2.7.example", "198.51.100.9"),
		"REMOTE=1;REMOTE_HOST=2001:db8::1%example;LEADER=40":     remote("2001:db8::1%example", "198.51.100.9"),
		"REMOTE=0;SEAT=seat0;REMOTE_HOST=x.localhost;LEADER=40":  remote("x.localhost", "198.51.100.9"),
		"REMOTE=1;REMOTE_HOST=a.example;LEADER=41":               remote("a.example", ""),
		"STATE=closing;REMOTE=1;REMOTE_HOST=a.example;LEADER=40": ended(remote("a.example", "")),

		// Nor does a line that came in with DISPLAY.
		"REMOTE=0;DISPLAY=:0;REMOTE_HOST=192.0.2.9":                       remote("192.0.2.9", ""),
		"REMOTE=1;DISPLAY=:0;REMOTE_HOST=192.0.2.9;REMOTE_HOST=192.0.2.7": {},
		"REMOTE=0;DISPLAY=:0;SEAT=seat1;SERVICE=crond":                    {},
		"REMOTE=0;DISPLAY=:0;TTY=ttyS0;SERVICE=crond":                     {},

		"REMOTE=0;SEAT=seat0;TTY=tty1;SERVICE=login":     local,
		"REMOTE=0;SEAT=seat0;DISPLAY=:0;SERVICE=lightdm": local,
		"REMOTE=0;TTY=ttyS0;SERVICE=login":               local,
		"REMOTE=0;TTY=pts/3;SERVICE=login":               {},
		"REMOTE=0;CLASS=background;SERVICE=crond":        {},
		"REMOTE=0;CLASS=manager;SERVICE=systemd-user":    {},
		"REMOTE=0;SEAT=seat0;REMOTE_USER=bob;SERVICE=su": {},
		"": {},
	} {
		if got := trace(machine(session), 50); got != want {
			t.Errorf("%q: got %+v, want %+v", session, got, want)
		}
	}
}

func TestLoginIsLocalOnlyOnAConsole(t *testing.T) {
	for _, c := range []struct {
		name, auditSession string
		terminal           uint64
		logind             bool
		want               SessionKind
	}{
		{"tty1", noAuditSession, unix.Mkdev(4, 1), true, Local},
		{"hvc0", noAuditSession, unix.Mkdev(229, 0), true, Local},
		{"no logind", noAuditSession, unix.Mkdev(4, 1), false, Untraced},
		{"pts/300", noAuditSession, unix.Mkdev(136, 300), true, Untraced},
		{"no terminal", noAuditSession, 0, true, Untraced},
		{"a job that opened a serial port", "9", unix.Mkdev(4, 64), true, Untraced},
	} {
		root := machine("")
		root["proc/50/sessionid"] = file(c.auditSession)
		root["proc/50/stat"] = file(fmt.Sprintf("50 (a) S 1 1 1 1025 ) S 1 50 50 %d 50", c.terminal))
		if !c.logind {
			delete(root, "run/systemd/seats/seat0")
		}
		if got := trace(root, 50); got.Kind != c.want {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestClientOfReadsTheKernelsTables(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, 2, 3)}}
	client, err := dialer.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if got := clientOf(os.DirFS("/"), os.Getpid()); got.String() != "127.1.2.3" {
		t.Errorf("the client is %v", got)
	}
}

func FuzzParseSockets(f *testing.F) {
	f.Add(socketRow(22, "2001:db8::1", "01", 100))
	f.Fuzz(func(t *testing.T, table string) {
		for _, s := range parseSockets(table) {
			if !s.peer.IsValid() || s.peer.Is4In6() {
				t.Fatalf("the peer is %v", s.peer)
			}
		}
	})
}

func TestSessionAge(t *testing.T) {
	const variable = "KEYPRINT_SESSION_BEFORE"
	if before, err := time.Parse(time.RFC3339Nano, os.Getenv(variable)); err == nil {
		if age, known := SessionAge(); !known || age < 0 || age > time.Since(before)+time.Second {
			t.Errorf("a session that began after %v is %v old (%v)", before, age, known)
		}
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^TestSessionAge$")
	child.Env = []string{variable + "=" + time.Now().Format(time.RFC3339Nano)}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
