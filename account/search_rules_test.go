package account

import (
	"reflect"
	"slices"
	"time"

	"keyprint/account/recovery"
)

// truth is the search's own book of what has happened. It is kept from what root
// and the owner have done and been told, and never from the account's fields.
type truth struct {
	// phase is empty until the user has finished enrolling.
	phase Phase
	// stranger says that the account is an earlier user's.
	stranger bool
	// unlockedHere says that root has lifted the lock on a machine that is cut off.
	locked, unlockedHere bool
	// hasSheet stays set when the sheet is used up.
	hadFallback, hasSheet bool
	// required says that a login has been seen as a member of a required group.
	required bool

	// good are the paper codes that must work, and dead those that never may.
	good, dead          []string
	rescue, localRescue string
	app, oldApp         recovery.App
	appUsed             bool
	// wrongGuesses and refused are no more than the account must still count.
	wrongGuesses int
	refused      []ID
	// places are all that may be familiar, and grace is where one may hold.
	places []Place
	grace  Place
	issued int
}

type truthOutline struct {
	phase                                                 Phase
	stranger, locked, unlockedHere, hadFallback, required bool
	rescue, localRescue, app, appUsed                     bool
	good, wrongGuesses, refused                           int
	places                                                [3]bool
	grace                                                 Place
}

func (t truth) outline() truthOutline {
	o := truthOutline{
		phase: t.phase, stranger: t.stranger, locked: t.locked, unlockedHere: t.unlockedHere,
		hadFallback: t.hadFallback, required: t.required, rescue: t.rescue != "", localRescue: t.localRescue != "",
		app: t.app.Secret() != "", appUsed: t.appUsed, good: min(len(t.good), 3), wrongGuesses: t.wrongGuesses,
		refused: len(t.refused), grace: t.grace,
	}
	for i, place := range searchPlaces {
		o.places[i] = slices.Contains(t.places, place)
	}
	return o
}

func (t truth) isLocked() bool { return t.locked && !t.unlockedHere }

func (t *truth) kill(codes ...string) {
	t.dead = slices.Concat(t.dead, without(codes, func(code string) bool { return code == "" }))
	t.good = without(t.good, func(code string) bool { return slices.Contains(codes, code) })
	for _, rescue := range []*string{&t.rescue, &t.localRescue} {
		if slices.Contains(codes, *rescue) {
			*rescue = ""
		}
	}
}

func (t *truth) killApp() {
	if t.app.Secret() != "" {
		t.app, t.oldApp, t.appUsed, t.wrongGuesses = recovery.App{}, t.app, false, 0
	}
}

func (t *truth) killFallback() {
	t.kill(t.good...)
	t.kill(t.rescue)
	t.killApp()
	t.hasSheet = false
}

func (t *truth) visit(o Origin) {
	t.places = slices.Concat(t.places, without([]Place{o.Place, o.Network}, func(p Place) bool {
		return p == Nowhere || slices.Contains(t.places, p)
	}))
}

func (s *state) require(holds bool, rule string) {
	if !holds && s.broken == "" {
		s.broken = rule
	}
}

// guarded reports whether the password alone must not be enough for an enrolled or locked user.
func (s *state) guarded() bool {
	return !s.truth.stranger && (s.truth.isLocked() || s.truth.phase == Enforced && s.policy.Audit == NoAudit)
}

// loginStep is one event of a login, with the account on either side of it.
type loginStep struct {
	Effects
	action        Action
	before, after Account
	origin        Origin
	// conversation is as it was before the event.
	conversation conversation
}

// advance applies one event of a login, checks it, and brings the truth up to date.
func (s *state) advance(c *conversation, action Action) {
	st := loginStep{action: action, conversation: *c}
	st.before, st.after, st.Effects = s.step(c.password, action)
	c.last, st.origin = st.Effects, st.Login.origin
	if st.Err != nil {
		s.require(reflect.DeepEqual(st.before.facts, st.after.facts), "a refused event changes nothing")
		return
	}
	if !s.checkWaiting(st) {
		s.checkVerdict(st)
	}
	s.checkScoring(st)
	s.checkTeaching(st)
	s.checkEnrolling(st)
	s.require(!st.before.Exists() || st.after.ID() == st.before.ID(), "no login replaces an account")
	s.require(!s.truth.stranger || !st.Changed, "a new user changes nothing of an earlier one's")
	c.wasGuarded = false
	if !st.conversation.in() {
		c.distrusted = false
	}
}

// loginTime is how long a login has to get in.
const loginTime = 10 * time.Minute

