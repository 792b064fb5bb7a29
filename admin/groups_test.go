package admin

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
)

// invite does what "keyprint enroll --invite --group staff" does, and returns who was told of.
func (o *office) invite(terms account.Terms, except ...account.Owner) (told []string) {
	o.t.Helper()
	o.must(o.AddGroup("staff", terms, except))
	o.must(o.InviteMembers("staff", func(user string, _ Result) { told = append(told, user) }))
	return told
}

func TestAGroupInvitesItsMembersAtOnceButNotRootOrThoseLeftOut(t *testing.T) {
	o := newOffice(t)
	o.staff = []string{"root", "alice", "bob"}
	if told := o.invite(required, o.who("bob")); !slices.Equal(told, []string{"alice"}) {
		t.Errorf("%q were invited", told)
	}
	if told := o.invite(required); !slices.Equal(told, []string{"alice"}) {
		t.Errorf("without --except, %q were invited", told)
	}
	if g := o.overview().Invited; len(g) != 1 || !g[0].Required || !slices.Equal(g[0].Except, []string{"bob"}) {
		t.Errorf("the groups are %+v", g)
	}
}

func TestRepeatingAnInvitationRestartsNobodysTime(t *testing.T) {
	o := newOffice(t)
	o.staff = []string{"alice"}
	o.invite(required)
	until, logged := o.status("alice").Until, len(o.log())
	o.ahead = 30 * time.Minute
	o.invite(required)
	if got := o.status("alice").Until; !got.Equal(until) {
		t.Errorf("her time ended at %s, and now ends at %s", until, got)
	}
	o.ahead = 2 * time.Hour
	o.invite(required)
	if !o.status("alice").Overdue || len(o.log()) != logged || len(o.logged) != 2 {
		t.Errorf("alice is %+v, and the logs have %+v and %q", o.status("alice"), o.log(), o.logged)
	}
}

func TestANewMemberIsListedInvitedAndThenRefused(t *testing.T) {
	o := newOffice(t)
	o.invite(required)
	o.staff = []string{"bob"}
	if waiting := o.overview().Waiting; !slices.Equal(waiting, []string{"bob"}) {
		t.Errorf("%q are waiting", waiting)
	}
	o.wantAlone(Unprotected{"alice", NotEnrolled}, Unprotected{"bob", NotEnrolled})
	o.try("bob", nil)
	o.wantAlone(Unprotected{"alice", NotEnrolled}, Unprotected{"bob", account.Invited})
	o.ahead = 2 * time.Hour
	o.wantAlone(Unprotected{"alice", NotEnrolled})
	if st := o.status("bob"); st.Shown() != Overdue || !strings.Contains(st.Problem, "keyprint rescue") {
		t.Errorf("bob is %+v", st)
	}
}

func TestAnExpiredInvitationIsListed(t *testing.T) {
	o := newOffice(t)
	o.staff = []string{"alice", "bob"}
	o.enrol("alice")
	o.invite(account.Terms{Phase: account.Invited, Then: account.Enforced, Within: time.Hour})
	o.ahead = 2 * time.Hour
	o.wantAlone(Unprotected{"bob", Expired})
	if warnings := strings.Join(o.Check().Warnings, "\n"); !strings.Contains(warnings, "expire") {
		t.Errorf("doctor's warnings are %q", warnings)
	}
}

func TestAGroupThatListsNoMembersCoversThemAllTheSame(t *testing.T) {
	o := newOffice(t)
	o.staff, o.hidesMembers = []string{"bob"}, true
	atOnce := required
	atOnce.Within = 0
	if told := o.invite(atOnce); told != nil {
		t.Errorf("%q were invited", told)
	}
	o.wantAlone(Unprotected{"alice", NotEnrolled})
	if st := o.status("bob"); !st.Required || st.PasswordAlone {
		t.Errorf("before his first login, bob is %+v", st)
	}
	sheet := recovery.NewSheet(1)
	o.did(o.Rescue(o.who("bob"), time.Hour, handing(sheet)))
	if st := o.overview().Users[0]; st.Shown() != Overdue || st.Until.IsZero() {
		t.Errorf("with a code, bob is %+v", st)
	}
	if got := o.withCode("bob", sheet.Codes()[0]); got != account.Recovered {
		t.Errorf("his code's verdict was %q", got)
	}
	if _, err := o.Rescue(o.who("alice"), time.Hour, o.handingNothing); err == nil {
		t.Error("alice, who is no member, was rescued")
	}
}

func TestInvitingARequiredMemberByNameGivesTimeAndLeavesThemRequired(t *testing.T) {
	o := newOffice(t)
	o.staff = []string{"bob"}
	o.invite(required)
	o.ahead = 2 * time.Hour
	o.did(o.Start(o.who("bob"), account.Terms{Phase: account.Invited, Then: account.Enforced, Within: time.Hour}))
	if st := o.status("bob"); st.Overdue || !st.Required {
		t.Errorf("bob is %+v", st)
	}
	o.ahead = 4 * time.Hour
	directoryDown := account.Origin{Place: account.Local, Coverage: account.Coverage{Unsure: true}}
	if r := o.as("bob", account.Begin{Origin: directoryDown}); r.Verdict != account.Refuse {
		t.Errorf("with the directory down, his verdict was %q", r.Verdict)
	}
	o.must(o.RemoveGroup("staff"))
	if r := o.try("bob", nil); r.Verdict != account.NotEnforced {
		t.Errorf("without the group, his verdict was %q", r.Verdict)
	}
}
