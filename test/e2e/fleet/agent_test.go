//go:build slow

package fleet

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	shared "keyprint/account/fleet"
	flows "keyprint/admin/fleet"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

func TestPromptsThatWaitHaveNoEffect(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, db: site.NewDatabase(t)}
	f.db.Pool()
	web1, web2 := f.outsider(), f.outsider()
	codes := web1.seed("alice")
	web1.Join()
	web2.Join()
	for range 110 {
		web2.prompt()
	}
	if n := f.db.SQL(`SELECT count(*) FROM pg_stat_activity WHERE usename = 'keyprint_web2'`); n != "1" {
		t.Errorf("web2 has %s connections", n)
	}
	web1.Must(site.AsAdmin("lock", "alice"))
	renewed := rig.Codes(web1.Must(site.AsAdmin("recovery", "alice")))
	web2.expect(rig.Offered, owners)
	web2.expectCode(rig.Refused, codes[0])
	web2.expectCode(rig.LetIn, renewed[0])
	web1.expectCode(rig.Refused, renewed[0])
}

func TestKillingOrFreezingTheAgentIsAnOutage(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	for i, signal := range []string{"KILL", "STOP"} {
		web2.signalAgent(signal)
		web2.expect(rig.LetIn, owners)
		web2.expect(rig.Offered, thiefs)
		web2.expectCode(rig.LetIn, f.codes[i])
		web2.expectCode(rig.Refused, f.codes[i])
		if signal == "STOP" {
			web2.signalAgent("CONT")
		} else {
			wantIn(t, web2.mustFail(site.Keyprint("doctor")), "keyprint-fleet does not run")
		}
		web2.awaitSync()
		web1.expectCode(rig.Refused, f.codes[i])
	}
	// The history has the logins of both outages.
	if log := web1.Sh("keyprint log alice --json"); strings.Count(log, `"machine":"web2"`) < 7 {
		t.Errorf("the log lacks some of web2's logins:\n%s", log)
	}
}

func TestTheAgentAnswersOnlyRoot(t *testing.T) {
	t.Parallel()
	web1 := newFleet(t, 1).machines[0]
	const ask = `import socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
s.sendall(b'{"message": {"operation": "fetch", "row": {"name": "alice"}}}\n')
print(s.recv(200))`
	command := rig.Command("python3", "-c", ask, shared.System.Socket())
	wantIn(t, web1.Must(command), "alice")
	web1.Sh(`chmod 755 "$1"; chmod 666 "$2"`, shared.System.Run, shared.System.Socket())
	if answer := web1.Run(command.As("bob")).Stdout; strings.Contains(answer, "alice") {
		t.Errorf("bob was told %s", answer)
	}
}

// The agents poll every five seconds. A busy machine only adds time, so the quicker of two changes is the measure.
func TestAChangeReachesEveryCacheByItself(t *testing.T) {
	t.Parallel()
	_, web1, web2 := pair(t)
	arrival := func(marker string) time.Duration {
		start := time.Now()
		web2.Eventually(marker, func() bool { return web2.Exists(string(shared.System.Markers) + "/" + marker) })
		return time.Since(start)
	}
	web1.Sh("keyprint lock alice")
	lock := arrival("alice.locked")
	web1.Enrol("bob", password, typist.New(1, password).Take(scorer.MinTypings))
	if enrolment := arrival("bob.enforced"); min(lock, enrolment) > 10*time.Second {
		t.Errorf("a lock took %v, and an enrolment %v", lock, enrolment)
	}
	web2.Link.Cut()
	web2.expect(rig.Offered, owners)
	web2.as("bob").expect(rig.Offered, pasted)
}

// polkit 127 runs PAM with no network, and may show it the cache read-only.
func TestALoginInASandboxIsAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	_, web1, web2 := pair(t)
	sandboxed := rig.Command("unshare", "--net", "--mount", "sh", "-ec",
		`for dir; do mount --bind -o ro "$dir" "$dir"; done; exec pamtester test alice authenticate`,
		"sh", shared.System.Dir, shared.System.Run)
	if got := web2.enter(web2.Spawn(sandboxed).ExpectPassword(), thiefs).Finish(); got != rig.Refused {
		t.Fatalf("the thief was %s", got)
	}
	if got := web1.refusedOn(); !slices.Equal(got, []string{"web2"}) {
		t.Errorf("the refusals are on %q", got)
	}
	web2.Sync()
	wantIn(t, web1.Sh("keyprint log alice"), "refusals=1 machine=web2")
}

func (m machine) flags() map[string][]string {
	m.t.Helper()
	flags := map[string][]string{}
	for _, member := range decode[flows.Status](m, site.Keyprint("fleet", "status", "--json")).Machines {
		flags[member.Name] = member.Flags
	}
	return flags
}

