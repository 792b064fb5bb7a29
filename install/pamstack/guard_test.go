package pamstack

import (
	"strings"
	"testing"

	"keyprint/install/draft"
	"keyprint/install/stacktest"
)

func read(t *testing.T, d *draft.Draft, name string) string {
	t.Helper()
	c, err := d.Read(stacktest.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return c.Text
}

func edit(t *testing.T, d *draft.Draft, name, old, replacement string) {
	t.Helper()
	text := read(t, d, name)
	if !strings.Contains(text, old) {
		t.Fatalf("no %q in:\n%s", old, text)
	}
	if err := d.Set(stacktest.Path(name), draft.Text(strings.Replace(text, old, replacement, 1))); err != nil {
		t.Fatal(err)
	}
}

func mustGuard(t *testing.T, f files, o Options) *draft.Draft {
	t.Helper()
	d := f.Draft()
	if err := Guard(d, "s", o); err != nil {
		t.Fatal(err)
	}
	return d
}

func mustUnguard(t *testing.T, d *draft.Draft) {
	t.Helper()
	if err := UnguardAll(d); err != nil {
		t.Fatal(err)
	}
}

var (
	debian = stacktest.Debian("pam_unix.so nullok")
	oath   = Options{Fallback: "pam_oath.so window=9"}
	waived = Options{Fallback: oath.Fallback, Waive: true}
)

func TestGuardWrites(t *testing.T) {
	for name, c := range map[string]struct {
		files   files
		options Options
		want    string
	}{
		"an include becomes a substack": {
			files: debian.With(files{"s": lines("auth sufficient pam_rootok.so", "@include common-auth",
				"@include common-account")}),
			want: lines("auth sufficient pam_rootok.so", captureLine, "#keyprint# @include common-auth",
				"auth substack common-auth",
				abortLine, verifyLine, "@include common-account"),
		},
		"an include stays if its die must skip a prompt": {
			files: debian.With(files{"s": lines("@include common-auth", "auth required pam_oath.so")}),
			want:  lines(captureLine, "@include common-auth", "auth required pam_oath.so", abortLine, verifyLine),
		},
		"an include of several types stays": {
			files: files{"s": "@include all\n",
				"all": lines("auth required pam_unix.so", "account required pam_unix.so")},
			want: lines(captureLine, "@include all", abortLine, verifyLine),
		},
		"sufficient lines move": {
			files: files{"s": lines("auth sufficient \\", "  pam_unix.so", "account required pam_unix.so",
				"auth required pam_deny.so")},
			want: lines(captureLine, "#keyprint# auth sufficient \\", "#keyprint#   pam_unix.so",
				"account required pam_unix.so",
				"#keyprint# auth required pam_deny.so", "auth substack /etc/pam.d/s.Substack", abortLine, verifyLine),
		},
		"capture keeps clear of a jump": {
			files: files{"s": lines("auth [success=ok default=1] pam_localuser.so", "auth requisite pam_unix.so",
				"auth required pam_extrausers.so", "auth [ignore=bad success=ok] pam_sss.so")},
			want: lines(captureLine, "auth [success=ok default=1] pam_localuser.so", "auth requisite pam_unix.so",
				"auth required pam_extrausers.so", "auth [ignore=bad success=ok] pam_sss.so", abortLine, verifyLine),
		},
		"an unknown optional module proves nothing": {
			files: files{"s": lines("auth optional pam_exec.so x", "auth sufficient pam_rootok.so",
				"auth required pam_unix.so")},
			want: lines("auth optional pam_exec.so x", "auth sufficient pam_rootok.so", captureLine,
				"auth required pam_unix.so", abortLine, verifyLine),
		},
		"a missing last newline stays missing": {
			files: files{"s": "auth required pam_unix.so"},
			want:  captureLine + "\nauth required pam_unix.so\n" + abortLine + "\n" + verifyLine,
		},
		"a fallback module": {
			files: files{"s": "auth required pam_unix.so\n"}, options: oath,
			want: lines(captureLine, "auth required pam_unix.so", abortLine,
				"auth [success=2 ignore=2 authinfo_unavail=ignore default=die] pam_keyprint.so verify fallback=pam",
				"auth [success=ignore default=die] pam_oath.so window=9 # keyprint's fallback",
				"auth [success=ignore default=die] pam_keyprint.so confirm"),
		},
		"a waived factor stays for the unenrolled": {
			files: debian.With(files{"s": lines("@include common-auth", "auth required pam_oath.so")}), options: waived,
			want: lines(captureLine, "@include common-auth", abortLine,
				"auth [success=3 ignore=2 authinfo_unavail=ignore default=die] pam_keyprint.so verify fallback=pam",
				"auth [success=ignore default=die] pam_oath.so window=9 # keyprint's fallback",
				"auth [success=1 default=die] pam_keyprint.so confirm", "auth required pam_oath.so"),
		},
		"a vendor's file is included": {
			files: files{"/usr/lib/pam.d/s": "auth required pam_unix.so\n"},
			want: lines(captureLine, "#keyprint# auth include /usr/lib/pam.d/s", "auth substack /usr/lib/pam.d/s",
				abortLine, verifyLine,
				"account include /usr/lib/pam.d/s", "password include /usr/lib/pam.d/s",
				"session include /usr/lib/pam.d/s"),
		},
		"a vendor's file is copied if capture belongs inside it": {
			files: files{"/usr/lib/pam.d/s": lines("auth sufficient pam_rootok.so", "auth required pam_unix.so")},
			want: lines("auth sufficient pam_rootok.so", captureLine, "auth required pam_unix.so", abortLine,
				verifyLine),
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := mustGuard(t, c.files, c.options)
			got := read(t, d, "s")
			if strings.HasPrefix(got, madePrefix) {
				_, got, _ = strings.Cut(got, "\n")
			}
			if got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
			stack, err := Load(d, "s", "auth")
			if err != nil || stack.Check() != nil || stack.Fallback() != c.options.Fallback {
				t.Errorf("read back: %v, %v, fallback %q", err, stack.Check(), stack.Fallback())
			}
			mustUnguard(t, d)
			if len(d.Changes()) > 0 {
				t.Errorf("left behind: %v", d.Changes())
			}
		})
	}
}

