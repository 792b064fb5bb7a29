// Command fit writes the scorer's fitted numbers from the public data sets, and
// reports each set from a fit that left it out. `make fit` runs it.
//
// The crowd is a regression on the Aalto typists. The rest is fitted in rounds,
// on whole logins: owners' on later days, other subjects', random scripts', and
// those of a searcher that attacks each round's scorer. A scorer that is fitted
// without the searcher has holes which a searcher then finds.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"keyprint/scorer"
)

const seed = 1

var signals = []scorer.Signal{scorer.Full, scorer.Press}

func main() {
	data := flag.String("data", "../shared/data", "the `directory` of the data sets")
	out := flag.String("out", "scorer/fitted.go", "the `file` to write")
	flag.Parse()
	log.SetFlags(0)
	debug.SetGCPercent(400)
	if err := run(*data, *out); err != nil {
		log.Fatal("fit: ", err)
	}
}

func run(data, out string) error {
	sets, err := loadSets(data)
	if err != nil {
		return err
	}
	crowd, err := fitCrowd(filepath.Join(data, "aalto.csv.gz"))
	if err != nil {
		return err
	}
	shipped := fit(sets, crowd)
	if err := write(out, *shipped); err != nil {
		return err
	}
	fmt.Printf("Wrote %s.\n", out)
	reportHeading(os.Stdout)
	for i, s := range sets {
		if s.name == sessionless {
			continue
		}
		if err := report(os.Stdout, s, "shipped", shipped); err != nil {
			return err
		}
		without := fit(slices.Delete(slices.Clone(sets), i, i+1), crowd)
		if err := report(os.Stdout, s, "left out", without); err != nil {
			return err
		}
	}
	return nil
}

func fit(sets []set, crowd scorer.Crowd) *scorer.Tuning {
	tuning := &scorer.Tuning{Crowd: crowd}
	round(tuning)
	for _, signal := range signals {
		*ruleOf(tuning, signal) = train(sets, tuning.Crowd, signal)
	}
	round(tuning)
	return tuning
}
