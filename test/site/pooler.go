package site

import (
	"path/filepath"

	"keyprint/test/rig"
)

// Pool starts PgBouncer before the server, with the example that keyprint ships and
// Debian's self-signed certificate. Links that are made afterwards lead to it.
// Settings are more lines for its section [pgbouncer].
func (db *Database) Pool(settings ...string) {
	db.t.Helper()
	const config = "/etc/pgbouncer/pgbouncer.ini"
	examples := filepath.Join(rig.Repo(db.t), "install/packaging/examples")
	db.CopyIn(examples+"/pgbouncer.ini", config)
	db.CopyIn(examples+"/pgbouncer.sql", "/tmp/pgbouncer.sql")
	for _, setting := range settings {
		db.Sh(`echo "$1" >>"$2"`, setting, config)
	}
	db.SQL("CREATE ROLE pgbouncer LOGIN PASSWORD 'pool';\n\\i /tmp/pgbouncer.sql")
	db.WriteFile("/etc/pgbouncer/userlist.txt", `"pgbouncer" "pool"`+"\n", 0o644)
	db.Sh(`install -o postgres -m 600 /etc/ssl/private/ssl-cert-snakeoil.key /etc/pgbouncer/server.key
		cp /etc/ssl/certs/ssl-cert-snakeoil.pem /etc/pgbouncer/server.crt`)
	db.Start(rig.Shell(`ulimit -n 4096; exec /usr/sbin/pgbouncer "$1" >>"$2" 2>&1`, config, logFile).As("postgres"))
	db.Eventually("PgBouncer to start", func() bool { return db.Sh("ss -Hltn sport = 6432") != "" })
	db.entrance = "127.0.0.1:6432"
}
