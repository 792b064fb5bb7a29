package sshclient

import (
	"strings"
	"testing"

	"keyprint/capture"
)

func TestPromptsAreToldFromArguments(t *testing.T) {
	for _, prompt := range []string{
		"(alice@host) " + capture.NewChallenge().Prompt("Password"),
		"(alice@host) -oProxyCommand=x@y",
		"alice@host's password: ",
		"Enter passphrase for key '/home/a@b/.ssh/id_ed25519': ",
		"Allow use of key a@b?\nKey fingerprint SHA256:x.",
	} {
		if !IsPrompt([]string{prompt}) {
			t.Errorf("%q was taken for a destination", prompt)
		}
	}
	for _, args := range [][]string{nil, {"host"}, {"-V"}, {"john doe@host"}, {"ssh://a@[::1]:22"}, {"host", "ls -l"}} {
		if IsPrompt(args) {
			t.Errorf("%q was taken for a prompt", args)
		}
	}
	if !IsPrompt([]string{"(alice@host)", "-oProxyCommand=x", "host"}) {
		t.Error("a prompt that came in pieces was taken for arguments")
	}
	t.Setenv(savedPrefix+envAskpass, "")
	if !IsPrompt([]string{"Password:"}) || IsPrompt([]string{"-W", "host:22", "jump"}) {
		t.Error("under ssh, one argument is a prompt and several are a ProxyCommand")
	}
}

func TestOnlySSHsOwnQuestionsAreEchoed(t *testing.T) {
	for prompt, want := range map[string]bool{
		"Are you sure you want to continue connecting (yes/no/[fingerprint])? ": true,
		"Please type 'yes', 'no' or the fingerprint: ":                          true,
		"Accept updated hostkeys? (yes/no): ":                                   true,
		"\r\nssh> ":                                                             true,
		"(a@h) Password (yes/no)? ":                                             false,
		"Enter passphrase for key '(yes/no)? ': ":                               false,
	} {
		if isEchoed(prompt) != want {
			t.Errorf("%q: echoed is not %v", prompt, want)
		}
	}
}

func TestUsualAskpassFollowsSSHsRules(t *testing.T) {
	for _, c := range []struct {
		require, display   string
		allowed, preferred bool
	}{
		{"", "", false, false},
		{"", ":0", true, false},
		{"prefer", "", false, false},
		{"prefer", ":0", true, true},
		{"FORCE", "", true, true},
		{"never", ":0", false, false},
	} {
		t.Setenv(savedPrefix+envAskpass, "true")
		t.Setenv(savedPrefix+envRequire, c.require)
		t.Setenv("DISPLAY", c.display)
		t.Setenv("WAYLAND_DISPLAY", "")
		if program, preferred := usualAskpass(); (program != "") != c.allowed || preferred != c.preferred {
			t.Errorf("%+v: got %q, %v", c, program, preferred)
		}
	}
}

func TestAnOldSSHIsNamed(t *testing.T) {
	for _, c := range []struct{ banner, system, want string }{
		{"OpenSSH_for_Windows_8.1p1, LibreSSL 3.0.2", "windows", "OpenSSH 8.1, and timing a password needs 8.6"},
		{"OpenSSH_for_Windows_8.6p1, LibreSSL 3.4.3", "windows", ""},
		{"OpenSSH_8.2p1 Ubuntu-4, OpenSSL 1.1.1f", "linux", "OpenSSH 8.2, and timing a password needs 8.5"},
		{"OpenSSH_8.5p1", "darwin", ""},
		{"OpenSSH_10.0p2 Debian-7", "linux", ""},
		{"Dropbear v2022.83", "linux", ""},
	} {
		if got := versionWarning(c.banner, c.system); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: the warning is %q", c.banner, got)
		}
	}
}
