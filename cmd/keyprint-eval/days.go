package main

import (
	"fmt"
	"slices"

	"keyprint/cmd/keyprint-eval/command"
	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/eval/detector"
	"keyprint/eval/plot"
	"keyprint/scorer"
)

func (e *evaluation) checkDaysFlags() error {
	for _, name := range e.Thieves {
		if !slices.Contains(eval.Thieves, eval.Thief(name)) {
			return usagef("no thief is called %q: choose from %s", name, command.Thieves)
		}
	}
	if e.Plot != "" {
		if err := checkPlotPath(e.Plot); err != nil {
			return err
		}
	}
	return checkSignal(e.ThiefSignal)
}

func (e *evaluation) days(paths []string, files [][]dataset.Subject) error {
	if scorer.Signal(e.ThiefSignal) == scorer.Full && scorer.Signal(e.Signal) != scorer.Full {
		return usagef("--thief-signal full needs the full signal: leave it out")
	}
	options := eval.DaysOptions{
		PressOnlyThieves: scorer.Signal(e.ThiefSignal) == scorer.Press,
		Strictness:       scorer.Strictness(e.Strictness), Seed: e.Seed, Progress: e.progress.of("days"),
	}
	for _, name := range e.Thieves {
		options.Thieves = append(options.Thieves, eval.Thief(name))
	}
	result, err := eval.Days(files, options)
	if err != nil {
		return err
	}
	e.noteLeftOut(paths, files, eval.IsOwner, "too few sessions to be owners, and can only be thieves")
	if e.Plot != "" {
		title := fmt.Sprintf("One login a day: %d owners, %s signal", result.Subjects, e.Signal)
		if err := plot.Days(e.Plot, title, result.DaysRates); err != nil {
			return err
		}
	}
	if !e.PerSubject {
		result.PerSubject = nil
	}
	if e.JSON {
		return printJSON(struct {
			heading
			Detector string `json:"detector"`
			eval.DaysResult
		}{e.heading(), detector.Default, result})
	}
	return e.printDays(paths, result)
}

func (e *evaluation) printDays(paths []string, r eval.DaysResult) error {
	detail := fmt.Sprintf("%d owners", r.Subjects)
	if scorer.Signal(e.ThiefSignal) == scorer.Press {
		detail += ", thieves without releases"
	}
	t := e.newTable(detail)
	t.section("", "owner", "share")
	t.row("first try refused", rateCells(r.FRR)...)
	t.row("needs the fallback", rateCells(r.Lockout)...)
	t.row("... at the first login", rateCells(r.LockoutFirst)...)
	t.section("", "owner's cost", "for each login")
	t.row("retypes", fmt.Sprintf("%.2f", r.Retypes))
	t.row("seconds", fmt.Sprintf("%.2f", r.Seconds))
	t.section("", "thief at her place", "break-in")
	columns := []string{"fallback"}
	var ran []eval.Thief
	for _, thief := range eval.Thieves {
		if rate, ok := r.Breakin(thief); ok {
			t.row(string(thief), rateCells(rate)...)
			ran, columns = append(ran, thief), append(columns, string(thief))
		}
	}
	t.row("any of them, elsewhere", rateCells(r.Unfamiliar)...)
	if len(r.PerSubject) > 0 {
		t.section("", "subject", columns...)
	}
	for _, o := range r.PerSubject {
		cells := rateCells(o.Lockout)
		for _, thief := range ran {
			if rate, ok := o.Breakin(thief); ok {
				cells = append(cells, rateCells(rate)...)
			} else {
				cells = append(cells, "-")
			}
		}
		t.row(subjectName(paths, o.File-1, o.Subject), cells...)
	}
	return t.Flush()
}
