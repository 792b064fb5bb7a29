package pamstack

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keyprint/install/draft"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// These properties run whole walks on drawn results, and so share nothing with
// the search that Check does.

var controls = []string{
	"required", "required", "requisite", "sufficient", "optional", "[success=1 default=ignore]",
	"[success=ok default=1]", "[success=2 default=bad]", "[default=die]", "[success=done ignore=ignore default=die]",
	"[success=ok default=reset]",
}

// drawFiles draws the service "s" and a file that it may include. Each line has a number of its own.
func drawFiles(t *rapid.T, modules ...string) files {
	n := 0
	line := func(t *rapid.T) string {
		n++
		return fmt.Sprintf("auth %s pam_%s #%d", rapid.SampledFrom(controls).Draw(t, "control"),
			rapid.SampledFrom(modules).Draw(t, "module"), n)
	}
	some := func(most int) []string { return rapid.SliceOfN(rapid.Custom(line), 0, most).Draw(t, "lines") }
	core := rapid.SampledFrom([][]string{
		{"auth required pam_unix.so"},
		{"auth sufficient pam_unix.so", "auth required pam_deny.so"},
		{"auth [success=1 default=ignore] pam_unix.so", "auth requisite pam_deny.so", "auth required pam_permit.so"},
	}).Draw(t, "core")
	shared := slices.Concat(some(2), core, some(1))
	way := rapid.SampledFrom([][]string{{"@include shared"}, {"auth include shared"}, {"auth substack shared"},
		shared}).Draw(t, "way")
	return files{"s": lines(slices.Concat(some(2), way, some(2))...), "shared": lines(shared...)}
}

// world gives each site's line one result, the same in every stack.
type world struct {
	t       *rapid.T
	results map[string]Code
}

// trace is a walk as the person logging in could tell it.
type trace struct {
	result Code
	ran    []Line
}

func (w world) walk(d *draft.Draft, keyprintSays func(Line) Code) trace {
	stack, err := Load(d, "s", "auth")
	if err != nil {
		w.t.Fatal(err)
	}
	var tr trace
	tr.result = stack.Walk(func(s StackedLine) Code {
		tr.ran = append(tr.ran, s.Line)
		if s.role() == keyprint {
			return keyprintSays(s.Line)
		}
		return w.result(s.Line)
	}).Result
	return tr
}

func (w world) result(l Line) Code {
	if fixed, ok := map[string]Code{"permit": Success, "deny": AuthErr}[l.name()]; ok {
		return fixed
	}
	key := l.Text + l.Comment
	if _, drawn := w.results[key]; !drawn {
		codes := []Code{Success, Success, Success, AuthErr, AuthinfoUnavail, Ignore}
		if !l.canIgnore(true) {
			codes = codes[:5]
		}
		w.results[key] = rapid.SampledFrom(codes).Draw(w.t, key)
	}
	return w.results[key]
}

func (tr trace) loud() (texts []string) {
	for _, l := range tr.ran {
		if l.role() != quiet && l.role() != keyprint {
			texts = append(texts, l.Text)
		}
	}
	return texts
}

func (tr trace) index(match func(Line) bool) int { return slices.IndexFunc(tr.ran, match) }

func (tr trace) reached(mode string) bool {
	return tr.index(func(l Line) bool { return l.is(mode) }) >= 0
}

func unenrolled(Line) Code { return Ignore }

func TestGuardedStacksKeepTheInvariants(t *testing.T) {
	guarded := 0
	rapid.Check(t, func(t *rapid.T) {
		f := drawFiles(t, "sss.so", "u2f.so", "rootok.so", "faillock.so preauth", "env.so", "deny.so")
		o := rapid.SampledFrom([]Options{{}, oath}).Draw(t, "options")
		// sshd has lines of its own; "s" then leads to it.
		service := rapid.SampledFrom([]string{"s", "sshd"}).Draw(t, "service")
		f = f.With(files{"s": "auth include sshd\n"}).With(files{service: f["s"]})
		d := f.Draft()
		if Guard(d, service, o) != nil {
			return
		}
		guarded++
		for range 30 {
			checkInvariants(world{t, map[string]Code{}}, f.Draft(), d, o)
		}
		if c, _ := d.Read(Dir + "/shared"); c.Text != f["shared"] {
			t.Fatal("the shared file was edited")
		}
		if err := UnguardAll(d); err != nil || len(d.Changes()) > 0 {
			t.Fatalf("left behind: %v, %v", d.Changes(), err)
		}
	})
	if guarded == 0 {
		t.Error("no stack was guarded")
	}
}

