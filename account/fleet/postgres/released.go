package postgres

import (
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/seal"
	"keyprint/account/store"
)

// convertDocuments rewrites the accounts of schema 1, a page at a time.
func (tx ownerTx) convertDocuments() error {
	for after := ""; ; {
		var names, documents []string
		var row fleet.Row
		rows, _ := tx.Query(tx.ctx, `SELECT name, serial, coalesce(document::text, '') FROM keyprint.accounts
			WHERE name > $1 ORDER BY name LIMIT 1000`, after)
		var text string
		_, err := pgx.ForEachRow(rows, []any{&row.Name, &row.Serial, &text}, func() error {
			row.Document = []byte(text)
			names, documents = append(names, row.Name), append(documents, string(convertDocument(row)))
			return nil
		})
		if err != nil || len(names) == 0 {
			return err
		}
		_, err = tx.Exec(tx.ctx, `UPDATE keyprint.accounts a SET document = c.document::jsonb, serial = a.serial + 1
			FROM unnest($1::text[], $2::text[]) AS c (name, document) WHERE a.name = c.name`, names, documents)
		if err != nil {
			return err
		}
		after = names[len(names)-1]
	}
}

// convertDocument returns a row's document in the present format. It keeps a document that cannot be
// read, which leaves its user guarded. A removed account had no document, and its serial was the time
// of its removal.
func convertDocument(row fleet.Row) json.RawMessage {
	var old struct {
		Account json.RawMessage `json:"account"`
		Timings seal.Timings    `json:"timings"`
	}
	p := store.Profile{Account: account.RemovedAt(time.UnixMicro(row.Serial))}
	if len(row.Document) > 0 {
		err := json.Unmarshal(row.Document, &old)
		if err == nil {
			p.Account, err = account.FromFormat2(old.Account)
		}
		p.Timings = old.Timings
		if err != nil {
			return json.RawMessage(`{"unreadable": ` + string(row.Document) + `}`)
		}
	}
	change, _ := fleet.Change(store.Profile{Key: row.Name}, p) // It has just been decoded.
	return change.Document
}
