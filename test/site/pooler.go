package site

import (
	"path/filepath"

	"keyprint/test/rig"
)

// Pool starts PgBouncer before the server, as the manual says, and with
// Debian's self-signed certificate. Links that are made afterwards lead to it.
// Settings are more lines for its section [pgbouncer].
func (db *Database) Pool(settings ...string) {
	db.t.Helper()
	const config = "/etc/pgbouncer/pgbouncer.ini"
	for _, name := range []string{"pgbouncer.ini", "pgbouncer.sql"} {
		db.CopyIn(filepath.Join(rig.Repo(db.t), "install/packaging/examples", name), "/"+name)
	}
	db.Sh(Procedure(db.t, "database.md", "PgBouncer")[0])
	for _, setting := range settings {
		db.Sh(`echo "$1" >>"$2"`, setting, config)
	}
	db.Sh(`install -o postgres -m 600 /etc/ssl/private/ssl-cert-snakeoil.key /etc/pgbouncer/server.key
		cp /etc/ssl/certs/ssl-cert-snakeoil.pem /etc/pgbouncer/server.crt`)
	db.Start(rig.Shell(`ulimit -n 4096; exec /usr/sbin/pgbouncer "$1" >>"$2" 2>&1`, config, logFile).As("postgres"))
	db.Eventually("PgBouncer to start", func() bool { return db.Sh("ss -Hltn sport = 6432") != "" })
	db.entrance = "127.0.0.1:6432"
}
