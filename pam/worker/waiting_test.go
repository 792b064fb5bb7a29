package worker

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/capture"
	"keyprint/pam"
)

const tooLong = 10*time.Minute + time.Second

func TestAPromptThatWasLeftOpenTakesNoAnswer(t *testing.T) {
	d := newDesk(t)
	late := func(a answer) answer {
		return func(shown string) capture.Entry {
			d.skipped += tooLong
			return a(shown)
		}
	}
	d.start(line(password), late(line(d.codes[0]))).want(pam.Verify, pam.Refuse, "start again", "reason=too-late")
	d.start(typed(d.owner.Impostor()), late(typed(d.owner.Usual()))).want(pam.Verify, pam.Refuse, "reason=too-late")
	d.start(typed(d.owner.Impostor()), late(line(""))).want(pam.VerifyPAM, pam.Refuse, "reason=too-late")
	l := d.start(line(password))
	l.want(pam.VerifyPAM, pam.Fallback)
	d.skipped += tooLong
	l.want(pam.Confirm, pam.Refuse, "reason=too-late")
	d.start(line(password), line(d.codes[0])).want(pam.Verify, pam.Success)
}

// The caller of su can stop it once the password has been checked, and go on after that has been changed.
func TestALoginThatWasHeldUpBeforeVerifyIsNotScored(t *testing.T) {
	d := newDesk(t)
	heldUp := func() login {
		l := d.start(typed(d.owner.Usual()))
		d.skipped += tooLong
		return l
	}
	heldUp().want(pam.Verify, pam.Refuse, "start again", "reason=too-late")
	heldUp().want(pam.VerifyPAM, pam.Refuse, "reason=too-late")
	if refusals := d.standing().Refusals; len(refusals) > 0 {
		t.Errorf("the late logins were charged: %v", refusals)
	}
	enforced := heldUp()
	d.root(account.SetPhase{Phase: account.Audited})
	enforced.want(pam.Verify, pam.Refuse, "reason=overtaken")
	heldUp().want(pam.Verify, pam.Ignore)
}

func TestARetypeIsNotLetOffByTheMarkers(t *testing.T) {
	d := newDesk(t)
	d.start(typed(d.owner.Impostor()), func(shown string) capture.Entry {
		d.root(account.SetPhase{Phase: account.Audited})
		if err := os.Truncate(filepath.Join(d.disk.Dir, "1000", "account"), 0); err != nil {
			t.Fatal(err)
		}
		return typed(d.owner.Impostor())(shown)
	}).want(pam.Verify, pam.Refuse)
}
