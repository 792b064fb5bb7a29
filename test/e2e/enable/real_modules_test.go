//go:build slow

package enable_test

import (
	"crypto/md5"
	"net"
	"slices"
	"strings"
	"testing"

	"keyprint/test/rig"
)

var otherModules = rig.Options{Packages: []string{
	"libpam-duo", "libpam-radius-auth", "libpam-sss", "pamtester", "passwd", "sssd-proxy",
}}

func TestSSSDThenDuo(t *testing.T) {
	m := newMachineWith(t, otherModules)
	m.WriteFile("/etc/pam.d/backend", lines("auth required pam_unix.so nodelay", "account required pam_unix.so"), 0o644)
	m.WriteFile("/etc/sssd/sssd.conf", lines("[sssd]", "services = nss, pam", "domains = site", "[domain/site]",
		"id_provider = proxy", "proxy_lib_name = files", "auth_provider = proxy", "proxy_pam_target = backend"), 0o600)
	// Duo passes those outside its groups without calling its service.
	m.WriteFile("/etc/security/pam_duo.conf",
		lines("[duo]", "ikey = x", "skey = x", "host = localhost", "groups = nogroup"), 0o600)
	m.WriteFile("/etc/pam.d/site",
		lines("auth requisite pam_sss.so", "auth sufficient pam_duo.so", "auth required pam_deny.so"), 0o644)
	m.Start(rig.Command("sssd", "-i"))
	m.Eventually("sssd", func() bool { return m.Run(rig.Pamtester("site", "bob").WithStdin(password+"\n")).Code == 0 })

	m.keyprint("enable", "--yes", "site")
	try := func(user string, who person) *rig.Terminal { return m.login(rig.Pamtester("site", user), who) }
	m.ends("bob", try("bob", paster), true)
	m.ends("a wrong password", try("alice", guesser), false)
	m.givesUp("an impostor", try("alice", impostor))
	m.keyprint("unlock", "alice")
	m.ends("the owner", try("alice", owner), true)

	m.keyprint("enable", "--yes", "login", "--fallback", "pam_duo.so")
	m.needsMore(rig.Pamtester("login", "alice"))
}

// serveRADIUS accepts every request, on the system's own loopback.
func (m *machine) serveRADIUS(secret string) {
	var conn net.PacketConn
	if err := m.Do(func() (err error) {
		conn, err = net.ListenPacket("udp4", "127.0.0.1:1812")
		return err
	}); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { conn.Close() })
	go func() {
		for request := make([]byte, 4096); ; {
			_, client, err := conn.ReadFrom(request)
			if err != nil {
				return
			}
			accept := []byte{2, request[1], 0, 20} // This is an Access-Accept, as in RFC 2865, section 4.2.
			proof := md5.Sum(slices.Concat(accept, request[4:20], []byte(secret)))
			_, _ = conn.WriteTo(append(accept, proof[:]...), client) // The client would time out.
		}
	}()
}

func TestRADIUSAsksForItsCodeAfterThePassword(t *testing.T) {
	m := newMachineWith(t, otherModules)
	m.serveRADIUS("secret")
	m.WriteFile("/etc/pam_radius_auth.conf", "127.0.0.1:1812 secret 30\n", 0o600)
	m.WriteFile("/etc/pam.d/site",
		lines("@include common-auth", "auth required pam_radius_auth.so force_prompt prompt=Token"), 0o644)
	m.keyprint("enable", "--yes", "site")
	try := func(who person, token string) *rig.Terminal {
		return answer(m.login(rig.Pamtester("site", "alice"), who), "Token", token)
	}
	m.ends("the owner", try(owner, "111111"), true)
	m.ends("the owner, with the next token", try(owner, "222222"), true)
	m.givesUp("an impostor", try(impostor, "333333"))
	if n := strings.Count(m.Log(), "verdict=refuse"); n != 1 {
		t.Errorf("%d refusals", n)
	}
}