func TestGuardRefuses(t *testing.T) {
	sudo := func(f files) files { return f.With(files{"s": f["sudo"]}) }
	own := func(text ...string) files { return debian.With(files{"s": lines(text...)}) }
	for _, c := range []struct {
		files   files
		options Options
		want    string
	}{
		{sudo(stacktest.Fedora("fingerprint")), Options{},
			"system-auth:3: pam_fprintd.so can succeed without the password"},
		{sudo(stacktest.Fedora("sssd", "smartcard")), Options{},
			"pam_sss.so try_cert_auth can succeed without the password"},
		{sudo(stacktest.Debian("pam_fprintd.so", "pam_unix.so")), Options{},
			"common-auth:1: pam_fprintd.so can succeed"},
		{own("auth sufficient pam_u2f.so", "@include common-auth"), Options{}, "s:1: pam_u2f.so can succeed"},
		{own("auth sufficient pam_unix.so", "auth required pam_oath.so"), Options{}, "s:2: pam_oath.so can succeed"},
		{own("auth requisite pam_sss.so ignore_unknown_user", "auth sufficient pam_duo.so",
			"auth required pam_deny.so"), Options{}, "s:2: pam_duo.so can succeed"},
		{own("auth [success=1 default=bad] pam_unix.so", "auth requisite pam_deny.so"), Options{},
			"s:1: pam_unix.so can take the right password while no line counts"},
		{own("auth sufficient pam_unix.so"), Options{}, "auth required pam_deny.so"},
		{own("auth optional pam_unix.so", "auth required pam_permit.so"), Options{}, "lets someone in without"},
		{own("auth optional pam_fprintd.so", "auth sufficient pam_unix.so"), Options{}, "lets someone in without"},
		{own("auth required pam_permit.so"), Options{}, "no module that is known to check a password"},
		{own("account required pam_unix.so"), Options{}, `add the line "auth include other"`},
		{own("@include common-auth", "auth required pam_oath.so"), oath, "add --waive"},
		{own("@include common-auth"), waived, "nothing to skip"},
		{own("auth required pam_oath.so", "@include common-auth"), waived, "comes before the password"},
		{own("@include common-auth", "auth required pam_oath.so", "auth required pam_u2f.so"), waived,
			"another demanded module"},
		{sudo(stacktest.Fedora("u2f-2fa")), Options{Fallback: "pam_u2f.so", Waive: true}, "in a shared file"},
		{sudo(debian), Options{Fallback: "pam_permit.so"}, "cannot be the fallback"},
		{sudo(debian), Options{Fallback: "pam_unix.so"}, "cannot be the fallback"},
		{sudo(debian), Options{Fallback: "pam_u2f.so nouserok"}, "nouserok"},
		{sudo(debian), Options{Fallback: "pam_oath.so\nauth sufficient pam_permit.so"}, "is not a PAM module"},
		{sudo(debian), Options{Fallback: " "}, "is not a PAM module"},
	} {
		d := c.files.Draft()
		err := Guard(d, "s", c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) || len(d.Changes()) > 0 {
			t.Errorf("%q: got %v, want %q and no change", c.files["s"], err, c.want)
		}
	}
}

