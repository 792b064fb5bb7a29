package pamstack

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var (
	refusalShape     = regexp.MustCompile(`^(/\S+):(\d+): [^;]+; \S`)
	blamesNoPassword = regexp.MustCompile(`can succeed without the password|lets someone in without`)
)

// admitsWithoutPassword tries every walk in which no password module passes.
func admitsWithoutPassword(s Stack, r run) bool {
	if r.next == len(s) {
		return r.result() == Success
	}
	return slices.ContainsFunc(s[r.next].outcomes(true), func(code Code) bool {
		return (s[r.next].role() != password || !code.passed()) && admitsWithoutPassword(s, s.advance(r, code))
	})
}

func TestEveryRefusalNamesALineAReasonAndACure(t *testing.T) {
	refused := 0
	rapid.Check(t, func(t *rapid.T) {
		d := drawFiles(t, "sss.so", "u2f.so", "oath.so", "rootok.so", "faillock.so preauth", "permit.so",
			"deny.so").Draft()
		o := rapid.SampledFrom([]Options{{}, {}, oath}).Draw(t, "options")
		err := Guard(d, "s", o)
		if err == nil {
			return
		}
		refused++
		place := refusalShape.FindStringSubmatch(err.Error())
		if place == nil {
			t.Fatal(err)
		}
		c, _ := d.Read(place[1])
		number, _ := strconv.Atoi(place[2])
		if !slices.ContainsFunc(Parse(place[1], c.Text), func(l Line) bool { return l.First+1 == number }) {
			t.Fatalf("no such line: %v", err)
		}
		stack, _ := Load(d, "s", "auth")
		if blamesNoPassword.MatchString(err.Error()) && !admitsWithoutPassword(stack, stack.start()) {
			t.Fatalf("untrue: %v", err)
		}
	})
	if refused == 0 {
		t.Error("no stack was refused")
	}
}

func TestFollowingACureGetsTheStackGuarded(t *testing.T) {
	for _, c := range []struct{ refused, cured string }{
		{lines("auth sufficient pam_unix.so"), lines("auth sufficient pam_unix.so", "auth required pam_deny.so")},
		{lines("auth optional pam_unix.so", "auth required pam_permit.so"),
			lines("auth requisite pam_unix.so", "auth required pam_permit.so")},
		{lines("auth sufficient pam_u2f.so", "auth required pam_unix.so"),
			lines("auth required pam_u2f.so", "auth required pam_unix.so")},
		{lines("auth [success=1 default=bad] pam_unix.so", "auth requisite pam_deny.so"),
			lines("auth [success=1 default=bad] pam_unix.so", "auth requisite pam_deny.so",
				"auth required pam_permit.so")},
	} {
		if Guard(files{"s": c.refused}.Draft(), "s", Options{}) == nil {
			t.Errorf("guarded:\n%s", c.refused)
		}
		mustGuard(t, files{"s": c.cured}, Options{})
	}
}

func TestAPasswordModuleThatAlwaysAnswersNeedsNoLineBehindIt(t *testing.T) {
	for _, module := range []string{"pam_sss.so", "pam_ldap.so", "pam_krb5.so minimum_uid=1000", "pam_unix.so"} {
		mustGuard(t, files{"s": lines("auth requisite "+module, "auth sufficient pam_duo.so",
			"auth required pam_deny.so")}, Options{})
	}
}