func TestStatusFlagsAMachineThatDiffersOrIsAClone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	web1, web2, web3 := f.machines[0], f.machines[1], f.machines[2]
	web2.signalAgent("KILL") // A restart is no clone.
	web2.Sync()
	web3.WriteFile("/etc/keyprint/config.toml", "mode = \"audit\"\n", 0o644)
	web3.Guard("another")
	web3.Sync()
	flags := web1.flags()
	if len(flags["web1"])+len(flags["web2"]) > 0 ||
		!slices.Equal(flags["web3"], []string{"mode differs", "services differ"}) {
		t.Errorf("the flags are %q", flags)
	}
	wantIn(t, web1.Sh("keyprint fleet status"), "audit", "another,test")

	f.outsider().Must(site.JoinWith(web2.url))
	web2.Sync()
	if flags := web1.flags(); !slices.Equal(flags["web2"], []string{"clone"}) {
		t.Errorf("the flags are %q", flags)
	}
}

func TestAuditTeachesOnlyWhileEveryMachineAudits(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	const audit = "mode = \"audit\"\n"
	web2.WriteFile("/etc/keyprint/config.toml", audit, 0o644)
	web2.Sync()
	models := func() string { return f.db.SQL(`SELECT models_serial FROM keyprint.accounts`) }
	before := models()
	web2.expect(rig.LetIn, owners)
	if models() != before {
		t.Error("audit has taught a model that web1 enforces")
	}
	web1.WriteFile("/etc/keyprint/config.toml", audit, 0o644)
	web1.Sync()
	web2.Sync()
	web2.expect(rig.LetIn, owners)
	if models() == before {
		t.Error("audit has taught nothing, though no machine enforces")
	}
}

// A test cannot set one system's clock, so this one sets back the clock that the agents read.
func TestTheDatabasesClockRules(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	f.db.SQL(`SELECT replace(pg_get_functiondef('keyprint.poll'::regproc), 'clock_timestamp()',
		$$clock_timestamp() - interval '744 hours'$$) \gexec`)
	web1.Sync()
	web2.Sync()
	web1.expect(rig.Refused, thiefs)
	web2.expect(rig.Refused, thiefs)
	web1.expect(rig.Offered, thiefs)
	web2.expect(rig.Offered, owners)
	s := web2.status()
	if age := time.Since(s.Refusals[0].When); s.NeedsFallback != account.BudgetSpent || age < 744*time.Hour {
		t.Errorf("the first refusal is %v old by this clock, and alice is %+v", age, s)
	}
	wantIn(t, web2.Run(site.Keyprint("doctor")).Stdout, "clock differs", "744h")
	wantIn(t, strings.Join(web1.flags()["web2"], ", "), "clock 744h", "ahead")
}

func TestTheAgentStartsAfreshOnceAnUpgradeHasReplacedIt(t *testing.T) {
	t.Parallel()
	web1 := newFleet(t, 1).machines[0]
	const program = `readlink "/proc/$(ss -Hxlp src "$1" | sed 's/.*pid=\([0-9]*\).*/\1/')/exe" || :`
	running := func() string { return strings.TrimSpace(web1.Sh(program, shared.System.Socket())) }
	path := running()
	web1.Sh(`cp "$1" "$1.new"; mv "$1.new" "$1"`, path)
	web1.Eventually("the new program to run", func() bool { return running() == path })
	web1.expect(rig.Refused, thiefs)
}

func TestACacheThatIsReadOnlyOrDamagedLetsNobodyOffAndLocksNobodyOut(t *testing.T) {
	t.Parallel()
	f, web1, web2 := pair(t)
	web2.Sync()
	web2.Sh(`echo damaged >"$1/accounts/alice.row"`, shared.System.Dir)
	web2.expect(rig.LetIn, owners)

	web2.Sync()
	web2.Sh(`mount --bind -o ro "$1" "$1"`, shared.System.Dir)
	web1.Sh("keyprint lock alice")
	web2.Sync()
	wantIn(t, web2.mustFail(site.Keyprint("doctor")), "cannot be written")
	f.db.Down()
	web2.expect(rig.Offered, owners)
	web2.expectCode(rig.LetIn, f.codes[0])
	web2.expectCode(rig.Refused, f.codes[0])

	web2.signalAgent("KILL")
	web2.Sh(`umount "$1"; mv "$1" "$1.away"; mv "$2" "$2.away"`, shared.System.Dir, shared.System.Run)
	web2.expect(rig.Refused, pasted)
	web2.as("bob").expect(rig.LetIn, pasted)
	f.db.Up()
	web2.awaitSync()
	web2.expectCode(rig.LetIn, f.codes[1])
}
