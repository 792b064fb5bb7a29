package eval

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"keyprint/eval/dataset"
	"keyprint/eval/thief"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

func TestScheduleFollowsTheSessions(t *testing.T) {
	s := numbered("a", 0, 50)
	s.Breaks = []int{12, 22, 25, 27, 40, 48}
	// The sessions at 25 and 48 are too short.
	if got := ScheduleOf(s, 20); got.Enrolled != 22 || !slices.Equal(got.Logins, []int{22, 27, 40}) {
		t.Errorf("got %+v", got)
	}
	s.Breaks = nil
	if len(ScheduleOf(s, 20).Logins) != 0 {
		t.Error("a single session has logins")
	}
}

// daily is a simulated owner with four logins.
func daily(seed uint64) dataset.Subject {
	p := typist.New(seed, "password")
	s := dataset.Subject{Name: "owner", Password: "password", Typings: p.Take(20), Breaks: []int{20, 23, 26, 29}}
	for range 12 {
		s.Typings = append(s.Typings, p.Usual())
	}
	return s
}

func TestDaysCountsAsTheProtocolSays(t *testing.T) {
	owner, far := daily(1), typist.New(1, "password").Impostor()
	// The owner needs a retry at the second login, and the fallback at the fourth.
	for _, i := range []int{23, 29, 30, 31} {
		owner.Typings[i] = far
	}
	// The twin is no owner. They type like the owner only at the position of the third login.
	twin := dataset.Subject{Name: "twin", Typings: slices.Repeat(owner.Typings[31:], 32)}
	twin.Typings[26] = owner.Typings[26]
	r, err := Days([][]dataset.Subject{{owner, twin}, {daily(2)}}, DaysOptions{Thieves: []Thief{Cold, Practised}})
	if err != nil {
		t.Fatal(err)
	}
	if *r.Cold != 0 || *r.Practised != 0.25 || r.Script != nil {
		t.Errorf("got cold %v, practised %v, script %v", *r.Cold, *r.Practised, r.Script)
	}
	// Eight logins took three retypes and one fallback.
	r.Breakins = Breakins{}
	want := DaysRates{FRR: 0.25, Lockout: 0.125, Retypes: 3.0 / 8, Seconds: (3*4 + 15) / 8.0}
	if r.Subjects != 2 || r.DaysRates != want {
		t.Errorf("got %+v, want %+v", r, want)
	}
}

func TestTheListenerHearsOnlyTheLastTypingsPresses(t *testing.T) {
	listen := func(owner dataset.Subject) float64 {
		r, err := Days([][]dataset.Subject{dataset.PressOnly([]dataset.Subject{owner})},
			DaysOptions{Thieves: []Thief{Listener}})
		if err != nil {
			t.Fatal(err)
		}
		if r.Unfamiliar > 0 {
			t.Errorf("he opens %v of the logins from an unfamiliar place", r.Unfamiliar)
		}
		return *r.Listener
	}
	owner := daily(1)
	owner.Typings[19] = owner.Typings[20]
	if got := listen(owner); got != 1 {
		t.Errorf("he opens %v of an owner's logins who always types alike", got)
	}
	// A paste has no rhythm to overhear, and is the last that he hears before the first of the four logins.
	owner.Typings[19] = typist.AutoType(len(owner.Typings[0]), 0)
	if got := listen(owner); got != 0.75 {
		t.Errorf("he opens %v of the logins, though he heard only a paste before the first", got)
	}
}

func TestTheScriptKnowsNothingOfTheOwners(t *testing.T) {
	common := scorer.CommonRhythm("password", 9).PressOnly()
	rng := rand.New(rand.NewPCG(1, 0))
	sessions := []int{20, 3, 3, 3, 3}
	var invented []dataset.Subject
	for range 30 {
		invented = append(invented, thief.InventOwner("password", common, sessions, rng))
	}
	// This owner is slow where everyone is quick.
	unusual := slices.Clone(common)
	for i := 1; i < len(unusual); i += 2 {
		unusual[i].Interval *= 6
	}
	owners := append(invented, thief.InventOwner("password", unusual, sessions, rng))
	r, err := Days([][]dataset.Subject{owners}, DaysOptions{Thieves: []Thief{Script}})
	if err != nil {
		t.Fatal(err)
	}
	if odd := *r.PerSubject[len(invented)].Script; *r.Script == 0 || odd > 0 {
		t.Errorf("he opens %v of the logins of owners like those he invents, and %v of an unusual one", *r.Script, odd)
	}
}

func TestThievesWhoChooseAreCountedOnOtherOwners(t *testing.T) {
	var crowd []dataset.Subject
	for seed := range uint64(SearcherOwners) {
		// The odd subjects are one typist, and the even subjects are another.
		crowd = append(crowd, daily(seed%2))
	}
	options := DaysOptions{Thieves: []Thief{Informed, Searcher}}
	if r, err := Days([][]dataset.Subject{crowd}, options); err != nil || *r.Searcher > 0.25 {
		t.Errorf("tries made for one typist open the other's accounts: %v, %v", *r.Searcher, err)
	}
	alike := slices.Repeat(crowd[:1], SearcherOwners)
	if r, err := Days([][]dataset.Subject{alike}, options); err != nil || *r.Searcher < 1 || *r.Informed < 1 {
		t.Errorf("owners who all type alike are not all robbed: %v, %v, %v", *r.Searcher, *r.Informed, err)
	}
}

func TestDaysSaysWhatItNeeds(t *testing.T) {
	for want, c := range map[string]struct {
		subjects []dataset.Subject
		thief    Thief
	}{
		"sessionIndex":   {[]dataset.Subject{numbered("a", 0, 50)}, Cold},
		"second subject": {[]dataset.Subject{daily(1)}, Cold},
		"two owners":     {[]dataset.Subject{daily(1)}, Informed},
		"10 owners":      {[]dataset.Subject{daily(1), daily(2)}, Searcher},
	} {
		_, err := Days([][]dataset.Subject{c.subjects}, DaysOptions{Thieves: []Thief{c.thief}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
