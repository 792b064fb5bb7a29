package site

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"keyprint/test/rig"
)

const (
	// Address is where PostgreSQL listens in its own system, and where each [Machine] finds it.
	Address = "127.0.0.1:5432"
	// SecondAddress is where a machine finds a second server. See [Machine.Reach].
	SecondAddress = "127.0.0.1:5433"
)

// The admin owns the database and may make roles, but is no superuser.
const (
	Admin         = "keyprint_owner"
	AdminPassword = "admin-secret-7Qx2"
)

// Debian made this cluster when it installed the package, which saves an initdb.
// A server of another version uses the same directories.
const (
	DataDir        = "/var/lib/postgresql/17/main"
	ConfigDir      = "/etc/postgresql/17/main"
	DebianPrograms = "/usr/lib/postgresql/17/bin"
	logFile        = "/var/log/postgresql/server.log"
)

// Programs built outside Debian look for the socket in /tmp, and PostgreSQL 13 would hash passwords with MD5.
const baseSettings = `ssl = off
unix_socket_directories = '/run/postgresql, /tmp'
password_encryption = scram-sha-256
`

// Database is a system that runs PostgreSQL.
type Database struct {
	*rig.System
	// Programs is the directory of the server's programs. They are on the system's PATH too.
	Programs string

	t      rig.T
	server *rig.Process
	// entrance is where links lead.
	entrance string
}

// NewDatabase starts PostgreSQL with an empty database, keyprint, and its [Admin].
// Settings are lines of postgresql.conf.
func NewDatabase(t rig.T, settings ...string) *Database {
	t.Helper()
	db := NewServer(t, settings...)
	db.Up()
	db.Must(psql("postgres").WithStdin(
		"SET log_statement = none; CREATE ROLE " + Admin + " LOGIN CREATEROLE PASSWORD '" + AdminPassword + "';" +
			"CREATE DATABASE keyprint OWNER " + Admin))
	return db
}

// NewServer returns a server that has a new cluster, and has not been started.
// It is Debian's PostgreSQL, unless $KEYPRINT_POSTGRES is the prefix of another.
func NewServer(t rig.T, settings ...string) *Database {
	t.Helper()
	options := Options
	options.NoKeyprint = true
	db := &Database{System: rig.New(t, options), t: t, entrance: Address}
	db.Sh(`install -d -o postgres -g postgres /run/postgresql; install -d -m 1777 /dev/shm`)
	db.WriteFile(ConfigDir+"/conf.d/site.conf", baseSettings+strings.Join(settings, "\n")+"\n", 0o644)
	if prefix := os.Getenv("KEYPRINT_POSTGRES"); prefix == "" {
		db.Use(DebianPrograms)
	} else {
		db.Sh(`mkdir -p "$1"`, prefix)
		bind(t, prefix, db.System, prefix)
		db.Use(prefix + "/bin")
		db.Must(rig.Shell(`rm -r "$1"; initdb --no-sync "$1"`, DataDir).As("postgres"))
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the end of PostgreSQL's log:\n%s", db.Run(rig.Command("tail", "-n", "30", logFile)).Stdout)
		}
	})
	return db
}

// Use makes the next [Database.Up], and all commands, use the programs in a directory.
func (db *Database) Use(programs string) {
	db.t.Helper()
	db.Programs = programs
	db.Sh(`cd /usr/local/bin; ln -sf "$1"/pg_* "$1/initdb" "$1/postgres" "$1/createdb" "$1/dropdb" .`, programs)
}

// Up starts the server, and waits until it takes connections.
func (db *Database) Up() {
	db.t.Helper()
	db.server = db.Start(rig.Shell(`exec "$1/postgres" -c config_file="$2" >>"$3" 2>&1`,
		db.Programs, ConfigDir+"/postgresql.conf", logFile).As("postgres"))
	db.Eventually("PostgreSQL to start", func() bool {
		select {
		case <-db.server.Done():
			db.t.Fatalf("site: PostgreSQL ended:\n%s", db.ServerLog())
		default:
		}
		return db.Run(rig.Command("pg_isready", "-q")).Code == 0
	})
}