// A guard is written once, but other tools go on rewriting the shared file.
func TestGuardOutlivesChangesToSharedFiles(t *testing.T) {
	d := mustGuard(t, debian.With(files{"s": debian["sudo"]}), Options{})
	set := func(text ...string) Stack {
		if err := d.Set(Dir+"/common-auth", draft.Text(lines(text...))); err != nil {
			t.Fatal(err)
		}
		stack, _ := Load(d, "s", "auth")
		return stack
	}
	err := set("auth sufficient pam_unix.so", "auth sufficient pam_sss.so", "auth required pam_deny.so").Check()
	if err != nil {
		t.Error(err)
	}
	if err := set("auth required pam_unix.so", "auth required pam_oath.so").Check(); err != nil {
		t.Error(err)
	}
	undecided := set("auth sufficient pam_unix.so")
	for _, verdict := range []Code{Ignore, Success} {
		walk := undecided.Walk(func(s StackedLine) Code {
			if s.is("verify") {
				return verdict
			}
			return map[string]Code{"unix": AuthErr, "permit": Success, "keyprint": Ignore}[s.name()]
		})
		if walk.Result == Success {
			t.Errorf("a wrong password got in when keyprint said %s", verdict)
		}
	}
}

func TestCheckJudgesStacksWrittenByHand(t *testing.T) {
	const (
		verify  = "auth required pam_keyprint.so verify"
		unix    = "auth requisite pam_unix.so"
		handOff = "auth [success=2 ignore=2 authinfo_unavail=ignore default=die] pam_keyprint.so verify fallback=pam"
		confirm = "auth required pam_keyprint.so confirm"
	)
	for _, c := range []struct{ text, want string }{
		{lines(captureLine, unix, verify), ""},
		{lines(captureLine, "@include common-auth", verify), ""},
		{lines(captureLine, unix, handOff, "auth [success=ok default=die] pam_oath.so", confirm), ""},
		{lines(captureLine, unix, "auth [success=done ignore=ignore default=die] pam_keyprint.so verify",
			"auth required pam_oath.so"), ""},
		{lines(unix, verify), "before capture"},
		{lines(captureLine, unix), "without passing verify"},
		{lines(captureLine, unix, "auth optional pam_keyprint.so verify"), "without passing verify"},
		{lines(captureLine, "auth sufficient pam_unix.so", "auth requisite pam_deny.so", verify),
			"without passing verify"},
		{lines(captureLine, "auth required pam_unix.so", verify), "password was wrong"},
		{lines(captureLine, unix, verify, "auth required pam_oath.so"), "another demanded module"},
		{lines(captureLine, "auth required pam_faillock.so preauth", unix, verify), "another demanded module"},
		{lines(captureLine, unix, handOff, "auth requisite pam_oath.so", confirm),
			"no fallback module returned PAM_SUCCESS"},
		{lines(captureLine, unix, handOff, "auth [success=ok default=die] pam_permit.so", confirm),
			"no fallback module"},
		{lines(captureLine, unix, "auth [success=1 ignore=1 default=bad] pam_keyprint.so verify",
			"auth [default=die] pam_faillock.so authfail"), "pam_faillock counts"},
		{lines(captureLine, unix, "auth [success=1 ignore=1 default=reset] pam_keyprint.so verify",
			"auth [default=done] pam_keyprint.so deny"), ""},
		{lines(captureLine, unix, "auth [success=ignore ignore=ignore default=reset] pam_keyprint.so verify",
			"auth optional pam_permit.so"), "without passing verify"},
		{lines(captureLine, unix, verify, verify), "guarded twice"},
		{lines(captureLine, unix, verify+" debug"), "takes one of"},
		{lines(captureLine, "auth sufficient pam_rootok.so", unix, verify), "lets someone in without"},
	} {
		stack, err := Load(debian.With(files{"s": c.text}).Draft(), "s", "auth")
		if err != nil {
			t.Fatal(err)
		}
		err = stack.Check()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q for:\n%s", err, c.want, c.text)
		}
	}
}

