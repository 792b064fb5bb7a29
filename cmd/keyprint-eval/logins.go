package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/eval/detector"
	"keyprint/scorer"
)

// loginsRow is one detector's results in whichever protocol of logins was run.
type loginsRow struct {
	Detector string `json:"detector"`
	*eval.LoginsResult
	Forgers []eval.ForgerResult `json:"forgers,omitempty"`
	Growth  []eval.GrowthResult `json:"growth,omitempty"`
}

func (e *evaluation) checkLoginFlags(detectors []detector.Detector, given func(flag string) bool) error {
	switch {
	case e.Samples < scorer.MinTypings:
		return usagef("--samples must be %d or more", scorer.MinTypings)
	case e.Budget < 1 || e.Budget > 5:
		return usagef("--budget must be from 1 to 5, the typings that a login has")
	case !(math.Abs(e.Strictness) <= 1):
		return usagef("--strictness must be from -1 to 1")
	case given("strictness") && !hasDetector(detectors, detector.Default):
		return usagef("--strictness moves only the threshold of weighted: leave it out, or choose that detector")
	}
	return nil
}

func (e *evaluation) loginOptions() eval.LoginOptions {
	options := eval.LoginOptions{Enrol: e.Samples, Budget: e.Budget, Strictness: scorer.Strictness(e.Strictness)}
	if e.Protocol == "growth" {
		options.Enrol = eval.LargestEnrolment
	}
	return options
}

func (e *evaluation) logins(subjects []dataset.Subject, detectors []detector.Detector) error {
	var rows []loginsRow
	for _, d := range detectors {
		row, err := e.loginsOf(subjects, d)
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	e.noteLeftOut(nil, [][]dataset.Subject{subjects}, e.loginOptions().Admits, "too few typings, and are left out")
	if e.JSON {
		return printJSON(struct {
			heading
			loginsRow
			Detectors []loginsRow `json:"detectors,omitempty"`
		}{e.heading(), rows[0], several(rows)})
	}
	return e.printLogins(rows)
}

func (e *evaluation) loginsOf(subjects []dataset.Subject, d detector.Detector) (row loginsRow, err error) {
	options := e.loginOptions()
	options.Progress = e.progress.of(d.Name)
	if d.Name != detector.Default {
		options.Fixed = eval.FixedAtEnrolment(d.Train)
	}
	row.Detector = d.Name
	switch e.Protocol {
	case "forgers":
		row.Forgers, err = eval.Forgers(subjects, options)
	case "growth":
		row.Growth, err = eval.Growth(subjects, options)
	default:
		row.LoginsResult = new(eval.LoginsResult)
		*row.LoginsResult, err = eval.Logins(subjects, options)
		if !e.PerSubject {
			row.PerSubject = nil
		}
	}
	return row, err
}

// loginSection starts a block of loginCells. Its heading takes two lines, to fit the screen.
func (t table) loginSection(title, first string) {
	t.section(title, "", "", "FAR", "FAR", "needs", "break-in", "break-in")
	t.row(first, "FRR", "cold", "practised", "fallback", "cold", "practised")
}

func loginCells(r eval.LoginRates) []string {
	return rateCells(r.FRR, r.FARCold, r.FARPractised, r.Lockout, r.BreakinCold, r.BreakinPractised)
}

func (e *evaluation) printLogins(rows []loginsRow) error {
	detail := fmt.Sprintf("budget of %d", e.Budget)
	if rows[0].LoginsResult != nil {
		detail = fmt.Sprintf("%d subjects, %s", rows[0].Subjects, detail)
	}
	t := e.newTable(detail)
	if rows[0].LoginsResult != nil {
		t.loginSection("", "detector")
		for _, r := range rows {
			t.row(r.Detector, loginCells(r.LoginRates)...)
		}
	}
	for _, r := range rows {
		switch {
		case r.Forgers != nil:
			t.section(r.Detector, "forger", "FAR", "break-in")
			for _, f := range r.Forgers {
				t.row(string(f.Forger), rateCells(f.FAR, f.Breakin)...)
			}
		case r.Growth != nil:
			t.loginSection(r.Detector, "enrolled on")
			for _, g := range r.Growth {
				t.row(strconv.Itoa(g.Enrol), loginCells(g.LoginRates)...)
			}
		case e.PerSubject:
			t.loginSection(r.Detector, "subject")
			for _, s := range r.PerSubject {
				t.row(s.Subject, loginCells(s.LoginRates)...)
			}
		}
	}
	if slices.ContainsFunc(rows, func(r loginsRow) bool { return r.Detector != detector.Default }) {
		fmt.Fprintln(t, "\nOnly weighted learns from logins. Other detectors are fixed at enrolment, and")
		fmt.Fprintln(t, "judge each try alone.")
	}
	return t.Flush()
}
