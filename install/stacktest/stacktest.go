// Package stacktest holds PAM files shaped like the distributions', for tests.
// The auth stacks keep the order and controls of the real ones; the other
// stacks are cut down to what a login needs.
package stacktest

import (
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"keyprint/install/draft"
	"keyprint/install/pamstack/support"
)

// Files maps a name in /etc/pam.d, or an absolute path, to its text.
type Files map[string]string

// With returns the files with others added or replaced.
func (f Files) With(others Files) Files {
	all := maps.Clone(f)
	maps.Copy(all, others)
	return all
}

// Path returns where one of the files belongs.
func Path(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return "/etc/pam.d/" + name
}

// Draft returns a draft of a machine that has only these files, and those that keyprint ships.
func (f Files) Draft() *draft.Draft { return draft.New(f.Tree()) }

// Tree returns that machine's files.
func (f Files) Tree() fstest.MapFS {
	tree := fstest.MapFS{}
	for _, file := range support.Files {
		tree[file.Path[1:]] = &fstest.MapFile{Data: []byte(file.Text)}
	}
	for name, text := range f {
		tree[Path(name)[1:]] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

// Lines joins lines into a file's text.
func Lines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

const (
	unixRest   = "account required pam_unix.so\npassword required pam_unix.so yescrypt\nsession required pam_unix.so\n"
	debianRest = "@include common-account\n@include common-session\n"
)

// Debian returns stacks as pam-auth-update writes them, with jumps. The primary
// modules are tried in turn.
func Debian(primary ...string) Files {
	common := ""
	for i, module := range primary {
		common += "auth\t[success=" + string(rune('0'+len(primary)-i)) + " default=ignore]\t" + module + "\n"
	}
	plain := "#%PAM-1.0\n\n@include common-auth\n" + debianRest
	return Files{
		"common-auth":    common + Lines("auth\trequisite\tpam_deny.so", "auth\trequired\tpam_permit.so"),
		"common-account": "account required pam_unix.so\n",
		"common-session": "session required pam_unix.so\n",
		"common-password": Lines("password [success=1 default=ignore] pam_unix.so yescrypt",
			"password requisite pam_deny.so", "password required pam_permit.so"),
		"login": Lines("auth optional pam_faildelay.so delay=1", "auth requisite pam_nologin.so",
			"session required pam_env.so",
			"# The password.", "@include common-auth", "", "auth optional pam_group.so") + debianRest,
		"su": Lines("auth sufficient pam_rootok.so", "# auth required pam_wheel.so", "@include common-auth") +
			debianRest,
		"su-l":   Lines("auth include su", "account include su", "session include su"),
		"sudo":   plain,
		"sudo-i": plain,
		"sshd":   plain,
		"other":  plain,
		"chsh":   Lines("auth sufficient pam_rootok.so", "@include common-auth"),
		"passwd": "@include common-password\n",
	}
}

// DebianFaillock returns Debian's stacks with pam_faillock as its manual sets it up.
func DebianFaillock() Files {
	return Debian().With(Files{"common-auth": Lines(
		"auth required pam_faillock.so preauth",
		"auth [success=1 default=bad] pam_unix.so",
		"auth [default=die] pam_faillock.so authfail",
		"auth sufficient pam_faillock.so authsucc",
		"auth required pam_deny.so")})
}

// Fedora returns stacks as authselect writes them, with "sufficient" lines. The
// features are "sssd", "faillock", "fingerprint", "smartcard" and "u2f-2fa".
func Fedora(features ...string) Files {
	stack := func(local bool) string {
		var text string
		for _, l := range []struct{ needs, line string }{
			{"", "required pam_env.so"},
			{"", "required pam_faildelay.so delay=1"},
			{"faillock", "required pam_faillock.so preauth silent"},
			{"fingerprint", "sufficient pam_fprintd.so"},
			{"u2f-2fa", "required pam_u2f.so cue"},
			{"sssd", "[default=1 ignore=ignore success=ok] pam_usertype.so isregular"},
			{"sssd", "[default=1 ignore=ignore success=ok] pam_localuser.so"},
			{"smartcard", "[success=done authinfo_unavail=ignore user_unknown=ignore ignore=ignore default=die] " +
				"pam_sss.so try_cert_auth"},
			{"", "sufficient pam_unix.so nullok"},
			{"sssd", "[default=1 ignore=ignore success=ok] pam_usertype.so isregular"},
			{"sssd", "sufficient pam_sss.so forward_pass"},
			{"faillock", "required pam_faillock.so authfail"},
			{"", "required pam_deny.so"},
		} {
			needsReader := l.needs == "fingerprint" || l.needs == "smartcard"
			if l.needs == "" || slices.Contains(features, l.needs) && (local || !needsReader) {
				text += "auth        " + l.line + "\n"
			}
		}
		if slices.Contains(features, "faillock") {
			text += "account required pam_faillock.so\n"
		}
		return text + unixRest
	}
	rest := Lines("account include system-auth", "session include system-auth")
	return Files{
		"system-auth":   stack(true),
		"password-auth": stack(false),
		"postlogin":     "session optional pam_umask.so silent\n",
		"login":         Lines("#%PAM-1.0", "auth substack system-auth", "auth include postlogin") + rest,
		"sshd":          Lines("#%PAM-1.0", "auth substack password-auth", "auth include postlogin") + rest,
		"su": Lines("auth required pam_env.so", "auth sufficient pam_rootok.so", "auth substack system-auth",
			"auth include postlogin") + rest,
		"su-l":   "auth include su\n" + rest,
		"sudo":   "#%PAM-1.0\nauth include system-auth\n" + rest,
		"sudo-i": "#%PAM-1.0\nauth include sudo\n" + rest,
		"other":  "auth required pam_deny.so\n",
		"passwd": Lines("auth include system-auth", "password substack system-auth", "password substack postlogin"),
	}
}

// Arch returns stacks as pambase ships them.
func Arch() Files {
	rest := Lines("account include system-auth", "session include system-auth")
	su := Lines("auth sufficient pam_rootok.so", "auth required pam_unix.so") + unixRest
	return Files{
		"system-auth": Lines(
			"auth required pam_faillock.so preauth",
			"-auth [success=2 default=ignore] pam_systemd_home.so",
			"auth [success=1 default=bad] pam_unix.so try_first_pass nullok",
			"auth [default=die] pam_faillock.so authfail",
			"auth optional pam_permit.so",
			"auth required pam_env.so",
			"auth required pam_faillock.so authsucc") + unixRest,
		"system-login": Lines("auth required pam_shells.so", "auth requisite pam_nologin.so",
			"auth include system-auth"),
		"system-local-login":  "auth include system-login\n",
		"system-remote-login": "auth include system-login\n",
		"login":               Lines("auth requisite pam_nologin.so", "auth include system-local-login") + rest,
		"sshd":                "auth include system-remote-login\n" + rest,
		"su":                  su,
		"su-l":                su,
		"sudo":                "auth include system-auth\n" + rest,
		"swaylock":            "auth include login\n",
		"other":               "auth required pam_deny.so\n",
		"passwd":              "password include system-auth\n",
	}
}

// Gentoo returns stacks as its pambase ships them, where no line but
// pam_faillock's first counts as a success.
func Gentoo() Files {
	return Arch().With(Files{
		"system-auth": Lines(
			"auth required pam_env.so",
			"auth requisite pam_faillock.so preauth",
			"auth [success=1 ignore=ignore default=bad] pam_unix.so nullok try_first_pass",
			"auth [default=die] pam_faillock.so authfail",
			"account required pam_faillock.so") + unixRest,
		"su": Lines("auth sufficient pam_rootok.so", "auth include system-auth", "account include system-auth",
			"session include system-auth"),
		"su-l": "auth include su\n" + unixRest,
	})
}

// Guardable returns, by name, machines whose login, su, sudo and sshd can all be guarded.
func Guardable() map[string]Files {
	return map[string]Files{
		"debian":               Debian("pam_unix.so nullok"),
		"debian-sssd":          Debian("pam_unix.so nullok", "pam_sss.so use_first_pass"),
		"debian-faillock":      DebianFaillock(),
		"fedora-local":         Fedora(),
		"fedora-faillock":      Fedora("faillock"),
		"fedora-sssd-faillock": Fedora("sssd", "faillock"),
		"gentoo":               Gentoo(),
		"arch":                 Arch(),
	}
}