func TestUnguardKeepsLaterEdits(t *testing.T) {
	inline := files{"s": lines("auth sufficient pam_unix.so", "auth required pam_deny.so")}
	include := debian.With(files{"s": "@include common-auth\n", "mine": debian["common-auth"]})
	for name, c := range map[string]struct {
		files                files
		file, old, new, want string
	}{
		"a new line": {include, "s", abortLine, "auth required pam_oath.so\n" + abortLine,
			lines("@include common-auth", "auth required pam_oath.so")},
		"another substack": {include, "s", "substack common-auth", "substack mine", "auth substack mine\n"},
		"keyprint's own line": {include, "s", verifyLine, "auth required pam_keyprint.so verify",
			"@include common-auth\n"},
		"a moved line": {inline, "/etc/pam.d/s.Substack", "pam_unix.so", "pam_unix.so nodelay",
			lines("auth sufficient pam_unix.so nodelay", "auth required pam_deny.so")},
		"a vendor's file": {files{"/usr/lib/pam.d/s": "auth required pam_unix.so\n"}, "s", "session include",
			"session substack",
			lines("auth include /usr/lib/pam.d/s", "account include /usr/lib/pam.d/s",
				"password include /usr/lib/pam.d/s", "session substack /usr/lib/pam.d/s")},
	} {
		t.Run(name, func(t *testing.T) {
			d := mustGuard(t, c.files, Options{})
			edit(t, d, c.file, c.old, c.new)
			mustUnguard(t, d)
			if read(t, d, "s") != c.want || len(d.Changes()) > 1 {
				t.Errorf("got %v, want only:\n%s", d.Changes(), c.want)
			}
		})
	}
}

