package dataset

import (
	"slices"
	"strings"
	"testing"
)

func TestTheHeaderSpellsThePassword(t *testing.T) {
	for header, want := range map[string]string{
		"H.period,DD.period.five,H.five,DD.five.Shift.r,H.Shift.r,DD.Shift.r.Return,H.Return": ".5R",
		"H.a,DD.a.a,H.a.1,DD.a.space,H.space,DD.space.Shift.one,H.Shift.one":                  "aa !",
		"DD.Shift.a.7,DD.7.é,DD.é.k1,DD.k1.Enter":                                             "A7é\uFFFD",
	} {
		row := strings.Repeat(",0.1", strings.Count(header, ",")+1)
		file := "subject,Session Index," + header + "\na,1" + row + "\na,3" + row + "\na,1" + row
		subjects, err := read(strings.NewReader(file), MaxBytes)
		if err != nil || subjects[0].Password != want || !slices.Equal(subjects[0].Breaks, []int{2}) {
			t.Errorf("%s: got %+v, %v", header, subjects, err)
		}
	}
}
