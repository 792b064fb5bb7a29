//go:build slow

package places

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"keyprint/test/rig"
)

// mosh runs a script in real mosh, which is started by an SSH login from an address.
func (s *site) mosh(address string, roundTrip time.Duration, script string) *rig.Terminal {
	s.t.Helper()
	s.WriteFile("/home/alice/script", script, 0o644)
	started := s.Sh(`ssh -i /root/key -b "$1" alice@127.0.0.1 LANG=C.UTF-8 mosh-server new -i 127.0.0.1 -- sh script`,
		address)
	connect := regexp.MustCompile(`MOSH CONNECT (\d+) (\S+)`).FindStringSubmatch(started)
	s.Eventually("the SSH login to end", func() bool {
		return !strings.Contains(s.Sh(`cat /run/systemd/sessions/*[0-9]`), "STATE=active")
	})
	port := s.delay(connect[1], roundTrip/2)
	return s.Spawn(rig.Urgent("mosh-client", "127.0.0.1", port).
		WithEnv("MOSH_KEY="+connect[2], "LANG=C.UTF-8", "TERM=xterm", "MOSH_PREDICTION_DISPLAY=never"))
}

// delay returns a UDP port that leads to another, with each datagram held back both ways.
func (s *site) delay(serverPort string, oneWay time.Duration) (port string) {
	s.t.Helper()
	var relay net.PacketConn
	server, err := net.ResolveUDPAddr("udp4", "127.0.0.1:"+serverPort)
	if err == nil {
		err = s.Do(func() (err error) {
			relay, err = net.ListenPacket("udp4", "127.0.0.1:0")
			return err
		})
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { relay.Close() })
	go func() {
		var client net.Addr
		for {
			datagram := make([]byte, 2048)
			size, from, err := relay.ReadFrom(datagram)
			if err != nil {
				return
			}
			to := client
			if from.String() != server.String() {
				client, to = from, server
			}
			time.AfterFunc(oneWay, func() { _, _ = relay.WriteTo(datagram[:size], to) }) // mosh repeats what is lost.
		}
	}()
	return strconv.Itoa(relay.LocalAddr().(*net.UDPAddr).Port)
}

// mosh-server outlives the login that started it, and keeps that login's place.
func TestMoshHasThePlaceWhereItBegan(t *testing.T) {
	s := newSiteWithLogind(t)
	s.serve("su")
	s.introduce(session("alice", home, suAlice))

	term := s.mosh(home, 0, suAlice+"; read _")
	for term.Next("Password:", "in as alice") == 0 {
		term.Type(password, s.alice.Usual())
	}
	if !strings.Contains(term.Text(), "in as alice") {
		t.Error("she was not let in")
	}

	term = s.mosh(elsewhere, 0, suAlice)
	term.Expect("Password:")
	term.Type(password, s.alice.Usual())
	term.Expect("code:")
}

func TestKeysThatMoshBunchesCostNoBudget(t *testing.T) {
	s := newSiteWithLogind(t)
	s.serve("su")
	s.introduce(session("alice", home, suAlice))

	// Now and then mosh only delays the keys, and that typing is scored.
	for range 3 {
		before := s.learned()
		term := s.mosh(home, 500*time.Millisecond, suAlice+"; read _")
		term.Expect("Password:")
		term.Type(password, s.alice.Usual())
		if term.Next("bunches", "keyprint:", "confirm", "in as alice") != 0 {
			continue
		}
		if after := s.learned(); after != before {
			t.Errorf("the account changed from\n%s\nto\n%s", before, after)
		}
		return
	}
	t.Error("she was never told that her keys arrive in bunches")
}
