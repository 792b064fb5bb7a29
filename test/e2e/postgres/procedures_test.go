//go:build slow

package postgres

import (
	"regexp"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

const password = "blue-fig7"

// fleet is a database and two machines, which also look for it at [site.SecondAddress].
// Alice is enforced, and has logged in on both.
type fleet struct {
	t          *testing.T
	db         *site.Database
	web1, web2 *site.Machine
	// unused holds the recovery codes that she has left.
	unused []string
}

// eitherServer is the owner's connection string.
var eitherServer = site.AdminURLAt(site.Address + "," + site.SecondAddress)

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	db := site.NewDatabase(t)
	f := &fleet{t: t, db: db, web1: db.Machine("web1"), web2: db.Machine("web2")}
	for _, m := range f.machines() {
		m.Guard("test")
		m.AddUser("alice", password)
	}
	f.unused = f.web1.Seed("alice", password, typist.New(1, password).Take(account.EnrolTypings))
	f.asOwner("keyprint fleet init")
	for _, m := range f.machines() {
		f.add(m)
		f.useCode(m)
	}
	return f
}

func (f *fleet) machines() []*site.Machine { return []*site.Machine{f.web1, f.web2} }

func (f *fleet) asOwner(script string) string {
	f.t.Helper()
	return f.web1.Must(rig.Shell(script).WithEnv("KEYPRINT_ADMIN_URL=" + eitherServer))
}

func (f *fleet) add(m *site.Machine) {
	f.t.Helper()
	m.Must(site.JoinWith(f.asOwner("keyprint fleet add " + m.Name)))
}

func (f *fleet) procedure(heading string) []string {
	f.t.Helper()
	return site.Procedure(f.t, "database.md", heading)
}

func accepts(m *site.Machine, code string) bool {
	return m.Run(rig.Pamtester("test", "alice").WithStdin(password+"\n"+code+"\n")).Code == 0
}

// useCode logs alice in with her next recovery code, and returns it.
func (f *fleet) useCode(m *site.Machine) (code string) {
	f.t.Helper()
	code, f.unused = f.unused[0], f.unused[1:]
	if !accepts(m, code) {
		f.t.Fatalf("%s refused alice's code", m.Name)
	}
	return code
}

// wantWorking checks that the machines share her account, and that none takes a code that was used.
func (f *fleet) wantWorking(used ...string) {
	f.t.Helper()
	for _, m := range f.machines() {
		m.Eventually(m.Name+" to reach the database", func() bool {
			return m.Run(site.Keyprint("fleet", "sync")).Code == 0
		})
	}
	for i, code := range append(used, f.useCode(f.web1)) {
		if accepts(f.web2, code) || accepts(f.web1, code) {
			f.t.Errorf("used code %d works again", i)
		}
	}
}

// moveTo gives a new server the backup, and the machines the new server.
func (f *fleet) moveTo(server *site.Database) {
	f.t.Helper()
	for _, name := range []string{"/roles.sql", "/keyprint.dump"} {
		server.WriteFile(name, f.db.ReadFile(name), 0o600)
	}
	f.db.Kill()
	server.Up()
	f.web1.Reach(server)
	f.web2.Reach(server)
}

func TestRestoringOnANewServer(t *testing.T) {
	f, server := newFleet(t), site.NewServer(t)
	used := f.useCode(f.web1)
	f.db.Sh(f.procedure("Backing up")[0])
	f.moveTo(server)

	steps := f.procedure("Restoring")
	server.Sh(steps[0] + steps[1])
	f.asOwner(steps[2])
	f.wantWorking(used)
}

