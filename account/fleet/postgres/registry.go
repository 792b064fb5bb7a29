package postgres

// This file holds what commands ask of the whole fleet.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/registry"
	"keyprint/account/seal"
	"keyprint/account/store"
)

// Each visits every account that stands. Its owner has only a name.
func (db *DB) Each(ctx context.Context, visit func(store.Listing)) error {
	type listed struct {
		name, text string
		orphan     bool
	}
	var all []listed
	var next listed
	err := db.query(ctx, `SELECT * FROM keyprint.listing()`, nil, []any{&next.name, &next.text, &next.orphan},
		func() { all = append(all, next) })
	for _, row := range all { // The connection is free by now, so visit may use it.
		l := store.Listing{Owner: account.Owner{UID: store.NoUID, Name: row.name}, Shared: true, Orphan: row.orphan}
		if l.Account.UnmarshalJSON([]byte(row.text)) != nil {
			l.Fault = fmt.Errorf("the fleet's profile %w", seal.ErrDamaged)
		}
		visit(l)
	}
	return err
}

// Rename writes two changes at once: the account under its new name, and what it
// leaves under the old. The models and the history go along.
func (db *DB) Rename(ctx context.Context, leftBehind, renamed fleet.Row) error {
	return db.query(ctx, `SELECT keyprint.rename($1, $2, $3, $4, $5, $6, $7)`, []argument{
		{pgtype.TextOID, leftBehind.Name}, {pgtype.Int8OID, leftBehind.Serial}, {pgtype.JSONBOID, leftBehind.Document},
		{pgtype.TextOID, renamed.Name}, {pgtype.Int8OID, renamed.Serial}, {pgtype.JSONBOID, renamed.Document},
		{pgtype.TextOID, rand.Text()},
	}, nil, nil)
}

func namesOf(q registry.Query) argument {
	if len(q.Users) == 0 {
		return argument{pgtype.TextArrayOID, nil}
	}
	return argument{pgtype.TextArrayOID, q.Users}
}

// Records visits the history, oldest first. Unless lately is 0, it visits only the
// records that have reached the database within that time.
func (db *DB) Records(
	ctx context.Context, q registry.Query, lately time.Duration, visit func(registry.Tally) error,
) error {
	const pageSize = 10_000
	const sql = `SELECT id, at, name, kind, reason, coalesce(login, ''), machine, service, coalesce(place, ''),
		coalesce(address, ''), coalesce(detail, ''), coalesce(changed_by, ''), count
		FROM keyprint.records($1, $2, $3, $4, $5, $6)`
	interval := pgtype.Interval{Microseconds: lately.Microseconds(), Valid: lately != 0}
	for t := (registry.Tally{Record: account.Record{When: q.Since}}); ; {
		var page []registry.Tally
		err := db.query(ctx, sql,
			[]argument{
				namesOf(q), {pgtype.TimestamptzOID, t.When}, {pgtype.TextOID, t.Machine}, {pgtype.TextOID, t.ID},
				{pgtype.IntervalOID, interval}, {pgtype.Int4OID, pageSize},
			},
			[]any{
				&t.ID, &t.When, &t.User, &t.Kind, &t.Reason, &t.Login, &t.Machine, &t.Service, &t.Place,
				&t.Address, &t.Detail, &t.By, &t.Count,
			},
			func() { page = append(page, t) })
		for i := 0; i < len(page) && err == nil; i++ {
			err = visit(page[i])
		}
		if err != nil || len(page) < pageSize {
			return err
		}
	}
}

// Count adds like records up, either for each user or for each local day.
func (db *DB) Count(ctx context.Context, q registry.Query, byUser bool, visit func(registry.Tally)) error {
	starts := dayStarts(q.Since, time.Now())
	var period int
	var t registry.Tally
	return db.query(ctx, `SELECT * FROM keyprint.tallies($1, $2, $3)`,
		[]argument{namesOf(q), {pgtype.TimestamptzArrayOID, starts}, {pgtype.BoolOID, byUser}},
		[]any{&t.User, &period, &t.Machine, &t.Service, &t.Kind, &t.Reason, &t.Count},
		func() {
			t.When = starts[min(max(period, 1), len(starts))-1]
			visit(t)
		})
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

// Role describes the database role of a machine or an admin.
type Role struct {
	Name     string     `json:"name"`
	Admin    bool       `json:"admin"`
	Revoked  bool       `json:"revoked"`
	LastSync *time.Time `json:"last_sync,omitempty"`
	// Report is zero until the machine's agent has sent one.
	Report agent.Report `json:"-"`
	// Clone says that two machines have lately been using the role.
	Clone bool `json:"clone"`
	// Repaired is when the machine last gave the database something that it had lost.
	Repaired *time.Time `json:"repaired,omitempty"`
	// Silent says that the machine has not reported for three minutes.
	Silent bool `json:"-"`
}

// Roles returns every role that Add has made, sorted by name.
func (db *DB) Roles() (roles []Role, err error) {
	var r Role
	var report []byte
	err = db.query(context.Background(), `SELECT * FROM keyprint.members()`, nil,
		[]any{&r.Name, &r.Admin, &r.Revoked, &r.LastSync, &report, &r.Clone, &r.Repaired, &r.Silent},
		func() {
			_ = json.Unmarshal(report, &r.Report) // What a machine has sent wrongly shows as missing.
			roles, r = append(roles, r), Role{}
		})
	return roles, err
}
