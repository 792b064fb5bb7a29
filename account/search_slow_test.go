//go:build slow

package account

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sabotages each break one rule, by a small change of the source.
var sabotages = []struct{ name, file, sound, broken, search, rule string }{
	{
		"an import lifts a lock", "import.go", "f := &s.facts\n", "f := &s.facts\nf.Locks = nil\n",
		"identity", "only unlock lifts a lock",
	},
	{
		"audit learns a new password", "rhythm.go", " && !needsProof", " && (true || needsProof)",
		"passwords_and_audit", "only proof teaches",
	},
	{
		"a pass forgives every login", "admit.go", "return r.Login != s.login.id", "return false",
		"budget", "no refusal is lost",
	},
	{
		"a new place is scored", "try.go", "case !s.scoredHere():", "case false:",
		"places", "a rhythm is scored only at a familiar place",
	},
	{
		"a used step of the app is not noted", "fallback.go",
		"app.TimeStep, app.ClockOff = p.App.TimeStep,", "app.ClockOff =",
		"app", "only the present app's present code works, and only once",
	},
	{
		"a merge takes any sheet", "merge.go", "ours.Sheets[i].Common(theirs.Codes)", "theirs.Codes",
		"fallback", "merging an earlier state changes nothing",
	},
	{
		"a replay forgets what it took", "journal.go", "!slices.Contains(known, e.ID) &&", "",
		"app_in_outages", "replaying a journal twice changes nothing",
	},
	{
		"a grace covers a login", "grace.go", " && origin.Elevation", "",
		"grace", "a grace covers only her own sudo",
	},
	{
		"a directory that is down lets a member off", "invitation.go", "(!f.ByGroup || c.Unsure)", "!f.ByGroup",
		"required_groups", "a required member who has let the time pass is refused",
	},
	{
		"a waiting login outlives a rescue", "waiting.go", " || s.login.revoked != s.lastRevoked()", "",
		"fallback", "a login that root has overtaken changes nothing",
	},
	{
		"a login that was held up is scored", "try.go", "case s.mustProve() && s.late():", "case false:",
		"late_logins", "a guarded user's login ends ten minutes after its password",
	},
	{
		"a login that was held up is let off", "login.go", "s.letOffSince(b.Earlier)", "false",
		"held_up_logins", "a login that was held up is not let off",
	},
}

func TestTheSearchCatchesEachBrokenRule(t *testing.T) {
	for _, c := range sabotages {
		t.Run(c.name, func(t *testing.T) {
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			source, err := os.ReadFile(c.file)
			must(err)
			if strings.Count(string(source), c.sound) != 1 {
				t.Fatalf("%s no longer has %q just once", c.file, c.sound)
			}
			dir := t.TempDir()
			changed, overlay := filepath.Join(dir, c.file), filepath.Join(dir, "overlay.json")
			must(os.WriteFile(changed, []byte(strings.Replace(string(source), c.sound, c.broken, 1)), 0o600))
			text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{c.file: changed}})
			must(err)
			must(os.WriteFile(overlay, text, 0o600))
			run := "^TestNoReachableStateBreaksARule$/^" + c.search + "$"
			out, err := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", run, ".").CombinedOutput()
			if err == nil || !strings.Contains(string(out), "broken rule: "+c.rule) {
				t.Errorf("the search did not report %q:\n%s", c.rule, out)
			}
		})
	}
}
