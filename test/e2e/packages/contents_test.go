//go:build slow

package packages

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// staged returns a path in the tree that the .deb was made from.
func staged(t *testing.T, pattern string) string {
	t.Helper()
	return artefact(t, "build/packages/deb/root/"+pattern)
}

func wantAll(t *testing.T, what, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, text)
		}
	}
}

func TestGlibc(t *testing.T) {
	t.Parallel()
	const newestMinor = 34
	for _, pattern := range []string{"usr/bin/keyprint", "usr/lib/*/security/pam_keyprint.so"} {
		symbols, err := open(t, pattern).ImportedSymbols()
		if err != nil {
			t.Fatal(err)
		}
		fromGlibc := 0
		for _, symbol := range symbols {
			if !strings.HasPrefix(symbol.Version, "GLIBC_") {
				continue
			}
			fromGlibc++
			var minor int
			if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err != nil || minor > newestMinor {
				t.Errorf("%s needs %s@%s, which glibc 2.%d lacks", pattern, symbol.Name, symbol.Version, newestMinor)
			}
		}
		if fromGlibc == 0 {
			t.Errorf("%s has no glibc symbols to check", pattern)
		}
	}
	static := []string{
		"usr/bin/keyprint-ssh", "usr/libexec/keyprint/keyprint-worker", "usr/libexec/keyprint/keyprint-fleet",
	}
	if runtime.GOARCH == "amd64" {
		static = append(static, "usr/libexec/keyprint/keyprint-worker32")
	}
	for _, pattern := range static {
		if libraries, err := open(t, pattern).ImportedLibraries(); err != nil || len(libraries) > 0 {
			t.Errorf("%s is not static: it needs %q (%v)", pattern, libraries, err)
		}
	}
}

func open(t *testing.T, pattern string) *elf.File {
	t.Helper()
	file, err := elf.Open(staged(t, pattern))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func TestManPages(t *testing.T) {
	t.Parallel()
	page := func(name string) string {
		return sh(t, `mandoc -T ascii -O width=200 -W warning,stop "$1" >"$2/page"; sed 's/.\x08//g' "$2/page"`,
			staged(t, "usr/share/man/man?/"+name+".gz"), t.TempDir())
	}
	wantAll(t, "keyprint(8)", page("keyprint.8"), "keyprint enroll", "--samples", "keyprint enable", "--revert-after")
	wantAll(t, "keyprint-ssh(1)", page("keyprint-ssh.1"), "SSH_ASKPASS")
	wantAll(t, "pam_keyprint(8)", page("pam_keyprint.8"), "fallback=pam")

	// The config's page shows every key with the default that the shipped file shows.
	defaults := sh(t, `sed -n 's/^#\([a-z_]* = \)/\1/p' "$1" | grep .`, staged(t, "etc/keyprint/config.toml"))
	wantAll(t, "keyprint-config(5)", page("keyprint-config.5"), strings.Split(defaults, "\n")...)
}

func TestCompletions(t *testing.T) {
	t.Parallel()
	out := sh(t, `PATH=$1/bin:$PATH HOME=$2; cd "$1/share"
		bash -n bash-completion/completions/keyprint
		zsh -n zsh/vendor-completions/_keyprint
		fish --no-config -c 'source fish/vendor_completions.d/keyprint.fish; complete -C "keyprint en"'`,
		staged(t, "usr"), t.TempDir())
	wantAll(t, "fish's completion", out, "enable", "enroll")
}

func TestThirdPartyLicences(t *testing.T) {
	t.Parallel()
	text := sh(t, `cat "$1"`, staged(t, "usr/share/doc/keyprint/third-party-licences"))
	modules := strings.Split(text, "\n======== ")[1:]
	for _, module := range modules {
		if name, terms, _ := strings.Cut(module, "\n"); strings.TrimSpace(terms) == "" {
			t.Errorf("no licence was found for %s", name)
		}
	}
	wantAll(t, "the notices", text, "======== Go go1.")
	programs := sh(t, `find "$1/bin" "$1/libexec" -type f`, staged(t, "usr"))
	for program := range strings.FieldsSeq(programs) {
		info, err := buildinfo.ReadFile(program)
		if err != nil {
			t.Fatal(err)
		}
		for _, module := range info.Deps {
			if !strings.Contains(text, "======== "+module.Path+" "+module.Version+" ") {
				t.Errorf("%s holds %s, whose licence is missing", program, module.Path)
			}
		}
	}
}
