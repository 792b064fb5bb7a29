package agent_test

// This simulation runs the real account, store, home, agent, cache and journal on
// five machines, against a database in memory. sim_world_test.go has its rules.

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
)

var (
	histories = flag.Int("histories", 1000, "how many histories the simulation runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

const (
	machineCount = 5
	// residents is how many of the machines have the model at the start.
	residents    = 3
	historySteps = 20
)

// step is one thing that happens in a history. Pick settles its details.
type step struct {
	action, machine, pick int
	mishap                mishap
	fuse                  int
}

type action struct {
	name   string
	weight int
	run    func(w *world, m *machine, pick int)
}

var actions = []action{
	{"the owner types", 3, func(w *world, m *machine, _ int) { w.login(m, attempt{typing: owners}) }},
	{"the owner gives a paper code", 10, func(w *world, m *machine, pick int) {
		var a attempt
		a.code, a.mustWork = w.nextCode()
		if pick%8 == 0 {
			a.typing = owners
		}
		w.login(m, a)
	}},
	{"the owner gives her app's code", 3, func(w *world, m *machine, _ int) {
		w.login(m, attempt{code: w.appCode(w.sheets[len(w.sheets)-1])})
	}},
	{"a thief types", 14, func(w *world, m *machine, _ int) { w.login(m, attempt{typing: thiefs}) }},
	{"a thief gives an old code", 12, func(w *world, m *machine, pick int) {
		w.login(m, attempt{code: w.stolenCode(pick)})
	}},

	{"root locks", 3, func(w *world, m *machine, _ int) { w.help(m, true) }},
	{"root unlocks in an outage", 1, func(w *world, m *machine, _ int) { w.help(m, false) }},
	{"an admin unlocks", 2, func(w *world, _ *machine, _ int) { w.unlock() }},
	{"an admin renews the fallback", 4, func(w *world, _ *machine, _ int) {
		w.issue(func(held recovery.Held) account.Action { return account.RenewFallback{Held: held} })
	}},
	{"an admin removes her, and may enrol her again", 1, func(w *world, _ *machine, pick int) {
		w.remove()
		if pick%3 != 0 {
			w.now = w.now.Add(time.Second)
			w.enrol()
		}
	}},

	{"the agent syncs", 10, func(_ *world, m *machine, _ int) { m.sync() }},
	{"the machine is cut off, or connected again", 8, func(_ *world, m *machine, _ int) { m.cutOff = !m.cutOff }},
	{"the database goes down, or comes up", 3, func(w *world, _ *machine, _ int) { w.down = !w.down }},
	{"the database is backed up", 1, func(w *world, _ *machine, _ int) { w.backUp() }},
	{"the database is restored", 3, func(w *world, _ *machine, pick int) { w.restore(pick%5 == 0) }},
	{"the machine reboots", 2, func(_ *world, m *machine, _ int) { m.reboot() }},
	{"the machine's clock is set wrong", 2, func(_ *world, m *machine, pick int) {
		m.ahead = []time.Duration{time.Hour, -time.Hour, 31 * 24 * time.Hour, -31 * 24 * time.Hour}[pick%4]
	}},
	{"the machine changes its mode", 2, func(_ *world, m *machine, _ int) { m.audits = !m.audits }},
	{"the machine leaves, or joins again", 3, func(_ *world, m *machine, _ int) {
		if m.alone {
			m.join()
		} else {
			m.leave()
		}
	}},
	{"the machine becomes a clone", 1, func(w *world, m *machine, pick int) {
		if original := w.machines[pick%machineCount]; original != m && !original.alone {
			m.becomeCloneOf(original)
		}
	}},
}

func historyOf(seed uint64) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	// Each history leaves some actions out, so that the others meet more often.
	var weighted []int
	for i, a := range actions {
		if random.IntN(4) != 0 || a.weight >= 10 {
			weighted = append(weighted, slices.Repeat([]int{i}, a.weight)...)
		}
	}
	for range historySteps {
		s := step{action: weighted[random.IntN(len(weighted))], pick: random.IntN(120)}
		// Most steps are on the first machines, for the same reason.
		s.machine = min(random.IntN(machineCount), random.IntN(machineCount+2))
		if random.IntN(4) == 0 {
			s.mishap, s.fuse = 1+mishap(random.IntN(int(mishaps)-1)), random.IntN(8)
		}
		steps = append(steps, s)
	}
	return steps
}

// play returns the rule that a history breaks, if it breaks one.
func play(dir string, steps []step, c *counts) (broken violation) {
	defer func() {
		_ = os.RemoveAll(dir)
		if cause := recover(); cause != nil {
			var isViolation bool
			broken, isViolation = cause.(violation)
			if !isViolation {
				panic(cause)
			}
		}
	}()
	w := newWorld(dir, c)
	for _, s := range steps {
		m := w.machines[s.machine]
		w.now = w.now.Add(5 * time.Second)
		m.mishap, m.fuse = s.mishap, s.fuse
		actions[s.action].run(w, m, s.pick)
		m.mishap = noMishap
		w.checkMarkers(m)
	}
	w.settle()
	return ""
}

// shrink leaves out steps and mishaps for as long as the history still breaks a rule.
func shrink(dir string, steps []step) []step {
	for i := 0; i < 2*len(steps); i++ {
		shorter := slices.Clone(steps)
		if i%2 == 0 {
			shorter = slices.Delete(shorter, i/2, i/2+1)
		} else {
			shorter[i/2].mishap = noMishap
		}
		if !slices.Equal(shorter, steps) && play(dir, shorter, &counts{}) != "" {
			steps, i = shorter, -1
		}
	}
	return steps
}

// memoryDir is a directory in which a sync costs nothing.
func memoryDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "keyprint-simulation-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestEveryHistoryKeepsTheRules(t *testing.T) {
	const mostFailures = 3
	if testing.Short() {
		*histories /= 10
	}
	dir, failures := memoryDir(t)+"/world", 0
	var c counts
	for seed := *firstSeed; seed < *firstSeed+uint64(*histories) && failures < mostFailures; seed++ {
		if steps := historyOf(seed); play(dir, steps, &c) != "" {
			failures++
			steps = shrink(dir, steps)
			t.Errorf("with -seed %d -histories 1: %s%s", seed, play(dir, steps, &c), describe(steps))
		}
	}
	t.Logf("%+v", c)
	if least := min(c.refusedAlone, c.codesAlone, c.deadCodes, c.repairs, c.passes); least < *histories/20 {
		t.Errorf("the histories hardly reach some of the rules: %+v", c)
	}
}

func TestARebootWithAWrongClockGivesNoSecondTry(t *testing.T) {
	do := func(name string) step {
		named := func(a action) bool { return a.name == name }
		return step{action: slices.IndexFunc(actions, named), pick: 2} // The clock is 31 days ahead.
	}
	steps := []step{
		do("the machine is cut off, or connected again"), do("the machine's clock is set wrong"),
		do("a thief types"), do("the machine reboots"), do("a thief types"),
	}
	var c counts
	if broken := play(memoryDir(t)+"/world", steps, &c); broken != "" || c.refusedAlone != 1 {
		t.Errorf("%d tries were scored: %s", c.refusedAlone, broken)
	}
}
