package install

import (
	"slices"
	"strings"
	"testing"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/stacktest"
)

func service(t *testing.T, d *draft.Draft, name string) (Service, bool) {
	t.Helper()
	all, err := readServices(d)
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(all, func(s Service) bool { return s.Name == name })
	if i < 0 {
		return Service{}, false
	}
	return all[i], true
}

func write(t *testing.T, d *draft.Draft, name string, c draft.Content) {
	t.Helper()
	if err := d.Set(stacktest.Path(name), c); err != nil {
		t.Fatal(err)
	}
}

func TestFilesAreClassedByWhatIncludesThem(t *testing.T) {
	const plain = "@include common-auth\n"
	f := debian.With(files{
		"vpn-auth": plain, "system-config-printer": plain, "common-room": plain, "base-station": plain,
		"app.old": plain, "app@2": plain,
		"wiki": plain, "wiki-admin": "auth include wiki\n",
		"site": plain, "a": "auth include site\n", "b": "auth substack site\n",
		"inner": plain, "outer": "auth include inner\n", "sshd": "auth include outer\n",
		"sudo.dpkg-old": plain,
	})
	for name, isService := range map[string]bool{
		"vpn-auth": true, "system-config-printer": true, "common-room": true, "base-station": true, "app.old": true,
		"app@2": true,
		"wiki":  true, "su": true, "site": false, "inner": false, "outer": false, "common-auth": false,
	} {
		_, listed := service(t, f.Draft(), name)
		if _, err := planStacks(f.Draft(), services(name)); listed != isService || (err == nil) != isService {
			t.Errorf("%s: listed %t, enable: %v", name, listed, err)
		}
	}
	if _, listed := service(t, f.Draft(), "sudo.dpkg-old"); listed {
		t.Error("a copy is listed")
	}
}

func TestAProgramWithNoFileIsGuardedInEachService(t *testing.T) {
	f := debian.With(files{"/usr/bin/sudo-rs": "", "/usr/bin/doas": "", "/bin/login": "remote\x00", "/bin/su": ""})
	for _, name := range []string{"sudo", "sudo-i", "su-l"} {
		delete(f, name)
	}
	d := f.Draft()
	for _, name := range []string{"doas", "remote", "su-l", "sudo", "sudo-i"} {
		if s, listed := service(t, d, name); !listed || s.Guarded {
			t.Errorf("%s before: listed %t, %+v", name, listed, s)
		}
	}
	mustEnable(t, d, services("doas", "login", "su", "sudo"))
	if got := guardedNames(t, d); got != "doas login remote su su-l sudo sudo-i" {
		t.Errorf("guarded: %s", got)
	}
	mustDisable(t, d, "doas", "login", "su", "sudo")
	if len(d.Changes()) > 0 {
		t.Errorf("left behind: %v", d.Changes())
	}
}

func TestAnOpenCompanionBreaksThePromise(t *testing.T) {
	for program, promised := range map[string]bool{"util-linux's login, with remote\x00": false,
		"shadow's login": true} {
		d := debian.With(files{"/bin/login": program}).Draft()
		if err := pamstack.Guard(d, "login", pamstack.Options{Fallback: "pam_oath.so"}); err != nil {
			t.Fatal(err)
		}
		if s, _ := service(t, d, "login"); s.Guarded != promised || (s.Problem == "") != promised {
			t.Errorf("%q: %+v", program, s)
		}
		mustEnable(t, d, services("login"))
		if s, _ := service(t, d, "remote"); !s.Guarded || s.Fallback != "pam_oath.so" {
			t.Errorf("%q, after enable: %+v", program, s)
		}
	}
}

func TestAWaiverNeedsTheFactorInTheMainServiceOnly(t *testing.T) {
	d := debian.With(files{"sudo": lines("@include common-auth", "auth required pam_oath.so")}).Draft()
	mustEnable(t, d,
		Request{Services: []string{"sudo"}, Options: pamstack.Options{Fallback: "pam_oath.so", Waive: true}})
	if got := guardedNames(t, d); got != "sudo sudo-i" {
		t.Errorf("guarded: %s", got)
	}
}

