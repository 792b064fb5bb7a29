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

// DB is a fleet.Registry. It connects when it is first needed, and again if the
// connection has been lost.
type DB struct {
	// Timeout bounds each call, with its connecting.
	Timeout time.Duration

	url    string
	config *pgx.ConnConfig
	mu     sync.Mutex
	conn   *pgx.Conn
	caller Caller // zero until the schema has been checked
}

// Caller is a role as the fleet knows it.
type Caller struct {
	Name  string
	Admin bool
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

// The SQLSTATEs that are told apart.
const (
	denied         = "KP001"
	lockTimeout    = "55P03"
	noSchema       = "3F000"
	tooManyClients = "53300"
	badData        = "22" // a class
)

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// session runs work on a connection. If one that was open has been lost, as in a
// restart or a failover, it tries a new one, so work must be safe to repeat.
func (db *DB) session(work func(context.Context, *pgx.Conn) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), db.Timeout)
	defer cancel()
	if db.conn != nil {
		if err := work(ctx, db.conn); !db.conn.IsClosed() {
			return err
		}
		db.hangUp()
	}
	conn, err := db.connect(ctx)
	for start := time.Now(); sqlState(err) == tooManyClients && time.Since(start) < db.Timeout/10; conn, err = db.connect(ctx) {
		time.Sleep(20 * time.Millisecond) // other logins are brief
	}
	if db.conn = conn; err != nil {
		return err
	}
	return work(ctx, conn)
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

// call is session for work that needs the schema. Its errors are package fleet's.
func (db *DB) call(work func(context.Context, *pgx.Conn) error) error {
	err := db.session(func(ctx context.Context, conn *pgx.Conn) error {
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
	case state == denied || strings.HasPrefix(state, badData):
		return fmt.Errorf("%w: %s", store.ErrDenied, failure.Message)
	case state == noSchema:
		return fmt.Errorf(`%w: it has no tables yet; run "keyprint fleet init"`, fleet.ErrUnreachable)
	}
	return fmt.Errorf("%w: %w", fleet.ErrUnreachable, err)
}

func (db *DB) greet(ctx context.Context, conn *pgx.Conn) error {
	var c Caller
	var version, oldest int
	switch err := conn.QueryRow(ctx, `SELECT name, admin, version, oldest FROM keyprint.caller()`).Scan(&c.Name, &c.Admin, &version, &oldest); {
	case err != nil:
		return err
	case oldest > Version:
		return fmt.Errorf("its tables are of version %d, which needs a newer keyprint", version)
	case version < oldestUsable:
		return fmt.Errorf(`its tables are of version %d: run "keyprint fleet init" to upgrade them`, version)
	}
	db.caller = c
	return nil
}

// Caller says whose the connection is.
func (db *DB) Caller() (c Caller, err error) {
	err = db.call(func(context.Context, *pgx.Conn) error {
		c = db.caller
		return nil
	})
	return c, err
}
