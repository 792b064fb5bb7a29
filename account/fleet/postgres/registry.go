package postgres

// What commands ask of the whole fleet, each in one query.

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/store"
)

// forEach runs a query, and calls visit after it has scanned each row into scans.
func (db *DB) forEach(reset func(), scans []any, visit func(), sql string, args ...any) error {
	return db.call(func(ctx context.Context, conn *pgx.Conn) error {
		reset()
		// This mode sends the statement with its arguments, so a pooler cannot put another client's between them.
		args := slices.Concat([]any{pgx.QueryExecModeCacheDescribe}, args)
		rows, _ := conn.Query(ctx, sql, args...) // the rows have the error too
		_, err := pgx.ForEachRow(rows, scans, func() error {
			visit()
			return nil
		})
		return err
	})
}

// Serials is fleet.Registry's.
func (db *DB) Serials() (serials map[string]int64, err error) {
	var name string
	var serial int64
	err = db.forEach(func() { serials = map[string]int64{} }, []any{&name, &serial}, func() { serials[name] = serial },
		`SELECT name, serial FROM keyprint.serials()`)
	return serials, err
}

// Rows is fleet.Registry's.
func (db *DB) Rows(names []string) (rows map[string]fleet.Row, err error) {
	var name string
	var row fleet.Row
	err = db.forEach(func() { rows = map[string]fleet.Row{} }, []any{&name, &row.Serial, (*[]byte)(&row.Document)}, func() { rows[name] = row },
		`SELECT name, serial, document FROM keyprint.listing($1)`, names)
	return rows, err
}

// Tallies is fleet.Registry's.
func (db *DB) Tallies(since time.Time) (tallies map[string][]store.Tally, err error) {
	starts := dayStarts(since, time.Now())
	var name, kind, reason string
	var period int
	var t store.Tally
	err = db.forEach(func() { tallies = map[string][]store.Tally{} }, []any{&name, &period, &t.Machine, &t.Service, &kind, &reason, &t.Count}, func() {
		t.When, t.Kind, t.Reason = starts[min(max(period, 1), len(starts))-1], account.Kind(kind), account.Reason(reason)
		tallies[name] = append(tallies[name], t)
	}, `SELECT name, period, machine, service, kind, reason, count FROM keyprint.tallies($1)`, starts)
	return tallies, err
}

// dayStarts returns since, and each local midnight from then to now.
func dayStarts(since, now time.Time) []time.Time {
	if epoch := time.Unix(0, 0); since.Before(epoch) {
		since = epoch
	}
	starts := []time.Time{since}
	year, month, day := since.Local().Date()
	for {
		day++
		midnight := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
		if midnight.After(now) {
			return starts
		}
		starts = append(starts, midnight)
	}
}

// Remove is fleet.Registry's.
func (db *DB) Remove(name string) (found bool, err error) {
	err = db.call(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT keyprint.remove($1)`, name).Scan(&found)
	})
	return found, err
}

// Synced is fleet.Registry's.
func (db *DB) Synced() error {
	return db.call(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT keyprint.synced()`)
		return err
	})
}

// Role is a machine's or an admin's.
type Role struct {
	Name     string     `json:"name"`
	Admin    bool       `json:"admin"`
	Revoked  bool       `json:"revoked"`
	LastSync *time.Time `json:"last_sync,omitempty"`
}

// Roles returns all that Add has made, by name.
func (db *DB) Roles() (roles []Role, err error) {
	var r Role
	err = db.forEach(func() { roles = nil }, []any{&r.Name, &r.Admin, &r.Revoked, &r.LastSync}, func() { roles = append(roles, r) },
		`SELECT name, admin, revoked, synced FROM keyprint.members()`)
	return roles, err
}
