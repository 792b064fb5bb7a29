//go:build slow

package fleet

import (
	"slices"
	"testing"

	"keyprint/account"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

func TestARestoreIsRepairedFromTheMachines(t *testing.T) {
	t.Parallel()
	const rewind = `INSERT INTO keyprint.accounts SELECT * FROM backup; COMMIT`
	for name, restore := range map[string]func(f *fleet){
		"from a dump": func(f *fleet) {
			f.db.Must(rig.Shell(`createdb --owner "$1" restored; pg_restore --dbname restored /tmp/dump
				dropdb --force keyprint
				psql -c 'ALTER DATABASE restored RENAME TO keyprint'`, site.Admin).As("postgres"))
		},
		"of the rows alone": func(f *fleet) { f.db.SQL(`BEGIN; DELETE FROM keyprint.accounts; ` + rewind) },
		"with no triggers": func(f *fleet) {
			f.db.SQL(`BEGIN; ALTER TABLE keyprint.accounts DISABLE TRIGGER USER; TRUNCATE keyprint.accounts;
				INSERT INTO keyprint.accounts SELECT * FROM backup;
				ALTER TABLE keyprint.accounts ENABLE TRIGGER USER; COMMIT`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, 2)
			web1, web2 := f.machines[0], f.machines[1]
			for _, m := range f.machines {
				m.AddUser("carol", password)
			}
			web1.seed("bob")
			web1.Sync()
			f.db.SQL(`CREATE TABLE backup AS SELECT * FROM keyprint.accounts`)
			f.db.Must(rig.Command("pg_dump", "--format=custom", "--file=/tmp/dump", "keyprint").As("postgres"))

			renewed := rig.Codes(web1.Must(site.AsAdmin("recovery", "alice")))
			web1.expectCode(rig.LetIn, renewed[0])
			web1.Must(site.AsAdmin("lock", "alice"))
			web1.Must(site.AsAdmin("remove", "--yes", "bob"))
			web1.Enrol("carol", password, typist.New(1, password).Take(scorer.MinTypings))
			web2.Sync()
			// Only web2, which has nobody's model, is left to notice.
			web1.signalAgent("KILL")
			restore(f)
			web2.awaitSync()

			newcomer := f.outsider()
			newcomer.AddUser("carol", password)
			newcomer.Join()
			newcomer.expect(rig.Offered, owners)
			newcomer.expectCode(rig.Refused, f.codes[0])
			newcomer.expectCode(rig.Refused, renewed[0])
			newcomer.expectCode(rig.LetIn, renewed[1])
			newcomer.as("bob").expect(rig.LetIn, pasted)
			if s := newcomer.as("carol").status(); s.State != account.Enforced {
				t.Errorf("carol is %+v", s)
			}
			web1.awaitSync()
			web1.as("carol").expect(rig.LetIn, owners)

			wantIn(t, web2.Log(), "has repaired")
			wantIn(t, f.db.SQL(`SELECT name, change FROM keyprint.changes WHERE changed_by = 'web2'`),
				"alice|repair lock codes", "bob|repair removed", "carol|repair made")
			if flags := web1.flags()["web2"]; !slices.Contains(flags, "repaired the database") {
				t.Errorf("web2's flags are %q", flags)
			}
		})
	}
}
