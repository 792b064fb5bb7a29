//go:build slow

package postgres

import (
	"net/url"
	"strings"
	"testing"

	"keyprint/test/rig"
	"keyprint/test/site"
)

// server is a database with keyprint's tables, and a machine from which to use it.
type server struct {
	t  *testing.T
	db *site.Database
	*site.Machine
}

func newServer(t *testing.T, settings ...string) server {
	t.Helper()
	return initialise(t, site.NewDatabase(t, settings...))
}

func initialise(t *testing.T, db *site.Database) server {
	t.Helper()
	s := server{t, db, db.Machine("web1")}
	s.Must(site.AsAdmin("fleet", "init"))
	return s
}

func (s server) add(args ...string) (url string) {
	s.t.Helper()
	return strings.TrimSpace(s.Must(site.AsAdmin(append([]string{"fleet", "add"}, args...)...)))
}

func (s server) connects(url string) bool {
	return s.Run(site.Psql(url).WithStdin("SELECT 1")).Code == 0
}

func (s server) mustFail(c rig.Cmd, message string) {
	s.t.Helper()
	if r := s.Run(c); r.Code != 1 || !strings.Contains(r.Stderr, message) {
		s.t.Errorf("%q should have failed with %q: %+v", c.Args, message, r)
	}
}

// hold opens a session, which asks who it is once the returned function is called.
func (s server) hold(url string) (ask func() rig.Result) {
	s.t.Helper()
	session := s.Start(site.Psql(url).WithStdin(`SELECT 1 \g /tmp/connected
		\! until [ -e /tmp/ask ]; do sleep 0.1; done
		SELECT name FROM keyprint.caller()`))
	s.Eventually("the session to open", func() bool { return s.Exists("/tmp/connected") })
	return func() rig.Result {
		s.WriteFile("/tmp/ask", "", 0o644)
		return session.Wait()
	}
}

func roleOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.User.Username()
}

func TestTheOwnerRunsNothingThatAMachineDefined(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.db.SQL("GRANT CREATE ON SCHEMA public TO PUBLIC") // This is the default before PostgreSQL 15.
	// Each of these matches its arguments better than the built-in one, and so would be chosen.
	s.Must(site.Psql(s.add("web1")).WithStdin(`
		CREATE FUNCTION public.trap() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
		CREATE FUNCTION public.pg_advisory_xact_lock(int) RETURNS boolean LANGUAGE sql AS 'SELECT public.trap()';
		CREATE FUNCTION public.quote_ident(name) RETURNS boolean LANGUAGE sql AS 'SELECT public.trap()';
		CREATE FUNCTION public.format(text, text, name, text) RETURNS boolean LANGUAGE sql AS 'SELECT public.trap()';
		CREATE FUNCTION public.same(oid, regnamespace) RETURNS boolean LANGUAGE sql AS 'SELECT public.trap()';
		CREATE OPERATOR public.= (LEFTARG = oid, RIGHTARG = regnamespace, FUNCTION = public.same)`))
	for _, command := range []string{"fleet init", "fleet add web2", "fleet status", "status", "fleet revoke web1"} {
		s.Must(site.AsAdmin(strings.Fields(command)...))
	}
}

func TestARoleThatCannotBeAlteredIsRevokedAndReplaced(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	old := s.add("web1")
	if s.db.SQL("SELECT current_setting('server_version_num')::int >= 160000") == "t" {
		// This is how pg_upgrade leaves a role that was made before PostgreSQL 16.
		s.db.SQL("REVOKE keyprint_web1 FROM " + site.Admin + " CASCADE; GRANT keyprint_web1 TO " + site.Admin)
		s.mustFailSQL(s.db.AdminURL(), "ALTER ROLE keyprint_web1 NOLOGIN")
	}
	ask := s.hold(old)
	s.Must(site.AsAdmin("fleet", "revoke", "web1"))
	if r := ask(); r.Code == 0 || s.connects(old) {
		t.Errorf("the revoked role kept its session or its password: %+v", r)
	}
	s.Must(site.JoinWith(s.add("web1")))
}

