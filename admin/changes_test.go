package admin

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/registry"
	"keyprint/account/store"
)

func TestOnlyUnlockLiftsALock(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	export, err := o.Export(o.who("alice"))
	o.must(err)
	nightly := func() {
		o.did(o.Import(o.who("alice"), export, account.Import{Phase: account.Enforced}, o.handingNothing))
	}
	nightly()
	o.did(o.SetPhase(o.who("alice"), account.Audited, o.handingNothing))
	o.did(o.Apply(o.who("alice"), account.Lock{}))
	o.users[2].UID = 4242
	nightly()
	o.users[2].UID, o.users[2].Name = 4343, "alicia"
	_, err = o.Rename("alice", "alicia")
	o.must(err)
	o.did(o.Apply(o.who("alicia"), account.Clear{}))
	st := o.status("alicia")
	if !st.Locked || st.State != account.Audited || o.try("alicia", owner).Reason != account.Locked {
		t.Errorf("she is %+v", st)
	}
	if r := o.did(o.Apply(o.who("alicia"), account.Unlock{})); r.After.Locked {
		t.Error("unlock left the lock")
	}
}

func TestCodesThatWereNotShownChangeNothing(t *testing.T) {
	o := newOffice(t)
	codes := o.enrol("alice")
	broken := func(account.Owner) (recovery.Held, error) { return recovery.NewSheet(1).ForRoot(), syscall.EPIPE }
	_, renewing := o.RenewFallback(o.who("alice"), broken)
	_, rescuing := o.Rescue(o.who("alice"), time.Hour, broken)
	if renewing == nil || rescuing == nil || o.withCode("alice", codes[0]) != account.Recovered || o.logged != nil {
		t.Errorf("the errors were %v and %v, and the log has %q", renewing, rescuing, o.logged)
	}
}

func TestRenameKeepsEverythingAndTakesNoOneElses(t *testing.T) {
	o := newOffice(t)
	codes := o.enrol("alice")
	o.try("alice", owner)
	o.enrol("bob")
	o.hire("carol")
	if _, err := o.Rename("alice", "carol"); err == nil {
		t.Error("alice lost her profile while she was still a user")
	}
	o.users[2].Name, o.users[2].UID, o.users[2].Home = "alicia", 7000, "/elsewhere"
	if warnings := strings.Join(o.Check().Warnings, "\n"); !strings.Contains(warnings, "keyprint rename alice NEW") {
		t.Errorf("doctor's warnings are %q", warnings)
	}
	if _, err := o.Rename("alice", "bob"); !errors.Is(err, ErrNameTaken) {
		t.Errorf("renaming her to bob: %v", err)
	}
	if changed, err := o.Rename("alice", "alicia"); !changed || err != nil {
		t.Fatal(changed, err)
	}
	if changed, err := o.Rename("alicia", "alicia"); changed || err != nil {
		t.Errorf("a second rename changed something: %v", err)
	}
	o.ahead = time.Second
	if o.try("alicia", owner).Verdict != account.Pass || o.withCode("alicia", codes[0]) != account.Recovered {
		t.Error("her rhythm or her code no longer lets her in")
	}
	if r := o.report(); len(r.Users) != 1 || r.Users[0].User != "alicia" || r.Users[0].Logins != 3 {
		t.Errorf("the report has %+v", r.Users)
	}
}

func TestAnotherUsersProfileIsNotDisplaced(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	o.users[2].UID, o.users[3].UID = o.users[3].UID, o.users[2].UID
	_, starting := o.Start(o.who("bob"), account.Terms{Phase: account.Learning})
	_, removing := o.Removable(o.who("bob"))
	if !errors.Is(starting, ErrDisplaces) || !errors.Is(removing, ErrDisplaces) {
		t.Errorf("the errors were %v and %v", starting, removing)
	}
}

// failingHome cannot be written. With a machine's name it is a fleet's.
type failingHome struct {
	registry.Disk
	machine string
}

func (h failingHome) HomeOf(account.Owner) registry.Registry { return h }
func (h failingHome) Fleet() store.Fleet                     { return store.Fleet{Machine: h.machine} }
func (h failingHome) Write(account.Owner, store.Profile, *store.Profile) error {
	return errors.New("it is down")
}

func TestInAnOutageAChangeSaysWhereAndHowLongItHolds(t *testing.T) {
	lock := func(o *office) (Result, error) { return o.Apply(o.who("alice"), account.Lock{}) }
	unlock := func(o *office) (Result, error) { return o.Apply(o.who("alice"), account.Unlock{}) }
	rescue := func(o *office) (Result, error) {
		return o.Rescue(o.who("alice"), time.Hour, handing(recovery.NewSheet(1)))
	}
	for name, c := range map[string]struct {
		machine string
		change  func(*office) (Result, error)
		want    Held
	}{
		"lock":                    {"", lock, Held{}},
		"lock in memory":          {"", lock, Held{InMemory: true}},
		"lock in a fleet":         {"web1", lock, Held{InFleet: true}},
		"unlock in a fleet":       {"web1", unlock, Held{InFleet: true, Ends: true}},
		"rescue a user, in fleet": {"web1", rescue, Held{InFleet: true, Ends: true}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			o.enrol("alice")
			o.try("alice", impostor)
			o.Home = failingHome{registry.Disk{Disk: o.Disk}, c.machine}
			if c.want.InMemory {
				o.must(errors.Join(os.WriteFile(o.Disk.Journal()[0], nil, 0o600), os.Mkdir(o.Disk.Run, 0o700)))
			}
			got := o.did(c.change(o)).Held
			c.want.Cause = got.Cause
			if got != c.want || !strings.Contains(got.String(), "it is down") {
				t.Errorf("it is held as %#v: %s", got, got)
			}
			if _, err := o.RenewFallback(o.who("alice"), o.handingNothing); !errors.Is(err, account.ErrOutage) {
				t.Errorf("renewing her codes: %v", err)
			}
		})
	}
}

func TestALeaversHistoryStays(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	o.try("alice", owner)
	o.users = slices.Delete(o.users, 2, 3)
	orphans, err := o.Orphans("")
	if err != nil || len(orphans) != 1 || !orphans[0].Proven {
		t.Fatal(orphans, err)
	}
	o.must(o.Remove(orphans[0].Owner))
	if lines := o.log("alice"); len(lines) != 3 || lines[1].Verdict != account.Pass || lines[2].Action != "remove" {
		t.Errorf("her log is %+v", lines)
	}
	if _, err := o.HistoryNames([]string{"alcie"}); err == nil {
		t.Error("a misspelt name has a log")
	}
}

func FuzzParsePeriod(f *testing.F) {
	for _, text := range []string{"0", "30m", "1.5d", " 2 W", "-1d", "nand", "infw", "90s", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePeriod(text); err == nil {
			again, err := ParsePeriod(p.String())
			if p < 0 || err != nil || again != p && p <= 10000*Day {
				t.Errorf("%q is %s, which is read as %s: %v", text, p, again, err)
			}
		}
	})
}
