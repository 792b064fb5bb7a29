package account

// The search tries every move from every state that it can reach, breadth first,
// on the real Apply. This file has the search and its idea of a state,
// search_moves_test.go has the moves, and search_rules_test.go the rules.

import (
	"bytes"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"keyprint/account/recovery"
	"keyprint/scorer"
)

// state is a world, what the search knows must be true of it, and one login that
// goes an event at a time. Copying it copies all three.
type state struct {
	world
	truth truth
	slow  conversation
	stock *stock
	// timeLimit says that a login can run out of time. Without it none does, so
	// that whatever else can expire does so while a login waits.
	timeLimit bool
	// broken is the first rule that has been broken, if one has.
	broken string

	parent *state
	move   string
}

// conversation is a login in progress.
type conversation struct {
	password string
	typing   scorer.Typing
	last     Effects
	// distrusted says that root has taken something away since the login got in.
	distrusted bool
	// late says that the password was given more than ten minutes ago.
	late bool
	// wasGuarded says that the login was held up before its first try, and that the password was not enough then.
	wasGuarded bool
}

// stock makes each sheet and app once, for all the states that need their nth.
type stock struct {
	sheets map[[2]int]recovery.Sheet
	apps   []recovery.App
}

// outline is what the search tells accounts apart by. It leaves out IDs, times,
// alarms and counters, and sorts models into four sizes.
type outline struct {
	phase, importedAs                       Phase
	claim                                   Claim
	locked, byGroup, required, invited      bool
	rescue, rescued, everHadFallback, grace bool
	app, appUsed, missed                    bool
	codes, guesses, refusals, unscored      int
	cutOff, misses, days                    int
	digest                                  string
	places                                  [3]bool
}

var searchPlaces = [3]Place{desk.Place, cafe.Place, laptop.Place}

func (s *state) outline(a Account) outline {
	f, now := a.facts, s.now
	o := outline{
		phase: f.Phase, importedAs: f.ImportedAs, digest: f.Digest, claim: a.Claim(s.who), locked: a.Locked(),
		byGroup: f.ByGroup, required: f.Invitation.Required, invited: f.Invitation.holds(now),
		rescue: a.hasRescue(now), rescued: a.rescued(now), everHadFallback: a.everHadFallback(),
		grace: f.Grace.holds(now, s.policy), app: f.App.Secret != "", appUsed: f.App.TimeStep >= now.Wall.Unix()/30,
		codes: min(f.Paper.left(), 3), guesses: int(f.App.Guesses.owed(now).Round(guessCost) / guessCost),
		misses: min(f.Invitation.Misses, 1), days: min(f.Days, fewestDays),
		missed: f.Today.Missed && now.Since(f.Today.Began) < learningDay,
	}
	for _, r := range a.liveRefusals(now) {
		o.refusals++
		if r.Miss == nil {
			o.unscored = 1
		}
		if r.CutOff {
			o.cutOff = 1
		}
	}
	for i, place := range searchPlaces {
		o.places[i] = a.familiar(place, now)
	}
	return o
}

// signature is equal for states that the search takes to be the same.
type signature struct {
	home, current outline
	models        [3]int
	waiting       bool
	who           Owner
	password      string
	policy        Policy
	coverage      Coverage
	truth         truthOutline
	slow          conversationOutline
}

type conversationOutline struct {
	ask                                Question
	then                               reflect.Type
	origin                             Origin
	verdict                            Verdict
	password                           string
	typing                             *scorer.Key
	charges, slips                     int
	distrusted, overtaken, reenrolled  bool
	late, wasGuarded                   bool
	phaseMoved, demandRose, hasTypings bool
}

func (s *state) signature() signature {
	a := s.sealed()
	sig := signature{
		home: s.outline(s.home), current: s.outline(a), waiting: len(s.journal) > 0, who: s.who, password: s.password,
		policy: s.policy, coverage: s.coverage, truth: s.truth.outline(),
	}
	for _, m := range s.models {
		size, _ := slices.BinarySearch([]int{0, scorer.MinTypings - 1, EnrolTypings - 1}, m.model.Len())
		sig.models[slices.Index([]string{firstPassword, secondPassword, thirdPassword}, m.password)] = size
	}
	if c := s.slow; c.password != "" {
		l := c.login()
		view := step{Account: a, login: l}
		sig.slow = conversationOutline{
			ask: c.last.Ask, then: reflect.TypeOf(c.last.Then), origin: l.origin, verdict: l.verdict,
			password: c.password, slips: l.slips, distrusted: c.distrusted, late: c.late, wasGuarded: c.wasGuarded,
			charges: len(without(a.facts.Refusals, func(r refusal) bool { return r.Login != l.id })),
		}
		sig.slow.reenrolled = !view.sameEnrolment()
		if c.in() {
			sig.slow.overtaken, sig.slow.phaseMoved = view.overtaken(), l.phase != a.Phase()
			sig.slow.demandRose = a.Demand() > l.demand
		} else {
			sig.slow.hasTypings = len(l.typings) > 0
			if c.typing != nil {
				sig.slow.typing = &c.typing[0]
			}
		}
	}
	return sig
}

func (c conversation) login() Login { return c.last.Login }

// in reports whether the login has got in.
func (c conversation) in() bool {
	return c.last.Then == nil && slices.Contains([]Verdict{Pass, Recovered, NotEnforced}, c.login().verdict)
}

func (s *state) path() string {
	var moves []string
	for ; s.parent != nil; s = s.parent {
		moves = append(moves, s.move)
	}
	slices.Reverse(moves)
	return "\n\t" + strings.Join(moves, "\n\t")
}

// search is a start and the moves that are tried from every state.
type search struct {
	name  string
	start []move
	moves []move
}

func (search search) run(t *testing.T) (states, transitions int) {
	first := &state{world: *newWorld(t), stock: &stock{sheets: map[[2]int]recovery.Sheet{}}}
	first.policy.Budget = 2
	for _, m := range search.start {
		if !m.make(first) || first.broken != "" {
			t.Fatalf("the search cannot start with %q: %s", m.name, first.broken)
		}
	}
	seen, used := map[signature]bool{first.signature(): true}, map[string]bool{}
	for queue := []*state{first}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		stored := from.reload()
		for _, m := range search.moves {
			next := *from
			next.parent, next.move = from, m.name
			if !m.make(&next) {
				continue
			}
			transitions, used[m.name] = transitions+1, true
			if sig := next.signature(); !seen[sig] {
				seen[sig], queue = true, append(queue, &next)
				next.checkState()
			}
			if next.broken != "" {
				t.Fatalf("broken rule: %s. The moves were:%s", next.broken, next.path())
			}
		}
		if text, _ := from.home.MarshalJSON(); !bytes.Equal(text, stored) {
			t.Fatalf("broken rule: an event leaves its input as it was. The moves before were:%s", from.path())
		}
	}
	for _, m := range search.moves {
		if !used[m.name] {
			t.Errorf("the move %q was never possible", m.name)
		}
	}
	return len(seen), transitions
}

func TestNoReachableStateBreaksARule(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	var allStates, allTransitions int
	for _, search := range searches {
		t.Run(search.name, func(t *testing.T) {
			states, transitions := search.run(t)
			allStates, allTransitions = allStates+states, allTransitions+transitions
			t.Logf("%d states and %d transitions", states, transitions)
		})
	}
	t.Logf("%d states and %d transitions in all", allStates, allTransitions)
}
