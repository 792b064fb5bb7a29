package host

import (
	"testing"
	"time"
)

func TestParseSSHDTime(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "30": 30 * time.Second, `"45S"`: 45 * time.Second, "1m30": 90 * time.Second,
		"1h30M": 90 * time.Minute, "1w1d": 8 * 24 * time.Hour,
	} {
		if got := parseSSHDTime(text); got != want {
			t.Errorf("%s gave %v, want %v", text, got, want)
		}
	}
}
