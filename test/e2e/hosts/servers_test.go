//go:build slow

package hosts

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"keyprint/test/rig"
)

// server starts a program that guards service, for alice, bob and the audited carol.
// It may not raise its hard limits, as in a container.
func server(t *testing.T, service, script string) *machine {
	t.Helper()
	m := withOthers(t)
	m.AddUser("carol", password)
	m.Seed("carol", password, m.alice.Take(20))
	m.Sh("keyprint audit carol")
	m.Guard(service)
	m.Sh(`echo 'session required pam_permit.so' >>"/etc/pam.d/$1"`, service)
	m.Start(rig.Command("setpriv", "--bounding-set=-sys_resource", "sh", "-ec", script))
	return m
}

// answerToPassword logs in by FTP or POP3, which share their first two commands.
func (m *machine) answerToPassword(port, user string) (answer string) {
	m.t.Helper()
	var conn net.Conn
	m.Eventually("the server to listen", func() bool {
		return m.Do(func() (err error) { conn, err = net.Dial("tcp4", "127.0.0.1:"+port); return err }) == nil
	})
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(rig.Patience))
	lines := bufio.NewReader(conn)
	for _, command := range []string{"", "USER " + user + "\r\n", "PASS " + password + "\r\n"} {
		_, err := fmt.Fprint(conn, command)
		if err == nil {
			answer, err = lines.ReadString('\n')
		}
		if err != nil {
			m.t.Fatalf("%s, after %q: %v", user, command, err)
		}
	}
	return answer
}

func (m *machine) wantOnlyEnforcedRefused(port, welcome string) {
	m.t.Helper()
	for _, user := range []string{"bob", "carol", "alice"} {
		if answer := m.answerToPassword(port, user); strings.HasPrefix(answer, welcome) != (user != "alice") {
			m.t.Errorf("%s got %q", user, answer)
		}
	}
	if log := m.Log(); strings.Contains(log, "verdict=error") || !strings.Contains(log, `user="carol"`) ||
		!strings.Contains(log, `user="alice"`) {
		m.t.Error("the worker did not see both logins through")
	}
	m.wantNoWorker()
}

// Its processes are limited to 256 MB of addresses.
func TestDovecot(t *testing.T) {
	t.Parallel()
	server(t, "dovecot", "exec dovecot -F").wantOnlyEnforcedRefused("110", "+OK")
}

// It calls PAM as process 1 of a namespace, and takes any SIGCHLD for its own child's.
func TestVsftpd(t *testing.T) {
	t.Parallel()
	server(
		t,
		"vsftpd",
		"mkdir -p /run/vsftpd/empty; exec vsftpd -olisten_ipv6=NO -olisten=YES "+
			"-olocal_enable=YES -oanonymous_enable=NO "+
			"-opam_service_name=vsftpd -obackground=NO",
	).wantOnlyEnforcedRefused("21", "230")
}
