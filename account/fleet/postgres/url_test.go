package postgres

import (
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"keyprint/account/fleet"
)

func TestEveryHostOffThisMachineMustBeVerified(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for text, safe := range map[string]bool{
		"postgresql://u@127.0.0.1/db":                          true,
		"postgresql://u@[::1],localhost/db?sslmode=disable":    true,
		"host=/run/postgresql dbname=db":                       true,
		"postgresql://u@a.test,b.test/db?sslmode=verify-full":  true,
		"postgresql://u@a.test/db":                             false,
		"postgresql://u@a.test/db?sslmode=require":             false,
		"postgresql://u@a.test/db?sslmode=verify-ca":           false,
		"postgresql://u@localhost,a.test/db":                   false,
		"postgresql://u@localhost/db?host=a.test":              false,
		"host=/run/postgresql,192.0.2.1 dbname=db":             false,
		"postgresql://u@localhost.a.test/db?sslmode=disable":   false,
		"postgresql://u@127.0.0.1.a.test/db?sslmode=allow&x=y": false,
		"": false,
	} {
		if _, err := parse(text); (err == nil) != safe {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAnErrorNeverQuotesThePassword(t *testing.T) {
	for _, text := range []string{
		"postgresql://u:hunter2@a.test/db",
		"postgresql://u:hunter2%zz@localhost/db",
		"postgresql://u:hunter2@localhost:x/db",
		"password='hunter2 host=localhost",
		"mysql://u:hunter2@localhost",
		"postgresql://u:hunter2@localhost/db?sslmode=verify-full&sslrootcert=/nonexistent",
	} {
		if _, err := parse(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAMachinesURLHasTheAdminsServersAndNotTheirPassword(t *testing.T) {
	for _, text := range []string{
		"postgresql://boss:hunter2@a.test:1,b.test:2/my%20db?sslmode=verify-full",
		"postgres://a.test:1,b.test:2/my%20db?user=boss&password=hunter2&sslmode=verify-full",
		`host=a.test,b.test port=1,2 user=boss password='hunter2 \' x' dbname='my db' sslmode=verify-full`,
	} {
		admin, err := parse(text)
		if err != nil {
			t.Fatal(err)
		}
		url := urlFor(text, admin, "keyprint_web1", "SECRET")
		c, err := parse(url)
		if err != nil || strings.Contains(url, "hunter2") || strings.Contains(url, "boss") {
			t.Fatalf("%q became %q: %v", text, url, err)
		}
		if c.User != "keyprint_web1" || c.Password != "SECRET" || c.Database != "my db" {
			t.Errorf("%q became %q, which has the wrong role or database", text, url)
		}
		if c.Host != "a.test" || len(c.Fallbacks) != 1 || c.Fallbacks[0].Port != 2 || c.ValidateConnect == nil {
			t.Errorf("%q became %q, which has the wrong servers", text, url)
		}
	}
}

func TestAnOptionThatCannotBeHonouredIsNamed(t *testing.T) {
	for _, option := range []string{
		"gssencmode=require", "hostaddr=192.0.2.1", "requirepeer=postgres", "requiressl=1", "sslcrl=/a", "sslcrldir=/a",
	} {
		name, _, _ := strings.Cut(option, "=")
		_, err := parse("postgresql://u@localhost/db?" + option)
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", option, err)
		}
	}
}

func TestTheLeastTLSVersionHoldsForEveryHost(t *testing.T) {
	config, err := parse("postgresql://u@a.test,b.test/db?sslmode=verify-full&ssl_min_protocol_version=TLSv1.3")
	if err != nil {
		t.Fatal(err)
	}
	for _, h := range hostsOf(config) {
		if h.TLSConfig.MinVersion != tls.VersionTLS13 {
			t.Errorf("%s accepts TLS version %x", h.Host, h.TLSConfig.MinVersion)
		}
	}
}

// Any user may listen on loopback while the server is down.
func TestAnImpostorOnLoopbackIsNeitherToldThePasswordNorBelieved(t *testing.T) {
	for proof, request := range map[bool]pgproto3.BackendMessage{
		false: &pgproto3.AuthenticationCleartextPassword{},
		true:  &pgproto3.AuthenticationOk{},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		heard := make(chan []byte, 1)
		go func() {
			conn, _ := listener.Accept()
			defer conn.Close()
			server := pgproto3.NewBackend(conn, conn)
			_, _ = server.ReceiveStartupMessage()
			server.Send(request)
			server.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
			_ = server.Flush()
			text, _ := io.ReadAll(conn)
			heard <- text
		}()
		url := "postgresql://u:hunter2@" + listener.Addr().String() + "/db?sslmode=disable"
		db, err := Open(fleet.Member{URL: url, Proof: proof}.Address())
		if err != nil {
			t.Fatal(err)
		}
		_, err = db.Caller()
		db.Close()
		if err == nil || len(<-heard) > 5 { // Five bytes are a goodbye.
			t.Errorf("proof=%v: it was talked to: %v", proof, err)
		}
	}
}

func TestDaysStartAtLocalMidnight(t *testing.T) {
	since := time.Date(2027, 1, 30, 15, 0, 0, 0, time.Local)
	starts := dayStarts(since, since.Add(48*time.Hour))
	if len(starts) != 3 || !starts[0].Equal(since) || !starts[2].Equal(time.Date(2027, 2, 1, 0, 0, 0, 0, time.Local)) {
		t.Errorf("got %v", starts)
	}
}
