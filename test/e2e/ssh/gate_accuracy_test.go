//go:build slow

package ssh

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/capture"
	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
)

// path is the way from a keyboard to the gate's terminal.
type path struct {
	grid   time.Duration // The client sends only on these ticks.
	jitter time.Duration // Each packet's delay is uniform within this much either side of the mean.
}

// carry returns a typing as the gate would time it. TCP keeps the events in order.
func (p path) carry(t scorer.Typing, random *rand.Rand) scorer.Typing {
	times := make([]struct{ press, release time.Duration }, len(t))
	var events []*time.Duration
	at := time.Duration(random.Int64N(int64(time.Second))) // A typing may start anywhere on the grid.
	for i, key := range t {
		at += max(key.Interval, 0)
		times[i].press, times[i].release = at, at+key.Hold
		events = append(events, &times[i].press)
		if key.Hold != scorer.Unknown {
			events = append(events, &times[i].release)
		}
	}
	slices.SortStableFunc(events, func(a, b *time.Duration) int { return int(*a - *b) })
	var last time.Duration
	for _, event := range events {
		if p.grid > 0 {
			*event = event.Truncate(p.grid) + p.grid
		}
		last = max(last, *event+time.Duration(random.Int64N(int64(2*p.jitter)+1)))
		*event = last
	}
	carried := slices.Clone(t)
	for i, key := range t {
		if key.Interval != scorer.Unknown {
			carried[i].Interval = times[i].press - times[i-1].press
		}
		if key.Hold != scorer.Unknown {
			carried[i].Hold = times[i].release - times[i].press
		}
	}
	return carried
}

// answered returns a typing as keyprint-ssh's answer carries it.
func answered(t scorer.Typing, _ *rand.Rand) scorer.Typing {
	c := capture.NewChallenge()
	return c.Parse(c.Answer(capture.Entry{Password: []byte(strings.Repeat("x", len(t)-1)), Typing: t}, nil)).Typing
}

// TestAccuracy prints the figures on jitter in docs/accuracy.md. Its bounds catch a scorer that
// has come to depend on times finer than a network keeps.
func TestAccuracy(t *testing.T) {
	const ms = time.Millisecond
	for _, signal := range []scorer.Signal{scorer.Press, scorer.Full} {
		typed := datatest.ForTest(t, "cmu.csv")
		if signal == scorer.Press {
			typed = dataset.PressOnly(typed)
		}
		var local eval.LoginRates
		for i, route := range []struct {
			name  string
			carry func(scorer.Typing, *rand.Rand) scorer.Typing
			worse float64 // Lockouts and break-ins together may rise by this much.
		}{
			{"local", path{}.carry, 0},
			{"keyprint-ssh", answered, 0.01},
			{"grid", path{20 * ms, 0}.carry, 0.02},
			{"grid, 10 ms jitter", path{20 * ms, 10 * ms}.carry, 0.03},
			{"grid, 50 ms jitter", path{20 * ms, 50 * ms}.carry, 0.22},
		} {
			random := rand.New(rand.NewPCG(1, 0))
			var subjects []dataset.Subject
			for _, s := range typed {
				carried := dataset.Subject{Name: s.Name, Password: s.Password, Breaks: s.Breaks}
				for _, typing := range s.Typings {
					carried.Typings = append(carried.Typings, route.carry(typing, random))
				}
				subjects = append(subjects, carried)
			}
			r, err := eval.Logins(subjects, eval.LoginOptions{})
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%-5s %-18s first try refused %4.1f%%, lockout %4.1f%%, break-in %4.1f%% cold, %4.1f%% practised",
				signal, route.name, 100*r.FRR, 100*r.Lockout, 100*r.BreakinCold, 100*r.BreakinPractised)
			if i == 0 {
				local = r.LoginRates
			} else if rise := r.Lockout + r.BreakinCold - local.Lockout - local.BreakinCold; rise > route.worse {
				t.Errorf("%s, %s: lockouts and cold break-ins rose by %.3f", signal, route.name, rise)
			}
		}
	}
}
