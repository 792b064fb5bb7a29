//go:build slow

package fleet

import (
	"net/url"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/test/rig"
	"keyprint/test/site"
)

func TestAMachineCannotLoosenAnAccount(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web1.Must(site.AsAdmin("lock", "alice"))
	for _, command := range []string{
		"remove --yes alice", "audit alice", "unlock alice", "rescue alice", "fleet add web9", "fleet revoke web1",
	} {
		web2.mustFail(site.Keyprint(strings.Fields(command)...))
		web2.mustFail(site.Keyprint(strings.Fields(command)...).WithEnv("KEYPRINT_ADMIN_URL=" + web2.url))
	}

	// The database must hold to this too, since root on a machine has its URL.
	web1.signalAgent("KILL")
	web2.signalAgent("KILL")
	dump := func() string {
		return f.db.Must(rig.Shell("pg_dump --data-only keyprint | grep -v restrict").As("postgres"))
	}
	before := dump()
	columns := f.db.SQL(`SELECT table_name, column_name FROM information_schema.columns
		WHERE table_schema = 'keyprint'`)
	wantIn(t, columns, "accounts|", "history|")
	var writes strings.Builder
	for line := range strings.Lines(columns) {
		table, column, _ := strings.Cut(strings.TrimSpace(line), "|")
		table = "keyprint." + table
		writes.WriteString("UPDATE " + table + ` SET "` + column + `" = DEFAULT; DELETE FROM ` + table + ";\n")
		writes.WriteString("TRUNCATE " + table + "; DROP TABLE " + table + ";\n")
	}
	web2.Run(site.Psql(web2.url).WithStdin("\\unset ON_ERROR_STOP\n" + writes.String()))
	if after := dump(); after != before {
		t.Errorf("a machine's SQL changed the database from\n%s\nto\n%s", before, after)
	}

	web2.Sh("userdel alice")
	web2.Sync()
	web1.Sync()
	if s := web1.status(); s.State != account.Enforced || s.NeedsFallback != account.Locked {
		t.Errorf("alice is now %+v", s)
	}
}

func TestARevokedMachineIsRefusedAndStaysGuarded(t *testing.T) {
	t.Parallel()
	_, web1, web2 := pair(t)
	web1.Must(site.AsAdmin("fleet", "revoke", "web2"))
	if web2.Run(site.Psql(web2.url).WithStdin("SELECT 1")).Code == 0 {
		t.Error("the revoked role can still connect")
	}
	web2.mustFail(site.Keyprint("fleet", "sync"))
	web2.expect(rig.Offered, thiefs)
	web1.expect(rig.LetIn, owners)

	web2.Join()
	if got := web1.refusedOn(); len(got) != 1 {
		t.Errorf("after joining anew, the refusals are on %q", got)
	}
}

func TestAMachineHasNoModelOfSomeoneWhoNeverCame(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	web2 := f.machines[1]
	web2.Sync()
	web2.Sh("keyprint status; keyprint report")
	web2.password = "not hers"
	web2.expect(rig.Refused, pasted)
	web2.password = password
	f.db.Down()
	web2.expect(rig.Offered, owners)
}

