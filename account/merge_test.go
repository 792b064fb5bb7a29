package account

import (
	"bytes"
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// inFleet returns a world whose user has just enrolled on the machine a.
func inFleet(t *testing.T) *world {
	w := newWorld(t)
	w.machine = "a"
	w.enrol()
	return w
}

// cutOff returns another machine, which has the account as it stands and no way to its home.
func (w world) cutOff(machine string) *world {
	w.machine, w.policy.Outage = machine, FleetOutage
	return &w
}

func (w *world) replay(from *world) { w.root(Replay{without(from.journal, isLocal)}) }

func (w *world) merge(other *world, m Merge) Effects {
	m.Other, m.HasModels, w.brought = other.home, true, other.models
	return w.root(m)
}

func TestReplayingJournalsLosesNothingAndBringsNothingBack(t *testing.T) {
	start := inFleet(t)
	start.policy.Budget = MaxBudget
	start.must(flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		w := *start
		machines := []*world{w.cutOff("b"), w.cutOff("c"), w.cutOff("d")}
		dead, locked := map[string]bool{}, false
		for range rapid.IntRange(1, 8).Draw(t, "events") {
			m := machines[rapid.IntRange(0, len(machines)-1).Draw(t, "machine")]
			code := start.codes[rapid.IntRange(0, 2).Draw(t, "code")]
			events := []string{"thief", "thief", "code", "code at home", "renew", "lock"}
			switch rapid.SampledFrom(events).Draw(t, "event") {
			case "thief":
				m.want(m.try(desk, impostor), NeedsFallback)
				if len(m.standing().Refusals) > 1 {
					t.Fatal("a machine that is cut off has scored two refusals")
				}
			case "code":
				dead[code] = m.paste(desk, code).Verdict == Recovered || dead[code]
			case "code at home":
				w.paste(desk, code)
				dead[code] = true
			case "renew":
				w.root(RenewFallback{w.newSheet()})
				for _, code := range start.codes {
					dead[code] = true
				}
			case "lock":
				m.root(Lock{})
				locked = true
			}
		}
		refusals := 0
		for _, m := range machines {
			refusals += len(m.standing().Refusals)
		}
		// One answer was lost, so that journal is replayed twice.
		for _, i := range rapid.Permutation([]int{0, 1, 2, 0}).Draw(t, "order") {
			w.replay(machines[i])
		}
		s := w.standing()
		if len(s.Refusals) < refusals || s.Locked != locked || !bytes.Equal(start.model(), w.model()) {
			t.Fatalf("want %d refusals, locked=%v and the same model: %+v", refusals, locked, s)
		}
		for _, code := range start.codes[:4] {
			if w.takes(code) == dead[code] {
				t.Fatalf("a code works=%v, though dead=%v", !dead[code], dead[code])
			}
		}
	})
}

func TestTheAppsGuessesAndStepAreReplayed(t *testing.T) {
	w := inFleet(t)
	app := w.addApp()
	b, c, used := w.cutOff("b"), w.cutOff("c"), app(0)
	b.want(b.paste(desk, used), Recovered)
	w.replay(b)
	if w.takes(used) {
		t.Error("the app's code worked again")
	}
	for range guessBurst / 2 {
		b.want(b.paste(desk, app(farOff)), Refuse)
		c.want(c.paste(desk, app(farOff)), Refuse)
	}
	w.replay(c)
	w.replay(c)
	if w.standing().AppPaused {
		t.Error("five guesses paused the app")
	}
	w.replay(b)
	if !w.standing().AppPaused {
		t.Error("five guesses on each of two machines did not pause the app")
	}
}

func TestOnlyACodeThatTheFleetStillHadForgivesRefusals(t *testing.T) {
	for revoked, want := range map[bool]int{false: 0, true: 1} {
		w := inFleet(t)
		w.want(w.try(desk, impostor), Refuse)
		b := w.cutOff("b")
		w.root(Revoke{Codes: revoked})
		b.want(b.paste(cafe, w.codes[0]), Recovered)
		w.replay(b)
		if len(w.standing().Refusals) != want || len(w.standing().Places) != 2-want {
			t.Errorf("revoked=%v: %+v", revoked, w.standing())
		}
	}
}