// checkWaiting reports whether the login had to end because it has waited.
func (s *state) checkWaiting(st loginStep) (ended bool) {
	_, isFirst := st.action.(Begin)
	switch c := st.conversation; {
	case c.wasGuarded && !s.guarded():
		s.require(st.Verdict == Cancelled && st.Reason == Overtaken, "a login that was held up is not let off")
	case c.late && !c.in() && (!isFirst || s.guarded()):
		s.require(st.Verdict == Cancelled && st.Reason == TooLate && st.Ask == NoQuestion && st.Then == nil,
			"a guarded user's login ends ten minutes after its password")
	default:
		s.require(st.Reason != TooLate, "no other login runs out of time")
		return false
	}
	return true
}

func (s *state) checkVerdict(st loginStep) {
	_, isFirst := st.action.(Begin)
	switch {
	case st.Verdict == NotEnforced:
		s.require(!s.guarded() && st.origin.Purpose == LogIn, "the password alone is not enough for a guarded user")
	case st.Verdict == Pass && st.Reason == InGrace:
		s.require(st.origin.Elevation && st.origin.Place == s.truth.grace && st.before.secrets.Rhythm != "",
			"a grace covers only her own sudo, at its place, with its password, until it ends")
	case st.Verdict == Pass:
		judgement := st.before.secrets.Model.Judge(st.conversation.typing, nil, s.policy.Strictness)
		s.require(judgement.Pass && !s.truth.isLocked(), "only a typing within the threshold passes, and never a lock")
	case st.Verdict == Recovered:
		s.truth.refused = nil
		s.truth.visit(st.origin)
		s.require(s.policy.Outage == TotalOutage || len(st.after.facts.Refusals) == 0 &&
			(st.origin.Place == Nowhere || st.after.familiar(st.origin.Place, s.now)),
			"the fallback refills the budget, and makes its place familiar")
	case isFirst && st.origin.Purpose == LogIn && st.Reason != Overdue:
		s.require(s.guarded(), "a user who is not enforced logs in as before")
		s.require(st.Then != nil || st.Ask != NoQuestion, "the owner is always offered a way in")
	}
	in := slices.Contains([]Verdict{Pass, Recovered, NotEnforced}, st.Login.verdict)
	s.require(in || st.Ask != AskPractice && st.Ask != AskNewFallback, "someone who is not in is given nothing")
	if isFirst && st.origin.Purpose == LogIn && st.Reason != InGrace && st.before.Phase().Enrolled() {
		status := s.sealed().Standing(s.who, s.coverage, s.now, s.policy)
		s.require(status.PasswordAlone() == (st.Verdict == NotEnforced), "status says who gets in on the password")
	}
}

func (s *state) checkScoring(st loginStep) {
	untimed := st.conversation.typing == nil || st.conversation.typing.Mechanical()
	charged := len(st.after.facts.Refusals) > len(st.before.facts.Refusals)
	if scored(st.Effects) && st.Verdict == NotEnforced {
		s.require(s.policy.Audit != AuditHere || s.truth.phase != Enforced,
			"audit shows no score of an account that is enforced elsewhere")
		return
	} else if !scored(st.Effects) && !charged {
		return
	}
	s.require(!untimed, "a try without a person's timings is neither charged nor scored")
	s.require(slices.Contains(s.truth.places, st.origin.Place), "a rhythm is scored only at a familiar place")
	s.require(st.before.Owner().UID == s.who.UID, "a new uid needs the fallback")
	if !scored(st.Effects) {
		return
	}
	paid := slices.ContainsFunc(st.before.facts.Refusals, func(r refusal) bool {
		return r.Login == st.Login.id && r.Miss == nil
	})
	s.require(paid, "a try is charged before it is scored")
	s.require(len(s.truth.refused) < s.policy.Budget, "no more tries are scored than the budget has")
	if st.Verdict == Pass {
		s.truth.refused = without(s.truth.refused, func(login ID) bool { return login == st.Login.id })
		s.truth.visit(st.origin)
	} else {
		s.truth.refused = append(slices.Clip(s.truth.refused), st.Login.id)
	}
}

func (s *state) checkTeaching(st loginStep) {
	was, is := st.before.facts, st.after.facts
	taught := !reflect.DeepEqual(was.Rhythms, is.Rhythms) ||
		st.before.secrets.Model.Len() != st.after.secrets.Model.Len()
	proved := st.Login.verdict == Recovered || st.Login.verdict == Pass && st.Reason != InGrace
	passedAudit := st.Verdict == NotEnforced && st.Judgement.Pass
	if passedAudit {
		s.truth.visit(st.origin)
	}
	s.require(!taught || proved || passedAudit || !s.truth.hadFallback, "only proof teaches")
	s.require(!taught || !st.after.secrets.Model.Mechanical(), "a program's typing is never learned")
	switch st.action.(type) {
	case Practice, Equip, Renew, Retrain, Grace, ForgetOwn:
		s.require(!st.conversation.distrusted, "a login that root has overtaken changes nothing")
	}
}

