package install

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/stacktest"
)

type files = stacktest.Files

var (
	lines  = stacktest.Lines
	debian = stacktest.Debian("pam_unix.so nullok")
)

func mustEnable(t *testing.T, d *draft.Draft, r Request) Plan {
	t.Helper()
	p, err := planStacks(d, r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func mustDisable(t *testing.T, d *draft.Draft, services ...string) {
	t.Helper()
	if _, err := planDisable(d, Scope{Services: services}); err != nil {
		t.Fatal(err)
	}
}

func services(names ...string) Request { return Request{Services: names} }

func guardedNames(t *testing.T, d *draft.Draft) string {
	t.Helper()
	all, err := readServices(d)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, s := range all {
		if s.Problem != "" {
			t.Errorf("%s: %s", s.Name, s.Problem)
		}
		if s.Guarded {
			names = append(names, s.Name)
		}
	}
	return strings.Join(names, " ")
}

func notices(d *draft.Draft) bool {
	stack, _ := pamstack.Load(d, "passwd", "password")
	return stack.NamesKeyprint()
}

func TestEnableAndDisableOnEveryShape(t *testing.T) {
	machines := stacktest.Guardable()
	machines["fedora-u2f"] = stacktest.Fedora("u2f-2fa", "faillock")
	machines["debian-in-usr"] = files{}
	for name, text := range debian {
		machines["debian-in-usr"]["/usr/lib/pam.d/"+name] = text
	}
	for name, f := range machines {
		for _, fallback := range []string{"", "pam_oath.so"} {
			t.Run(name+"/"+fallback, func(t *testing.T) {
				d, r := f.Draft(), services("su-l", "login", "su", "sudo", "sshd")
				r.Fallback = fallback
				if p := mustEnable(t, d, r); p.LibpamRuns == 0 {
					t.Error("libpam proved nothing")
				}
				got := strings.Replace(guardedNames(t, d), " remote", "", 1)
				if !strings.HasPrefix(got, "login sshd su su-l sudo") || gateReady(d) != nil {
					t.Errorf("guarded: %s; the gate: %v", got, gateReady(d))
				}
				once := d.Changes()
				for _, c := range once {
					name := strings.TrimPrefix(c.Path, pamstack.Dir+"/")
					if strings.HasPrefix(name, "common-") || strings.HasPrefix(name, "system-") || name == "other" {
						t.Errorf("%s was edited", name)
					}
				}
				mustEnable(t, d, r)
				mustEnable(t, d, services("sudo"))
				if !slices.Equal(d.Changes(), once) {
					t.Error("a second run changed something")
				}
				mustDisable(t, d, "su", "sshd", "sudo")
				if !notices(d) || !strings.HasPrefix(guardedNames(t, d), "login") {
					t.Error("login lost its guard, or passwd its notice")
				}
				mustDisable(t, d, "login")
				if len(d.Changes()) > 0 {
					t.Errorf("left behind: %v", d.Changes())
				}
			})
		}
	}
}

func TestEnableRefuses(t *testing.T) {
	wheel := debian.With(files{"su": "auth sufficient pam_wheel.so trust\n" + debian["su"]})
	for _, c := range []struct {
		files   files
		request Request
		want    string
	}{
		{debian, services("common-auth"), "many services share"},
		{debian, services("other"), "many services share"},
		{stacktest.Arch(), services("swaylock"), "a screen locker"},
		{debian, services("su-l"), "keyprint enable su"},
		{debian, services("passwd"), "password changes"},
		{debian, services("../shadow"), "not the name of a PAM service"},
		{debian, services(""), "not the name of a PAM service"},
		{debian, services("gdm"), `no PAM service "gdm"`},
		{stacktest.Fedora("fingerprint"), services("sshd", "login"), "cannot guard login"},
		{wheel, Request{Gate: "staff"}, "lets some users in without a password"},
		{debian.With(files{"x": lines("auth [success=1 default=ignore] pam_localuser.so", "auth include sudo")}),
			services("sudo"), "a jump"},
		{stacktest.Fedora().With(files{"x": lines("auth include sudo", "auth required pam_oath.so")}), services("sudo"),
			"x includes"},
		{debian.With(files{ownService: "auth include sudo\n"}), services("sudo"), "enrolment"},
		{debian.With(files{"xrdp-sesman": debian["sudo"]}), services("xrdp-sesman"), "only one question"},
		{debian.With(files{"sddm": "#\nauth include login\n"}), services("login"),
			"/etc/pam.d/sddm:2: sddm includes login, but cannot be timed"},
		{debian.With(files{"remote": "auth sufficient pam_u2f.so\n" + debian["sudo"]}), services("login"),
			"remote, which login uses too: /etc/pam.d/remote:1"},
		{debian, services("doas"), `no PAM service "doas"`},
	} {
		if _, err := planStacks(c.files.Draft(), c.request); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.request, err, c.want)
		}
	}
}

