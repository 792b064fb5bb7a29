//go:build slow

package fleet

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/test/rig"
	"keyprint/test/site"
)

var rounds = flag.Int("faults", 27, "how many logins meet a failing database")

// fault is one way for a machine to lose its database.
type fault struct {
	name       string
	start, end func()
}

func (f *fleet) faults(m machine) []fault {
	return []fault{
		{"killed", f.db.Kill, f.db.Up},
		{"frozen", f.db.Freeze, f.db.Thaw},
		{"cut off", m.Link.Cut, m.Link.Mend},
	}
}

func TestAnOutageKeepsItsGuarantee(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	unvisited := f.outsider()
	unvisited.Join()
	f.db.Kill()

	web1.expect(rig.LetIn, owners)
	wantIn(t, web1.Log(), "reason=fleet-unreachable")
	web1.expect(rig.Offered, thiefs)
	web1.expect(rig.Offered, owners)
	if scored := web1.failedScores(); scored != 1 {
		t.Errorf("%d tries were scored and refused, want 1", scored)
	}
	web2.expectCode(rig.LetIn, f.codes[0])
	web2.expectCode(rig.Refused, f.codes[0])
	unvisited.expect(rig.Offered, owners)
	unvisited.expectCode(rig.LetIn, f.codes[1])
	web1.as("bob").expect(rig.LetIn, pasted)
	web1.mustFail(site.Keyprint("fleet", "sync"))

	f.db.Up()
	web2.Sync()
	unvisited.Sync()
	web1.Sync()
	if got := web2.refusedOn(); !slices.Equal(got, []string{"web1"}) {
		t.Errorf("after the merge, the refusals are on %q", got)
	}
	web1.expectCode(rig.Refused, f.codes[0])
	web1.expectCode(rig.Refused, f.codes[1])
	wantIn(t, web2.expect(rig.LetIn, owners), "web1")
}

func TestWhatAnAdminDidDuringAnOutageStands(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web1.Link.Cut()
	web2.Must(site.AsAdmin("lock", "alice"))
	renewed := rig.Codes(web2.Must(site.AsAdmin("recovery", "alice")))
	web1.expectCode(rig.LetIn, f.codes[0])
	web1.Link.Mend()
	web1.awaitSync()

	web1.expect(rig.Offered, owners)
	web1.expectCode(rig.Refused, f.codes[1])
	web1.expectCode(rig.LetIn, renewed[0])
}

// waited is how long a login with a code keeps the user waiting, in all.
func (m machine) waited(code string) time.Duration {
	m.t.Helper()
	start := time.Now()
	m.expectCode(rig.LetIn, code)
	return time.Since(start)
}

// A password and a code are two answers. A busy machine only ever adds time, so the quickest of several tries is the
// measure. This test runs alone to keep those few.
func TestNoAnswerIsWaitedForMoreThanASecond(t *testing.T) {
	f, web1, web2 := pair(t)
	alone := f.outsider()
	alone.seed("alice")
	slow := fault{"slow", func() { web1.Link.Slow(600 * time.Millisecond) }, func() { web1.Link.Slow(0) }}
	for _, fault := range append(f.faults(web1), slow) {
		codes := rig.Codes(web2.Must(site.AsAdmin("recovery", "alice")))
		aloneCodes := rig.Codes(alone.Sh("keyprint recovery alice"))
		web1.awaitSync()
		fault.start()
		var added []time.Duration
		for i := 0; i < recovery.Count-recovery.Few-1 && (i == 0 || slices.Min(added) > 2*time.Second); i++ {
			added = append(added, web1.waited(codes[i])-alone.waited(aloneCodes[i]))
		}
		t.Logf("%s: the database added %v", fault.name, added)
		if slices.Min(added) > 2*time.Second {
			t.Errorf("%s: every login waited for more than a second at each answer", fault.name)
		}
		fault.end()
	}
}

