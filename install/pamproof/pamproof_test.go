package pamproof

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keyprint/install/draft"
	"keyprint/install/pamstack"
	"keyprint/install/stacktest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// codes are all that a module can return, but for PAM_INCOMPLETE, which only suspends a stack.
var codes = rapid.OneOf(
	rapid.SampledFrom([]pamstack.Code{pamstack.Success, pamstack.Success, pamstack.Ignore, pamstack.AuthErr,
		pamstack.NewAuthtokReqd}),
	rapid.Map(rapid.Uint8Range(0, 30), func(n uint8) pamstack.Code { return pamstack.Code(n) }))

func pick(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }

func drawControl(t *rapid.T) string {
	if rapid.Bool().Draw(t, "keyword") {
		return pick(t, "required", "Requisite", "SUFFICIENT", "optional", "[sufficient]", "default=1")
	}
	pairs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return pick(t, "default", codes.Draw(t, "code").String()) + pick(t, "=", " = ") +
			pick(t, "ok", "done", "bad", "die", "ignore", "reset", "1", "2", "03")
	}), 1, 4).Draw(t, "pairs")
	return "[" + strings.Join(pairs, " ") + "]"
}

// drawFile writes a file of pam_debug lines in all of libpam's spellings, and returns its path.
func drawFile(t *rapid.T, dir string, nesting int) string {
	var text string
	for range rapid.IntRange(0, 5).Draw(t, "lines") {
		fields := []string{pick(t, "auth", "auth", "auth", "-auth", "AUTH", "session")}
		if nesting < 3 && rapid.IntRange(0, 3).Draw(t, "nest") == 0 {
			fields = append(fields, pick(t, "include", "substack", "SubStack"), drawFile(t, dir, nesting+1))
			_, debian := os.Stat("/etc/debian_version")
			if debian == nil && fields[1] == "include" && rapid.Bool().Draw(t, "@") {
				fields = []string{"@include", fields[2]}
			}
		} else {
			fields = append(fields, drawControl(t), "pam_debug.so",
				fmt.Sprintf(pick(t, "auth=%s", "[auth=%s]"), codes.Draw(t, "result")))
		}
		text += pick(t, "", " \t", "\n# a comment \\\n") +
			strings.Join(fields, pick(t, " ", "\t", " \\\n  ", "\\ \n")) + pick(t, "\n", " # why \\\n", "#\n")
	}
	file, err := os.CreateTemp(dir, "stack")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestModelAgreesWithLibpam(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "other"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	named := map[string]pamstack.Code{}
	for code := range pamstack.Code(31) {
		named["auth="+code.String()] = code
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			file := drawFile(t, dir, 0)
			stack, err := pamstack.Load(draft.New(os.DirFS("/")), file, "auth")
			if err != nil {
				t.Fatal(err)
			}
			var want []string
			walk := stack.Walk(func(s pamstack.StackedLine) pamstack.Code {
				want = append(want, s.Args[0])
				return named[s.Args[0]]
			})
			libpam, err := start(dir, filepath.Base(file))
			if err != nil {
				t.Fatal(err)
			}
			result, said := libpam.authenticate()
			if err := libpam.pam.End(); err != nil || result != walk.Result || !slices.Equal(said, want) {
				t.Fatalf("libpam: %s after %v; the model: %s after %v; %v", result, said, walk.Result, want, err)
			}
		}
	})
}

func TestProveNoticesAWrongModel(t *testing.T) {
	stack, err := pamstack.Load(stacktest.Files{"s": stacktest.Lines(
		"auth requisite pam_keyprint.so capture", "auth requisite pam_unix.so",
		"auth required pam_keyprint.so verify")}.Draft(), "s", "auth")
	if err != nil {
		t.Fatal(err)
	}
	if n, err := Prove(pamstack.Comparison{Before: stack[1:2], After: stack}); n < 4 || err != nil {
		t.Fatalf("%d runs, %v", n, err)
	}
	stack[1].ControlText = "sufficient" // libpam reads this, but the model does not.
	if _, err := Prove(pamstack.Comparison{Before: stack[1:2], After: stack}); err == nil {
		t.Error("the proof passed")
	}
}

func TestLocate(t *testing.T) {
	file, err := Locate("pam_permit.so")
	if err != nil || filepath.Base(file) != "pam_permit.so" {
		t.Fatalf("got %q, %v", file, err)
	}
	if again, err := Locate(file); again != file || err != nil {
		t.Errorf("by its path: %q, %v", again, err)
	}
	damaged := filepath.Join(t.TempDir(), "pam_damaged.so")
	if err := os.WriteFile(damaged, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, module := range []string{"pam_no_such_module.so", damaged, "libc.so.6"} {
		if file, err := Locate(module); err == nil {
			t.Errorf("%s was found at %s", module, file)
		}
	}
}
