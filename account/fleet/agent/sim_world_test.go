package agent_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pquerna/otp/totp"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/recovery"
	"keyprint/account/seal"
	"keyprint/account/store"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

const (
	password = "blue-fig7"
	budget   = scorer.DefaultBudget
)

var (
	alice          = account.Owner{UID: 1000, Name: "alice"}
	owners, thiefs = typist.New(1, password).Usual(), typist.New(1, password).Impostor()
	// key serves every salt, since deriving one takes as long as a whole history.
	key = sync.OnceValue(func() seal.Key { return seal.DeriveKey([]byte(password), seal.NewSalt()) })
)

func newKeeper(home store.Home) *store.Keeper {
	return &store.Keeper{
		Home: home, Who: alice, Policy: account.Policy{Budget: budget},
		Password: []byte(password), Key: func([]byte) seal.Key { return key() },
	}
}

// fact is something that holds for good once it has happened to an account. Whoever
// has heard of it, directly or through others, must act on it from then on.
type fact struct {
	kind    factKind
	account account.ID
	// about is a code, an app's secret, a lock's ID, or the number of a sheet.
	about string
}

type factKind int

const (
	enrolled factKind = iota
	removed
	locked
	issued
	// spent is a code that has been used or voided, or an app that has been replaced.
	spent
)

type facts map[fact]bool

// sheet is what the owner was given at one time.
type sheet struct {
	account account.ID
	codes   []string
	secret  string
	// offered counts the codes that have been typed anywhere.
	offered int
}

// credential is a code, with the account and the app that it belongs to.
type credential struct {
	account       account.ID
	typed, secret string
}

// world is five machines and their database, and what the rules expect of them.
type world struct {
	dir      string
	now      time.Time
	db       database
	down     bool
	machines []*machine

	// known is what the database has heard.
	known  facts
	backup struct {
		rows  map[string]fleet.Row
		known facts
	}
	restored bool

	sheets []*sheet
	typed  []credential
	// everRemoved and lifted are true once that may have happened anywhere.
	everRemoved map[account.ID]bool
	lifted      facts
	locks       []fact
	// refused counts the tries that were scored with the database, since the budget was last refilled.
	refused int
	counts  *counts
}

// counts show that the histories reach what they are meant to test.
type counts struct{ refusedAlone, codesAlone, deadCodes, repairs, passes int }

// violation is the panic that ends a history.
type violation string

func (w *world) fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func (w *world) must(err error) {
	if err != nil {
		w.fail("%v", err)
	}
}

// start is alice's enrolment, which every history shares.
var start = sync.OnceValue(func() *world {
	w := emptyWorld("", &counts{})
	w.enrol()
	return w
})

func emptyWorld(dir string, c *counts) *world {
	w := &world{
		dir: dir, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), counts: c,
		known: facts{}, lifted: facts{}, everRemoved: map[account.ID]bool{},
	}
	w.db = database{world: w, rows: map[string]fleet.Row{}, modes: map[string]string{}}
	return w
}

func newWorld(dir string, c *counts) *world {
	w, first := emptyWorld(dir, c), start()
	w.db.rows, w.db.serial, w.known = maps.Clone(first.db.rows), first.db.serial, maps.Clone(first.known)
	w.sheets = []*sheet{new(*first.sheets[0])}
	w.backUp()
	for i := range machineCount {
		m := &machine{world: w, name: fmt.Sprint("web", i), booted: w.now, knows: facts{}}
		m.dir, w.db.modes[m.name] = dir+"/"+m.name, ""
		w.machines = append(w.machines, m)
	}
	for i, m := range w.machines {
		m.sync()
		if i < residents {
			kept := fleet.Request{Operation: fleet.Fetch, Row: fleet.Row{Name: alice.Name}, Who: alice, Keep: true}
			_, err := m.Ask(kept)
			w.must(err)
			m.mayHaveModel = true
		}
	}
	return w
}

func (w *world) backUp() { w.backup.rows, w.backup.known = maps.Clone(w.db.rows), maps.Clone(w.known) }

func (w *world) restore(toNothing bool) {
	w.db.rows, w.known = maps.Clone(w.backup.rows), maps.Clone(w.backup.known)
	if toNothing {
		w.db.rows, w.known = map[string]fleet.Row{}, facts{}
	}
	w.db.era++
	w.restored, w.refused = true, 0
}

// asAdmin reports whether the database has taken an action.
func (w *world) asAdmin(action account.Action) (account.ID, bool) {
	if w.down {
		return "", false
	}
	nowhere := fleet.Cache{Dir: os.DevNull + ".d", Run: os.DevNull + ".d", Markers: os.DevNull}
	k := newKeeper(&fleet.Home{
		Cache: nowhere, Agent: &w.db, Machine: "admin",
		Clock: func() account.Moment { return account.Moment{Wall: w.now} },
	})
	k.Admin = "carol"
	r, err := k.Apply(action)
	return r.After.ID(), err == nil
}