func (s *state) checkEnrolling(st loginStep) {
	if _, isFirst := st.action.(Begin); !isFirst || s.truth.phase != NoAccount || s.truth.isLocked() {
		return
	}
	// A member's time runs from the first of their logins that could be stored.
	member := s.coverage.Required && s.policy.Outage == NoOutage ||
		s.truth.required && (s.coverage.Required || s.coverage.Unsure)
	expired := st.after.Phase() == Invited && !st.after.facts.Invitation.holds(s.now)
	if member && expired && s.policy.Audit == NoAudit && !st.after.rescued(s.now) {
		s.require(st.Verdict != NotEnforced, "a required member who has let the time pass is refused")
	}
	s.require(st.Reason != Overdue || s.coverage.Required || s.coverage.Unsure, "no one outside the group is refused")
	s.require(!expired || st.Ask != AskPractice || st.after.rescued(s.now), "an invitation that has expired is void")
	if s.truth.required {
		s.require(st.before.facts.Invitation.window == st.after.facts.Invitation.window, "no login restarts the time")
	}
	s.truth.required = s.truth.required || s.coverage.Required && s.policy.Outage == NoOutage
}

// checkState checks what must hold of every state, however it was reached.
func (s *state) checkState() {
	a := s.sealed()
	s.require(a.Locked() == s.truth.isLocked(), "only unlock lifts a lock")
	s.require(a.Phase() == s.truth.phase || s.truth.phase == NoAccount && !a.Phase().Enrolled(),
		"only root, or the end of an enrolment, changes the phase")
	s.require(!s.guarded() || a.Demand() >= UnlessAudited, "the markers guard whom the worker guards")
	s.require(!a.required(Coverage{Unsure: true}) || a.Demand() >= WhileRequired, "the markers keep a member required")
	s.require(len(a.liveRefusals(s.now)) >= len(s.truth.refused), "no refusal is lost")
	for _, code := range s.truth.good {
		_, found := a.findPaperCode(code, s.now)
		s.require(found, "no unused code is lost")
	}
	s.checkNothingIsBack(a, "nothing that was taken away comes back")
	if len(s.journal) > 0 {
		once := replayed(s.home, s.journal, false, s.now)
		_, e := Apply(once, Event{When: s.now, Action: Replay{without(s.journal, isLocal)}}, Policy{})
		s.require(!e.Changed, "replaying a journal twice changes nothing")
	}
	if s.home.facts.Revision != s.parent.home.facts.Revision && s.who == alice {
		s.checkMerges()
	}
}

func isLocal(e Entry) bool { return e.Local }

func (s *state) checkNothingIsBack(a Account, rule string) {
	for _, code := range s.truth.dead {
		_, found := a.findPaperCode(code, s.now)
		s.require(!found, rule+": a code")
	}
	s.require(a.facts.App.Secret == "" || a.facts.App.Secret == s.truth.app.Secret(), rule+": an app")
	for _, place := range a.livePlaces(s.now) {
		s.require(slices.Contains(s.truth.places, place.Place), rule+": a place")
	}
}

// checkMerges merges the home's account with each earlier state of it, both ways
// round: as a stale cache meets its database, and as a cache meets an old dump.
func (s *state) checkMerges() {
	merge := func(ours Account, m Merge) (Account, Effects) {
		return Apply(ours, Event{ID: "merge", When: s.now, Who: s.who, Action: m}, Policy{})
	}
	later := s.home.facts.Revision
	for old := s.parent; old != nil; old = old.parent {
		if old.home.facts.Revision == later {
			continue
		}
		later = old.home.facts.Revision
		_, e := merge(s.home, Merge{Other: old.home, HasModels: true})
		s.require(!e.Changed && e.Err == nil, "merging an earlier state changes nothing")
		if len(s.journal) > 0 {
			continue // The truth is ahead of the home.
		}
		rejoined, _ := merge(s.home, Merge{Other: old.home, HasModels: true, Joining: true})
		s.checkNothingIsBack(rejoined, "a machine that joins again brings nothing back")
		s.require(rejoined.Locked() == s.home.Locked(), "a machine that joins again leaves the lock as it is")
		repaired, _ := merge(old.home, Merge{Other: s.home, HasModels: true, MayRemove: true})
		s.checkNothingIsBack(repaired, "a repair takes away what an old dump brought back")
		s.require(repaired.Locked() || !s.home.Locked(), "a repair restores a lock")
		s.require(repaired.Demand() >= s.home.Demand() || !s.home.Phase().Enrolled(), "a repair restores enforcement")
	}
}

// pass lets time go by.
func (s *state) pass(d time.Duration) {
	s.wait(d)
	s.truth.appUsed = false
	s.slow.late = s.slow.late || s.timeLimit && d > loginTime
	if d >= time.Hour {
		s.truth.kill(s.truth.rescue, s.truth.localRescue)
		s.truth.grace, s.truth.wrongGuesses = Nowhere, 0
	}
	if d >= refusalLife {
		s.truth.refused = nil
	}
	if d >= placeLife {
		s.truth.places = nil
	}
}
