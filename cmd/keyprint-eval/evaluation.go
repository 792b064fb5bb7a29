package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyprint/cmd/keyprint-eval/command"
	"keyprint/eval/dataset"
	"keyprint/eval/detector"
	"keyprint/scorer"
)

// evaluation is one run of `keyprint eval`.
type evaluation struct {
	command.Flags
	progress progress
	// leftOut names the subjects who have too little data for the protocol.
	leftOut []string
}

// idleFlags lists each protocol with the flags that would do nothing in it.
var idleFlags = map[string][]string{
	"benchmark": {"thieves", "thief-signal", "plot", "samples", "budget", "strictness"},
	"days":      {"roc", "det", "scores", "samples", "budget", "detector"},
	"logins":    {"thieves", "thief-signal", "plot", "roc", "det", "scores"},
	"forgers":   {"thieves", "thief-signal", "plot", "roc", "det", "scores", "per-subject"},
	"growth":    {"thieves", "thief-signal", "plot", "roc", "det", "scores", "per-subject", "samples"},
}

// run checks every flag before it reads a file, so that a mistake is found before a long run and not after it.
func (e *evaluation) run(paths []string, given func(flag string) bool) error {
	idle, known := idleFlags[e.Protocol]
	if !known {
		return usagef("no protocol is called %q: choose %s", e.Protocol, command.Protocols)
	}
	if i := slices.IndexFunc(idle, given); i >= 0 {
		return usagef("--%s does not apply to the %s protocol: leave it out, or change --protocol", idle[i], e.Protocol)
	}
	if len(paths) > 1 && e.Protocol != "days" {
		return usagef("name one data file: only the days protocol takes several")
	}
	if e.Tick < 0 || e.Tick > time.Second {
		return usagef("--tick must be from 0 to 1s")
	}
	detectors, err := e.detectors()
	err = cmp.Or(err, checkSignal(e.Signal), e.checkLoginFlags(detectors, given), e.checkDaysFlags(), e.checkPlots())
	if err != nil {
		return err
	}
	files, err := e.load(paths)
	if err != nil {
		return err
	}
	switch e.Protocol {
	case "benchmark":
		return e.benchmark(files[0], detectors)
	case "days":
		return e.days(paths, files)
	default:
		return e.logins(files[0], detectors)
	}
}

func checkSignal(name string) error {
	if !slices.Contains([]scorer.Signal{"", scorer.Full, scorer.Press}, scorer.Signal(name)) {
		return usagef("no signal is called %q: choose full or press", name)
	}
	return nil
}

// load reads the files. If no flag settled the signal, the first file does.
func (e *evaluation) load(paths []string) (files [][]dataset.Subject, err error) {
	asked := e.Signal != ""
	for _, path := range paths {
		subjects, err := dataset.Load(path)
		if err != nil {
			return nil, err
		}
		switch has := dataset.Signal(subjects); {
		case e.Signal == "" || e.Signal == string(has):
			e.Signal = string(has)
		case !asked:
			return nil, fmt.Errorf("only one of %s and %s has hold times: use --signal press", paths[0], path)
		case has == scorer.Full:
			subjects = dataset.PressOnly(subjects)
		default:
			return nil, fmt.Errorf("%s has no hold times, which --signal full needs: use --signal press", path)
		}
		files = append(files, dataset.Ticked(subjects, e.Tick, e.Seed))
	}
	return files, nil
}

// detectors returns those that were asked for, each followed by its variants.
func (e *evaluation) detectors() ([]detector.Detector, error) {
	all := detector.All(e.Seed)
	if e.Detector == "all" {
		return all, nil
	}
	var chosen []detector.Detector
	for name := range strings.SplitSeq(e.Detector, ",") {
		if !hasDetector(all, name) {
			return nil, usagef("no detector is called %q: choose all, or from %s", name, command.Detectors)
		}
		for _, d := range all {
			if (d.Name == name || d.VariantOf == name) && !hasDetector(chosen, d.Name) {
				chosen = append(chosen, d)
			}
		}
	}
	return chosen, nil
}

func hasDetector(detectors []detector.Detector, name string) bool {
	return slices.ContainsFunc(detectors, func(d detector.Detector) bool { return d.Name == name })
}
