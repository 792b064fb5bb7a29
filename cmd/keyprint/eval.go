package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/internal/dataset"
	"keyprint/internal/detector"
	"keyprint/scorer"
)

// evaluation is one run of `keyprint eval`, as its flags describe it.
type evaluation struct {
	protocol, signal, detector string
	seed                       uint64
	json, perSubject           bool
	plots                      evalPlots
	progress                   evalProgress
}

func init() {
	var e evaluation
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Measure error rates on a keystroke data set",
		Long: `Measure error rates on a keystroke data set.

FILE is a table with a row for each typing, in the layout of the CMU benchmark:
a subject column, then H.key, DD.key.next and UD.key.next in seconds. Hold times
are optional. Rates are fractions, averaged over subjects.`,
		Example: `  keyprint eval cmu.csv --detector all
  keyprint eval cmu.csv --protocol logins --signal press --json
  keyprint eval cmu.csv --detector weighted,svm --det det.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return e.run(args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&e.protocol, "protocol", "benchmark", "`name` of the protocol: benchmark")
	flags.StringVar(&e.signal, "signal", "", "`times` to use: full (presses and releases) or press (default: what the file has)")
	flags.StringVar(&e.detector, "detector", detector.Default, "all, or `names` with commas between: "+detectorNames())
	flags.Uint64Var(&e.seed, "seed", 1, "`number` that seeds ga-svm's search")
	flags.BoolVar(&e.json, "json", false, "print one JSON object")
	flags.BoolVar(&e.perSubject, "per-subject", false, "report each subject too")
	e.plots.addFlags(cmd)
	root.AddCommand(cmd)
}

func (e *evaluation) run(path string) error {
	if e.protocol != "benchmark" {
		return usageError(fmt.Sprintf("no protocol is called %q: choose benchmark", e.protocol))
	}
	if !slices.Contains([]scorer.Signal{"", scorer.Full, scorer.Press}, scorer.Signal(e.signal)) {
		return usageError(fmt.Sprintf("no signal is called %q: choose full or press", e.signal))
	}
	detectors, err := e.detectors()
	if err != nil {
		return err
	}
	if err := e.plots.check(e.protocol); err != nil {
		return err
	}
	subjects, err := e.load(path)
	if err != nil {
		return err
	}
	return e.benchmark(subjects, detectors)
}

// load reads the file, and settles the signal if no flag did.
func (e *evaluation) load(path string) ([]dataset.Subject, error) {
	subjects, err := dataset.Load(path)
	if err != nil {
		return nil, err
	}
	switch has := dataset.Signal(subjects); scorer.Signal(e.signal) {
	case "", has:
		e.signal = string(has)
		return subjects, nil
	case scorer.Press:
		return dataset.PressOnly(subjects), nil
	default:
		return nil, fmt.Errorf("%s has no hold times, which --signal full needs: use --signal press", path)
	}
}

// detectors returns those that were asked for, each followed by its variants.
func (e *evaluation) detectors() ([]detector.Detector, error) {
	all := detector.All(e.seed)
	if e.detector == "all" {
		return all, nil
	}
	var chosen []detector.Detector
	for name := range strings.SplitSeq(e.detector, ",") {
		if !slices.ContainsFunc(all, func(d detector.Detector) bool { return d.Name == name }) {
			return nil, usageError(fmt.Sprintf("no detector is called %q: choose all, or from %s", name, detectorNames()))
		}
		for _, d := range all {
			if (d.Name == name || d.VariantOf == name) && !slices.ContainsFunc(chosen, func(c detector.Detector) bool { return c.Name == d.Name }) {
				chosen = append(chosen, d)
			}
		}
	}
	return chosen, nil
}

func detectorNames() string {
	var names []string
	for _, d := range detector.All(0) {
		names = append(names, d.Name)
	}
	return strings.Join(names, ", ")
}