func TestSecretsStayOutOfLogsArgumentsAndReadableFiles(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t, "log_statement = all")
	parsed, err := url.Parse(web2.url)
	if err != nil {
		t.Fatal(err)
	}
	secret, _ := parsed.User.Password()
	traffic := web2.Link.Tap()

	term := web2.offer(pasted)
	seen := map[string]string{"arguments and environments": web2.Sh("ps axeww")}
	if user := web2.Sh("ps -C keyprint-fleet -o user:20= | sort -u"); user != "keyprint-fleet\n" {
		t.Errorf("the database is spoken to by the user %q", user)
	}
	term.Paste(f.codes[0])
	term.Finish()

	reports := rig.Shell(`exec 2>&1
		for c in status 'fleet status' 'fleet status --json' 'fleet sync' doctor; do keyprint $c || :; done`)
	seen["reports"] = web2.Must(reports)
	seen["errors"] = web2.mustFail(site.JoinWith(web2.url+"?port=none")) +
		web2.mustFail(site.JoinWith("host='127.0.0.1 password="+secret)) +
		web2.mustFail(site.JoinWith("postgres://web2:"+secret+"/%zz@"+site.Address))
	f.db.Down()
	seen["an outage's screen"] = web2.expect(rig.LetIn, owners)
	seen["an outage's reports"] = web2.Must(reports)
	seen["syslog"], seen["PostgreSQL's log"] = web1.Log()+web2.Log(), f.db.ServerLog()
	seen["the network"] = traffic()

	for _, text := range []string{secret, site.AdminPassword, password, f.codes[0]} {
		for where, content := range seen {
			if strings.Contains(content, text) {
				t.Errorf("%q is in %s", text, where)
			}
		}
		search := rig.Shell("grep -rlFs -D skip -f - /etc /var/lib/keyprint* /var/log /run /tmp").WithStdin(text)
		if files := web2.Run(search.As("bob")).Stdout; files != "" {
			t.Errorf("anyone can read %q in\n%s", text, files)
		}
	}
}

func TestTheServerMustBeVerifiedOffLoopback(t *testing.T) {
	t.Parallel()
	const remote = "10.77.0.1" // This address belongs to the machine's own network namespace.
	f := newFleet(t, 1)
	f.db.Sh(`cd /var/lib/postgresql
		for name in server other; do
			openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db.test \
				-addext subjectAltName=DNS:db.test -keyout $name.key -out $name.crt 2>/dev/null
		done
		chown postgres *.key`)
	serve := func(settings string) {
		f.db.Down()
		f.db.WriteFile("/etc/postgresql/17/main/conf.d/tls.conf", settings, 0o644)
		f.db.Up()
	}
	certificate := func(name string) string {
		path := "/var/lib/postgresql/" + name
		return "ssl = on\nssl_cert_file = '" + path + ".crt'\nssl_key_file = '" + path + ".key'\n"
	}
	serve(certificate("server"))

	web2 := f.outsider()
	web2.Sh(`ip address add "$1" dev lo; echo "$1 db.test wrong.test" >>/etc/hosts`, remote)
	web2.WriteFile("/etc/ssl/db.crt", f.db.ReadFile("/var/lib/postgresql/server.crt"), 0o644)
	link := site.Connect(t, web2.System, remote+":5432", f.db.System, site.Address)
	traffic, local := link.Tap(), web2.Add()
	at := func(hosts, options string) string { return strings.Replace(local, site.Address, hosts, 1) + options }

	for _, unverified := range []string{
		at("db.test", ""), at(remote, "?sslmode=disable"), at("db.test", "?sslmode=require"),
		at("db.test", "?sslmode=verify-ca&sslrootcert=/etc/ssl/db.crt"), at(site.Address+",db.test:5432", ""),
	} {
		wantIn(t, web2.mustFail(site.JoinWith(unverified)), "verify-full")
	}
	wantIn(t, web2.mustFail(site.Keyprint("fleet", "init", "-").WithStdin(site.AdminURLAt(remote))), "verify-full")
	if link.Messages() != 0 {
		t.Error("a server that would not be verified was spoken to")
	}
	const verified = "?sslmode=verify-full&sslrootcert=/etc/ssl/db.crt"
	web2.mustFail(site.JoinWith(at("wrong.test", verified)))
	web2.mustFail(site.JoinWith(at("db.test", "?sslmode=verify-full")))

	web2.Must(site.JoinWith(at("db.test", verified)))
	web2.expect(rig.LetIn, owners)
	web2.expect(rig.Refused, thiefs)
	if got := f.machines[0].refusedOn(); len(got) != 1 {
		t.Errorf("the refusals are on %q", got)
	}

	for _, impostor := range []string{certificate("other"), ""} {
		serve(impostor)
		web2.mustFail(site.Keyprint("fleet", "sync"))
		web2.expect(rig.LetIn, owners)
	}
	wantIn(t, web2.Log(), "reason=fleet-unreachable")
	if strings.Contains(traffic(), "keyprint_web2") {
		t.Error("the machine's role was named in the clear")
	}
}
