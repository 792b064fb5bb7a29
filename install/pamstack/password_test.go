package pamstack

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAddNoticeWrites(t *testing.T) {
	sufficient := lines("password sufficient pam_unix.so", "password required pam_deny.so")
	for name, c := range map[string]struct{ service, text, want string }{
		"passwd gets the notice alone": {Passwd, "@include common-password\n",
			lines(noticeLine, "@include common-password")},
		"release 0.1.0's line is replaced": {Passwd,
			lines("@include common-password", "password optional pam_keyprint.so notice"),
			lines(noticeLine, "@include common-password")},
		"a service gets both": {"s", "@include common-password\n",
			lines(noticeLine, "@include common-password", changedLine)},
		"an included sufficient goes into a substack": {"s", "password include shared\n",
			lines(noticeLine, savedPasswordPrefix+"password include shared", "password substack shared", changedLine)},
		"its own sufficient leaves no place for changed": {"s", sufficient, lines(noticeLine) + sufficient},
		"a service with no password stack gets none":     {"s", "@include common-auth\n", "@include common-auth\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := debian.With(files{c.service: c.text, "shared": sufficient}).Draft()
			for range 2 {
				if err := AddNotice(d, c.service); err != nil || read(t, d, c.service) != c.want {
					t.Fatalf("%v, got:\n%s", err, read(t, d, c.service))
				}
			}
			mustUnguard(t, d)
			if !strings.Contains(c.text, "keyprint") && len(d.Changes()) > 0 {
				t.Errorf("left behind: %v", d.Changes())
			}
		})
	}
}

func TestNoticesAlterNoResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFiles(t, "sss.so", "pwquality.so", "deny.so")
		for name, text := range f {
			f[name] = strings.ReplaceAll(text, "auth ", "password ")
		}
		d := f.Draft()
		if err := AddNotice(d, "s"); err != nil || !GivesNotice(d, "s") {
			t.Fatalf("%v: %v", err, d.Changes())
		}
		before, _ := Load(f.Draft(), "s", "password")
		after, _ := Load(d, "s", "password")
		for range 30 {
			w := world{t, map[string]Code{}}
			result := func(s StackedLine) Code {
				if s.own() {
					return Ignore
				}
				return w.result(s.Line)
			}
			if was, now := before.Walk(result).Result, after.Walk(result).Result; was != now {
				t.Fatalf("%s became %s: %v", was, now, d.Changes())
			}
		}
		if err := UnguardAll(d); err != nil || len(d.Changes()) > 0 {
			t.Fatalf("left behind: %v, %v", d.Changes(), err)
		}
	})
}