// midLogin is a kind of login that a fault can meet halfway.
type midLogin struct {
	name string
	// run logs in on one machine. What it returns checks, on another, that nothing was lost.
	run func(m machine, code string) (check func(other machine))
}

var midLogins = []midLogin{
	{"a thief", func(m machine, _ string) func(machine) {
		before := m.failedScores()
		if m.try(thiefs).Finish() == rig.LetIn {
			m.t.Fatal("the thief was let in")
		}
		return func(other machine) {
			if got, scored := other.refusedOn(), m.failedScores()-before; len(got) < scored || len(got) > 1 {
				m.t.Fatalf("%d tries were scored, and the refusals are on %q", scored, got)
			}
		}
	}},
	{"a code", func(m machine, code string) func(machine) {
		m.expectCode(rig.LetIn, code)
		return func(other machine) { other.expectCode(rig.Refused, code) }
	}},
	{"the owner", func(m machine, _ string) func(machine) {
		m.expect(rig.LetIn, owners)
		return func(other machine) {
			if got := other.refusedOn(); len(got) > 0 {
				m.t.Fatalf("the owner passed, and has refusals on %q", got)
			}
		}
	}},
}

// Each fault meets each kind of login at each message between it and the
// database, as far as the rounds reach. `make test-fleet-faults` runs 200.
func TestNothingIsLostWhenTheDatabaseFailsInMidLogin(t *testing.T) {
	t.Parallel()
	for lane, login := range midLogins {
		t.Run(login.name, func(t *testing.T) {
			t.Parallel()
			f, web1, web2 := pair(t)
			reset := func() (code string) {
				web2.Must(site.AsAdmin("unlock", "alice"))
				code = rig.Codes(web2.Must(site.AsAdmin("recovery", "alice")))[0]
				web1.awaitSync()
				return code
			}
			code, before := reset(), web1.Link.Messages()
			check := login.run(web1, code)
			messages := web1.Link.Messages() - before
			check(web2)

			faults, mine, met := f.faults(web1), (*rounds+len(midLogins)-1-lane)/len(midLogins), 0
			order := rand.New(rand.NewPCG(1, uint64(lane))).Perm(len(faults) * messages)
			for round := 0; met < mine; round++ {
				if round > 3*mine {
					t.Fatalf("only %d of %d logins lasted until their fault", met, round)
				}
				pick := order[round%len(order)]
				fault, at := faults[pick%len(faults)], 1+pick/len(faults)
				code := reset()
				t.Logf("%s at message %d of %d", fault.name, at, messages)
				var strike sync.Once
				struck := false
				web1.Link.Before(at, func() { strike.Do(func() { fault.start(); struck = true }) })
				check := login.run(web1, code)
				strike.Do(func() {})
				if struck {
					met++
					fault.end()
				}
				web1.awaitSync()
				web2.awaitSync()
				check(web2)
			}
		})
	}
}

