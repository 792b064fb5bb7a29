package scorer

import (
	"slices"
	"testing"
	"time"
)

// sketch makes a typing from its intervals: '.' typed, '0' instant, '?' unknown, 'P' a long pause.
func sketch(intervals string) Typing {
	t := Typing{{Unknown, Unknown}}
	times := map[rune]time.Duration{'.': 150 * ms, '0': 40 * time.Microsecond, '?': Unknown, 'P': 6 * time.Minute}
	for _, c := range intervals {
		t = append(t, Key{times[c], Unknown})
	}
	return t
}

func TestUsable(t *testing.T) {
	for intervals, want := range map[string]bool{
		"":           false,
		".":          true,
		"?":          false,
		"..........": true,
		"...P......": true,
		"..0...0...": true,
		"...???....": true,
		"..????....": false,
		".??":        false,
		"000000000.": false,
		"0000......": false,
		".....0000.": false,
		"00....":     false,
		"0.0.0.0.0.": false,
	} {
		if got := sketch(intervals).Usable(); got != want {
			t.Errorf("%q: usable is %v, want %v", intervals, got, want)
		}
	}
	if Typing(nil).Usable() || newTypist(1, MaxKeys+2).usual.Usable() || !newTypist(1, MaxKeys+1).usual.Usable() {
		t.Error("want nil and one key too many unusable, and the longest password usable")
	}
}

func TestSignalNeedsHalfOfTheHolds(t *testing.T) {
	typing := newTypist(1, 10).usual
	for lost := range typing {
		if got := typing.Signal(); (got == Full) != (lost <= 5) {
			t.Errorf("with %d of 10 holds lost the signal is %s", lost, got)
		}
		typing[lost].Hold = Unknown
	}
	if Typing(nil).Signal() != Press {
		t.Error("nil has holds")
	}
}

func TestMeanSkipsUnknownTimesAndCutsPauses(t *testing.T) {
	got := Mean([]Typing{{{Unknown, 80 * ms}, {200 * ms, Unknown}}, {{Unknown, Unknown}, {time.Hour, Unknown}}})
	if want := (Typing{{Unknown, 80 * ms}, {600 * ms, Unknown}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
