package postgres

// This file makes a DB an [agent.Database].

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgtype"

	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/registry"
	"keyprint/account/store"
)

// Fetch returns a row for each that is wanted, with the models that the caller lacks.
func (db *DB) Fetch(ctx context.Context, wanted []fleet.Row) (rows []fleet.Row, err error) {
	names, have := make([]string, len(wanted)), make([]int64, len(wanted))
	for i, w := range wanted {
		names[i], have[i] = w.Name, w.ModelsSerial
	}
	var r fleet.Row
	err = db.query(ctx, `SELECT * FROM keyprint.fetch($1, $2)`,
		[]argument{{pgtype.TextArrayOID, names}, {pgtype.Int8ArrayOID, have}},
		[]any{&r.Name, &r.Serial, (*[]byte)(&r.Document), &r.Models, &r.ModelsSerial, &r.Receipts, &r.RenamedTo},
		func() { rows, r = append(rows, r), fleet.Row{} })
	return rows, err
}

// Put replaces a row if it still has next's serial, and returns it without its models.
func (db *DB) Put(ctx context.Context, next fleet.Row, repair bool) (fleet.Row, error) {
	row := fleet.Row{Name: next.Name, Document: next.Document}
	err := db.query(ctx, `SELECT * FROM keyprint.put($1, $2, $3, $4, $5, $6, $7)`,
		[]argument{
			{pgtype.TextOID, next.Name}, {pgtype.Int8OID, next.Serial}, {pgtype.TextOID, rand.Text()},
			{pgtype.JSONBOID, next.Document}, {pgtype.ByteaArrayOID, next.Models},
			{pgtype.TextArrayOID, next.Receipts}, {pgtype.BoolOID, repair},
		},
		[]any{&row.Serial, &row.ModelsSerial, &row.Receipts}, func() {})
	if err == nil && row.Serial == 0 {
		err = store.ErrStale
	}
	return row, err
}

// Poll lists what has changed since a cursor.
func (db *DB) Poll(ctx context.Context, cursor string) (news agent.News, err error) {
	err = db.query(ctx, `SELECT * FROM keyprint.poll($1)`, []argument{{pgtype.TextOID, cursor}},
		[]any{&news.Cursor, &news.Whole, &news.Serials, &news.Now, &news.EnforcedElsewhere}, func() {})
	return news, err
}

// Append adds to the history, in the name of the role.
func (db *DB) Append(ctx context.Context, records []registry.Tally) error {
	text, err := json.Marshal(records)
	if err != nil || len(records) == 0 {
		return err
	}
	return db.query(ctx, `SELECT keyprint.append($1)`, []argument{{pgtype.JSONBOID, json.RawMessage(text)}}, nil, nil)
}

// Report describes this machine.
func (db *DB) Report(ctx context.Context, r agent.Report, holders []fleet.Holder) error {
	names, gone := make([]string, len(holders)), make([]bool, len(holders))
	for i, h := range holders {
		names[i], gone[i] = h.Account, h.Gone
	}
	return db.query(ctx, `SELECT keyprint.report($1, $2, $3)`,
		[]argument{{pgtype.JSONBOID, r}, {pgtype.TextArrayOID, names}, {pgtype.BoolArrayOID, gone}}, nil, nil)
}
