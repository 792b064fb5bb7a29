package login

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func TestCodesRunLowAndAreRenewed(t *testing.T) {
	d := newDesk(t)
	for i, code := range d.codes[1:] {
		screen := d.expect(in, try{code: code})
		if left := recovery.Count - 1 - i; strings.Contains(screen, "codes left") != (left <= recovery.Few) {
			t.Errorf("with %d left:\n%s", left, screen)
		}
	}
	term := d.start(try{})
	answer(term, codePrompt, d.codes[0])
	issued := term.KeepCodes()
	term.Wait()
	d.expect(in, try{code: issued[0]})
	renewed := rig.Codes(d.Sh("keyprint recovery alice"))
	d.expect(out, try{code: issued[1]})
	d.expect(in, try{code: renewed[0]})
	if stored := d.Sh("cat " + entry + "/account"); strings.Contains(stored, renewed[1][:9]) {
		t.Error("a code is stored in the clear")
	}
}

func TestAnImpostorsRefusedTriesAreNeverLearned(t *testing.T) {
	d := newDesk(t)
	shared := d.Terminal() // In the worst case, the owner sits down where the thief was.
	for range budget - 1 {
		d.expect(out, d.asImpostor().at(shared))
	}
	d.expect(offered, d.asImpostor().at(shared))
	d.expect(in, d.asOwner().at(shared).with(d.codes[0]))
	d.expect(out, d.asImpostor())
	d.expect(in, d.asOwner())
	if learned := d.status("alice").Typings - account.EnrolTypings; learned != 2 {
		t.Errorf("%d typings were learned from the owner's two", learned)
	}
	d.expect(out, d.asImpostor())
}

func TestAnInjuredHandRecoversInAFewLogins(t *testing.T) {
	d := newDesk(t)
	injured := typist.New(2, password)
	for login, code := range d.codes[:4] {
		own := d.start(try{typing: injured.Next()})
		for next := 0; next != rig.Ended; {
			next = own.Next(codePrompt, rig.Retyping)
			switch next {
			case 0:
				own.Paste(code)
			case 1:
				own.ExpectPassword().Type(password, injured.Next())
			}
		}
		if own.Wait() != 0 {
			t.Fatal("she was refused")
		}
		if !strings.Contains(own.Text(), codePrompt) {
			t.Logf("the rhythm passed after %d fallbacks", login)
			if login == 0 {
				t.Error("the new rhythm passed before it was learned")
			}
			return
		}
	}
	t.Error("the new rhythm was not learned")
}

func TestAChangedPasswordIsGuardedAndLearned(t *testing.T) {
	t.Parallel()
	const changed = "red-plum42"
	for name, change := range map[string]func(*desk){
		"by root": func(d *desk) { d.SetPassword("alice", changed) },
		"by passwd": func(d *desk) {
			d.Sh(`echo 'password optional pam_keyprint.so notice' >>/etc/pam.d/passwd`)
			term := d.Spawn(rig.Command("passwd").As("alice"))
			answer(term, "Current password: ", password, "will need the fallback")
			answer(term, "New password: ", changed, "new password: ", changed)
			term.Wait()
		},
		"on expiry": func(d *desk) {
			d.Sh(`chage -d 0 alice; sed -i '/^auth\|@include common-auth/d' /etc/pam.d/su
				grep ^auth /etc/pam.d/test >>/etc/pam.d/su`)
			term := d.start(try{cmd: rig.Command("su", "-c", "true", "alice").As("alice"), typing: d.owner.Usual()})
			answer(term, "Current password: ", password, "New password: ", changed, "new password: ", changed)
			term.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			change(d)
			owner := typist.New(2, changed)
			d.expect(out, d.asOwner())
			d.expect(offered, try{password: changed, typing: owner.Next()})
			d.wantLog("reason=password-changed")

			// The owner stops halfway, and is still guarded.
			term := d.start(try{password: changed, typing: owner.Next()})
			answer(term, codePrompt, d.codes[0], "Password (2 of", "not it", "not the same password")
			term.Expect("Password (2 of")
			term.Type(changed, owner.Next())
			answer(term, "Password (3 of", "")
			if term.Wait() != 0 {
				t.Fatal("stopping early failed the login")
			}

			term = d.start(try{password: changed, typing: owner.Next()})
			answer(term, codePrompt, d.codes[1])
			for n := 4; n <= scorer.MinTypings; n++ {
				term.Expect(fmt.Sprintf("Password (%d of %d): ", n, scorer.MinTypings))
				term.Type(changed, owner.Next())
			}
			term.Wait()
			d.expect(in, try{password: changed, typing: owner.Usual()})
			d.expect(out, try{password: changed, typing: owner.Impostor()})
		})
	}
}

