package enroll

import (
	"strings"
	"testing"

	"keyprint/scorer"
	"keyprint/scorer/typist"
)

func TestOutlookIsTrueAtEveryLength(t *testing.T) {
	of := func(password string, typings []scorer.Typing) string {
		return Outlook(scorer.Train(typings).For(password).Quality())
	}
	for seed := range uint64(20) {
		got := of("k9Tz", typist.New(seed, "k9Tz").Take(20))
		if !strings.Contains(got, "weak") || !strings.Contains(got, "too short") {
			t.Errorf("four keys: %s", got)
		}
	}
	const long = "correct horse battery"
	got := of(long, typist.New(1, long).Take(20))
	if !strings.Contains(got, "strong") || !strings.Contains(got, "worst thief") {
		t.Errorf("a steady passphrase: %s", got)
	}
	got = Outlook(scorer.Quality{Signal: scorer.Press, ExpectedError: 1, WorstError: 1, Weakness: scorer.TooCommon})
	for line := range strings.Lines(got) {
		if len(line) > 81 || !strings.Contains(got, "too common") {
			t.Errorf("a common rhythm: %s", got)
		}
	}
}