func TestAnEntryThatWasWrittenLateIsStillTaken(t *testing.T) {
	w := inFleet(t)
	late, early := w.cutOff("b"), w.cutOff("c")
	late.root(Lock{})
	early.try(desk, nil)
	w.replay(early)
	w.root(Replay{slices.Concat(late.journal, early.journal)})
	if !w.standing().Locked {
		t.Error("the lock was lost")
	}
}

func TestAJournalThatCannotBeDeletedIsTakenOnce(t *testing.T) {
	for _, tries := range []int{1, 2 * maxApplied} {
		w := enforced(t)
		w.policy.Outage = DiskOutage
		w.try(desk, impostor)
		for range tries {
			w.try(desk, nil)
		}
		stuck := w.journal
		w.policy.Outage = NoOutage
		w.root(Unlock{})
		for range 2 * maxApplied {
			w.journal = stuck
			w.try(desk, nil)
			if len(w.standing().Refusals) != 0 {
				t.Fatalf("with %d entries, a forgiven refusal is back", len(stuck))
			}
		}
	}
}

func TestJoiningKeepsBothSheetsAndTheStricterPhase(t *testing.T) {
	w, alone := inFleet(t), newWorld(t)
	alone.events = 100
	alone.newSheet() // This makes the two machines' codes differ.
	alone.enrol()
	alone.want(alone.paste(desk, alone.codes[0]), Recovered)
	alone.want(alone.try(desk, impostor), Refuse)
	alone.root(Lock{})
	took := w.merge(alone, Merge{Joining: true}).TookRhythms
	if s := w.standing(); took || s.CodesLeft != 19 || !s.Locked || len(s.Refusals) != 1 {
		t.Errorf("it took the machine's model: %v, and has %+v", took, s)
	}
	if !w.takes(w.codes[0]) || w.takes(alone.codes[0]) {
		t.Error("the fleet's code does not work, or a used one does")
	}
	w.want(w.paste(desk, alone.codes[1]), Recovered)
	w.merge(alone, Merge{Joining: true})
	if w.takes(alone.codes[1]) {
		t.Error("joining again has brought a code back")
	}

	w = learning(t)
	id := w.home.ID()
	took = w.merge(alone, Merge{Joining: true}).TookRhythms
	if s := w.standing(); !took || s.Phase != Enforced || s.CodesLeft != 9 || w.home.ID() != id {
		t.Errorf("over a learning account, it took the model: %v, and has %+v", took, s)
	}
}

func TestRejoiningEndsNoNewFallbackAndRevivesNoOldOne(t *testing.T) {
	for name, renew := range map[string]func(*world){
		"renewed": func(w *world) { w.root(RenewFallback{w.newSheet()}) },
		"used up": func(w *world) {
			var last Effects
			for _, code := range w.codes {
				last = w.paste(desk, code)
			}
			w.must(w.equip(last))
		},
		"removed and enrolled anew": func(w *world) { w.root(Remove{}); w.enrol() },
	} {
		w := inFleet(t)
		oldApp := w.addApp()
		left := *w
		renew(w)
		newApp := w.addApp()
		w.merge(&left, Merge{Joining: true})
		if w.takes(left.codes[0]) || w.takes(oldApp(0)) || !w.takes(w.codes[0]) || !w.takes(newApp(0)) {
			t.Errorf("%s: %+v", name, w.standing())
		}
	}
}

func TestAnOlderDumpIsRepairedFromAMachineEvenAfterALoginElsewhere(t *testing.T) {
	cache := inFleet(t)
	cache.addApp()
	cache.paste(cafe, cache.codes[0])
	w := *cache
	cache.root(RenewFallback{cache.newSheet()})
	cache.paste(desk, cache.codes[0])
	cache.addApp()
	cache.root(Forget{cafe.Place})
	cache.root(Lock{})

	w.machine, w.now = "b", cache.now
	w.want(w.try(desk, usual), Pass)
	w.root(Forget{Local})
	e := w.merge(cache, Merge{})
	if s := w.standing(); !s.Locked || len(s.Places) != 0 || len(e.Records) != 1 || e.Records[0].Reason != "repair" {
		t.Errorf("the repair recorded %+v, and left %+v", e.Records, s)
	}
	if w.takes(w.codes[1]) || w.takes(cache.codes[0]) || !w.takes(cache.codes[1]) {
		t.Error("a voided or used code works, or a new one does not")
	}
	if w.home.facts.App.Secret != cache.home.facts.App.Secret {
		t.Error("the old app is back")
	}
	if w.merge(cache, Merge{}).Changed {
		t.Error("the same repair is made twice")
	}
}

