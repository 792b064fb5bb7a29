package account

import (
	"errors"
	"reflect"

	"keyprint/scorer"
)

// Event is something that happens to an account.
type Event struct {
	// ID must be new for each event, and the same if the event is applied again.
	ID   ID
	When Moment
	// Who is the user who logs in, or whom root has named. The account that was
	// found for them may be an earlier user's.
	Who    Owner
	Action Action
}

// Action is what happens in an event. All actions are in this package.
type Action interface {
	// apply changes the step's account and fills in its effects. After an error,
	// both are thrown away.
	apply(s *step) error
}

// Effects are what the caller of [Apply] must do, in this order: store, log,
// tell, and then go on with Then or Ask.
type Effects struct {
	// Err says why the event was refused. Nothing else is then set.
	Err error

	// Changed says that the returned account differs, and is to be stored.
	Changed bool
	// Entry is the part of the change that outlasts an outage, if there is one.
	Entry *Entry
	// TookRhythms says that the rhythms are now those that an [Import] or a
	// [Merge] brought, so that their sealed models are to be stored too.
	TookRhythms bool

	// Records are for the history.
	Records []Record
	// Verdict is empty unless this event has answered a try or a code.
	Verdict Verdict
	Reason  Reason
	// Judgement is zero unless a typing was scored. It must never reach the
	// person who logs in, nor a log unless the reason is WouldPass or WouldRefuse.
	Judgement scorer.Judgement

	// Alarms are to be told to the owner, who has just got in.
	Alarms []Alarm

	// Then is to be applied next, once this change is stored.
	Then Action
	// Ask is what to ask of the person. The answer's action carries Login.
	Ask   Question
	Login Login
}

// Verdict is the answer to a try or a code.
type Verdict string

// The verdicts, as the log spells them.
const (
	Refuse        Verdict = "refuse"
	Pass          Verdict = "pass"
	NeedsFallback Verdict = "fallback"
	Recovered     Verdict = "recovered"
	NotEnforced   Verdict = "ignore"
	Cancelled     Verdict = "cancel"
)

// ErrOutage refuses a change that has to wait until the account's home can be written.
var ErrOutage = errors.New("the account cannot be changed just now")

// step is one run of Apply. Its methods change the account in place.
type step struct {
	Account
	event  Event
	policy Policy
	// stamp is later than any in the account, and marks what this step makes.
	stamp stamp
	login Login
	out   Effects
}

// Apply returns the account after an event, and what its caller must do.
//
// In an outage the account changes by the effects' entry alone. The caller must
// act on no other effect unless it has stored that entry or the entry is not
// [Entry.Binding]. Otherwise it applies the event again under [TotalOutage].
func Apply(a Account, e Event, p Policy) (Account, Effects) {
	s := &step{Account: a, event: e, policy: p, stamp: a.facts.Revision.next(e.When)}
	if err := e.Action.apply(s); err != nil {
		return a, Effects{Err: err}
	}
	if p.Outage != NoOutage {
		s.Account, s.out.TookRhythms = a, false
		if s.out.Entry != nil {
			s.take(*s.out.Entry)
		}
	}
	s.out.Changed = s.out.Changed && p.Outage == NoOutage || s.out.TookRhythms || !reflect.DeepEqual(a.facts, s.facts)
	if s.out.Changed {
		s.facts.Revision = max(s.facts.Revision, s.stamp)
	} else {
		s.out.Records = without(s.out.Records, func(r Record) bool { return r.Kind == Changed })
	}
	s.out.Login, s.out.Ask = s.login, s.login.asked
	return s.Account, s.out
}

func (s *step) now() Moment { return s.event.When }
