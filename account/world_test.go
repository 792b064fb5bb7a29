package account

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/account/recovery"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

// The passwords are all as long, so that one typist serves for each.
const firstPassword, secondPassword, thirdPassword = "horse7", "stap1e", "b4tery"

var (
	alice = Owner{UID: 1000, Name: "alice", Home: "/home/alice", HomeBorn: 1}

	// Alice enrols at her desk. The other places are new to her account.
	desk     = Origin{Service: "sudo", From: "tty1", Place: Local, Elevation: true}
	console  = Origin{Service: "login", From: "tty2", Place: Local}
	cafe     = Origin{Service: "sudo", From: "192.0.2.7", Remote: true, Place: "192.0.2.0/24", Elevation: true}
	stockSSH = Origin{Service: "sshd", From: "192.0.2.7", Remote: true, Place: Nowhere, Network: cafe.Place}
	laptop   = Origin{Service: "sshd", From: "192.0.2.7", Remote: true, Place: "device:laptop", Network: cafe.Place}

	usual     = typist.New(1, firstPassword).Usual()
	impostor  = typist.New(1, firstPassword).Impostor()
	autoTyped = typist.AutoType(len(usual), 25*time.Millisecond)
	// habit has more of her typings than any test needs. The first ones are her enrolment.
	habit = typist.New(1, firstPassword).Take(500)
)

// sealedModel stands for a model that only its password opens.
type sealedModel struct {
	id       ID
	password string
	model    scorer.Model
	fault    Reason
}

// world is one user, a home with its journal, and the time. It does for Apply what
// store.Keeper does, without files or keys. Copying it copies all of that.
type world struct {
	t       *testing.T
	home    Account
	models  []sealedModel
	journal []Entry
	// brought are the models that go with an import or a merge.
	brought []sealedModel

	who      Owner
	password string
	policy   Policy
	coverage Coverage
	machine  string
	now      Moment

	events, typed int
	codes         []string
}

func newWorld(t *testing.T) *world {
	cryptotest.SetGlobalRandom(t, 1)
	return &world{
		t: t, who: alice, password: firstPassword, typed: EnrolTypings,
		policy: Policy{Budget: 3, LongestGrace: time.Hour},
		now:    Moment{Wall: time.Unix(1.8e9, 0), Boot: "first"},
	}
}

// enforced returns a world whose user has just enrolled.
func enforced(t *testing.T) *world {
	w := newWorld(t)
	w.enrol()
	return w
}

func replayed(a Account, entries []Entry, local bool, now Moment) Account {
	if len(entries) > 0 {
		shared := without(entries, func(e Entry) bool { return e.Local && !local })
		a, _ = Apply(a, Event{When: now, Action: Replay{shared}}, Policy{})
	}
	return a
}

// sealed returns the account as root sees it.
func (w *world) sealed() Account {
	return replayed(w.home, w.journal, w.policy.Outage != NoOutage, w.now)
}

func (w *world) opened(password string) Account {
	if password == "" {
		return w.sealed()
	}
	secrets := Secrets{Password: []byte(password)}
	for _, m := range w.models {
		if m.password == password {
			secrets.Rhythm, secrets.Model, secrets.Fault = m.id, m.model, m.fault
		}
	}
	return w.sealed().Opened(secrets)
}

// step applies one event and stores what comes back. Root's events have no password.
func (w *world) step(password string, action Action) (before, after Account, e Effects) {
	w.events++
	before = w.opened(password)
	event := Event{ID: ID(w.machine + strconv.Itoa(w.events)), When: w.now, Who: w.who, Action: action}
	after, e = Apply(before, event, w.policy)
	switch {
	case w.policy.Outage == TotalOutage:
		return before, before, e
	case w.policy.Outage != NoOutage && e.Entry != nil:
		w.journal = append(slices.Clip(w.journal), *e.Entry)
	case w.policy.Outage == NoOutage && (e.Changed || len(w.journal) > 0):
		w.store(after, e.TookRhythms)
	}
	return before, after, e
}

func (w *world) store(a Account, tookRhythms bool) {
	w.home, w.journal = Account{facts: a.facts}, nil
	if tookRhythms {
		w.models = w.brought
	}
	if s := a.Secrets(); s.Rhythm != "" && s.Fault == "" {
		others := without(w.models, func(m sealedModel) bool { return m.id == s.Rhythm })
		w.models = append(others, sealedModel{id: s.Rhythm, password: string(s.Password), model: s.Model})
	}
	w.models = without(w.models, func(m sealedModel) bool { return !a.HasRhythm(m.id) })
}

