package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"keyprint/cmd/keyprint-eval/command"
	"keyprint/eval"
	"keyprint/eval/detector"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"keyprint": main}) }

func TestEval(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			file := typists("ann", "bob", "\x1b[2J<b>")
			return os.WriteFile(filepath.Join(env.WorkDir, "typists.csv"), []byte(file), 0o600)
		},
	})
}

func TestHelpListsEveryChoice(t *testing.T) {
	var detectors, thieves []string
	for _, d := range detector.All(0) {
		detectors = append(detectors, d.Name)
	}
	for _, thief := range eval.Thieves {
		thieves = append(thieves, string(thief))
	}
	if strings.Join(detectors, ", ") != command.Detectors || strings.Join(thieves, ", ") != command.Thieves {
		t.Errorf("package command must list the detectors %q and the thieves %q", detectors, thieves)
	}
}

// typists returns 60 typings of six keys by each name, ten to a session, steady and far apart.
func typists(names ...string) string {
	rng := rand.New(rand.NewPCG(1, 1))
	var file strings.Builder
	file.WriteString("subject,sessionIndex,H.a,DD.a.b,H.b,DD.b.c,H.c,DD.c.d,H.d,DD.d.e,H.e,DD.e.f,H.f\n")
	for i, name := range names {
		for row := range 60 {
			fmt.Fprintf(&file, "%s,%d", name, row/10)
			for column := range 11 {
				usual := 0.05 * float64(1+(i+column/2)%3) * float64(1+2*(column%2))
				fmt.Fprintf(&file, ",%.4f", usual*(1+0.1*rng.Float64()))
			}
			file.WriteByte('\n')
		}
	}
	return file.String()
}
