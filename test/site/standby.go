package site

import "keyprint/test/rig"

// Standby starts a second server, which follows this one by streaming replication.
func (db *Database) Standby() *Database {
	db.t.Helper()
	db.SQL("CREATE ROLE follower LOGIN REPLICATION PASSWORD 'follow'")
	standby := NewServer(db.t)
	Connect(db.t, standby.System, SecondAddress, db.System, Address)
	standby.Must(rig.Shell(`rm -r "$1"; pg_basebackup -D "$1" -d "$2" --write-recovery-conf --checkpoint=fast`,
		DataDir, "postgres://follower:follow@"+SecondAddress).As("postgres"))
	standby.Up()
	return standby
}

// SynchronousStandby is Standby, and makes each commit on this server wait for it.
// Once the standby is down or promoted, commits wait for ever, and keep their locks.
func (db *Database) SynchronousStandby() *Database {
	db.t.Helper()
	standby := db.Standby()
	db.SQL("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
	db.Eventually("replication to be synchronous", func() bool {
		return db.SQL("SELECT sync_state FROM pg_stat_replication") == "sync"
	})
	return standby
}

// Promote makes a standby take writes. The old primary is not told.
func (db *Database) Promote() {
	db.t.Helper()
	if db.SQL("SELECT pg_promote()") != "t" {
		db.t.Fatalf("site: the standby was not promoted")
	}
}
