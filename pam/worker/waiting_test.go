package worker

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/store"
	"keyprint/capture"
	"keyprint/config"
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

func TestALoginThatWasHeldUpIsNotLetOffByTheConfig(t *testing.T) {
	d := newDesk(t)
	l := d.start(typed(d.owner.Impostor()))
	d.skipped += time.Minute
	d.config.Mode = config.Audit
	l.want(pam.Verify, pam.Refuse, "reason=overtaken")
}

// frozenHome stands for a worker that is frozen just before its first write, while root acts.
type frozenHome struct {
	store.Home
	meanwhile func()
}

func (h frozenHome) Write(who account.Owner, was store.Profile, next *store.Profile) error {
	h.meanwhile()
	return h.Home.Write(who, was, next)
}

func TestALoginThatWasFrozenWithinItsFirstTryIsNotLetOff(t *testing.T) {
	d := newDesk(t)
	l := d.start(typed(d.owner.Impostor()))
	l.home = frozenHome{l.home, sync.OnceFunc(func() {
		d.skipped += time.Hour
		d.root(account.SetPhase{Phase: account.Audited})
	})}
	l.want(pam.Verify, pam.Refuse, "reason=overtaken")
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
