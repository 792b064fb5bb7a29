//go:build slow

package fleet

// These tests are of the schema itself, without PAM.

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	shared "keyprint/account/fleet"
	"keyprint/account/fleet/postgres"
	"keyprint/account/store"
	"keyprint/test/rig"
	"keyprint/test/site"
)

func connect(t *testing.T, url string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func TestTheSchemaHoldsAMachineToItsRights(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web1 := f.machines[0]
	url := strings.Replace(web1.url, site.Address, f.db.Outside().Address(), 1)
	appOf(web1)
	web1.Sh("keyprint lock alice")
	machine := connect(t, url)
	rows, err := machine.Fetch(t.Context(), []shared.Row{{Name: "alice"}})
	if err != nil {
		t.Fatal(err)
	}
	const state, locks = `"state": "enforced"`, `"locks": [`
	for _, edit := range [][2]string{
		{state, `"state": "audited"`},
		{state, `"state": "removed"`},
		{state, state + `, "ſtate": "audited"`},
		{state, `"state": null`},
		{locks, `"other": [`},
		{locks, `"locks": [], "other": [`},
		{locks, `"locks": null, "other": [`},
		{locks, `"LOCKS": [], ` + locks},
		{locks, `"rescue": {"length": 1}, ` + locks},
		{locks, `"refusals": [{"id": "1", "machine": "web2"}], ` + locks},
		{locks, `"alarms": [{}], ` + locks},
		{`"account": {"id": "`, `"account": {"id": "new`},
		{`"account": `, `"other": `},
	} {
		next := rows[0]
		next.Document = []byte(strings.Replace(string(next.Document), edit[0], edit[1], 1))
		next.Receipts = []string{strings.Repeat("0", 64)}
		if _, err := machine.Put(t.Context(), next, true); !errors.Is(err, store.ErrDenied) {
			t.Errorf("%s: %v", edit[1], err)
		}
	}
	for _, name := range []string{"root", "#0", "a/b"} {
		_, err := machine.Put(t.Context(), shared.Row{Name: name, Document: rows[0].Document}, false)
		if !errors.Is(err, store.ErrDenied) {
			t.Errorf("an account for %s: %v", name, err)
		}
	}

	for _, command := range []string{"unlock alice", "rescue alice", "audit alice", "remove --yes alice"} {
		web1.Must(site.AsAdmin(strings.Fields(command)...))
	}
	removed, err := machine.Fetch(t.Context(), rows)
	if err != nil {
		t.Fatal(err)
	}
	rows[0].Serial = removed[0].Serial
	if _, err := machine.Put(t.Context(), rows[0], true); !errors.Is(err, store.ErrDenied) {
		t.Errorf("bringing a removed account back: %v", err)
	}
	const want = "made authenticator lock unlock rescue audited removed"
	if got := f.db.SQL(`SELECT string_agg(change, ' ' ORDER BY at) FROM keyprint.changes`); got != want {
		t.Errorf("the changes are %q, want %q", got, want)
	}

	f.db.SQL(`UPDATE keyprint.version SET version = version + 1`)
	if _, err := connect(t, url).Caller(); err != nil {
		t.Errorf("a later schema that allows this release: %v", err)
	}
	f.db.SQL(`UPDATE keyprint.version SET oldest = version`)
	if _, err := connect(t, url).Caller(); err == nil || !strings.Contains(err.Error(), "newer keyprint") {
		t.Errorf("a later schema that does not: %v", err)
	}
}

func TestTheReceiptOfARenameThatWasUndoneRemovesNoOne(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web1 := f.machines[0]
	for _, names := range [][2]string{{"alice", "alicia"}, {"alicia", "alice"}} {
		web1.Sh(`usermod --login "$2" "$1"`, names[0], names[1])
		web1.Must(site.AsAdmin("rename", names[0], names[1]))
	}
	machine := connect(t, strings.Replace(web1.url, site.Address, f.db.Outside().Address(), 1))
	rows, err := machine.Fetch(t.Context(), []shared.Row{{Name: "alice"}})
	if err != nil || len(rows[0].Receipts) == 0 {
		t.Fatalf("want a row with a receipt: %v", err)
	}
	rows[0].Document = []byte(strings.Replace(string(rows[0].Document), `"state": "enforced"`, `"state": "removed"`, 1))
	if _, err := machine.Put(t.Context(), rows[0], true); !errors.Is(err, store.ErrDenied) {
		t.Errorf("a machine's removal: %v", err)
	}
}

func TestAPollListsOnlyWhatHasChangedAndMissesNoLateCommit(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	web1 := f.machines[0]
	web1.seed("bob")
	web1.Sync()
	outside := f.db.Outside().Address()
	machine := connect(t, strings.Replace(web1.url, site.Address, outside, 1))
	cursor := ""
	poll := func(want ...string) {
		t.Helper()
		news, err := machine.Poll(t.Context(), cursor)
		if got := slices.Sorted(maps.Keys(news.Serials)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("the poll lists %q, want %q: %v", got, want, err)
		}
		cursor = news.Cursor
	}
	poll("alice", "bob")
	poll()
	slow, err := pgx.Connect(t.Context(), site.AdminURLAt(outside))
	if err != nil {
		t.Fatal(err)
	}
	defer slow.Close(t.Context())
	run := func(sql string) {
		t.Helper()
		if _, err := slow.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	run(`BEGIN; UPDATE keyprint.accounts SET serial = serial + 1 WHERE name = 'alice'`)
	web1.Sh("keyprint lock bob")
	poll("bob")
	// A row that stays locked is an outage for its owner, and her codes work.
	web1.expectCode(rig.LetIn, f.codes[0])
	poll()
	run(`COMMIT`)
	poll("alice")
}

func TestContentionIsRetriedUnderStrictIsolation(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, "default_transaction_isolation = 'repeatable read'")
	url := strings.Replace(f.machines[0].url, site.Address, f.db.Outside().Address(), 1)
	var writers sync.WaitGroup
	for range 4 {
		db := connect(t, url)
		writers.Go(func() {
			for written := 0; written < 20; {
				rows, err := db.Fetch(t.Context(), []shared.Row{{Name: "alice"}})
				if err == nil {
					_, err = db.Put(t.Context(), rows[0], false)
				}
				if err == nil {
					written++
				} else if !errors.Is(err, store.ErrStale) && !errors.Is(err, shared.ErrLate) {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}
