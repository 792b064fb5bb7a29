// Package bench times keyprint through the interfaces that people use. Each
// benchmark repeats its own runs and reports medians: use -benchtime 1x.
package bench

import (
	"slices"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

const (
	password    = "correct-h7" // With Enter, it takes 11 keys.
	fullProfile = 200          // This is more typings than a model keeps.
)

// samples are repeated measurements of one thing.
type samples []time.Duration

func (s *samples) time(f func()) {
	start := time.Now()
	f()
	*s = append(*s, time.Since(start))
}

func (s samples) medianMs() float64 {
	return slices.Sorted(slices.Values(s))[len(s)/2].Seconds() * 1000
}

func medianMs(runs int, f func()) float64 {
	var s samples
	for range runs {
		s.time(f)
	}
	return s.medianMs()
}

// report replaces the time of the whole benchmark, which means nothing.
func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// newSystem has the services "stock" and "guarded". Its store is on this
// machine's disk, since syncing the rig's memory would cost nothing.
func newSystem(b *testing.B) *rig.System {
	s := rig.New(b, rig.Options{})
	s.Guard("guarded")
	s.Sh("grep -v keyprint /etc/pam.d/guarded >/etc/pam.d/stock")
	site.OnDisk(b, s, store.System.Dir)
	return s
}

// enforce adds alice with a full profile and returns her typist.
func enforce(s *rig.System, password string) *typist.Typist {
	owner := typist.New(1, password)
	s.AddUser("alice", password, "sudo")
	s.Seed("alice", password, owner.Take(fullProfile), account.Unknown.CalledBy("nobody"))
	return owner
}

// untilEnter types all but the Enter, and waits until that is due.
func untilEnter(term *rig.Terminal, password string, typing scorer.Typing) {
	strokes, at := make([]rig.Stroke, len(password)+1), time.Duration(0)
	for i := range strokes {
		at += max(typing[i].Interval, 0)
		strokes[i] = rig.Stroke{At: at, Bytes: password[i:min(i+1, len(password))]}
	}
	term.Play(strokes)
}
