package login

import (
	"strings"
	"sync"
	"testing"

	"keyprint/test/rig"
)

func TestASpentBudgetNeedsTheFallback(t *testing.T) {
	d := newDesk(t)
	d.spend()
	d.expect(offered, d.asOwner())
	d.expect(out, try{password: "wrong", code: d.codes[0]})
	d.expect(out, d.asOwner().with("7KQ2-M9XD-4TRB-W1HC"))
	d.expect(in, d.asOwner().with(strings.ToLower(strings.ReplaceAll(d.codes[0], "-", " "))))
	d.wantRefusals(0)
	d.expect(out, try{code: d.codes[0]})
	d.expect(in, d.asOwner())
}

func TestUnlockForgetsRefusals(t *testing.T) {
	d := newDesk(t)
	d.spend()
	d.wantIn(d.status("alice").Problem, "budget is spent")
	d.Sh("keyprint unlock alice")
	d.expect(in, d.asOwner())
}

func TestTheOwnersLoginsGiveAThiefNoFreshTries(t *testing.T) {
	d := newDesk(t)
	d.Guard("second")
	for range budget - 1 {
		d.expect(out, d.asImpostor())
		d.expect(in, d.asOwner())
	}
	d.expect(offered, try{cmd: rig.Pamtester("second", "alice"), typing: d.owner.Impostor()})
	d.wantRefusals(budget)
}

func TestAPassForgivesOnlyItsOwnLogin(t *testing.T) {
	d := newDesk(t)
	shared := d.Terminal()
	d.expect(out, d.asImpostor().at(shared))
	term := d.start(d.asImpostor().at(shared))
	retype(term, d.owner.Usual())
	if term.Wait() != 0 {
		t.Fatal("the retype was refused")
	}
	if alarms := strings.Count(term.Text(), "wrong rhythm"); alarms != 1 {
		t.Errorf("told of %d tries, and not of the earlier login's one", alarms)
	}
	d.wantRefusals(1)
}

func TestWhatCostsNothing(t *testing.T) {
	d := newDesk(t)
	for range budget {
		d.expect(out, try{password: "blue-fig8", typing: d.owner.Usual()})
		d.expect(offered, try{})
		d.expect(out, try{code: "wrong"})
		if d.Run(rig.Pamtester(service, "alice").WithStdin(password+"\n")).Code == 0 {
			t.Fatal("a piped password got in")
		}
	}
	for _, cancel := range []string{rig.CtrlC, rig.CtrlD} {
		term := d.Spawn(rig.Pamtester(service, "alice"))
		term.Expect("Password: ")
		term.Send(cancel)
		if term.Wait() == 0 {
			t.Fatalf("%q got in", cancel)
		}
		term.CheckRestored()
	}
	d.wantRefusals(0)
	d.wantIn(d.expect(in, d.asOwner()), "wrong code", "no code")
}

func TestACodeCanBePiped(t *testing.T) {
	d := newDesk(t)
	// The pause keeps pamtester from taking both lines in one read.
	d.Sh(`(echo "$1"; until grep -q Recovery /tmp/shown; do sleep 0.1; done; echo "$2") |
		pamtester test alice authenticate 2>/tmp/shown`, password, d.codes[0])
	d.wantLog("verdict=recovered reason=no-timings")
}

func TestParallelImpostorsShareOneBudget(t *testing.T) {
	const impostors = 50
	d := newDesk(t)
	// So many at full priority would hold up the keys of other tests.
	meek := rig.Command("nice", "-n", "19", "setpriv", "--bounding-set", "-sys_nice",
		"pamtester", service, "alice", "authenticate")
	terminals := make([]*rig.Terminal, impostors)
	for i := range terminals {
		terminals[i] = d.Spawn(meek)
		terminals[i].Expect("Password: ")
	}
	typing := d.owner.Impostor()
	var typists sync.WaitGroup
	for _, term := range terminals {
		typists.Go(func() { term.Type(password, typing) })
	}
	typists.Wait()
	for _, term := range terminals {
		if finish(term, "") == in {
			t.Fatal("an impostor got in")
		}
	}
	d.Eventually("every verdict", func() bool { return strings.Count(d.Log(), "verdict=cancel") == impostors })
	if scored := strings.Count(d.Log(), "reason=rhythm"); scored > budget {
		t.Errorf("%d tries were scored, with a budget of %d", scored, budget)
	}
	d.expect(offered, d.asOwner())
	d.wantLog("reason=budget-spent")
}

// strace kills the worker at its first sync, which is the charge's.
func TestKillingTheWorkerBuysNoTry(t *testing.T) {
	d := newDesk(t)
	killed := rig.Urgent("strace", "-f", "-o", "/dev/null", "-e", "trace=fdatasync",
		"-e", "inject=fdatasync:signal=KILL", "pamtester", service, "alice", "authenticate")
	d.expect(out, try{cmd: killed, typing: d.owner.Usual()})
	d.wantLog("reason=worker-crashed")
	d.wantRefusals(1)
}

func TestTheOwnerHearsOfRefusalsElsewhere(t *testing.T) {
	d := newDesk(t)
	const host = "evil\x1b[2J\" user=\"root\nverdict=pass"
	remote := rig.Command("pamtester", "-I", "rhost="+host, service, "alice", "authenticate")
	d.expect(out, try{cmd: remote, typing: d.owner.Impostor()})
	d.wantLog(`verdict=refuse reason=rhythm rhost="evil\x1b[2J\" user=\"root\nverdict=pass" user="alice" ` +
		`service="test"`)
	own := d.Terminal()
	d.wantIn(d.expect(in, d.asOwner().at(own)), "wrong rhythm", `test from evil\x1b[2J`)
	if screen := d.expect(in, d.asOwner()); strings.Contains(screen, "wrong rhythm") {
		t.Errorf("told twice:\n%s", screen)
	}
	if strings.Contains(d.Log(), password) || strings.Contains(own.Raw(), "score") {
		t.Error("a secret was shown")
	}
}

func TestTheConfigSetsTheBudgetAndCanRequireReleases(t *testing.T) {
	d := newDesk(t)
	d.configure("budget = 1\nrequire_releases = ['test']")
	d.expect(offered, d.asOwner())
	d.wantLog("reason=no-releases")
	d.expect(in, d.asOwner().inKitty())
	d.expect(offered, d.asImpostor().inKitty())
	d.wantRefusals(1)
}