// issue gives the owner a new sheet and a new app through an action, which voids her others.
func (w *world) issue(action func(recovery.Held) account.Action) (account.ID, bool) {
	app, paper := recovery.NewApp(), recovery.NewSheet(recovery.Count)
	id, done := w.asAdmin(action(app.ForRoot().Beside(paper)))
	if !done {
		return "", false
	}
	for _, old := range w.sheets {
		for _, about := range append([]string{old.secret}, old.codes...) {
			if old.account == id {
				w.known[fact{spent, id, about}] = true
			}
		}
	}
	w.known[fact{issued, id, fmt.Sprint(len(w.sheets))}] = true
	w.sheets = append(w.sheets, &sheet{account: id, codes: paper.Codes(), secret: app.Secret()})
	return id, true
}

func (w *world) enrol() {
	id, done := w.issue(func(held recovery.Held) account.Action {
		return account.Enrol{
			Typings: typist.New(1, password).Take(scorer.MinTypings), Phase: account.Enforced, Held: held,
			Places: []account.Place{account.Local},
		}
	})
	if done {
		w.known[fact{kind: enrolled, account: id}], w.refused = true, 0
	}
}

func (w *world) remove() {
	if id, done := w.asAdmin(account.Remove{}); done {
		w.known[fact{kind: removed, account: id}], w.everRemoved[id] = true, true
	}
}

func (w *world) noteLock(r store.Result, knower facts) {
	if r.Entry != nil {
		lock := fact{locked, r.After.ID(), string(r.Entry.ID)}
		w.locks, knower[lock] = append(w.locks, lock), true
	}
}

func (w *world) unlock() {
	before := w.db.rows[alice.Name].Document
	if _, done := w.asAdmin(account.Unlock{}); done {
		w.refused = 0
		// A lock that is still on its way stays in force.
		for _, lock := range w.locks {
			w.lifted[lock] = w.lifted[lock] || bytes.Contains(before, []byte(lock.about))
		}
	}
}

// help is root's lock or unlock on one machine, with no admin's role.
func (w *world) help(m *machine, lock bool) {
	m.mishap = noMishap
	k := m.keeper()
	k.Admin = "root"
	if !lock {
		if !m.alone && (w.down || m.cutOff) {
			_, err := k.Apply(account.Unlock{})
			m.unlockedAlone, m.spentAlone = m.unlockedAlone || err == nil, false
		}
		return
	}
	r, err := k.Apply(account.Lock{})
	if err != nil {
		return
	}
	w.noteLock(r, m.knows)
	if r.Outage == nil && !m.alone {
		m.inTouch()
	}
}

// nextCode returns a paper code of the latest sheet that nobody has typed yet.
func (w *world) nextCode() (c credential, fresh bool) {
	latest := w.sheets[len(w.sheets)-1]
	c = credential{account: latest.account, typed: latest.codes[latest.offered%len(latest.codes)]}
	latest.offered++
	return c, latest.offered <= len(latest.codes)
}

func (w *world) appCode(s *sheet) credential {
	typed, err := totp.GenerateCode(s.secret, w.now)
	w.must(err)
	return credential{s.account, typed, s.secret}
}

// stolenCode returns a code that has been typed before, or one of any sheet or app.
func (w *world) stolenCode(pick int) credential {
	s := w.sheets[pick%len(w.sheets)]
	switch {
	case pick%3 != 0 && len(w.typed) > 0:
		return w.typed[len(w.typed)-1-pick/3%min(len(w.typed), 3)]
	case pick%2 == 0:
		return w.appCode(s)
	}
	s.offered++
	return credential{account: s.account, typed: s.codes[(s.offered-1)%len(s.codes)]}
}

// attempt is a login with the right password. A nil typing is a paste.
type attempt struct {
	typing scorer.Typing
	code   credential
	// mustWork says that the code is the owner's, and has never been typed.
	mustWork bool
}

// login runs an attempt, and checks each verdict against what the machine knows.
func (w *world) login(m *machine, a attempt) {
	k := m.keeper()
	origin := account.Origin{Service: "sudo", Place: account.Local, Machine: k.Home.Fleet().Machine}
	models := w.db.rows[alice.Name].Models
	m.mayHaveModel = m.mayHaveModel || a.typing != nil && (a.code.typed != "" || slices.Equal(a.typing, owners))
	survives(killedLogin, func() {
		elsewhere := k.Home.Fleet().EnforcedElsewhere
		r, err := k.Apply(account.Begin{Origin: origin, Typed: account.Typed{Typing: a.typing}})
		w.must(err)
		w.checkTry(m, a, r)
		if now := w.db.rows[alice.Name].Models; r.Verdict == account.NotEnforced && elsewhere && !w.restored &&
			!slices.EqualFunc(models, now, bytes.Equal) {
			w.fail("a login in audit has taught a model that is enforced elsewhere")
		}
		if r.Ask == account.AskRetype && a.code.typed != "" {
			r, err = k.Apply(account.Decline{Login: r.Login})
			w.must(err)
		}
		if r.Ask != account.AskCode || a.code.typed == "" {
			return
		}
		w.now = w.now.Add(12 * time.Second)
		w.typed = append(w.typed, a.code)
		refused := w.refused
		w.refused = 0 // The login may be killed after the code has refilled the budget.
		spentAlone := m.spentAlone
		m.spentAlone = false
		r, err = k.Apply(account.Code{Login: r.Login, Typed: a.code.typed})
		w.must(err)
		if r.Verdict != account.Recovered {
			w.refused, m.spentAlone = refused, spentAlone
		}
		w.checkCode(m, a, r)
	})
	m.mayHaveReplayed()
}