// answer waits for each prompt and pastes the line that follows it.
func answer(term *rig.Terminal, dialogue ...string) {
	for i, text := range dialogue {
		if i%2 == 0 {
			term.Expect(text)
		} else {
			term.Paste(text)
		}
	}
}

func TestAnotherPAMFactorAsTheFallback(t *testing.T) {
	const secret = "3132333435363738393031323334353637383930"
	d := newDesk(t)
	d.WriteFile("/etc/pam.d/"+service, `auth requisite pam_keyprint.so capture
auth requisite pam_unix.so nodelay
auth [success=done ignore=2 authinfo_unavail=ignore default=die] pam_keyprint.so verify fallback=pam
auth [success=ok default=die] pam_oath.so usersfile=/etc/users.oath window=20
auth required pam_keyprint.so confirm
auth required pam_permit.so
`, 0o644)
	d.WriteFile("/etc/users.oath", "HOTP alice - "+secret+"\n", 0o600)
	otps := strings.Fields(d.Sh("oathtool -w 5 " + secret))
	factor := func(want int, t try, otp string) {
		d.t.Helper()
		term := d.start(t)
		answer(term, "One-time password", otp)
		if got := term.Wait(); got != want {
			d.t.Fatalf("status %d, want %d", got, want)
		}
	}

	d.expect(in, d.asOwner())
	d.expect(out, try{password: "wrong"})
	for range budget - 1 {
		d.expect(out, d.asImpostor())
	}
	factor(1, d.asImpostor(), "000000")
	factor(1, d.asOwner(), "000000")
	d.wantRefusals(budget)
	factor(0, d.asOwner(), otps[0])
	d.wantRefusals(0)
	if learned := d.status("alice").Typings - account.EnrolTypings; learned != 2 {
		t.Errorf("%d typings were learned from the owner's two", learned)
	}
	factor(0, try{}, otps[1])

	d.expect(in, try{}.as("bob"))
	d.Sh("keyprint enroll --passive bob; keyprint audit alice")
	d.expect(in, d.asImpostor().as("bob"))
	d.expect(in, d.asImpostor())

	d.Sh("keyprint enforce alice; : >" + entry + "/account")
	factor(1, d.asOwner(), "000000")
	factor(0, d.asOwner(), otps[2])
}

func TestConfirmAloneRefillsNothing(t *testing.T) {
	d := newDesk(t)
	d.Sh(`echo 'auth required pam_keyprint.so confirm' >>/etc/pam.d/test`)
	d.expect(out, d.asImpostor())
	d.wantRefusals(1)
	d.Sh(`sed -i /verify/d /etc/pam.d/test`)
	d.expect(out, d.asOwner())
	d.wantRefusals(1)
}

func TestAMissingCaptureLineSkipsNothing(t *testing.T) {
	d := newDesk(t)
	d.Sh(`sed -i /capture/d /etc/pam.d/test`)
	d.expect(offered, d.asOwner())
	d.expect(in, d.asOwner().with(d.codes[0]))
	d.expect(in, try{}.as("bob"))
}
