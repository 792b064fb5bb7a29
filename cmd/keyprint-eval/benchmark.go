package main

import (
	"fmt"
	"slices"

	"keyprint/eval"
	"keyprint/eval/dataset"
	"keyprint/eval/detector"
	"keyprint/eval/plot"
)

type benchmarkRow struct {
	Detector string `json:"detector"`
	eval.BenchmarkResult
	Published float64 `json:"published_cmu_eer,omitempty"`
}

func (e *evaluation) benchmark(subjects []dataset.Subject, detectors []detector.Detector) error {
	var rows []benchmarkRow
	var series []plot.Series
	for _, d := range detectors {
		result, err := eval.Benchmark(subjects, d.Train, e.progress.of(d.Name))
		if err != nil {
			return err
		}
		plotted, err := e.plotted(result.PerSubject)
		if err != nil {
			return err
		}
		series = append(series, plot.Series{Detector: d.Name, Subjects: plotted})
		if !e.PerSubject {
			result.PerSubject = nil
		}
		rows = append(rows, benchmarkRow{d.Name, result, d.Published})
	}
	e.noteLeftOut(nil, [][]dataset.Subject{subjects}, eval.InBenchmark, "too few typings, and are left out")
	if err := e.printBenchmark(rows); err != nil {
		return err
	}
	return e.drawPlots(series)
}

func (e *evaluation) printBenchmark(rows []benchmarkRow) error {
	if e.JSON {
		return printJSON(struct {
			heading
			benchmarkRow
			Detectors []benchmarkRow `json:"detectors,omitempty"`
		}{e.heading(), rows[0], several(rows)})
	}
	published := slices.ContainsFunc(rows, func(r benchmarkRow) bool { return r.Published > 0 })
	columns := []string{"EER", "sd", "FRR at FAR 0"}
	if published {
		columns = append(columns, "published (CMU, full)")
	}
	t := e.newTable(fmt.Sprintf("%d subjects", rows[0].Subjects))
	t.section("", "detector", columns...)
	for _, r := range rows {
		cells := rateCells(r.EER, r.EERSD, r.FRRAtZeroFAR)
		if r.Published > 0 {
			cells = append(cells, rateCells(r.Published)...)
		} else if published {
			cells = append(cells, "-")
		}
		t.row(r.Detector, cells...)
	}
	if e.PerSubject {
		for _, r := range rows {
			t.section(r.Detector, "subject", "EER", "FRR at FAR 0")
			for _, s := range r.PerSubject {
				t.row(s.Name, rateCells(s.EER, s.FRRAtZeroFAR)...)
			}
		}
	}
	return t.Flush()
}
