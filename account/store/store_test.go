package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

func TestAnAccountIsListedFromItsEnrolmentToItsRemoval(t *testing.T) {
	d := diskIn(t.TempDir())
	listed := func() int64 {
		var n atomic.Int64
		must(t, d.Each(func(l Listing) {
			if l.Owner == alice && l.Fault == nil && l.Account.Demand() == account.UnlessAudited {
				n.Add(1)
			}
		}))
		return n.Load()
	}
	for range 2 {
		if r := d.alice().must(t, typed(usual)); r.Reason != account.NotEnrolled || d.hasFolder(alice.UID) {
			t.Fatalf("a stranger's login got %s, or made a folder", r.Reason)
		}
		if _, err := rootFor(d, alice).Apply(account.Remove{}); !errors.Is(err, account.ErrNotEnrolled) {
			t.Fatalf("removing no one: %v", err)
		}
		d.alice().enrol(t)
		before := listed()
		rootFor(d, alice).must(t, account.Remove{})
		if before != 1 || listed() != 0 {
			t.Errorf("listed %d times, and %d once removed", before, listed())
		}
	}
}

func TestTimingsOpenUnderThePasswordOnly(t *testing.T) {
	d, _ := enrolled(t)
	d.alice().must(t, typed(impostor))
	for password, want := range map[string]int{password: account.EnrolTypings, "other": 0} {
		if a, err := keeperOf(d, alice, password).Read(); err != nil || a.Secrets().Model.Len() != want {
			t.Errorf("%q opened %d typings: %v", password, a.Secrets().Model.Len(), err)
		}
	}
	secret, _ := typist.New(1, password).Next().MarshalBinary()
	for _, name := range []string{recordName, modelNames[0]} {
		data, err := os.ReadFile(d.path(name))
		if info, _ := os.Stat(d.path(name)); err != nil || bytes.Contains(data, secret[16:32]) || info.Mode() != 0o600 {
			t.Errorf("%s is not private: %v", name, err)
		}
	}
}

func TestSizesDoNotTellThePasswordsLength(t *testing.T) {
	size := func(length int) int {
		d, e := diskIn(t.TempDir()), enrolment(recovery.NewSheet(1))
		e.Typings = typist.New(1, strings.Repeat("a", length)).Take(200)
		d.alice().must(t, e)
		p, err := d.Read(alice)
		must(t, err)
		return len(p.Timings.Models[0].Data)
	}
	if short, long, longest := size(4), size(32), size(scorer.MaxKeys); short != long || longest*4/3 > seal.MaxModel {
		t.Errorf("the models have %d, %d and %d bytes", short, long, longest)
	}
}

// fullest returns an account that has every list at its limit. Its names are as
// long as the worker lets them be, and as hard to escape and to compress as can be.
func fullest(t *testing.T) account.Account {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(size int) string {
		text := make([]byte, size)
		for i := range text {
			text[i] = byte(1 + random.IntN(127))
			if i%4 == 0 {
				text[i] = `<>&"`[random.IntN(4)]
			}
		}
		return string(text)
	}
	now := account.Moment{Wall: time.Now(), Boot: name(36), Uptime: math.MaxInt64 / 2}
	who := account.Owner{UID: alice.UID, Name: name(256), Home: name(1024), HomeBorn: math.MaxInt64}
	a, p := account.Account{}, account.Policy{Budget: 100, ScoreNewPlaces: true}
	apply := func(action account.Action) (e account.Effects) {
		for ; action != nil; action = e.Then {
			pause := time.Duration(random.Int64N(1e10))
			now.Wall, now.Uptime = now.Wall.Add(pause), now.Uptime+pause
			a, e = account.Apply(a, account.Event{ID: NewID(), When: now, Who: who, Action: action}, p)
			must(t, e.Err)
		}
		return e
	}
	try := func(typing scorer.Typing) account.Effects {
		origin := account.Origin{
			Service: name(64), From: name(64), Remote: true, Machine: name(64), SiteFactor: true,
			Place: account.Place("2001:db8:ffff:ff00::/56").CalledBy(name(64)),
		}
		return apply(account.Begin{Origin: origin, Typed: account.Typed{Typing: typing}})
	}
	a = a.Opened(account.Secrets{Password: []byte(password)})
	apply(enrolment(recovery.NewSheet(recovery.Count)))
	owner := typist.New(1, password)
	who.Name = name(256)
	for i := range 60 {
		if i == 40 || i == 50 { // Other machines have other passwords.
			a = a.Opened(account.Secrets{Password: []byte(password)})
		}
		p.Fault = account.ConfigBroken
		apply(account.FactorPassed{Login: try(owner.Next()).Login})
		apply(account.Lock{})
		apply(account.Unlock{})
		apply(account.RenewFallback{Held: recovery.NewApp().ForRoot()})
	}
	for range 4 {
		apply(account.SetPhase{Phase: account.Enforced, Held: recovery.NewSheet(recovery.Count).ForRoot()})
	}
	p.Audit = account.AuditHere
	for i := range 60 {
		p.Fault = account.Reason(fmt.Sprint("a-reason-of-its-own-", i%20))
		try(nil)
	}
	p.Audit, p.Fault = account.NoAudit, ""
	for range 20 {
		try(impostor)
	}
	return a
}