func (w *world) checkTry(m *machine, a attempt, r store.Result) {
	if r.Outage == nil && !m.alone {
		m.inTouch()
	}
	if r.Outage == nil && !m.alone && r.Entry != nil && !r.Entry.When.Wall.Equal(w.now) {
		w.fail("a try went by the machine's clock, though the database was there")
	}
	id, in := r.After.ID(), r.Verdict == account.Pass || r.Verdict == account.NotEnforced
	if r.After.Exists() && m.knows[fact{kind: removed, account: id}] {
		w.fail("a removed account has come back")
	}
	for f := range m.knows {
		switch {
		case f.kind == enrolled && len(w.everRemoved) == 0 && !m.audits &&
			r.Verdict == account.NotEnforced:
			w.fail("the password alone got in, for the reason %q", r.Reason)
		case f.kind == locked && f.account == id && !w.lifted[f] && !m.unlockedAlone && in && r.After.Exists():
			w.fail("a locked user got in without the fallback")
		}
	}
	if r.Verdict == account.Pass && !slices.Equal(a.typing, owners) {
		w.fail("the thief has passed")
	} else if r.Verdict == account.Pass {
		w.counts.passes++
	}
	if r.Judgement == (scorer.Judgement{}) || r.Verdict == account.NotEnforced || m.alone {
		return
	}
	switch cutOff := r.Outage != nil; {
	case cutOff && !m.mayHaveModel:
		w.fail("a try was scored in an outage, on a machine that the owner has never used")
	case cutOff && m.spentAlone && (w.down || m.cutOff):
		w.fail("a second try was scored on one machine in one outage")
	case !cutOff && w.refused >= budget && !w.restored:
		w.fail("a try was scored after %d refusals", w.refused)
	case r.Verdict == account.Pass:
	case cutOff:
		m.spentAlone = w.down || m.cutOff
		w.counts.refusedAlone++
	default:
		w.refused++
	}
}

func (w *world) checkCode(m *machine, a attempt, r store.Result) {
	if r.Outage == nil && !m.alone {
		m.inTouch()
	}
	used := fact{spent, a.code.account, a.code.typed}
	dead := m.knows[used] || m.knows[fact{spent, a.code.account, a.code.secret}] ||
		m.knows[fact{kind: removed, account: a.code.account}]
	current := m.knows[fact{issued, a.code.account, fmt.Sprint(len(w.sheets) - 1)}] && !w.everRemoved[a.code.account]
	switch {
	case r.Verdict == account.Recovered && dead:
		w.fail("a code that was used or voided has worked")
	case r.Verdict != account.Recovered && a.mustWork && current && r.Before.ID() == a.code.account:
		w.fail("the owner's code was refused, for the reason %q", r.Reason)
	case dead:
		w.counts.deadCodes++
	case r.Verdict == account.Recovered && r.Outage == nil && !m.alone:
		m.knows[used], w.known[used] = true, true
	case r.Verdict == account.Recovered:
		m.knows[used] = true
		w.counts.codesAlone++
	}
}

// checkMarkers holds after every step: the module lets off nobody whom the cache guards.
func (w *world) checkMarkers(m *machine) {
	if m.alone {
		return
	}
	home := m.keeper().Home.(*fleet.Home).Cached()
	p, waiting, err := store.ReadWithJournal(home, alice)
	w.must(err)
	if a := waiting.Over(p.Account, true); a.Exists() && home.Published(alice) < a.Demand() {
		w.fail("%s has published less than its account demands", m.name)
	}
}

// settle mends everything, and checks that all machines then agree with the database.
func (w *world) settle() {
	w.down = false
	for round := range 2 {
		for _, m := range w.machines {
			m.cutOff, m.mishap = false, noMishap
			if !m.alone && !m.sync() {
				w.fail("%s cannot sync in round %d", m.name, round)
			}
		}
	}
	for _, m := range w.machines {
		row, err := m.cache().Row(alice.Name)
		w.must(err)
		waiting, err := m.cache().Journal().Index()
		w.must(err)
		if !m.alone && (row.Serial != w.db.rows[alice.Name].Serial || len(waiting) > 0) {
			w.fail("%s has not caught up", m.name)
		}
	}
	w.counts.repairs += w.db.repairs
	if w.db.repairs > 0 && !w.restored {
		w.fail("a machine has repaired a database that had lost nothing")
	}
}

func describe(steps []step) string {
	var text strings.Builder
	for _, s := range steps {
		fmt.Fprintf(&text, "\n\t%s (web%d, %d)", actions[s.action].name, s.machine, s.pick)
		if s.mishap != noMishap {
			fmt.Fprintf(&text, ", with %s at point %d", s.mishap, s.fuse)
		}
	}
	return text.String()
}
