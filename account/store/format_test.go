package store

// Released profiles must open for ever. Never regenerate a sample: add one for
// each new format. Each was written by its own release's code, with the password "secret".

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/scorer"
)

var (
	carol = account.Owner{UID: 1002, Name: "carol", Home: "/home/carol"}
	dave  = account.Owner{UID: 1003, Name: "dave", Home: "/home/dave"}
)

// stopped is a disk whose clock stands still.
type stopped struct {
	Disk
	now account.Moment
}

func (s stopped) Now() account.Moment { return s.now }

// sampleKeys has a true key function for each user and password.
var sampleKeys = map[string]func([]byte) seal.Key{}

func (s stopped) keeper(sample string, who account.Owner, password string) *Keeper {
	k, name := keeperOf(s, who, password), sample+who.Name+password
	if sampleKeys[name] == nil {
		sampleKeys[name] = seal.KeyOf(k.Password)
	}
	k.Key = sampleKeys[name]
	return k
}

// known is what the files of a sample of format 2 or 3 do not show.
type known struct {
	Now          account.Moment
	Typings      []scorer.Typing
	Used, Unused []string
	App, Rescue  string
	AppUsed      time.Time `json:"app_used"`
	Places       []account.Place
}

// inEveryCondition checks a sample before and after Tidy, on a store that can be
// written, and on one that cannot until later.
func inEveryCondition(t *testing.T, fresh func() Disk, check func(t *testing.T, d Disk, tidied bool)) {
	if !hasOwnMounts(t) {
		return
	}
	for _, c := range []struct {
		name                  string
		readOnly, tidy, mends bool
	}{
		{name: "as it is"},
		{name: "tidied", tidy: true},
		{name: "read-only", readOnly: true},
		{name: "read-only and tidied", readOnly: true, tidy: true},
		{name: "read-only, tidied, and then writable", readOnly: true, tidy: true, mends: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, undo := fresh(), func() {}
			if c.readOnly {
				undo = readOnly(t, d.Dir)
			}
			if c.tidy {
				must(t, errors.Join(d.Tidy(), d.Tidy()))
			}
			if c.mends {
				undo()
				must(t, errors.Join(d.Tidy(), os.RemoveAll(d.Run))) // A reboot empties Run.
			}
			check(t, d, c.tidy)
		})
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	fresh := func() Disk {
		d := copyOf(t, "testdata/format1")
		must(t, errors.Join(os.Mkdir(d.Dir, 0o700), os.Rename(filepath.Join(d.Dir, "../profile"), d.path(""))))
		return d
	}
	inEveryCondition(t, fresh, func(t *testing.T, d Disk, tidied bool) {
		k := stopped{d, account.Moment{Wall: time.Date(2027, 1, 3, 0, 0, 0, 0, time.UTC)}}.keeper("1", alice, password)
		wantTypings(t, k, format1Typings())
		if s := k.standing(t); s.Phase != account.Enforced || s.Claim != account.Own || s.Typings != 20 ||
			len(s.Alarms) != 1 || len(s.Refusals) != 1 || s.Refusals[0].Service != "sshd" {
			t.Errorf("the profile came back as %+v", s)
		}
		if line, _ := d.lookUp("alice"); tidied && (!line.enforced || d.Published(alice) < account.UnlessAudited) {
			t.Error("Tidy has not published it")
		}
		k.wantCode(t, "7KQ2-M9XD-4TRB-W1HC", account.Recovered)
		k.wantCode(t, "7KQ2-M9XD-4TRB-W1HC", account.Refuse)
		wantTypings(t, k, format1Typings())
		if d.writable(Profile{Account: k.must(t, account.Replay{}).After}) == nil {
			overwrite(t, d.path(modelNames[0]), 100, "x")
			if p, _ := d.Read(alice); p.ModelFault() == nil {
				t.Error("the model's checksum has not been noted")
			}
		}
	})
}

func TestAnExportOfFormat1StillImports(t *testing.T) {
	text, err := os.ReadFile("testdata/format1/export.json")
	must(t, err)
	export, err := ReadExport(bytes.NewReader(text))
	must(t, err)
	k := stopped{Disk: diskIn(t.TempDir())}.keeper("export", alice, password)
	var action account.Import
	action, k.Brought = export.Import(account.Import{Phase: account.Enforced, Held: recovery.NewSheet(1).ForRoot()})
	k.must(t, action)
	wantTypings(t, k, format1Typings())
}

func format1Typings() (all []scorer.Typing) {
	for n := range 20 {
		t := make(scorer.Typing, 11)
		for i := range t {
			t[i] = scorer.Key{Interval: time.Duration(100+7*i) * time.Millisecond, Hold: 80 * time.Millisecond}
		}
		t[0].Interval = scorer.Unknown
		t[1].Interval += time.Duration(n) * time.Millisecond
		all = append(all, t)
	}
	return all
}

