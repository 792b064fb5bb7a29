package pamstack

import (
	"fmt"
	"math"
	"slices"
)

// maxAttempts bounds the search. Distributions' stacks need a few thousand states.
const maxAttempts = 500_000

// Scenario is one set of module results, as met by the old stack and the new.
type Scenario struct{ Before, After Walk }

// Comparison is a stack as it was, or as an unenrolled user meets it, and the
// same stack with keyprint at work. Both hold the site's own lines in one order.
type Comparison struct {
	Before, After Stack
	// Waived says whether the admin lets a passed rhythm stand in for a factor.
	Waived bool

	noExemptions  bool // With noExemptions, even those who need no password must pass verify.
	onlyBypass    bool // With onlyBypass, only a way past verify is a flaw.
	onlyAdmission bool // With onlyAdmission, the prompts and the kind of failure may differ.
}

// attempt is one login, followed through both stacks at once. Attempts that are
// equal need exploring only once, which keeps the search polynomial.
type attempt struct {
	before, after run
	enforced      bool
	history
}

// node is an attempt and how the search came to it.
type node struct {
	attempt
	parent        int
	before, after Visit // Index is -1 for a stack that did not move.
}

// explore follows every combination of module results to its end, and returns
// the first rule that is broken. Otherwise it returns a few scenarios that
// together take every branch of the new stack.
func (c Comparison) explore(enforced ...bool) ([]Scenario, error) {
	s := search{Comparison: c, seen: map[attempt]bool{}, beforeRank: ranks(c.Before), afterRank: ranks(c.After)}
	for _, e := range enforced {
		s.add(node{parent: -1, attempt: attempt{before: c.Before.start(), after: c.After.start(), enforced: e}})
	}
	var scenarios []Scenario
	type branch struct {
		index  int
		action Action
	}
	taken := map[branch]bool{}
	for i := 0; i < len(s.nodes); i++ {
		a := s.nodes[i].attempt
		if len(s.nodes) > maxAttempts {
			return nil, Refusal{
				Line:   c.After[0].Line,
				Reason: fmt.Sprintf("the stack has more branches than the limit of %d", maxAttempts),
				Cure:   "take lines out of it",
				final:  true,
			}
		}
		if a.before.next < len(c.Before) || a.after.next < len(c.After) {
			if err := s.expand(i); err != nil {
				return nil, err
			}
			continue
		}
		scenario, known := s.scenario(i), len(taken)
		if f := c.judge(a); f != sound {
			return nil, c.explain(f, a, scenario)
		}
		for _, v := range scenario.After.Visits {
			taken[branch{v.Index, c.After[v.Index].Control[v.Code]}] = true
		}
		if len(taken) > known {
			scenarios = append(scenarios, scenario)
		}
	}
	return scenarios, nil
}

type search struct {
	Comparison
	beforeRank, afterRank []int
	nodes                 []node
	seen                  map[attempt]bool
}

// ranks numbers the site's lines, so that a line has one rank in both stacks.
// Keyprint's own lines rank first and the end ranks last.
func ranks(s Stack) []int {
	rank := make([]int, len(s), len(s)+1)
	n := 0
	for i, line := range s {
		if line.Kind == Module && !line.own() {
			n++
			rank[i] = n
		}
	}
	return append(rank, math.MaxInt)
}

// expand runs the lowest-ranking next line, with each result that it can have.
func (s *search) expand(i int) error {
	a := s.nodes[i].attempt
	before, after := s.beforeRank[a.before.next], s.afterRank[a.after.next]
	moveAfter := after <= before
	moveBefore := before < after || before == after && before != 0
	var stacked StackedLine
	if moveAfter {
		stacked = s.After[a.after.next]
	} else {
		stacked = s.Before[a.before.next]
	}
	for _, code := range s.results(a, stacked.Line, moveAfter) {
		n := node{attempt: a, parent: i, before: Visit{Index: -1}, after: Visit{Index: -1}}
		if moveBefore {
			n.before, n.attempt.before = Visit{a.before.next, code}, s.Before.advance(a.before, code)
			n.passwordBefore = n.passwordBefore || a.enforced && stacked.role() == password && code.passed()
		}
		if moveAfter {
			n.after, n.attempt.after = Visit{a.after.next, code}, s.After.advance(a.after, code)
			if err := n.record(stacked.Line, code, a); err != nil {
				return err
			}
		}
		if moveBefore != moveAfter && !stacked.own() {
			n.diverged = true
			n.divergedVisibly = n.divergedVisibly || stacked.role() != quiet
		}
		s.add(n)
	}
	return nil
}

// results returns what a line can return at this point of an attempt.
func (s *search) results(a attempt, l Line, inAfter bool) []Code {
	switch {
	case l.is("deny"), l.is("probe"):
		return []Code{AuthErr}
	case l.role() == keyprint && inAfter && a.enforced:
		return a.keyprintResults(l)
	case l.role() == keyprint:
		return []Code{Ignore}
	case l.role() == factor && !inAfter && a.rhythm == accepted && s.Waived:
		return []Code{Success}
	}
	return l.outcomes(a.enforced)
}

func (s *search) add(n node) {
	if !s.seen[n.attempt] {
		s.seen[n.attempt] = true
		s.nodes = append(s.nodes, n)
	}
}

func (s *search) scenario(end int) Scenario {
	a := s.nodes[end].attempt
	sc := Scenario{Before: Walk{Result: a.before.result()}, After: Walk{Result: a.after.result()}}
	for n := s.nodes[end]; n.parent >= 0; n = s.nodes[n.parent] {
		if n.before.Index >= 0 {
			sc.Before.Visits = append(sc.Before.Visits, n.before)
		}
		if n.after.Index >= 0 {
			sc.After.Visits = append(sc.After.Visits, n.after)
		}
	}
	slices.Reverse(sc.Before.Visits)
	slices.Reverse(sc.After.Visits)
	return sc
}