func TestAPromotedStandbyTakesOver(t *testing.T) {
	t.Parallel()
	const second = "127.0.0.1:5433"
	f, web1, web2 := pair(t)
	standby := f.db.Standby()
	f.db.SQL("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
	f.db.Eventually("replication to be synchronous", func() bool {
		return f.db.SQL("SELECT sync_state FROM pg_stat_replication") == "sync"
	})
	for i, m := range f.machines {
		site.Connect(t, m.System, second, standby.System, site.Address)
		hosts := []string{site.Address + "," + second, second + "," + site.Address}[i]
		m.Must(site.JoinWith(strings.Replace(m.url, site.Address, hosts, 1)))
	}
	web2.expectCode(rig.LetIn, f.codes[0])
	web1.expect(rig.Refused, thiefs)

	// A primary that has gone silent is harder on a client than one that refuses.
	f.db.Freeze()
	standby.SQL("SELECT pg_promote()")
	web1.awaitSync()
	web2.awaitSync()
	web2.expect(rig.Refused, thiefs)
	web1.expectCode(rig.Refused, f.codes[0])
	web1.expect(rig.Offered, thiefs)
	web1.Sync()
	if got := fmt.Sprint(web2.refusedOn()); got != "[web1 web2 web1]" {
		t.Errorf("the refusals are on %s", got)
	}
	web2.expectCode(rig.LetIn, f.codes[1])
	web1.Sync()
	web1.expect(rig.LetIn, owners)
}

func TestSomeoneWhoIsNotEnrolledNeverMeetsTheAgent(t *testing.T) {
	t.Parallel()
	web1 := newFleet(t, 1).machines[0]
	web1.signalAgent("KILL")
	web1.as("bob").expect(rig.LetIn, owners)
	if strings.Contains(web1.Log(), "fleet-unreachable") {
		t.Error("bob's login asked for the agent")
	}
}

// appOf gives alice an authenticator, and returns a function that makes its present code.
func appOf(m machine) func() string {
	m.t.Helper()
	report := decode[struct{ URI string }](m, site.AsAdmin("recovery", "alice", "--authenticator", "--json"))
	app, err := url.Parse(report.URI)
	if err != nil {
		m.t.Fatal(err)
	}
	return func() string {
		return strings.TrimSpace(m.Must(rig.Command("oathtool", "--totp", "--base32", app.Query().Get("secret"))))
	}
}

func TestRootCanHelpInAnOutageOnAMachineThatSheHasNotUsed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	web1, web2 := f.machines[0], f.machines[1]
	app := appOf(web1)
	web2.Sync()
	f.db.Down()

	code := app()
	web2.expectCode(rig.LetIn, code)
	web2.offer(pasted).Paste(code)
	web2.Eventually("the code to be refused as used", func() bool { return strings.Contains(web2.Log(), "code-used") })
	if s := web2.status(); s.State != account.Enforced || !s.Authenticator {
		t.Errorf("in an outage, alice is %+v", s)
	}
	web2.Sh("keyprint enable --yes su")
	if me := web2.Spawn(site.Keyprint("me", "--codes").As("alice")); me.Wait() != 1 ||
		!strings.Contains(me.Text(), "cannot be changed") || strings.Contains(me.Text(), "assword:") {
		t.Errorf("me --codes was not refused at once:\n%s", me.Text())
	}
	rescues := rig.Codes(web2.Sh("keyprint rescue alice"))
	web2.expectCode(rig.LetIn, rescues[0])
	unused := rig.Codes(web2.Must(site.AsAdmin("rescue", "alice")))
	web2.Sh("keyprint lock alice")

	f.db.Up()
	web2.Sync()
	web1.expect(rig.Offered, owners)
	web2.expectCode(rig.Refused, unused[0])
	web1.expectCode(rig.LetIn, f.codes[0])
}

func TestALostSynchronousStandbyIsAnOutage(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web1.Must(site.AsAdmin("lock", "alice"))
	web2.Sync()
	standby := f.db.SynchronousStandby()
	standby.Down()

	for i, m := range f.machines {
		m.expectCode(rig.LetIn, f.codes[i])
		m.expectCode(rig.Refused, f.codes[i])
	}
	web1.Must(site.AsAdmin("unlock", "alice"))
	web1.expect(rig.LetIn, owners)
	wantIn(t, web2.mustFail(site.Keyprint("doctor")), "not answered in time")

	standby.Up()
	web1.awaitSync()
	web2.awaitSync()
	web2.expectCode(rig.Refused, f.codes[0])
	web1.expectCode(rig.LetIn, f.codes[2])
}

func TestACodeThatComesLateOverASlowLinkWorks(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	app := appOf(web1)
	web1.Link.Slow(70 * time.Millisecond)
	term := web1.offer(pasted)
	time.Sleep(12 * time.Second) // She fetches her phone.
	code := app()
	term.Paste(code)
	if term.Finish() != rig.LetIn {
		t.Fatal("her code was refused")
	}
	web1.Sync()
	if web2.status().CodesLeft != len(f.codes) || strings.Contains(web1.Log(), "wrong-code") {
		t.Error("her code has cost her something")
	}
}