func TestServicesThatIncludeOthersAreGuardedOnce(t *testing.T) {
	f := stacktest.Arch().With(files{"kiosk": "auth include login\n"})
	d := f.Draft()
	p := mustEnable(t, d, services("login"))
	got := guardedNames(t, d)
	if got != "kiosk login" || !strings.Contains(p.Notes[0], "kiosk") || !strings.Contains(p.Notes[1], "swaylock") {
		t.Errorf("guarded: %s; notes: %q", got, p.Notes)
	}
	_, err := planDisable(d, Scope{Services: []string{"kiosk"}})
	if err == nil || !strings.Contains(err.Error(), "/etc/pam.d/login") {
		t.Errorf("disabling the includer: %v", err)
	}

	d = f.Draft()
	mustEnable(t, d, services("kiosk"))
	if _, err := planStacks(d, services("login")); err == nil || !strings.Contains(err.Error(), "guarded twice") {
		t.Errorf("enabling the included: %v", err)
	}
}

func TestEnableRepairsAndKeepsTheFallback(t *testing.T) {
	d, r := debian.Draft(), services("sshd")
	r.Fallback = "pam_oath.so [usersfile=/etc/a b]"
	mustEnable(t, d, r)
	c, _ := d.Read("/etc/pam.d/sshd")
	if err := d.Set("/etc/pam.d/sshd", draft.Text(c.Text+"auth required pam_u2f.so\n")); err != nil {
		t.Fatal(err)
	}
	if checkGuard(d, "sshd") == nil || repair(d, Service{Name: "sshd"}) != "keyprint enable sshd" {
		t.Fatalf("a factor after verify: %v, %s", checkGuard(d, "sshd"), repair(d, Service{Name: "sshd"}))
	}
	mustEnable(t, d, services("sshd"))
	if all, _ := readServices(d); !slices.Contains(all, Service{Name: "sshd", Guarded: true, Fallback: r.Fallback}) {
		t.Errorf("after the repair: %v", all)
	}
}