func TestTheFullestAccountFitsItsRecord(t *testing.T) {
	a, d := fullest(t), diskIn(t.TempDir())
	s := a.Standing(a.Owner(), account.Coverage{}, d.Now(), policy)
	if len(s.Places) != 32 || len(s.Refusals) != 10 || len(s.Alarms) != 8 || s.CodesLeft != 40 ||
		len(s.Audit.Fallbacks) < 40 {
		t.Fatalf("the account is not full: %+v", s)
	}
	must(t, d.Write(alice, Profile{}, &Profile{Account: a, Timings: seal.Timings{Salt: seal.NewSalt()}}))
	p, err := d.Read(alice)
	must(t, err)
	want, _ := a.MarshalJSON()
	if got, _ := p.Account.MarshalJSON(); !bytes.Equal(got, want) {
		t.Error("the account came back changed")
	}
	body, _ := record{Account: a}.encode()
	t.Logf("%d bytes, stored in %d of %d", len(want), len(body), copySize)
	if len(body) > copySize*9/10 {
		t.Error("that leaves no room for the notes of its models")
	}
}

func TestDamageToOneCopyLosesNothing(t *testing.T) {
	d, codes := enrolled(t)
	for n, at := range []int64{0, 100, copySize, copySize + 100, copySize + 19, 19, 100, 100} {
		d.alice().wantCode(t, codes[n], account.Recovered)
		overwrite(t, d.path(recordName), at, "9")
		if left := d.alice().standing(t).CodesLeft; left != len(codes)-n-1 {
			t.Fatalf("after damage at %d, %d codes are left", at, left)
		}
	}
}

func TestADamagedModelNeedsTheFallbackAndIsLearnedAnew(t *testing.T) {
	d, codes := enrolled(t)
	overwrite(t, d.path(modelNames[0]), 100, "damage")
	k, owner := d.alice(), typist.New(1, password)
	r := k.must(t, typed(usual))
	if r.Reason != account.ModelDamaged || r.ModelFault == nil {
		t.Fatalf("got %s, with the fault %v", r.Reason, r.ModelFault)
	}
	for r = k.must(t, account.Code{Login: r.Login, Typed: codes[0]}); r.Ask == account.AskPractice; {
		r = k.must(t, account.Practice{Login: r.Login, Typing: owner.Next()})
	}
	r = k.must(t, typed(usual))
	if r.Verdict != account.Pass {
		t.Errorf("got %s (%s)", r.Verdict, r.Reason)
	}
}

func TestFaultsAreNeverTakenForAbsence(t *testing.T) {
	linked := func(path string) error { return errors.Join(os.RemoveAll(path), os.Symlink("gone", path)) }
	for _, c := range []struct {
		want  string
		spoil func(Disk) error
	}{
		{"is damaged", func(d Disk) error { return os.Truncate(d.path(recordName), 10) }},
		{"limit of 1 MiB", func(d Disk) error { return os.Truncate(d.path(recordName), 1<<40) }},
		{"no such file", func(d Disk) error { return os.Remove(d.path(recordName)) }},
		{"written by others", func(d Disk) error { return os.Chmod(d.path(recordName), 0o666) }},
		{"written by others", func(d Disk) error { return os.Chmod(d.Dir, 0o777) }},
		{"is missing", func(d Disk) error { return os.RemoveAll(d.Dir) }},
		{"not a directory", func(d Disk) error { return linked(d.path("")) }},
		{"no such file", func(d Disk) error { return linked(d.Dir) }},
		{"newer keyprint", func(d Disk) error {
			data, err := os.ReadFile(d.path(recordName))
			later := bytes.ReplaceAll(data, fmt.Append(nil, magic, " ", Format), fmt.Append(nil, magic, " ", Format+1))
			return errors.Join(err, os.WriteFile(d.path(recordName), later, 0))
		}},
	} {
		d, _ := enrolled(t)
		must(t, c.spoil(d))
		member := typed(usual)
		member.Origin.Coverage.Phase = account.Learning
		if _, err := d.alice().Apply(member); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if r := d.alice().Unreadable(member); r.Verdict != account.Refuse {
			t.Errorf("%s: her try got %s", c.want, r.Verdict)
		}
		if r := keeperOf(d, bob, password).Unreadable(member); r.Verdict != account.NotEnforced {
			t.Errorf("%s: a user without an account got %s", c.want, r.Verdict)
		}
	}
}