// reload has the home's account go through its encoding, and returns that.
func (w *world) reload() []byte {
	text, err := w.home.MarshalJSON()
	if err == nil && w.home.Phase() != NoAccount {
		err = w.home.UnmarshalJSON(text)
	}
	w.must(err)
	return text
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

func (w *world) wait(d time.Duration) { w.now.Wall, w.now.Uptime = w.now.Wall.Add(d), w.now.Uptime+d }

func (w *world) run(password string, action Action) (e Effects) {
	for w.wait(time.Second); action != nil; action = e.Then {
		_, _, e = w.step(password, action)
		w.reload()
	}
	return e
}

// do applies an action of a login's, and whatever follows from it.
func (w *world) do(action Action) Effects { return w.run(w.password, action) }

// root applies an action of root's, which must succeed.
func (w *world) root(action Action) Effects {
	w.t.Helper()
	e := w.run("", action)
	w.must(e.Err)
	return e
}

func (w *world) newSheet() recovery.Held {
	sheet := recovery.NewSheet(recovery.Count)
	w.codes = sheet.Codes()
	return sheet.ForRoot()
}

func (w *world) enrolment(held recovery.Held) Enrol {
	return Enrol{Typings: habit[:EnrolTypings], Phase: Enforced, Held: held, Places: []Place{Local}, Machine: w.machine}
}

func (w *world) enrol() { w.must(w.do(w.enrolment(w.newSheet())).Err) }

// importing returns the import of alice's model from another machine.
func (w *world) importing(held recovery.Held) Import {
	const id, digest = "imported", "nightly"
	w.brought = []sealedModel{{id: id, password: firstPassword, model: exported}}
	return Import{
		From: w.who.Name, Digest: digest, Rhythm: Rhythm{ID: id, Summary: summarise(exported)},
		Phase: Enforced, Held: held,
	}
}

var exported = scorer.Train(habit[:EnrolTypings]).For(firstPassword)

func appCodeAt(app recovery.App, when time.Time) string {
	code, _ := totp.GenerateCode(app.Secret(), when) // The secret is well formed.
	return code
}

// addApp returns a function that gives the code of an app whose clock is off by so much.
func (w *world) addApp() func(off time.Duration) string {
	app := recovery.NewApp()
	w.root(RenewFallback{app.ForRoot()})
	return func(off time.Duration) string { return appCodeAt(app, w.now.Wall.Add(off)) }
}

func (w *world) rescue() string {
	sheet := recovery.NewSheet(1)
	w.root(Rescue{sheet.ForRoot(), time.Hour})
	return sheet.Codes()[0]
}

// next returns another of the owner's typings.
func (w *world) next() scorer.Typing {
	w.typed++
	return habit[w.typed%len(habit)]
}

func (w *world) begin(at Origin, typing scorer.Typing) Begin {
	at.Coverage, at.Machine = w.coverage, w.machine
	return Begin{Origin: at, Typed: Typed{Typing: typing}}
}

func (w *world) earlier() Earlier { return Earlier{w.sealed(), w.policy.Audit, w.coverage} }

func (w *world) try(at Origin, typing scorer.Typing) Effects { return w.do(w.begin(at, typing)) }

func (w *world) retype(e Effects, typing scorer.Typing) Effects {
	return w.do(Retype{e.Login, Typed{Typing: typing}})
}

func (w *world) answer(e Effects, code string) Effects { return w.do(Code{e.Login, code}) }

// paste gives a code after a try without timings.
func (w *world) paste(at Origin, code string) Effects { return w.answer(w.try(at, nil), code) }

// takes reports whether a code would work, and changes nothing.
func (w world) takes(code string) bool { return w.paste(console, code).Verdict == Recovered }

// practise types for as long as the login asks for that, up to a limit.
func (w *world) practise(e Effects, most int) Effects {
	for ; e.Ask == AskPractice && most > 0; most-- {
		e = w.do(Practice{e.Login, w.next()})
	}
	return e
}

func (w *world) equip(e Effects) error { return w.do(Equip{e.Login, w.newSheet()}).Err }

func (w *world) standing() Standing { return w.sealed().Standing(w.who, w.coverage, w.now, w.policy) }

func (w *world) model() []byte {
	encoded, err := w.opened(w.password).Secrets().Model.MarshalBinary()
	w.must(err)
	return encoded
}

func (w *world) knows(typing scorer.Typing) bool {
	encoded, err := typing.MarshalBinary()
	w.must(err)
	return bytes.Contains(w.model(), encoded)
}

// want fails the test unless the verdict is as given, and the reason too if there is one.
func (w *world) want(e Effects, verdict Verdict, reason ...Reason) Effects {
	w.t.Helper()
	if e.Verdict != verdict || len(reason) > 0 && e.Reason != reason[0] {
		w.t.Fatalf("got %s, want %s %s", describe(e), verdict, reason)
	}
	return e
}

func describe(e Effects) string {
	return fmt.Sprintf("%q (reason %q, question %d, error %v)", e.Verdict, e.Reason, e.Ask, e.Err)
}

func scored(e Effects) bool { return e.Judgement != scorer.Judgement{} }
