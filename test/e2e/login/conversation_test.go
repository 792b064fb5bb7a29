package login

import (
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func TestAnOwnerWhoRetypesAddsNothingToFaillock(t *testing.T) {
	d := newDesk(t)
	d.WriteFile("/etc/pam.d/"+service, `auth requisite pam_keyprint.so capture
auth [success=ok default=1] pam_unix.so
auth [success=done default=ignore] pam_keyprint.so verify
auth [default=die] pam_faillock.so authfail
`, 0o644)
	failures := func() int { return strings.Count(d.Sh("faillock --user alice"), " V\n") }
	term := d.start(d.asImpostor())
	term.Expect("the password is right, but the rhythm was off")
	retype(term, d.owner.Usual())
	if term.Wait() != 0 || failures() != 0 || strings.Contains(term.Text(), "failure") {
		t.Fatalf("the host saw a failure: %d in faillock", failures())
	}
	d.wantRefusals(0)

	thief := d.start(d.asImpostor())
	for range budget - 1 {
		retype(thief, d.owner.Impostor())
	}
	if got := finish(thief, ""); got != offered || failures() != 1 {
		t.Errorf("a thief was %s, with %d failures in faillock", got, failures())
	}
	d.wantRefusals(budget)
}

func TestAnEmptyRetypeGoesToTheCode(t *testing.T) {
	d := newDesk(t)
	term := d.start(d.asImpostor())
	term.ExpectRetype().Paste("")
	if finish(term, d.codes[0]) != in {
		t.Fatal("the code was refused")
	}
	d.wantLog("verdict=recovered reason=rhythm")
	d.wantRefusals(0)
}

func TestATypoInARetypeCostsNothingAndIsNeverChecked(t *testing.T) {
	const other = "blue-fig8"
	d := newDesk(t)
	term := d.start(d.asImpostor())
	term.ExpectRetype()
	d.SetPassword("alice", other) // From now on, pam_unix would accept the typo.
	for range 2 {
		term.Type(other, d.owner.Usual())
		term.Expect("not the same password")
		term.ExpectRetype()
	}
	term.Type(other, d.owner.Usual())
	if got := finish(term, ""); got != offered {
		t.Errorf("after three typos she was %s", got)
	}
	d.wantRefusals(1)
}

func TestAutoTypeIsNeitherScoredNorLearned(t *testing.T) {
	d := newDesk(t)
	auto := typist.AutoType(len(password)+1, 90*time.Millisecond)
	term := d.start(try{typing: auto})
	// A busy machine can blur the pace into a person's, and the typing is then scored.
	for blurred := 1; term.Next("Type it by hand", "the rhythm was off") != 0; blurred++ {
		if blurred == 5 {
			t.Fatal("auto-type was never recognised")
		}
		finish(term, "")
		d.Sh("keyprint unlock alice")
		term = d.start(try{typing: auto})
	}
	d.wantRefusals(0)
	retype(term, d.owner.Usual())
	if term.Wait() != 0 {
		t.Fatal("her own typing was refused")
	}
	if learned := d.status("alice").Typings - account.EnrolTypings; learned != 1 {
		t.Errorf("%d typings were learned from her one", learned)
	}
}

func TestAWaitingPromptHoldsNothing(t *testing.T) {
	d := newDesk(t)
	d.start(d.asImpostor()).ExpectRetype()
	d.start(try{}).Expect(codePrompt)
	d.expect(in, d.asOwner())
	d.Sh(`flock -n "$1" true; keyprint lock alice`, entry)
	if strings.Contains(d.Log(), "fault") {
		t.Error("a prompt caused an outage")
	}
}

func TestALockStopsARetypeThatWasWaiting(t *testing.T) {
	d := newDesk(t)
	term := d.start(d.asImpostor())
	term.ExpectRetype()
	d.Sh("keyprint lock alice")
	term.Type(password, d.owner.Usual())
	term.Expect("has locked your account")
	if got := finish(term, ""); got != offered {
		t.Errorf("she was %s", got)
	}
}

func TestAnotherCallerIsAnotherPlace(t *testing.T) {
	d := newDesk(t)
	d.Sh("keyprint enable --yes su")
	fromBob := try{cmd: rig.Command("su", "-c", "true", "alice").As("bob"), typing: d.owner.Usual()}
	d.wantIn(d.expect(offered, fromBob), "not seen you at this place")
	d.wantLog(`reason=new-place`, `place="unknown+bob"`)
	d.wantRefusals(0)
	if learned := d.status("alice").Typings - account.EnrolTypings; learned != 0 {
		t.Errorf("%d typings were learned", learned)
	}
	d.wantIn(d.expect(in, d.asOwner()), "new place, no code")

	d.expect(in, fromBob.with(d.codes[0]))
	d.expect(in, fromBob)
	d.Sh("keyprint forget alice unknown+bob")
	d.expect(offered, fromBob)
	d.configure(`new_places = "score"`)
	d.expect(in, fromBob)
}
