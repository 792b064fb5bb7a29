package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/install"
)

// planReview shows the admin a plan, and asks whether to carry it out.
type planReview struct{ yes, dryRun bool }

func (r *planReview) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVarP(&r.dryRun, "dry-run", "n", false, "show the diff and change nothing")
}

func (r planReview) agree(plan install.Plan) (bool, error) {
	for _, change := range plan.Changes {
		for line := range strings.Lines(change.Diff()) {
			fmt.Println(tint(diffColours[line[0]], inert(strings.TrimSuffix(line, "\n"))))
		}
		fmt.Println()
	}
	if plan.Attempts > 0 {
		printNotes(fmt.Sprintf("Checked for every combination of module results, and in %d runs of libpam.", plan.Attempts))
	}
	printNotes(plan.Notes...)
	if r.yes || r.dryRun {
		return !r.dryRun, nil
	}
	// A wrong edit can lock everyone out, so a script must say that it means it.
	if !isTerminal(os.Stdin) {
		return false, errors.New("nothing was changed; add --yes, or run this at a terminal")
	}
	err := agreed("Make these changes?")
	return err == nil, err
}

var diffColours = map[byte]string{'+': "32", '-': "31", '@': "36"}