func TestARemovalThatADumpHasUndoneShutsTheAccountDown(t *testing.T) {
	w := inFleet(t)
	cache := *w
	cache.root(Remove{})
	w.merge(&cache, Merge{})
	if !w.standing().Locked || w.takes(w.codes[0]) {
		t.Errorf("a machine that may not remove has left %+v", w.standing())
	}
	w.merge(&cache, Merge{MayRemove: true})
	if w.home.Exists() {
		t.Error("the account stays")
	}
}

func TestANamesakeWithHerOwnPasswordChangesNothingOfTheOwners(t *testing.T) {
	for _, audit := range []Audit{NoAudit, AuditHere, AuditEverywhere} {
		w := inFleet(t)
		app, before := w.addApp(), w.model()
		w.machine, w.password, w.policy.Audit = "c", secondPassword, audit
		for range 2 * guessBurst {
			w.answer(w.try(desk, impostor), app(farOff))
		}
		w.machine, w.password, w.policy.Audit = "a", firstPassword, NoAudit
		s := w.standing()
		if len(s.Alarms)+len(s.Refusals) != 0 || !bytes.Equal(before, w.model()) || !w.takes(app(0)) {
			t.Errorf("with audit %d, she has left %+v", audit, s)
		}
	}
	w := learning(t)
	w.machine = "a"
	w.try(desk, usual)
	w.machine, w.password = "c", secondPassword
	w.try(desk, impostor)
	if len(w.models) != 1 || w.models[0].password != firstPassword {
		t.Error("she has taught a learner's account")
	}
}

func TestPasswordsThatDifferBetweenMachinesBothKeepTheirModels(t *testing.T) {
	w := inFleet(t)
	w.machine, w.password = "b", secondPassword
	w.practise(w.answer(w.try(desk, usual), w.codes[0]), 9)
	for range 3 {
		w.machine, w.password = "a", firstPassword
		w.want(w.try(desk, usual), Pass)
		w.machine, w.password = "b", secondPassword
		w.want(w.try(desk, usual), Pass)
	}
	w.machine = "a" // She now has the second password there too.
	w.want(w.try(desk, usual), Pass)
	if len(w.models) != 1 {
		t.Errorf("%d models are kept", len(w.models))
	}
}

func TestAClockThatIsAheadForAWhileForgivesNothingForGood(t *testing.T) {
	w := inFleet(t)
	for range w.policy.Budget {
		w.try(desk, impostor)
	}
	right, ahead := w.now, Moment{Wall: w.now.Wall.Add(31 * day), Boot: "c"}
	w.now = ahead
	w.try(desk, nil)
	w.now = right
	w.want(w.try(desk, usual), NeedsFallback, BudgetSpent)

	w.now = ahead
	w.enrol()
	stale := *w
	w.now = right // What root does next still outranks what was stamped in the future.
	w.enrol()
	if e := w.merge(&stale, Merge{}); e.Changed || w.takes(stale.codes[0]) || !w.takes(w.codes[0]) {
		t.Errorf("the earlier state has won: %+v", w.standing())
	}
}

func TestRootsHelpOnAMachineThatIsCutOffEndsWithTheOutage(t *testing.T) {
	w := inFleet(t)
	w.root(Lock{})
	b := w.cutOff("b")
	b.root(Unlock{})
	b.want(b.try(desk, usual), Pass)
	code := b.rescue()
	if !b.takes(code) || !b.takes(w.codes[0]) {
		t.Error("the rescue code does not work there, or has voided her sheet")
	}
	w.wait(time.Minute)
	w.replay(b)
	if !w.standing().Locked || w.takes(code) {
		t.Errorf("the help has reached the fleet: %+v", w.standing())
	}
}
