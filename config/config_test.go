package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"keyprint/account"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "mode = \"audit\"\nstrictness = -1.0\nbudget = 4\nrequire_releases = [\"login\"]\n" +
		"new_places = 'score'\nlongest_grace = '30m'\n"
	want := Config{
		Mode: Audit, Strictness: -1, Budget: 4, RequireReleases: []string{"login"},
		NewPlaces: Score, LongestGrace: 30 * time.Minute,
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"capitals":     strings.NewReplacer("mode", "Mode", "audit", "AUDIT", "30m", "30 M").Replace(clean),
		"whole number": strings.Replace(clean, "-1.0", "-1", 1),
		"blank lines":  "# a title\n\n" + strings.ReplaceAll(clean, "\n", "  # why\n\n"),
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndWhatIsAllowed(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"\nbudgit = 3", `line 2: unknown key "budgit"; the keys are mode, strictness, budget, require_releases`},
		{"budget = 3\n\n[users.alice]\nmode = 1", `line 3: unknown key "users"`},
		{"\na.b = 1", `line 2: unknown key "a"`},
		{"\n[[a]]\nb = 1", `line 2: unknown key "a"`},
		{"\nmode = 'off'", `line 2: mode must be "enforce" or "audit"`},
		{"\nmode = audit", `mode must be "enforce" or "audit"`},
		{"\nmode.x = 'audit'", `line 2: mode must be`},
		{"mode = 'audit'\nMODE = 'enforce'", "line 2: mode is set twice"},
		{"budget = 0", "line 1: budget must be a whole number from 1 to 5"},
		{"budget = 6", "line 1: budget must be"},
		{"budget = '3'", "line 1: budget must be"},
		{"budget = 2.5", "line 1: budget must be"},
		{"new_places = 'ask'", `line 1: new_places must be "fallback" or "score"`},
		{"longest_grace = 30", "line 1: longest_grace must be a time"},
		{"longest_grace = '25h'", "line 1: longest_grace must be a time"},
		{"longest_grace = '-1m'", "line 1: longest_grace must be a time"},
		{"strictness = nan", "line 1: strictness must be a number from -1"},
		{"strictness = 0,5", "line 1: "},
		{"require_releases = 'login'", "line 1: require_releases must be a list"},
		{"require_releases = ['login, su']", "line 1: require_releases must be a list"},
		{"\n" + strings.Repeat("a.", 30000) + "b = 1", "line 2: more than 64 brackets and dots"},
		{"a = " + strings.Repeat("{\na = ", 9000), "more than 64 brackets and dots"},
	} {
		if _, err := Parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestTheExampleShowsEveryDefault(t *testing.T) {
	example, err := os.ReadFile("config.toml")
	if err != nil {
		t.Fatal(err)
	}
	commented := regexp.MustCompile(`(?m)^#(\w+ = )`)
	if n := len(commented.FindAll(example, -1)); n != len(settings) {
		t.Errorf("the example shows %d of %d keys", n, len(settings))
	}
	want := Default()
	want.RequireReleases, want.AuditServices = []string{}, []string{}
	got, err := Parse(commented.ReplaceAllString(string(example), "$1"))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyAnAbsentFileMeansDefaults(t *testing.T) {
	for want, prepare := range map[string]func(path string) error{
		"":                   func(string) error { return nil },
		"no such file":       func(path string) error { return os.Symlink("gone", path) },
		"not a regular file": func(path string) error { return os.Mkdir(path, 0o700) },
		"limit of 64 KiB":    func(path string) error { return os.WriteFile(path, make([]byte, maxSize+1), 0o600) },
		"written by others": func(path string) error {
			// If the write fails, so does Chmod.
			_ = os.WriteFile(path, nil, 0o600)
			return os.Chmod(path, 0o666)
		},
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := prepare(path); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("mode = \"audit\"\nstrictness = 0.5\nbudget = 4\nrequire_releases = [\"login\"]\n")
	f.Add("[a.b]\nc = {d = [1]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Errorf("no line in %q", err)
			}
		} else if c.Budget < 1 || c.Budget > account.MaxBudget || !(c.Strictness >= -1 && c.Strictness <= 1) ||
			c.Mode != Enforce && c.Mode != Audit {
			t.Errorf("accepted %+v", c)
		}
	})
}
