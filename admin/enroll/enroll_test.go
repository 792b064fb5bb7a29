package enroll

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/capture"
	"keyprint/scorer"
	"keyprint/scorer/typist"
)

const password = "correct-horse7"

// script is a keyboard that types its entries and then Ctrl-D.
type script struct {
	strings.Builder
	entries []capture.Entry
}

func (s *script) Ask(_ context.Context, prompt string) (entry capture.Entry, err error) {
	s.WriteString(prompt + "\n")
	if len(s.entries) == 0 {
		return entry, capture.ErrEOF
	}
	entry, s.entries = s.entries[0], s.entries[1:]
	return entry, nil
}

func collect(samples int, entries ...capture.Entry) (Session, string, error) {
	keyboard := &script{entries: entries}
	s := Session{Person: Seated{keyboard}, Samples: samples, Check: func(typed []byte) error {
		if !strings.HasPrefix(password, string(typed)) {
			return ErrWrongPassword
		}
		return nil
	}}
	err := s.Collect()
	return s, keyboard.String(), err
}

func entry(text string, typing scorer.Typing) capture.Entry {
	return capture.Entry{Password: []byte(text), Typing: typing}
}

func TestOnlyCleanTypingsOfThePasswordAreKept(t *testing.T) {
	owner := typist.New(1, password)
	clean, stumble := owner.Take(10), owner.Usual()
	for i := 1; i < len(stumble); i += 2 {
		stumble[i].Interval += 2 * time.Second
	}
	entries := []capture.Entry{entry("wrong", owner.Next())}
	for _, typing := range clean[:9] {
		entries = append(entries, entry(password, typing))
	}
	entries = append(entries,
		entry(password, stumble), entry("typo", owner.Next()), entry(password, nil), entry(password, clean[9]))
	s, screen, err := collect(10, entries...)
	if err != nil || !slices.EqualFunc(s.Typings, clean, slices.Equal) {
		t.Errorf("%v; kept %d typings:\n%s", err, len(s.Typings), screen)
	}
	for _, want := range []string{
		"not the account's password", "stumbled", "not the same password", "could not be timed", "10/10", "% steady",
	} {
		if !strings.Contains(screen, want) {
			t.Errorf("no %q in:\n%s", want, screen)
		}
	}
}

func TestEnrolmentGivesUp(t *testing.T) {
	for want, e := range map[string]capture.Entry{
		ErrWrongPassword.Error(): entry("wrong", nil),
		"of no use":              entry(password, nil),
		"limit of 128 keys":      entry(strings.Repeat("é", 129), nil),
	} {
		_, _, err := collect(20, slices.Repeat([]capture.Entry{e}, 100)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAShortPasswordGetsAdvice(t *testing.T) {
	_, screen, err := collect(20, entry(password[:5], nil))
	if !errors.Is(err, capture.ErrEOF) || !strings.Contains(screen, "too little rhythm") {
		t.Errorf("%v:\n%s", err, screen)
	}
}

func TestChart(t *testing.T) {
	got := Chart([]scorer.KeyDeviation{
		{Interval: math.NaN(), Hold: 1}, {Interval: -9, Hold: 0}, {Interval: 2, Hold: math.Inf(1)},
	}, scorer.Full)
	want := `              time to reach it                time held
  key         early | late                 short | long
    1               .                            |===
    2  <============|                            |
Enter               |======                      |============>
`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}
