package pamstack

import (
	"fmt"
	"strings"
	"testing"

	"keyprint/install/stacktest"
)

type files = stacktest.Files

var lines = stacktest.Lines

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"auth required pam_unix.so nullok # why":           `0-0 auth required pam_unix.so ["nullok"]`,
		"\n# note\n\t-AUTH\tRequired\t/lib/pam_x.so":       `2-2 auth Required /lib/pam_x.so []`,
		"auth [success=1 \\ \n default=die]pam_x.so \\\nb": `0-2 auth success=1  default=die pam_x.so ["b"]`,
		`auth default=die pam_x.so [a [b\] c] d`:           `0-0 auth default=die pam_x.so ["a [b] c" "d"]`,
		"auth required pam_x.so \\# no continuation":       `0-0 auth required pam_x.so ["\\"]`,
		"@include common-auth":                             `0-0   common-auth []`,
	} {
		l := Parse("f", text)[0]
		got := fmt.Sprintf("%d-%d %s %s %s %q", l.First, l.Last, l.Type, l.ControlText, l.Target, l.Args)
		if got != want || l.Fault != nil {
			t.Errorf("%q: got %s (%v), want %s", text, got, l.Fault, want)
		}
	}
}

func TestLoadNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"auht required pam_unix.so":              `s:1: "auht" is not a type`,
		"\nauth requierd pam_unix.so":            `s:2: "requierd" is not a control`,
		"auth [success=0] pam_unix.so":           "is not a control",
		"auth [Success=ok] pam_unix.so":          "is not a control",
		"auth required":                          "lacks a control or a module",
		"auth required pam_unix.so \\":           "ends in a backslash",
		"auth required \\\n# c\npam_unix.so":     "followed by no text",
		"# " + strings.Repeat("x", 1100):         "limit of 1022 bytes",
		"auth required pam_unix.so\x00":          "NUL",
		"auth include gone":                      `s:1: there is no PAM file "gone"`,
		"auth substack s":                        "limit of 15",
		strings.Repeat("auth include s\n", 9):    "limit of",
		strings.Repeat("auth optional x\n", 501): "limit of 500 lines",
		strings.Repeat("\n", 1<<20+1):            "limit of 1 MiB",
	} {
		if _, err := Load(files{"s": text}.Draft(), "s", "auth"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestLoadIgnoresFaultsOfOtherTypes(t *testing.T) {
	stack, err := Load(files{"s": lines("session oops pam_x.so", "session include gone",
		"auth required pam_unix.so")}.Draft(), "s", "auth")
	if err != nil || len(stack) != 1 {
		t.Errorf("got %d lines, %v", len(stack), err)
	}
}

// FuzzGuard also covers the parser: whatever the text, a guard that is accepted
// comes off again byte for byte, and unguarding leaves no line of the module.
func FuzzGuard(f *testing.F) {
	base := stacktest.Debian("pam_unix.so").With(stacktest.Fedora("sssd"))
	for _, text := range base {
		f.Add(text)
	}
	f.Add("auth sufficient \\\n pam_unix.so [a b\\]]\r\nauth required pam_deny.so")
	f.Add(lines(savedPrefix+"@include x", captureLine, "auth [ignore=2] pam_keyprint.so verify \\"))
	f.Fuzz(func(t *testing.T, text string) {
		d := files{"s": text, "system-auth": base["system-auth"], "common-auth": base["common-auth"]}.Draft()
		if !strings.Contains(text, "keyprint") && Guard(d, "s", Options{}) == nil {
			if err := UnguardAll(d); err != nil || len(d.Changes()) > 0 {
				t.Fatalf("left %v, %v", d.Changes(), err)
			}
		}
		if err := UnguardAll(d); err != nil {
			t.Fatal(err)
		}
		if stack, _ := Load(d, "s", "auth"); stack.NamesKeyprint() {
			t.Fatalf("left %v", d.Changes())
		}
	})
}