func TestUnguardKeepsASubstackThatLaterEditsRelyOn(t *testing.T) {
	const factor, jump = "auth required pam_oath.so", "auth [success=1 default=ignore] pam_rootok.so"
	sufficient := lines("auth sufficient pam_unix.so", "auth required pam_deny.so")
	for name, c := range map[string]struct {
		files          files
		old, new, want string
	}{
		"a factor below an included sufficient": {files{"s": "auth include shared\n", "shared": sufficient},
			abortLine, factor + "\n" + abortLine, lines("auth substack shared", factor)},
		"a factor below moved lines": {files{"s": sufficient},
			abortLine, factor + "\n" + abortLine, lines("auth substack /etc/pam.d/s.Substack", factor)},
		"a factor among the saved lines": {files{"s": sufficient},
			savedPrefix + "auth required", factor + "\n" + savedPrefix + "auth required",
			lines(factor, "auth substack /etc/pam.d/s.Substack")},
		"a jump over the substack": {debian.With(files{"s": lines("@include common-auth",
			"auth optional pam_permit.so")}),
			captureLine, captureLine + "\n" + jump,
			lines(jump, "auth substack common-auth", "auth optional pam_permit.so")},
	} {
		t.Run(name, func(t *testing.T) {
			d := mustGuard(t, c.files, Options{})
			edit(t, d, "s", c.old, c.new)
			mustUnguard(t, d)
			if read(t, d, "s") != c.want {
				t.Fatalf("got:\n%s\nwant:\n%s", read(t, d, "s"), c.want)
			}
			if stack, err := Load(d, "s", "auth"); err != nil || !stack.TakesPassword() {
				t.Fatalf("the password is no longer checked: %v", err)
			}
		})
	}
}

func TestAKeptSubstackIsTheSitesOwn(t *testing.T) {
	d := mustGuard(t, files{"s": lines("auth sufficient pam_unix.so", "auth required pam_deny.so")}, Options{})
	edit(t, d, "s", abortLine, "auth required pam_oath.so\n"+abortLine)
	mustUnguard(t, d)
	edit(t, d, "s", "auth required pam_oath.so\n", "")
	if err := Guard(d, "s", Options{}); err != nil {
		t.Fatal(err)
	}
	mustUnguard(t, d)
	if read(t, d, "s") != "auth substack /etc/pam.d/s.Substack\n" || read(t, d, "/etc/pam.d/s.Substack") == "" {
		t.Errorf("got %v", d.Changes())
	}
}

func TestUnguardAllReachesLinesWrittenByHand(t *testing.T) {
	d := files{
		"s": lines("auth requisite /lib/security/pam_keyprint.so \\", "capture",
			"auth include /etc/site.pam", "auth pam_keyprint.so oops"),
		"/etc/site.pam": lines("auth [success=2 default=ignore] pam_unix.so", "auth optional pam_keyprint.so abort",
			"auth requisite pam_deny.so", "auth required pam_permit.so"),
		"broken": lines("auth include gone", "auth required pam_keyprint.so verify"),
		"huge":   strings.Repeat("\n", draft.MaxSize+1),
		"passwd": lines("password required pam_unix.so", noticeLine),
	}.Draft()
	mustUnguard(t, d)
	for name, want := range (files{
		"s": "auth include /etc/site.pam\n",
		"/etc/site.pam": lines("auth [success=2 default=ignore] pam_unix.so",
			"auth [default=ignore] pam_permit.so # keeps the jumps right",
			"auth requisite pam_deny.so", "auth required pam_permit.so"),
		"broken": "auth include gone\n",
		"passwd": "password required pam_unix.so\n",
	}) {
		if got := read(t, d, name); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

func TestSSHDsGuardInEachForm(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
	}{{debian["sshd"], Options{}}, {debian["sshd"], oath}, {debian["sshd"] + "auth required pam_oath.so\n", waived}} {
		d := debian.With(files{"sshd": c.text}).Draft()
		if err := Guard(d, "sshd", c.options); err != nil {
			t.Fatal(err)
		}
		// Without its last line the guard is broken, and must still come off cleanly.
		edit(t, d, "sshd", "auth [default=done] pam_keyprint.so deny\n", "")
		if stack, _ := Load(d, "sshd", "auth"); stack.Check() == nil {
			t.Errorf("passed without deny:\n%s", read(t, d, "sshd"))
		}
		mustUnguard(t, d)
		if read(t, d, "sshd") != c.text {
			t.Errorf("left behind: %v", d.Changes())
		}
	}
}
