package login

import (
	"sync"
	"sync/atomic"
	"testing"

	"keyprint/account"
	"keyprint/eval/dataset"
	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/test/rig"
)

// The first five subjects of cmu.csv enrol on their first typings, through a
// plain terminal, which gives presses only. Each try is a first try.
func TestRealTypists(t *testing.T) {
	const (
		password = ".tie5Roanl"
		owners   = 5
		tries    = 8
	)
	t.Parallel()
	subjects := dataset.PressOnly(datatest.ForTest(t, "cmu.csv"))
	rig.New(t, rig.Options{}) // This skips the whole test where the rig cannot start a system.
	var running sync.WaitGroup
	atDesk := func(name string, sit func(*desk)) {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				d := &desk{System: rig.New(t, rig.Options{}), t: t}
				d.Guard(service)
				d.AddUser("alice", password)
				d.AddUser("bob", password)
				sit(d)
			})
		})
	}
	count := func(d *desk, typing scorer.Typing, passes *atomic.Int32) {
		if finish(d.start(try{password: password, typing: typing}), "") == in {
			passes.Add(1)
		}
	}

	var ownersIn, impostorsIn atomic.Int32
	for i, subject := range subjects[:owners] {
		enrolment := subject.Typings[:account.EnrolTypings]
		atDesk(subject.Name, func(d *desk) {
			d.Enrol("alice", password, enrolment)
			for _, typing := range subject.Typings[account.EnrolTypings:][:tries] {
				count(d, typing, &ownersIn)
				d.Sh("keyprint unlock alice")
			}
		})
		atDesk(subject.Name+"'s impostors", func(d *desk) {
			for n := range tries {
				d.Seed("alice", password, enrolment) // An impostor who gets in must not help the next one.
				count(d, subjects[owners+i*tries+n].Typings[0], &impostorsIn)
			}
			d.expect(out, try{password: ".tie5Roanx", typing: subject.Typings[30]})
			d.expect(offered, try{password: password})
			d.expect(in, try{password: password}.as("bob"))
		})
	}
	running.Wait()
	t.Logf("owners in %d of %d, impostors in %d of %d", ownersIn.Load(), owners*tries, impostorsIn.Load(), owners*tries)
	if ownersIn.Load() < owners*tries*2/3 || impostorsIn.Load() > owners*tries/3 {
		t.Error("owners must mostly pass, and impostors mostly fail")
	}
}