// signalAll reaches every process of the server at once: -1 means all those
// that the user postgres may signal, and a system has process ids of its own.
func (db *Database) signalAll(name string) {
	db.t.Helper()
	db.Must(rig.Shell(`kill -s "$1" -- -1`, name).As("postgres"))
}

// Kill ends the server as a crash would. [Database.Up] recovers from it.
func (db *Database) Kill() {
	db.t.Helper()
	db.signalAll("KILL")
	db.server.Wait()
	db.Eventually("PostgreSQL's processes to end", func() bool {
		return db.Run(rig.Command("pgrep", "-u", "postgres")).Code == 1
	})
}

// Down shuts the server down cleanly.
func (db *Database) Down() {
	db.t.Helper()
	db.server.Signal(syscall.SIGINT)
	db.server.Wait()
}

// Freeze stops the server's processes. The kernel still accepts connections for it.
func (db *Database) Freeze() { db.t.Helper(); db.signalAll("STOP") }

// Thaw undoes Freeze.
func (db *Database) Thaw() { db.t.Helper(); db.signalAll("CONT") }

// CPU is the processor time of the server's sessions that have ended.
func (db *Database) CPU() time.Duration {
	db.t.Helper()
	ticks := db.Sh(`awk '{print $16 + $17}' "/proc/$1/stat"`, strconv.Itoa(db.server.PID()))
	n, err := strconv.Atoi(strings.TrimSpace(ticks))
	check(db.t, err)
	return time.Duration(n) * 10 * time.Millisecond
}

// ServerLog returns all that PostgreSQL has logged.
func (db *Database) ServerLog() string { db.t.Helper(); return db.ReadFile(logFile) }

// Psql returns a command that runs the SQL on its input. Database is a name or a URL.
func Psql(database string) rig.Cmd {
	return rig.Command(DebianPrograms+"/psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database)
}

func psql(database string) rig.Cmd { return Psql(database).As("postgres") }

// SQL runs statements as the superuser, and returns rows with | between columns.
func (db *Database) SQL(statements string) string {
	db.t.Helper()
	return strings.TrimSpace(db.Must(psql("keyprint").WithStdin(statements)))
}

// AdminURL is the admin's connection string, on any [Machine].
func (db *Database) AdminURL() string { return AdminURLAt(Address) }

// AdminURLAt is the admin's connection string for a server at address.
func AdminURLAt(address string) string {
	return "postgres://" + Admin + ":" + AdminPassword + "@" + address + "/keyprint"
}

// Outside returns a new link from the test's own loopback. See [AdminURLAt].
func (db *Database) Outside() *Link {
	db.t.Helper()
	return Connect(db.t, nil, "127.0.0.1:0", db.System, db.entrance)
}

// Machine is a system with keyprint installed, and a link to a database.
type Machine struct {
	*rig.System
	Name string
	// Link leads from [Address] to the database.
	Link *Link
}

// Machine starts a machine with this host name. It has not joined the fleet.
func (db *Database) Machine(name string) *Machine {
	db.t.Helper()
	return db.Attach(name, rig.New(db.t, Options))
}

// Attach is Machine for a system of the caller's.
func (db *Database) Attach(name string, s *rig.System) *Machine {
	db.t.Helper()
	s.Sh(`echo "$1" >/etc/hostname; hostname "$1"; echo "127.0.1.1 $1" >>/etc/hosts`, name)
	return &Machine{System: s, Name: name, Link: Connect(db.t, s, Address, db.System, db.entrance)}
}

// Reach makes [SecondAddress] lead to another server, such as a standby.
func (m *Machine) Reach(db *Database) *Link {
	db.t.Helper()
	return Connect(db.t, m.System, SecondAddress, db.System, db.entrance)
}
