// Package postgres is a fleet's database. The rules of who may do what are in
// the schema, where a machine that has been broken into cannot get round them.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"keyprint/account/fleet"
	"keyprint/account/store"
)

// DB is one connection to a fleet's database. It connects when it is first needed, and again if the
// connection has been lost.
type DB struct {
	// Timeout bounds each call, with its connecting, unless its context ends sooner.
	Timeout time.Duration

	url    string
	config *pgx.ConnConfig
	mu     sync.Mutex
	conn   *pgx.Conn
	// caller is zero until the schema has been checked on this connection.
	caller Caller
}

// Caller is a role as the fleet knows it.
type Caller struct {
	Name  string
	Admin bool
	// ClockAhead is how far the server's clock was ahead of this computer's, when it connected.
	ClockAhead time.Duration
}

// Open checks a connection string, and does not connect.
func Open(url string) (*DB, error) {
	config, err := parse(url)
	return &DB{Timeout: 20 * time.Second, url: url, config: config}, err
}

// Close hangs up.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.hangUp()
}

func (db *DB) hangUp() {
	if db.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = db.conn.Close(ctx)
	}
	db.conn, db.caller = nil, Caller{}
}

// These are the SQLSTATEs that this package tells apart.
const (
	denied      = "KP001"
	lockTimeout = "55P03"
	noSchema    = "3F000"
	readOnly    = "25006"
	// A write that has lost a race ends in one of these if the server's isolation is strict.
	serializationFailure = "40001"
	uniqueViolation      = "23505"
	badDataClass         = "22"
)

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func (db *DB) session(work func(context.Context, *pgx.Conn) error) error {
	return db.sessionIn(context.Background(), work)
}

// sessionIn runs work on the connection. If one that was open has been lost, as in a
// restart or a failover, it tries a new one, so work must be safe to repeat.
func (db *DB) sessionIn(ctx context.Context, work func(context.Context, *pgx.Conn) error) (err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, db.Timeout)
	defer cancel()
	if db.conn != nil && db.conn.IsClosed() {
		db.hangUp()
	}
	if db.conn != nil {
		if err := work(ctx, db.conn); !db.conn.IsClosed() || ctx.Err() != nil {
			return err
		}
		db.hangUp()
	}
	if db.conn, err = db.connect(ctx); err != nil {
		return err
	}
	return work(ctx, db.conn)
}

// connect first goes quickly through several hosts, so that one which is silent
// leaves a login time for the next.
func (db *DB) connect(ctx context.Context) (*pgx.Conn, error) {
	if several(db.config) {
		hurried := db.config.Copy()
		hurried.ConnectTimeout = 250 * time.Millisecond
		if conn, err := dial(ctx, hurried); err == nil {
			return conn, nil
		}
	}
	return dial(ctx, db.config)
}

// call runs work as sessionIn does, once the schema has been checked. It turns the database's errors
// into those of a home, such as store.ErrStale.
func (db *DB) call(ctx context.Context, work func(context.Context, *pgx.Conn) error) error {
	err := db.sessionIn(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if db.caller.Name == "" {
			if err := db.greet(ctx, conn); err != nil {
				return err
			}
		}
		return work(ctx, conn)
	})
	failure, _ := errors.AsType[*pgconn.PgError](err)
	switch state := sqlState(err); {
	case err == nil:
		return nil
	case state == denied || strings.HasPrefix(state, badDataClass):
		return fmt.Errorf("%w: %s", store.ErrDenied, failure.Message)
	case state == serializationFailure || state == uniqueViolation:
		return store.ErrStale
	case errors.Is(err, context.DeadlineExceeded) || state == lockTimeout:
		return fleet.ErrLate
	case state == readOnly:
		db.Close() // The server has become a standby, and another may have taken over.
	case state == noSchema:
		return fmt.Errorf(`%w: it has no tables yet; run "keyprint fleet init"`, fleet.ErrUnreachable)
	}
	return fmt.Errorf("%w: %w", fleet.ErrUnreachable, err)
}

func (db *DB) greet(ctx context.Context, conn *pgx.Conn) error {
	var c Caller
	var version, oldest int
	var now time.Time
	row := conn.QueryRow(ctx, `SELECT name, admin, version, oldest, now() FROM keyprint.caller()`)
	switch err := row.Scan(&c.Name, &c.Admin, &version, &oldest, &now); {
	case err != nil:
		return err
	case oldest > Version:
		return fmt.Errorf("its tables are of version %d, which needs a newer keyprint", version)
	case version < oldestUsable:
		return fmt.Errorf(`its tables are of version %d: run "keyprint fleet init" to upgrade them`, version)
	}
	c.ClockAhead = time.Until(now)
	db.caller = c
	return nil
}

// Caller returns the role that the connection uses.
func (db *DB) Caller() (c Caller, err error) {
	err = db.call(context.Background(), func(context.Context, *pgx.Conn) error {
		c = db.caller
		return nil
	})
	return c, err
}

// argument is a value and its PostgreSQL type.
type argument struct {
	oid   uint32
	value any
}

// query runs a statement in one round trip, with nothing prepared that a pooler could
// lose, and in PostgreSQL's binary form, in which a model is half the size. Once the
// statement has committed, it scans each row into the destinations and calls visit.
func (db *DB) query(ctx context.Context, sql string, arguments []argument, into []any, visit func()) error {
	return db.call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		values, oids := make([][]byte, len(arguments)), make([]uint32, len(arguments))
		for i, a := range arguments {
			var err error
			if values[i], err = conn.TypeMap().Encode(a.oid, pgx.BinaryFormatCode, a.value, []byte{}); err != nil {
				return err
			}
			oids[i] = a.oid
		}
		binary := []int16{pgx.BinaryFormatCode}
		result := conn.PgConn().ExecParams(ctx, sql, values, oids, binary, binary).Read()
		if result.Err != nil || into == nil {
			return result.Err
		}
		for _, row := range result.Rows {
			if err := pgx.ScanRow(conn.TypeMap(), result.FieldDescriptions, row, into...); err != nil {
				return err
			}
			visit()
		}
		return nil
	})
}