func TestRestoringWithoutTheRoles(t *testing.T) {
	f, server := newFleet(t), site.NewServer(t)
	used := f.useCode(f.web1)
	f.db.Sh(f.procedure("Backing up")[0])
	f.moveTo(server)

	owner := f.procedure("Preparing the server")[0]
	server.Must(rig.Shell(owner).WithStdin(strings.Repeat(site.AdminPassword+"\n", 2)))
	steps := f.procedure("Restoring")
	server.Sh(strings.Replace(steps[1], "pg_restore", "pg_restore --no-acl", 1))
	f.asOwner(steps[2] + "keyprint fleet revoke web2")
	f.add(f.web1)
	f.add(f.web2)
	f.wantWorking(used)
}

func TestFailingOverToTheStandby(t *testing.T) {
	f := newFleet(t)
	standby := f.db.SynchronousStandby()
	f.web1.Reach(standby)
	f.web2.Reach(standby)
	before := f.useCode(f.web1)
	f.db.Kill()
	meanwhile := f.useCode(f.web1)

	standby.Sh(f.procedure("When the primary is lost")[0])
	f.wantWorking(before, meanwhile)
}

// Debian has one version, so by default this upgrades to the same one.
// With an older one in $KEYPRINT_POSTGRES, it upgrades from that to Debian's.
func TestUpgradingPostgreSQL(t *testing.T) {
	const newData = "/var/lib/postgresql/new"
	f := newFleet(t)
	oldBin, newBin := f.db.Programs, f.db.Programs
	if f.db.SQL("SELECT current_setting('server_version_num')::int < 170000") == "t" {
		newBin = site.DebianPrograms
	}
	f.db.Down()
	meanwhile := f.useCode(f.web1)

	f.db.Use(newBin)
	f.db.Must(rig.Command("initdb", "--no-sync", newData).As("postgres"))
	steps := f.procedure("Upgrading PostgreSQL")
	f.db.Must(rig.Shell(steps[0]).
		WithEnv("old_bin="+oldBin, "new_bin="+newBin, "old_data="+site.ConfigDir, "new_data="+newData))
	f.db.Sh(`rm -r "$2"; mv "$1" "$2"`, newData, site.DataDir)
	f.db.Up()
	f.asOwner(steps[1])
	f.wantWorking(meanwhile)

	f.asOwner("keyprint fleet revoke web2")
	if f.web2.Run(site.Keyprint("fleet", "sync")).Code == 0 {
		t.Error("a machine that was revoked after the upgrade still reaches the database")
	}
	f.add(f.web2)
	f.web2.Sync()
}

// A commit that waits for its standby keeps its locks, even after its client has gone.
func TestALostStandbyIsAnOutage(t *testing.T) {
	f := newFleet(t)
	f.db.SynchronousStandby().Down()
	used := []string{f.useCode(f.web1), f.useCode(f.web1), f.useCode(f.web2)}
	if accepts(f.web1, used[0]) {
		t.Error("a code worked twice on one machine")
	}
	if doctor := f.web1.Run(site.Keyprint("doctor")).Stdout; !databaseTrouble.MatchString(doctor) {
		t.Errorf("doctor sees no trouble with the database:\n%s", doctor)
	}

	f.db.Sh(f.procedure("When a synchronous standby is lost")[0])
	f.wantWorking(used...)
}

var databaseTrouble = regexp.MustCompile(`(?m)^(fault|warning) +fleet`)

func TestMachinesRepairAnOlderBackup(t *testing.T) {
	f := newFleet(t)
	f.db.Sh(f.procedure("Backing up")[0])
	gone := []string{f.useCode(f.web1), f.unused[0]}
	f.unused = rig.Codes(f.asOwner("keyprint recovery alice --json; keyprint lock alice"))
	f.useCode(f.web1)
	f.web2.Sync()

	steps := f.procedure("Restoring")
	f.db.Sh(steps[1])
	f.asOwner(steps[2])
	f.wantWorking(gone...)
	if status := f.asOwner("keyprint status alice"); !strings.Contains(status, "locked") {
		t.Errorf("the restore lifted her lock:\n%s", status)
	}
	if told := f.asOwner("keyprint log alice"); !strings.Contains(told, "repair") {
		t.Errorf("the repair is not reported:\n%s", told)
	}
}
