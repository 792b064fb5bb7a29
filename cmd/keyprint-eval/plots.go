package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"keyprint/capture/screen"
	"keyprint/eval"
	"keyprint/eval/plot"
)

type plotFile struct {
	path string
	draw func(path, title string, series []plot.Series) error
}

func (e *evaluation) plotFiles() []plotFile {
	return slices.DeleteFunc([]plotFile{{e.ROC, plot.ROC}, {e.DET, plot.DET}, {e.Scores, plot.Scores}},
		func(f plotFile) bool { return f.path == "" })
}

func (e *evaluation) checkPlots() error {
	files := e.plotFiles()
	if len(files) == 0 && e.PlotSubject != "" {
		return usagef("--plot-subject needs a plot: add --roc, --det or --scores")
	}
	for i, f := range files {
		if err := checkPlotPath(f.path); err != nil {
			return err
		}
		if slices.ContainsFunc(files[:i], func(g plotFile) bool { return g.path == f.path }) {
			return usagef("two plots are named %q: give each its own file", f.path)
		}
	}
	return nil
}

func checkPlotPath(path string) error {
	if err := plot.CheckPath(path); err != nil {
		return usageError{err}
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("create the plot's directory first: %w", err)
	}
	return nil
}

// plotted returns the subjects to plot.
func (e *evaluation) plotted(subjects []eval.BenchmarkSubject) ([]eval.BenchmarkSubject, error) {
	if e.PlotSubject == "" {
		return subjects, nil
	}
	i := slices.IndexFunc(subjects, func(s eval.BenchmarkSubject) bool { return s.Name == e.PlotSubject })
	if i < 0 {
		return nil, fmt.Errorf("no subject in the benchmark is called %q: --per-subject lists them", e.PlotSubject)
	}
	return subjects[i : i+1], nil
}

func (e *evaluation) drawPlots(series []plot.Series) error {
	title := fmt.Sprintf("%d subjects, %s signal", len(series[0].Subjects), e.Signal)
	if e.PlotSubject != "" {
		title = fmt.Sprintf("subject %.40s, %s signal", screen.Inert(e.PlotSubject), e.Signal)
	}
	for _, f := range e.plotFiles() {
		if err := f.draw(f.path, title, series); err != nil {
			return err
		}
	}
	return nil
}