// wantTypings finds each of a sample's typings in the keeper's model, in order.
func wantTypings(t *testing.T, k *Keeper, want []scorer.Typing) {
	t.Helper()
	v, err := k.read()
	must(t, errors.Join(err, v.modelFault))
	rest, err := v.secrets.Model.MarshalBinary()
	must(t, err)
	for i, typing := range want {
		encoded, _ := typing.MarshalBinary()
		var found bool
		if _, rest, found = bytes.Cut(rest, encoded); !found || v.secrets.Model.Len() != len(want) {
			t.Fatalf("typing %d is not among the model's %d", i, v.secrets.Model.Len())
		}
	}
}

func TestFormat2OpensWhole(t *testing.T) { checkSample(t, "testdata/format2") }
func TestFormat3OpensWhole(t *testing.T) { checkSample(t, "testdata/format3") }

// checkSample is for samples that tell one story. Alice has two sheets, an app with
// nine wrong guesses, two refusals, a lock and a second password. Bob has a rescue
// code, carol learns through a group and is locked, and dave is invited. The locks,
// a refusal and some used codes were waiting in /run.
func checkSample(t *testing.T, sample string) {
	var facts known
	text, err := os.ReadFile(filepath.Join(sample, "known.json"))
	must(t, errors.Join(err, json.Unmarshal(text, &facts)))
	inEveryCondition(t, func() Disk { return copyOf(t, sample) }, func(t *testing.T, d Disk, tidied bool) {
		home := stopped{d, facts.Now}
		checkAlice(t, home, sample, facts)

		k := home.keeper(sample, bob, password)
		wantTypings(t, k, facts.Typings)
		if k.standing(t).CodesLeft != 0 {
			t.Errorf("bob came back as %+v", k.standing(t))
		}
		k.wantCode(t, facts.Rescue, account.Recovered)
		k.wantCode(t, facts.Rescue, account.Refuse)
		if s := rootFor(home, carol).standing(t); s.Phase != account.Learning || s.Typings != 2 || !s.Locked {
			t.Errorf("carol came back as %+v", s)
		}
		s := rootFor(home, dave).standing(t)
		if s.Phase != account.Invited || s.Until.Sub(facts.Now.Wall) < 6*24*time.Hour {
			t.Errorf("dave came back as %+v", s)
		}
		if !tidied {
			return
		}
		carols, daves := d.Published(carol), d.Published(dave)
		if carols != account.FallbackAlways || daves > account.IfRequired {
			t.Errorf("%d is published for carol, and %d for dave", carols, daves)
		}
		groups, err := d.Groups()
		must(t, err)
		if len(groups) == 0 || groups[0].GID != 50 || groups[0].Terms.Phase != account.Learning ||
			!slices.Equal(groups[0].Except, []uint32{1005}) {
			t.Errorf("the groups are %+v", groups)
		}
	})
}

func checkAlice(t *testing.T, home stopped, sample string, facts known) {
	k := home.keeper(sample, alice, password)
	wantTypings(t, k, facts.Typings)
	if a, err := home.keeper(sample, alice, "second").Read(); err != nil || a.Secrets().Model.Len() != 2 {
		t.Errorf("her second password opens %d typings: %v", a.Secrets().Model.Len(), err)
	}
	s := k.standing(t)
	if s.Phase != account.Enforced || !s.Locked || len(s.Refusals) != 2 || len(s.Alarms) != 8 || !s.Exposed ||
		s.CodesLeft != len(facts.Unused) || !s.Authenticator || s.AppPaused || len(s.Places) != len(facts.Places) {
		t.Errorf("alice came back as %+v", s)
	}
	appCode := func(when time.Time) string {
		code, err := totp.GenerateCode(facts.App, when)
		must(t, err)
		return code
	}
	earlier := *k
	earlier.Home = stopped{home.Disk, account.Moment{Wall: facts.AppUsed}}
	earlier.wantCode(t, appCode(facts.AppUsed), account.Cancelled)
	k.wantCode(t, appCode(facts.Now.Wall), account.Recovered)
	k.wantCode(t, "000000", account.Refuse)
	if !k.standing(t).AppPaused {
		t.Error("the tenth wrong guess has not paused the app")
	}
	for _, code := range facts.Used {
		k.wantCode(t, code, account.Refuse)
	}
	// These are one code from each sheet.
	for _, code := range []string{facts.Unused[0], facts.Unused[len(facts.Unused)-1]} {
		k.wantCode(t, code, account.Recovered)
		k.wantCode(t, code, account.Refuse)
	}
}