func TestTheMarksFollowTheAccount(t *testing.T) {
	d := diskIn(t.TempDir())
	for _, action := range []account.Action{
		account.Start{Terms: account.Terms{Phase: account.Learning}}, account.Lock{}, account.Unlock{},
		enrolment(recovery.NewSheet(1)), account.SetPhase{Phase: account.Audited}, account.Lock{},
		account.SetPhase{Phase: account.Enforced}, account.Unlock{},
	} {
		if a := d.alice().must(t, action).After; d.Published(alice) != a.Demand() || d.Unlisted(a) {
			t.Errorf("after %T, %d is published for %d", action, d.Published(alice), a.Demand())
		}
	}
}

func TestALockOutlastsANewUIDAndTheNightlyImport(t *testing.T) {
	export, err := ReadExport(bytes.NewReader(exported(t)))
	must(t, err)
	d, moved := diskIn(t.TempDir()), alice
	moved.UID = 4242
	importAs := func(who account.Owner) {
		k := rootFor(d, who)
		var action account.Import
		action, k.Brought = export.Import(account.Import{Phase: account.Enforced, Held: recovery.NewSheet(1).ForRoot()})
		k.must(t, action)
	}
	importAs(alice)
	rootFor(d, alice).must(t, account.Lock{})
	importAs(moved)
	k := keeperOf(d, moved, password)
	if r := k.must(t, typed(usual)); r.Reason != account.Locked || d.hasFolder(alice.UID) {
		t.Errorf("got %s, or the folder has not moved", r.Reason)
	}
	rootFor(d, moved).must(t, account.Unlock{})
	if r := k.must(t, typed(usual)); r.Verdict != account.Pass {
		t.Errorf("once unlocked, she got %s (%s)", r.Verdict, r.Reason)
	}
}

func TestAHardLinkedBackupStaysAsItWas(t *testing.T) {
	d, _ := enrolled(t)
	backup, before := t.TempDir(), map[string][]byte{}
	for _, name := range []string{recordName, modelNames[0]} {
		must(t, os.Link(d.path(name), filepath.Join(backup, name)))
		before[name], _ = os.ReadFile(d.path(name))
	}
	for range 3 {
		d.alice().must(t, typed(usual))
	}
	for name, was := range before {
		if is, err := os.ReadFile(filepath.Join(backup, name)); err != nil || !bytes.Equal(was, is) {
			t.Errorf("the backup's %s has changed: %v", name, err)
		}
	}
	if typings := d.alice().standing(t).Typings; typings != account.EnrolTypings+3 {
		t.Errorf("the model has %d typings", typings)
	}
}

func TestANewEnrolmentLeavesNoOldModel(t *testing.T) {
	d, _ := enrolled(t)
	d.alice().must(t, typed(usual)) // This leaves a spare file.
	keeperOf(d, alice, "newone").enrol(t)
	files, err := filepath.Glob(d.path("model.*"))
	if a, _ := d.alice().Read(); err != nil || len(files) != 1 || a.Secrets().Rhythm != "" {
		t.Errorf("the models are %v: %v", files, err)
	}
}

func exported(t testing.TB) []byte {
	d, _ := enrolled(t)
	p, err := d.Read(alice)
	must(t, err)
	e, err := p.Export(alice, d.Now())
	must(t, err)
	text, err := json.Marshal(e)
	must(t, err)
	return text
}

func TestAnExportIsCheckedWithoutThePassword(t *testing.T) {
	text := exported(t)
	flipped := bytes.Clone(text)
	copy(flipped[len(text)/2:], "AAAAAAAA")
	for want, input := range map[string][]byte{
		"is damaged":      flipped,
		"not the whole":   text[:len(text)/2],
		"limit of 1 MiB":  make([]byte, 2*seal.MaxModel),
		"newer keyprint":  bytes.Replace(text, []byte(`export":`), []byte(`export":9`), 1),
		"has been edited": bytes.Replace(text, []byte(`"local"`), fmt.Appendf(nil, `"%01000d"`, 0), 1),
	} {
		if _, err := ReadExport(bytes.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReplacingAProfileThatCannotBeReadKeepsItsLock(t *testing.T) {
	for _, locked := range []bool{false, true} {
		d, _ := enrolled(t)
		if locked {
			rootFor(d, alice).must(t, account.Lock{})
		}
		must(t, os.Truncate(d.path(recordName), 10))
		k := d.alice()
		k.Replace = true
		k.wantCode(t, k.enrol(t)[0], account.Recovered)
		if s := k.standing(t); s.Locked != locked || s.Phase != account.Enforced {
			t.Errorf("locked=%v has become %+v", locked, s)
		}
	}
}
