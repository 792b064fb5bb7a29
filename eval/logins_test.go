package eval

import (
	"math"
	"strings"
	"testing"

	"keyprint/eval/dataset"
	"keyprint/scorer"
)

func TestLoginsCountsAsTheProtocolSays(t *testing.T) {
	// Enrolment takes 0 to 19. The six logins start at 20, 25, ... 45, and 50 and 51 are left over.
	subjects := []dataset.Subject{numbered("a", 0, 52), numbered("too few", 100, 49), numbered("b", 200, 50)}
	accepted := map[float64]bool{
		// The owner passes at the first, second and third try. Typing 38 is past the budget, and 50 is left over.
		20: true, 26: true, 32: true, 38: true, 50: true,
		// This is the cold thief's third try.
		202: true,
		// This is the practised thief's first try at one login.
		225: true,
		// This try of the practised thief is past the budget.
		233: true,
	}
	r, err := Logins(subjects, LoginOptions{Budget: 3, Fixed: func(enrolment []scorer.Typing) func(scorer.Typing) bool {
		if len(enrolment) != 20 {
			t.Errorf("enrolled on %d typings", len(enrolment))
		}
		return func(typing scorer.Typing) bool { return numberOf(enrolment[0]) == 0 && accepted[numberOf(typing)] }
	}})
	if err != nil || r.Subjects != 2 || r.PerSubject[1].Subject != "b" {
		t.Fatalf("got %+v, %v", r, err)
	}
	a := r.PerSubject[0]
	for name, c := range map[string][2]float64{
		"frr": {a.FRR, 5.0 / 6}, "lockout": {a.Lockout, 0.5}, "mean lockout": {r.Lockout, 0.75},
		"far cold": {a.FARCold, 0}, "break-in cold": {a.BreakinCold, 1}, "mean break-in cold": {r.BreakinCold, 0.5},
		"far practised": {a.FARPractised, 1.0 / 6}, "break-in practised": {a.BreakinPractised, 1.0 / 6},
	} {
		if math.Abs(c[0]-c[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
}

func TestLoginsSaysWhatItNeeds(t *testing.T) {
	two := []dataset.Subject{numbered("a", 0, 50), numbered("b", 100, 50)}
	for _, c := range []struct {
		subjects []dataset.Subject
		options  LoginOptions
		want     string
	}{
		{two[:1], LoginOptions{}, "the file has 1"},
		{two, LoginOptions{Enrol: 46}, "the file has 0"},
		{two, LoginOptions{Enrol: 2}, "use 5 or more"},
		{two, LoginOptions{Budget: 6}, "use 1 to 5"},
	} {
		if _, err := Logins(c.subjects, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.options, err, c.want)
		}
	}
}
