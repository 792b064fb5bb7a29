package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"keyprint": main}) }

func TestEvalRunsItsOwnProgram(t *testing.T) {
	for program, want := range map[string]string{
		"bin/keyprint-eval":              "eval a.csv --json",
		"libexec/keyprint/keyprint-eval": "eval a.csv --json",
		"elsewhere/keyprint-eval":        "libexec/keyprint/keyprint-eval is missing",
	} {
		const script = `mkdir -p bin "$(dirname "$1")" && cp "$(command -v keyprint)" bin/ &&
			printf '#!/bin/sh\necho "$@"\n' > "$1" && chmod +x "$1" && bin/keyprint eval a.csv --json`
		cmd := exec.Command("sh", "-c", script, "sh", program)
		cmd.Dir = t.TempDir()
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("with %s: got %q, want %q", program, out, want)
		}
	}
}
