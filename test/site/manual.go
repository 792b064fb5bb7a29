package site

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"keyprint/test/rig"
)

var (
	nextHeading = regexp.MustCompile(`(?m)^##+ `)
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

// Procedure returns the blocks of shell commands under one heading of a page in
// docs/, so that a test can run exactly what the manual says.
func Procedure(t rig.T, page, heading string) (steps []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rig.Repo(t), "docs", page))
	check(t, err)
	_, rest, _ := strings.Cut(string(text), "# "+heading+"\n")
	for _, block := range shellBlock.FindAllStringSubmatch(nextHeading.Split(rest, 2)[0], -1) {
		steps = append(steps, block[1])
	}
	if len(steps) == 0 {
		t.Fatalf("site: %s has no commands under the heading %q", page, heading)
	}
	return steps
}
