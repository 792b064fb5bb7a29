// Package command describes the command line of `keyprint eval`. The keyprint program shows it in its help, manual
// and completions, and keyprint-eval acts on it. It imports none of the code that evaluates, so keyprint does not
// link that code.
package command

import (
	"time"

	"github.com/spf13/cobra"

	"keyprint/scorer"
)

// Flags holds the values of the command's flags.
type Flags struct {
	Protocol, Signal, Detector string
	Seed                       uint64
	Tick                       time.Duration
	JSON, PerSubject           bool

	// These vary the protocols that play logins.
	Samples, Budget int
	Strictness      float64

	// These belong to the days protocol.
	Thieves           []string
	ThiefSignal, Plot string

	// These belong to the benchmark protocol.
	ROC, DET, Scores, PlotSubject string
}

// These list the choices of --protocol, --thieves and --detector, for help and for errors.
const (
	Protocols = "benchmark, days, logins, forgers or growth"
	Thieves   = "cold, practised, script, informed, searcher, listener"
	Detectors = "weighted, knn-regression, knn-regression-basic, ga-svm, ga-svm-best-subset, ga-svm-all-features, " +
		"scaled-manhattan, nn-mahalanobis, outlier-count, svm, mahalanobis, filtered-manhattan, euclidean"
)

const description = `Measure error rates on a keystroke data set.

FILE is a table with a row for each typing, in the layout of the CMU benchmark:
a subject column, then H.key, DD.key.next and UD.key.next in seconds. Hold times
are optional. Rates are fractions, averaged over subjects.

The days protocol is the nearest to real use. Owners log in once a day, several
kinds of thief attack, and the code that decides real logins answers. It takes
several files at once, and needs a sessionIndex column.

The benchmark protocol trains on each subject's first half and finds the equal
error rate. The logins protocol makes a login of every five typings. The forgers
protocol attacks those with scripts, and growth varies the enrolment's size.`

// New returns the command, which parses its flags into f. The caller sets its RunE.
func New(f *Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval FILE...",
		Short: "Measure error rates on a keystroke data set",
		Long:  description,
		Example: `  keyprint eval cmu.csv --protocol days
  keyprint eval cmu.csv --protocol days --signal press --tick 20ms --json
  keyprint eval cmu.csv --detector all
  keyprint eval cmu.csv --detector weighted,svm --det det.svg`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Protocol, "protocol", "benchmark", "the protocol's `NAME`: "+Protocols)
	flags.StringVar(&f.Signal, "signal", "",
		"the signal's `NAME`: full (presses and releases) or press (default: what the file has)")
	flags.StringVar(&f.Detector, "detector", "weighted", "all, or `NAMES` with commas between: "+Detectors)
	flags.Uint64Var(&f.Seed, "seed", 1, "seed ga-svm, the thieves and the ticks with `N`")
	flags.DurationVar(&f.Tick, "tick", 0, "delay each press and release to a clock with this `PERIOD`, such as 20ms")
	flags.BoolVar(&f.JSON, "json", false, "print one JSON object")
	flags.BoolVar(&f.PerSubject, "per-subject", false, "report each subject too")

	flags.IntVar(&f.Samples, "samples", scorer.OrdinaryEnrolment, "enrol on `N` typings, in logins and forgers")
	flags.IntVar(&f.Budget, "budget", scorer.DefaultBudget,
		"allow `N` refusals before the fallback, in logins, forgers and growth")
	flags.Float64Var(&f.Strictness, "strictness", 0,
		"`X` from -1 (lenient) to 1 (strict), for weighted, except in benchmark")

	flags.StringSliceVar(&f.Thieves, "thieves", nil, "run only these `NAMES`, in days: "+Thieves)
	flags.StringVar(&f.ThiefSignal, "thief-signal", "",
		"the `NAME` press leaves release times out of the thieves' tries, in days")
	flags.StringVar(&f.Plot, "plot", "", "draw the rates of days in this .svg or .png `FILE`")

	flags.StringVar(&f.ROC, "roc", "", "draw the ROC curves in this .svg or .png `FILE`")
	flags.StringVar(&f.DET, "det", "", "draw the DET curves in this .svg or .png `FILE`")
	flags.StringVar(&f.Scores, "scores", "",
		"draw the first detector's score distributions in this .svg or .png `FILE`")
	flags.StringVar(&f.PlotSubject, "plot-subject", "", "plot only the subject with this `NAME`")
	return cmd
}
