//go:build slow

package accounts

import (
	"testing"

	"keyprint/test/rig"
)

const exportAlice = `keyprint export alice >/srv/alice; `

func TestAnExportIsPrivate(t *testing.T) {
	each(t, map[string]string{
		"a new file":  `umask 022; keyprint export alice >/srv/alice`,
		"an old file": `install -m 666 /dev/null /srv/alice; keyprint export alice >/srv/alice`,
		"appended":    `umask 0; keyprint export alice >>/srv/alice`,
	}, func(o office, export string) {
		o.Sh(export + `; keyprint export alice >/dev/null; keyprint export alice | cmp - /srv/alice`)
		if modes := o.Sh(`stat -c %a /srv/alice /dev/null`); modes != "600\n666\n" {
			o.t.Errorf("the export and /dev/null have the modes %q", modes)
		}
	})
}

func TestTheStoreIsPrivateWhateverTheUmask(t *testing.T) {
	o := newOffice(t)
	o.Sh(exportAlice + `keyprint remove --yes alice; rm -r /var/lib/keyprint /etc/keyprint/enforced
		umask 0; keyprint import alice /srv/alice; keyprint enroll --passive bob`)
	find := rig.Shell(`find /var/lib/keyprint /etc/keyprint/enforced -readable -o -writable`).As("nobody")
	if found := o.Run(find).Stdout; found != "" {
		t.Errorf("anyone can read or write:\n%s", found)
	}
	o.wantIn("bob", password)
}

func TestAnotherUsersExportIsRefusedUnlessForced(t *testing.T) {
	each(t, map[string]string{"over a profile": "alice", "with no profile": "carol"}, func(o office, user string) {
		o.AddUser("carol", password)
		o.Seed("bob", password, rhythm().Take(enrolled/2))
		o.Sh(`keyprint export bob >/srv/bob`)
		before := o.contents()
		o.wantSaid(o.fails(`keyprint import `+user+` /srv/bob`), `bob.*--force`)
		if o.contents() != before {
			o.t.Fatal("the refused import changed the store")
		}
		o.Sh(`keyprint import --force "$1" /srv/bob`, user)
		o.wantState(user, "enforced", enrolled/2)
	})
}

func TestABadExportLosesNothing(t *testing.T) {
	o := newOffice(t)
	o.Sh(exportAlice)
	before := o.contents()
	for _, spoil := range []string{
		`: >bad`, `head -c 200 alice >bad`, `head -c 4096 /dev/urandom >bad`, `truncate -s 1T bad`, `mkdir bad`,
		flipAByte + `cp alice bad; flip bad 50`, flipAByte + `cp alice bad; flip bad 90`,
	} {
		o.Sh(`cd /srv; rm -rf bad; ` + spoil)
		o.fails(`keyprint import alice /srv/bad # after: ` + spoil[len(spoil)-6:])
		if o.contents() != before {
			t.Fatalf("after %s, the import changed the store", spoil)
		}
	}
}

func TestTheNightlyImportChangesNothing(t *testing.T) {
	each(t, map[string]func(office){
		"audited": func(o office) { o.Sh(`keyprint audit alice`) },
		"refused": func(o office) { o.wantTyped(refused, login("alice"), impostor) },
		"learned": func(o office) { o.wantTyped(in, login("alice"), owner) },
		"out of codes but one": func(o office) {
			for _, code := range o.codes[1:] {
				o.wantIn("alice", password, code)
			}
		},
	}, func(o office, byDay func(office)) {
		o.Sh(exportAlice + `keyprint remove --yes alice`)
		o.codes = rig.Codes(o.Sh(`keyprint import alice /srv/alice`))
		byDay(o)
		before := o.contents()
		o.wantSaid(o.Sh(`keyprint import --json alice /srv/alice`), `"changed": ?false`)
		if o.contents() != before {
			o.t.Errorf("the import changed the store: %+v", o.status("alice"))
		}
	})
}

func TestTheNightlyAuditImportDoesNotUndoEnforce(t *testing.T) {
	o := newOffice(t)
	o.Sh(exportAlice + `keyprint remove --yes alice
		keyprint import --audit alice /srv/alice; keyprint enforce alice; keyprint import --audit alice /srv/alice`)
	o.wantOut("alice", password)
}