func TestADeviceFallbackIsConfirmedWithoutAQuestion(t *testing.T) {
	for module, device := range map[string]bool{"pam_u2f.so cue": true, "pam_fprintd.so": true, "pam_duo.so": false} {
		d := debian.Draft()
		mustEnable(t, d, Request{Services: []string{"su"}, Options: pamstack.Options{Fallback: module}})
		written, _ := d.Read("/etc/pam.d/su")
		if strings.Contains(written.Text, "confirm device") != device {
			t.Errorf("%s:\n%s", module, written.Text)
		}
		write(t, d, "su", draft.Text(strings.Replace(written.Text, "confirm device", "confirm", 1)))
		mustEnable(t, d, services("su"))
		if repaired, _ := d.Read("/etc/pam.d/su"); repaired != written {
			t.Errorf("%s, repaired:\n%s", module, repaired.Text)
		}
	}
}

func TestALostGuardIsAProblemUntilItIsEnabledOrDisabled(t *testing.T) {
	inline := lines("auth sufficient pam_unix.so", "auth required pam_deny.so")
	f := debian.With(files{"own": inline})
	for name, c := range map[string]struct {
		service string
		copy    bool
	}{
		"a plain file":                {service: "login"},
		"with dpkg's copy":            {service: "login", copy: true},
		"with a companion":            {service: "sudo"},
		"with moved lines":            {service: "own"},
		"with moved lines and a copy": {service: "own", copy: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := f.Draft()
			mustEnable(t, d, services(c.service))
			if old, _ := d.Read(stacktest.Path(c.service)); c.copy {
				write(t, d, c.service+".dpkg-old", old)
			}
			write(t, d, c.service, draft.Text(f[c.service]))
			if s, _ := service(t, d, c.service); s.Guarded || !strings.Contains(s.Problem, "its guard is gone") {
				t.Fatalf("%+v", s)
			}
			disabled := d.Clone()
			mustDisable(t, disabled, c.service)
			if guardedNames(t, disabled) != "" {
				t.Error("disable left a guard")
			}
			mustEnable(t, d, services(c.service))
			if !strings.HasPrefix(guardedNames(t, d), c.service) {
				t.Error("enable did not bring it back")
			}
		})
	}
}

func TestMovedLinesOfRelease010ComeBack(t *testing.T) {
	inline := lines("auth sufficient pam_unix.so", "auth required pam_deny.so")
	d := debian.With(files{"own": inline}).Draft()
	if err := pamstack.Guard(d, "own", pamstack.Options{}); err != nil {
		t.Fatal(err)
	}
	const now, then = "/etc/pam.d/own.Substack", "/etc/security/own.substack"
	own, _ := d.Read("/etc/pam.d/own")
	moved, _ := d.Read(now)
	write(t, d, "own", draft.Text(strings.Replace(own.Text, now, then, 1)))
	write(t, d, then, moved)
	write(t, d, now, draft.Content{})
	if got := guardedNames(t, d); got != "own" {
		t.Errorf("guarded: %s", got)
	}
	mustDisable(t, d, "own")
	if len(d.Changes()) > 0 {
		t.Errorf("left behind: %v", d.Changes())
	}
}

func TestPolkitsSandboxMustLetCodesBeStruckOff(t *testing.T) {
	const unit, dropIns = "/usr/lib/systemd/system/" + polkitUnit, "/etc/systemd/system/" + polkitUnit + ".d/"
	f := debian.With(files{polkitService: debian["sudo"], unit: "[Service]\nProtectSystem=strict\n"})
	for _, c := range []struct {
		more files
		fit  bool
	}{
		{files{}, false},
		{files{dropIns + "override.conf": "[Service]\nReadWritePaths=/var/lib/keyprint -/run/keyprint\n"}, true},
		{files{dropIns + "a.conf": "ReadWritePaths=/var/lib/keyprint\n", dropIns + "b.conf": "ReadWritePaths=\n"},
			false},
		{files{dropIns + "a.conf": "#ReadWritePaths=/var/lib/keyprint\n"}, false},
		{files{dropIns + "a.conf": "ProtectSystem=full\n"}, true},
	} {
		_, err := planStacks(f.With(c.more).Draft(), services(polkitService))
		if (err == nil) != c.fit || err != nil && !strings.Contains(err.Error(), unit+":2") {
			t.Errorf("%v: %v", c.more, err)
		}
	}
}

func FuzzSudoersServices(f *testing.F) {
	f.Add(`{"Defaults":[{"Options":[{"pam_service":"/a/B"},{"pam_askpass_service":false}]}]}`)
	f.Fuzz(func(t *testing.T, converted string) {
		names, _ := parseSudoersServices([]byte(converted))
		for _, name := range names {
			if l := pamstack.Parse("", "auth include "+name); l[0].Target != name || strings.Contains(name, "/") {
				t.Errorf("%q cannot stand in a PAM line", name)
			}
		}
	})
}
