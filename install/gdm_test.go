package install

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/stacktest"
)

func TestGDMsSmartcardServiceTakesNoPasswordAlone(t *testing.T) {
	const notRoot, keyring = "auth required pam_succeed_if.so user != root quiet_success",
		"auth optional pam_gnome_keyring.so"
	f := debian.With(files{
		gdmPassword: lines("auth requisite pam_nologin.so", notRoot, "@include common-auth", keyring,
			"@include common-password"),
		"gdm-smartcard-or-password": lines(notRoot,
			"auth [success=2 default=ignore] pam_sss.so allow_missing_name try_cert_auth",
			"auth substack common-auth", "auth requisite pam_nologin.so", keyring),
		"gdm-smartcard-exclusive": lines(notRoot,
			"auth [success=2 module_unknown=ignore default=die] pam_pkcs11.so card_only",
			"auth optional pam_echo.so no card", "auth substack common-auth", "auth requisite pam_nologin.so", keyring),
	})
	for _, choice := range []string{"gdm-smartcard-or-password", "gdm-smartcard-exclusive"} {
		tree := f.Tree()
		tree["etc/pam.d/"+gdmSmartcard] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(choice)}
		d := draft.New(tree)
		if pamstack.Guard(d, gdmPassword, pamstack.Options{}) != nil { // This leaves the companion open.
			t.Fatal("gdm-password was refused")
		}
		if s, _ := service(t, d, gdmPassword); s.Guarded {
			t.Errorf("%s: gdm-password is called guarded", choice)
		}
		mustEnable(t, d, services(gdmPassword))
		mustEnable(t, d, Request{Services: []string{gdmPassword}, Options: pamstack.Options{Fallback: "pam_oath.so"}})
		if got := guardedNames(t, d); got != "gdm-password gdm-smartcard" {
			t.Errorf("%s: guarded: %s", choice, got)
		}
		stack, _ := pamstack.Load(d, gdmSmartcard, "auth")
		for card, admitted := range map[pamstack.Code]bool{pamstack.Success: true, moduleUnknown: false} {
			walk := stack.Walk(func(s pamstack.StackedLine) pamstack.Code {
				switch {
				case strings.Contains(s.Text, "card_only"), strings.Contains(s.Text, "try_cert_auth"):
					return card
				case strings.Contains(s.Text, "verify"), s.Target == "pam_deny.so":
					return pamstack.AuthErr
				case s.Target == pamstack.ModuleName:
					return pamstack.Ignore
				}
				return pamstack.Success
			})
			if (walk.Result == pamstack.Success) != admitted {
				t.Errorf("%s: the card's %s and a wrong rhythm gave %s", choice, card, walk.Result)
			}
		}
		mustDisable(t, d, gdmPassword)
		if len(d.Changes()) > 0 {
			t.Errorf("%s: left behind: %v", choice, d.Changes())
		}
	}
}

const gdmSwitchable = "gdm-switchable-auth"

// fedoraGDM returns gdm's files as Fedora has them: in /etc/pam.d before gdm 50,
// and since then in /usr/lib/pam.d, with a substack and a switchable service.
func fedoraGDM(release50 bool, switchable string) files {
	const permit = "auth [success=done ignore=ignore default=bad] pam_selinux_permit.so"
	rest := lines("-auth optional pam_gnome_keyring.so", "auth include postlogin", "account include password-auth",
		"password substack password-auth", "session include password-auth")
	f := stacktest.Fedora("sssd", "faillock").With(files{
		"/etc/security/sepermit.conf": "# Nobody is listed.\n",
		"smartcard-auth": lines("auth sufficient pam_sss.so allow_missing_name",
			"auth required pam_deny.so"),
		gdmSmartcard: lines(permit, "auth substack smartcard-auth") + rest,
	})
	if !release50 {
		return f.With(files{gdmPassword: lines(permit, "auth substack password-auth") + rest})
	}
	const vendor, deny = "/usr/lib/pam.d/", "auth required pam_deny.so"
	return f.With(files{
		vendor + gdmPassword:                    lines(permit, "auth substack gdm-password-auth-substack") + rest,
		vendor + "gdm-password-auth-substack":   lines("auth include password-auth", deny),
		vendor + gdmSwitchable:                  "auth substack gdm-switchable-auth-substack\n" + rest,
		vendor + "gdm-switchable-auth-substack": lines("auth include switchable-auth", deny),
		"switchable-auth":                       switchable,
	})
}

func TestFedorasGDMIsGuarded(t *testing.T) {
	switchedOn := lines(
		"auth [success=done ignore=ignore default=bad] pam_selinux_permit.so",
		"auth required pam_env.so",
		"auth required pam_faillock.so preauth silent",
		"auth sufficient pam_sss.so allow_missing_name",
		"auth [default=1 ignore=ignore success=ok] pam_usertype.so isregular",
		"auth [default=1 ignore=ignore success=ok] pam_localuser.so",
		"auth sufficient pam_unix.so nullok",
		"auth required pam_deny.so")
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"before gdm 50":  {fedoraGDM(false, ""), gdmPassword},
		"switchable off": {fedoraGDM(true, "auth required pam_debug.so auth=authinfo_unavail\n"), gdmPassword},
		"switchable on":  {fedoraGDM(true, switchedOn), gdmPassword + " " + gdmSwitchable},
	} {
		t.Run(name, func(t *testing.T) {
			d := c.files.Draft()
			mustEnable(t, d, services(gdmPassword))
			if got := guardedNames(t, d); got != c.want {
				t.Errorf("guarded: %s", got)
			}
			for _, name := range strings.Fields(c.want) {
				stack, _ := pamstack.Load(d, name, "auth")
				if stack.Exempts() {
					t.Errorf("%s is said to let users in with no password", name)
				}
				walk := stack.Walk(func(s pamstack.StackedLine) pamstack.Code {
					switch {
					case strings.Contains(s.Text, "verify"), s.Target == "pam_deny.so", s.Target == "pam_unix.so":
						return pamstack.AuthErr
					case s.Target == pamstack.ModuleName, s.Target == "pam_selinux_permit.so":
						return pamstack.Ignore
					}
					return pamstack.Success
				})
				if walk.Result == pamstack.Success {
					t.Errorf("%s lets in a directory's user with the wrong rhythm", name)
				}
			}
			listed := d.Clone()
			write(t, listed, "/etc/security/sepermit.conf", draft.Text("xguest:exclusive\n"))
			if stack, _ := pamstack.Load(listed, gdmPassword, "auth"); !stack.Exempts() {
				t.Error("a user in sepermit.conf goes unnoticed")
			}
			mustDisable(t, d, gdmPassword)
			if len(d.Changes()) > 0 {
				t.Errorf("left behind: %v", d.Changes())
			}
		})
	}

	d := fedoraGDM(true, "auth required pam_debug.so auth=authinfo_unavail\n").Draft()
	mustEnable(t, d, services(gdmPassword))
	write(t, d, "switchable-auth", draft.Text(switchedOn))
	if s, _ := service(t, d, gdmPassword); s.Guarded || !strings.Contains(s.Problem, gdmSwitchable) {
		t.Errorf("after it was switched on: %+v", s)
	}
}

const moduleUnknown pamstack.Code = 28
