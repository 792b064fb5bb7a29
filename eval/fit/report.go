package main

import (
	"fmt"
	"io"

	"keyprint/eval"
	"keyprint/scorer"
)

func reportHeading(out io.Writer) {
	fmt.Fprintln(out, "The days protocol, in percent, and the seconds that a login costs its owner:")
	fmt.Fprintf(out, "\n%-25s %9s %9s %9s", "", "fallback", "first", "seconds")
	for _, thief := range eval.Thieves {
		fmt.Fprintf(out, " %9s", thief)
	}
	fmt.Fprintln(out, " elsewhere")
}

// report prints a row for each signal, of one set as one fit judges it.
func report(out io.Writer, s set, fit string, tuning *scorer.Tuning) error {
	for _, signal := range signals {
		r, err := eval.Days(s.as(signal).files, eval.DaysOptions{Tuning: tuning, Seed: seed})
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		name := fmt.Sprintf("%s, %s, %s", s.name, signal, fit)
		fmt.Fprintf(out, "%-25s %9.1f %9.1f %9.2f", name, 100*r.Lockout, 100*r.LockoutFirst, r.Seconds)
		for _, thief := range eval.Thieves {
			if rate, ran := r.Breakin(thief); ran {
				fmt.Fprintf(out, " %9.1f", 100*rate)
			} else {
				fmt.Fprintf(out, " %9s", "-")
			}
		}
		fmt.Fprintf(out, " %9.1f\n", 100*r.Unfamiliar)
	}
	return nil
}