func TestDisableTakesOutSSHDsSettings(t *testing.T) {
	const config, gate = "/etc/ssh/sshd_config", "/etc/ssh/00-keyprint-gate.conf"
	d := debian.With(files{config: "Port 22"}).Draft()
	mustEnable(t, d, Request{Services: []string{"sshd"}, Gate: "staff"})
	if got := guardedNames(t, d); got != "su su-l" {
		t.Errorf("the gate guarded: %s", got)
	}
	for file, text := range (files{config: `Include "` + gate + "\"\nPort 22", gate: "Match Group staff\n",
		config + ".d/00-keyprint.conf": "y"}) {
		if err := d.Set(file, draft.Text(text)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := planDisable(d.Clone(), Scope{Services: []string{"su"}}); err == nil {
		t.Error("su was disabled under the gate")
	}
	mustDisable(t, d, "su", "sshd")
	if len(d.Changes()) > 0 {
		t.Errorf("left behind: %v", d.Changes())
	}
}

func TestUndoBringsBackTheEarlierFallback(t *testing.T) {
	d := debian.Draft()
	mustEnable(t, d, services("sshd"))
	withCodes := applied(debian, d)
	d = withCodes.Draft()
	p := mustEnable(t, d, Request{Services: []string{"sshd"}, Options: pamstack.Options{Fallback: "pam_oath.so"}})
	trial := Trial{Scope: p.Scope, Changes: d.Changes()}

	undone := d.Clone()
	if _, err := trial.undo(undone); err != nil || len(undone.Changes()) > 0 {
		t.Errorf("the earlier guard did not come back: %v", undone.Changes())
	}
	c, _ := d.Read("/etc/pam.d/sshd")
	if err := d.Set("/etc/pam.d/sshd", draft.Text(c.Text+"# mine\n")); err != nil {
		t.Fatal(err)
	}
	_, err := trial.undo(d)
	if c, _ := d.Read("/etc/pam.d/sshd"); err != nil || c.Text != withCodes["/etc/pam.d/sshd"]+"# mine\n" {
		t.Errorf("after an edit: %v\n%s", err, c.Text)
	}
}

// applied returns a machine's files with a draft's changes made.
func applied(f files, d *draft.Draft) files {
	f = f.With(nil)
	for _, c := range d.Changes() {
		delete(f, strings.TrimPrefix(c.Path, pamstack.Dir+"/"))
		delete(f, c.Path)
		if c.After.Exists {
			f[c.Path] = c.After.Text
		}
	}
	return f
}

// Whatever was guarded before a trial, and whichever file is edited during it,
// undoing the trial leaves the earlier guards with their fallbacks, and the edit.
func TestUndoTakesBackOnlyTheTrial(t *testing.T) {
	const oath = "pam_oath.so"
	for _, c := range []struct {
		files           files
		before, onTrial string // These are the fallbacks.
	}{
		{debian, "", ""}, {debian, oath, ""}, {debian, "", oath}, {stacktest.Fedora(), oath, "pam_duo.so"},
	} {
		d := c.files.Draft()
		mustEnable(t, d, Request{Services: []string{"sudo"}, Options: pamstack.Options{Fallback: c.before}})
		want, _ := readServices(d)
		wantRecord := readRecord(d)
		onTrial := applied(c.files, d).Draft()
		r := Request{Services: []string{"sudo", "su"}, Options: pamstack.Options{Fallback: c.onTrial}}
		trial := Trial{Scope: mustEnable(t, onTrial, r).Scope, Changes: onTrial.Changes()}

		for _, edited := range []string{"su", "sudo"} {
			d := onTrial.Clone()
			was, _ := d.Read(stacktest.Path(edited))
			write(t, d, edited, draft.Text(was.Text+"# mine\n"))
			notes, err := trial.undo(d)
			got, _ := readServices(d)
			if err != nil || len(notes) > 0 || !slices.Equal(got, want) || !maps.Equal(readRecord(d), wantRecord) {
				t.Errorf("%v, %q: got %+v and %v, want %+v and %v", err, notes, got, readRecord(d), want, wantRecord)
			}
			if now, _ := d.Read(stacktest.Path(edited)); !strings.HasSuffix(now.Text, "# mine\n") || !notices(d) {
				t.Errorf("the edit or passwd's notice is gone:\n%s", now.Text)
			}
		}
	}
}

func TestVirtualUsersAreNotLockedOut(t *testing.T) {
	const userdb = "auth sufficient pam_userdb.so db=/etc/virtual\n"
	const accountsOnly = "auth requisite pam_succeed_if.so quiet uid >= 0\n"
	for _, c := range []struct {
		service, stack string
		refused        bool
	}{
		{"vpn", userdb + debian["sudo"], true},
		{"vpn", "auth required pam_pwdfile.so pwdfile=/etc/virtual\n", true},
		{"vpn", accountsOnly + userdb + debian["sudo"], false},
		{"vpn", lines("auth requisite pam_unix.so", "auth required pam_userdb.so db=/etc/pins"), false},
		{"sshd", userdb + debian["sudo"], false}, // sshd itself admits no one who has no account.
	} {
		_, err := planStacks(debian.With(files{c.service: c.stack}).Draft(), services(c.service))
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "no account here") {
			t.Errorf("%s: got %v, with\n%s", c.service, err, c.stack)
		}
	}
	d := debian.With(files{"vpn": debian["sudo"]}).Draft()
	mustEnable(t, d, services("vpn"))
	write(t, d, "common-auth", draft.Text(userdb+debian["common-auth"]))
	if s, _ := service(t, d, "vpn"); !strings.Contains(s.Problem, "no account here") {
		t.Errorf("a module that was added later: %+v", s)
	}
}

func TestTheManualsStacksAreSound(t *testing.T) {
	manual, err := os.ReadFile("../docs/pam.md")
	if err != nil {
		t.Fatal(err)
	}
	base := stacktest.Fedora("sssd", "faillock").With(files{"common-auth": debian["common-auth"]})
	blocks := regexp.MustCompile("(?s)```pam\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	for _, block := range blocks {
		d := base.With(files{"s": block[1]}).Draft()
		if err := errors.Join(pamstack.UpdateShared(d), checkGuard(d, "s")); err != nil {
			t.Errorf("%v:\n%s", err, block[1])
		}
	}
	if len(blocks) == 0 {
		t.Error("the manual has no stacks")
	}
}