func checkInvariants(w world, plain, guarded *draft.Draft, o Options) {
	before, stranger := w.walk(plain, unenrolled), w.walk(guarded, unenrolled)
	if before.result != stranger.result || !slices.Equal(before.loud(), stranger.loud()) {
		w.t.Fatalf("an unenrolled user got %s after %q, not %s after %q", stranger.result, stranger.loud(),
			before.result, before.loud())
	}
	verdict := rapid.SampledFrom([]Code{Success, AuthErr, AuthinfoUnavail}).Draw(w.t, "verdict")
	aborted := false
	after := w.walk(guarded, func(l Line) Code {
		aborted = aborted || l.has("abort")
		switch {
		case l.has("verify") && aborted, l.has("deny"):
			return AuthErr
		case l.has("verify"):
			return verdict
		case l.has("confirm"):
			return Success
		}
		return Ignore
	})
	asked := after.index(func(l Line) bool { return l.role() == password })
	captured := after.index(func(l Line) bool { return l.is("capture") })
	rightPassword := after.index(func(l Line) bool { return l.role() == password && w.result(l) == Success }) >= 0
	recovered := after.index(func(l Line) bool { return l.name() == "oath" && w.result(l) == Success }) >= 0
	for broken, rule := range map[string]bool{
		"a failure became a success":                     after.result == Success && before.result != Success,
		"the password came before capture":               asked >= 0 && (captured < 0 || captured > asked),
		"capture ran for a login that needs no password": before.result == Success && asked < 0 && captured >= 0,
		"verify was got round": after.result == Success && asked >= 0 &&
			(!after.reached("verify") || verdict != Success && !recovered),
		"verify ran in a failed stack": after.reached("verify") && !aborted &&
			(before.result != Success || !rightPassword),
		"confirm ran without the fallback": after.reached("confirm") != recovered,
		"the owner was kept out": before.result == Success &&
			(verdict == Success || recovered) && after.result != Success,
		"the fallback was not offered": before.result == Success && asked >= 0 &&
			verdict == AuthinfoUnavail && o.Fallback != "" &&
			after.index(func(l Line) bool { return l.name() == "oath" }) < 0,
	} {
		if rule {
			w.t.Fatalf("%s: %v", broken, guarded.Changes())
		}
	}
}

func TestUnguardLeavesWhatTheUnenrolledMet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFiles(t, "u2f.so", "env.so", "keyprint.so verify")
		for name, text := range f {
			// A line that fails the unenrolled has no behaviour worth keeping.
			for _, control := range []string{"[success=2 default=bad]", "[default=die]", "[success=ok default=reset]"} {
				text = strings.ReplaceAll(text, control+" pam_keyprint", "[ignore=2 default=die] pam_keyprint")
			}
			// Nor has a jump past the end.
			f[name] = text + lines("auth optional pam_group.so 1", "auth optional pam_group.so 2")
		}
		d := f.Draft()
		if err := UnguardAll(d); err != nil {
			t.Fatal(err)
		}
		for range 20 {
			w := world{t, map[string]Code{}}
			before, after := w.walk(f.Draft(), unenrolled), w.walk(d, unenrolled)
			if before.result != after.result || !slices.Equal(before.loud(), after.loud()) || after.reached("verify") {
				t.Fatalf("%s became %s: %v", before.result, after.result, d.Changes())
			}
		}
	})
}

func TestUnguardAdmitsAsBeforeAfterALaterEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawFiles(t, "sss.so", "u2f.so", "rootok.so", "env.so", "deny.so").Draft()
		// With no fallback module, since a line inside verify's jump breaks the stack by itself.
		if Guard(d, "s", Options{}) != nil {
			return
		}
		c, _ := d.Read(Dir + "/s")
		text := strings.Split(c.Text, "\n")
		control := rapid.SampledFrom([]string{"required", "requisite", "sufficient",
			"[success=1 default=ignore]"}).Draw(t, "control")
		text = slices.Insert(text, rapid.IntRange(0, len(text)-1).Draw(t, "place"), "auth "+control+" pam_duo.so")
		if err := d.Set(Dir+"/s", draft.Text(strings.Join(text, "\n"))); err != nil {
			t.Fatal(err)
		}
		edited := d.Clone()
		if err := UnguardAll(d); err != nil {
			t.Fatal(err)
		}
		for range 30 {
			w := world{t, map[string]Code{}}
			before, after := w.walk(edited, unenrolled), w.walk(d, unenrolled)
			if before.result.passed() != after.result.passed() {
				t.Fatalf("%s became %s:\n%s\n%v", before.result, after.result, strings.Join(text, "\n"), d.Changes())
			}
		}
	})
}