func (s server) mustFailSQL(url, statement string) {
	s.t.Helper()
	if r := s.Run(site.Psql(url).WithStdin(statement)); !strings.Contains(r.Stderr, "permission denied") {
		s.t.Errorf("%s was allowed: %+v", statement, r)
	}
}

func TestAddingNeverTakesOverARoleThatExists(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	longest := strings.Repeat("n", 54)
	before := []string{s.add("web1"), s.add(longest)}
	s.mustFail(site.AsAdmin("fleet", "add", "web1"), "--replace")

	s.db.Must(rig.Shell(`dropdb keyprint; createdb --owner "$1" keyprint`, site.Admin).As("postgres"))
	s.mustFail(site.AsAdmin("fleet", "add", "web1"), "keyprint fleet init")
	s.Must(site.AsAdmin("fleet", "init"))
	after := []string{s.add("web1"), s.add(longest)}
	for i := range after {
		if roleOf(t, after[i]) == roleOf(t, before[i]) || !s.connects(before[i]) || !s.connects(after[i]) {
			t.Errorf("the role %s was disturbed by adding %s", roleOf(t, before[i]), roleOf(t, after[i]))
		}
		s.mustFailSQL(before[i], "SELECT keyprint.caller()")
	}
	s.Must(site.JoinWith(after[0]))
}

func TestMachinesCanBeAddedAtTheSameTime(t *testing.T) {
	t.Parallel()
	s := newServer(t, "default_transaction_isolation = serializable")
	s.Must(rig.Shell(`seq 12 | xargs -P 12 -I N keyprint fleet add --replace webN`).
		WithEnv("KEYPRINT_ADMIN_URL=" + s.db.AdminURL()))
	if got := s.db.SQL("SELECT count(*) FROM keyprint.roles"); got != "12" {
		t.Errorf("%s machines were added", got)
	}
}

func TestAServerThatGrantsPublicNothing(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	db.SQL(`REVOKE ALL ON DATABASE keyprint FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;
		ALTER DEFAULT PRIVILEGES FOR ROLE ` + site.Admin + ` REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC`)
	s := initialise(t, db)
	s.Must(site.JoinWith(s.add("web1")))
	s.Sync()
	s.Must(site.Keyprint("status").WithEnv("KEYPRINT_ADMIN_URL=" + s.add("--admin", "carol")))
}

func TestConnectionStringsThatPsqlAccepts(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.db.Down()
	s.db.Must(rig.Shell(`cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
		-subj /CN=localhost -keyout server.key -out server.crt`, site.DataDir).As("postgres"))
	s.db.WriteFile(site.ConfigDir+"/conf.d/tls.conf",
		"ssl = on\nssl_cert_file = 'server.crt'\nssl_key_file = 'server.key'\n", 0o644)
	s.db.Up()
	s.WriteFile("/etc/ssl/db.crt", s.db.ReadFile(site.DataDir+"/server.crt"), 0o644)

	tuned := s.db.AdminURL() + "?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3" +
		"&tcp_user_timeout=9000&gssencmode=prefer&load_balance_hosts=random&fallback_application_name=x" +
		"&sslcompression=0&client_encoding=auto&ssl_min_protocol_version=TLSv1.3&sslmode=require"
	commonNameOnly := site.AdminURLAt("localhost") + "?sslmode=verify-full&sslrootcert=/etc/ssl/db.crt"
	if !s.connects(tuned) || !s.connects(commonNameOnly) {
		t.Fatal("psql does not connect")
	}
	s.Must(site.JoinWith(s.Must(site.Keyprint("fleet", "add", "web1").WithEnv("KEYPRINT_ADMIN_URL=" + tuned))))
	s.mustFail(site.Keyprint("fleet", "init", "-").WithStdin(commonNameOnly), "subjectAltName=DNS:localhost")
}
