package admin

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/registry"
	"keyprint/account/store"
)

func TestStatusInAuditModeSaysAudited(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	o.enrol("bob")
	o.did(o.Apply(o.who("bob"), account.Lock{}))
	o.wantAlone()
	o.Policy.Audit = account.AuditEverywhere
	o.wantAlone(Unprotected{"alice", account.Audited})
	if alice, bob := o.status("alice"), o.status("bob"); alice.Shown() != account.Audited || !bob.Enforced {
		t.Errorf("alice is %+v, and bob is %+v", alice, bob)
	}
}

// sharedHome lists its accounts as a fleet does those of users who have another uid here.
type sharedHome struct{ registry.Disk }

func (h sharedHome) Each(visit func(store.Listing)) error {
	return h.Disk.Each(func(l store.Listing) {
		l.Shared, l.Owner.UID = true, l.Owner.UID+5000
		visit(l)
	})
}

func TestAFleetsActiveMemberIsNotSaidToBeWaiting(t *testing.T) {
	o := newOffice(t)
	o.staff = []string{"alice", "bob"}
	o.enrol("alice")
	o.must(o.AddGroup("staff", account.Terms{Phase: account.Learning}, nil))
	o.Home = sharedHome{registry.Disk{Disk: o.Disk}}
	if waiting := o.overview().Waiting; !slices.Equal(waiting, []string{"bob"}) {
		t.Errorf("%q are waiting", waiting)
	}
}

func TestAfterAnAlarmTheAdviceGivesAThiefNoTries(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	for range o.Policy.Budget {
		o.try("alice", impostor)
	}
	o.ahead = time.Hour
	if st := o.status("alice"); !st.ChangePassword || st.Problem == "" || strings.Contains(st.Problem, "unlock") {
		t.Errorf("alice is %+v", st)
	}
	o.did(o.Apply(o.who("alice"), account.Clear{}))
	if st := o.status("alice"); st.ChangePassword || st.NeedsFallback != account.BudgetSpent {
		t.Errorf("once cleared, alice is %+v", st)
	}
}

func TestTheLogHasOneLineForEachLoginAndChange(t *testing.T) {
	o := newOffice(t)
	codes := o.enrol("alice")
	later := func() { o.ahead += time.Hour }
	later()
	o.as("alice", account.Retype{Login: o.try("alice", impostor).Login, Typed: account.Typed{Typing: owner}})
	later()
	first := o.try("alice", impostor)
	o.ahead += time.Second
	o.did(o.Apply(o.who("alice"), account.Clear{}))
	o.ahead += time.Second
	o.as("alice", account.Code{Login: o.as("alice", account.Decline{Login: first.Login}).Login, Typed: codes[0]})
	later()
	o.withCode("alice", "AAAA-AAAA-AAAA-AAAA")
	later()
	self := account.Begin{Origin: account.Origin{Place: account.Local, Purpose: account.ProveSelf}}
	proved := o.as("alice", account.Code{Login: o.as("alice", self).Login, Typed: codes[1]})
	o.as("alice", account.Grace{Login: proved.Login, Length: time.Hour})
	later()
	o.must(o.AddGroup("staff", required, nil))

	got := o.log()[1:]
	if got[0].Address != "192.0.2.7" || got[0].Service != "sshd" || got[0].Place != account.Local {
		t.Errorf("the first login is %+v", got[0])
	}
	for i, l := range got {
		got[i] = Activity{
			Verdict: l.Verdict, Reason: l.Reason, Refusals: l.Refusals, Code: l.Code, Explained: l.Explained,
			Action: l.Action, Detail: l.Detail, By: l.By,
		}
	}
	want := []Activity{
		{Verdict: account.Pass, Reason: account.ByRhythm, Refusals: 1},
		{Verdict: account.Recovered, Reason: account.ByRhythm, Refusals: 1},
		{Action: "clear", By: "ada"},
		{Verdict: account.Refuse, Reason: account.NoTimings, Refusals: 1, Code: account.WrongCode},
		{Action: "me-grace", Detail: "1h0m0s", By: "alice"},
		{Action: "enroll-group", Detail: "staff invited within 1h required", By: "ada"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log is\n%+v\nwant\n%+v", got, want)
	}
}

func TestFollowingTheLogIsNotHeldUpByAWaitingPrompt(t *testing.T) {
	o := newOffice(t)
	o.enrol("alice")
	waiting := account.Record{When: time.Now().Add(time.Hour), User: "bob", Kind: account.Refused, Login: "waiting"}
	o.must(o.Home.Append([]account.Record{waiting}))
	o.ahead = time.Hour + time.Second
	o.try("alice", owner)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var verdicts []account.Verdict
	o.ahead = 0
	o.must(o.FollowLog(ctx, registry.Query{}, func(a Activity) error {
		verdicts = append(verdicts, a.Verdict)
		if a.Verdict == account.Pass {
			stop()
		}
		return nil
	}))
	if !slices.Equal(verdicts, []account.Verdict{"", account.Pass}) {
		t.Errorf("the verdicts were %q", verdicts)
	}
}

func TestAReportsRowsAddUp(t *testing.T) {
	o := newOffice(t)
	add := func(user string, kind account.Kind, times int) {
		r := account.Record{When: time.Now(), User: user, Kind: kind, Reason: account.ByRhythm, Service: "sudo"}
		o.must(o.Home.Append(slices.Repeat([]account.Record{r}, times)))
	}
	add("alice", account.Refused, 2)
	add("bob", account.Refused, 5)
	add("carol", account.Refused, 9)
	add("dave", account.Explained, 1) // His try was killed before it was recorded.
	if r := o.report(); len(r.Users) != 3 || r.Total.Unexplained != 16 {
		t.Errorf("%d rows add up to %d", len(r.Users), r.Total.Unexplained)
	}
}

func TestAReportOfAuditSaysWhoWouldBeHurtAndWhy(t *testing.T) {
	o := newOffice(t)
	o.hire("carol", "dave", "erin")
	o.Policy.Audit = account.AuditEverywhere
	for _, user := range []string{"alice", "bob", "carol", "erin"} {
		o.enrol(user)
	}
	o.did(o.Start(o.who("dave"), account.Terms{Phase: account.Learning}))
	o.did(o.Apply(o.who("erin"), account.Revoke{Codes: true}))
	o.did(o.Apply(o.who("alice"), account.Forget{}))
	o.try("alice", owner) // A new place costs one code, which is no reason to put off enforcing.
	o.try("alice", owner)
	o.try("bob", nil)
	o.try("bob", impostor)
	r := o.report()
	want := []Unready{{"bob", ManyCodes}, {"carol", NoLogins}, {"dave", StillEnrolling}, {"erin", NoFallback}}
	if r.Ready != 1 || !slices.Equal(r.NotReady, want) || len(r.PasswordAlone) != 5 {
		t.Errorf("%d are ready, and not %v; on a password alone: %v", r.Ready, r.NotReady, r.PasswordAlone)
	}
	bob := r.Users[1]
	pasted := []Cause{{account.NoTimings, "sshd", "", 1}}
	if bob.Audited != 2 || bob.WouldRetry != 1 || !slices.Equal(bob.WouldFallBy, pasted) {
		t.Errorf("bob's week is %+v", bob)
	}
}
