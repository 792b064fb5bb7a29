package main

import (
	"os/exec"
	"strings"
	"testing"

	"keyprint/capture/screen"
)

func TestHelpFitsTheScreen(t *testing.T) {
	for _, cmd := range root.Commands() {
		help, err := exec.Command("keyprint", cmd.Name(), "--help").Output()
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(help), "\n") {
			if len(line) > screen.Width {
				t.Errorf("%s: too wide: %s", cmd.Name(), line)
			}
		}
	}
}

func TestWrongUsageExitsWith2(t *testing.T) {
	for _, line := range []string{
		"bogus", "help bogus", "completion", "completion bogus", "status --bogus", "unlock", "unlock a b", "import",
		"remove", "remove --group --orphans a",
		"enroll", "enroll --passive --audit a", "enroll --passive --samples 9 a",
		"enable", "enable sudo --waive", "disable", "disable --all sudo", "confirm now", "eval",
		"revoke a", "revoke --codes", "rename a", "forget", "forget a b c", "clear", "metrics a", "log --since -1d",
		"report --since 0", "me a", "me --forget a b", "me --grace soon", "me --grace 1h --codes",
		"enroll --required a", "enroll --passive --required a", "enroll --invite --within 0 a",
		"fleet", "fleet bogus", "fleet add", "fleet join", "fleet init a b", "fleet sync --every 0s",
	} {
		cmd := exec.Command("keyprint", strings.Fields(line)...)
		out, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.ExitCode(); status != 2 || !strings.Contains(string(out), "--help") {
			t.Errorf("keyprint %s: status %d:\n%s", line, status, out)
		}
	}
}
