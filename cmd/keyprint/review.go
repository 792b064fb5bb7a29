package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keyprint/admin/journal"
	"keyprint/capture/screen"
	"keyprint/install"
)

// planReview shows the admin a plan, asks whether to carry it out, and reports
// what came of it.
type planReview struct {
	yes, dryRun, asJSON bool
	recovered           bool     // An earlier command's edits were finished or taken back.
	notes               []string // These are held back for the JSON report.
}

func (r *planReview) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVarP(&r.dryRun, "dry-run", "n", false, "show the diff and change nothing")
	addJSONFlag(cmd, &r.asJSON)
}

// recoverInstall puts right an enable, disable or revert that was cut short, and logs that.
func recoverInstall() (notes []string, err error) {
	notes, err = install.Recover()
	if len(notes) > 0 {
		journal.Record("tidy", notes[0])
	}
	return notes, err
}

// tidyInstall is the part of "keyprint tidy" that looks after PAM's and sshd's files.
func tidyInstall() error {
	notes, err := recoverInstall()
	printNotes(notes...)
	return err
}

// recoverFirst puts right a command that was cut short, unless this is a dry run.
func (r *planReview) recoverFirst() error {
	if r.dryRun {
		return nil
	}
	notes, err := recoverInstall()
	r.recovered = len(notes) > 0
	r.say(notes...)
	return err
}

// say prints notes, or keeps them for the JSON report.
func (r *planReview) say(notes ...string) {
	if r.asJSON {
		r.notes = append(r.notes, notes...)
	} else {
		printNotes(notes...)
	}
}

// agree shows the plan, and returns whether to carry it out. A dry run never does.
func (r *planReview) agree(plan install.Plan) (bool, error) {
	asks := !r.yes && !r.dryRun
	if !r.asJSON {
		showPlan(os.Stdout, plan)
	} else {
		r.say(plan.Notes...)
		if asks && isTerminal(os.Stdin) {
			showPlan(os.Stderr, plan)
		}
	}
	if !asks {
		return !r.dryRun, nil
	}
	err := agreed("Make these changes?")
	return err == nil, err
}

func showPlan(out io.Writer, plan install.Plan) {
	for _, change := range plan.Changes {
		for line := range strings.Lines(change.Diff()) {
			fmt.Fprintln(out, tint(diffColours[line[0]], screen.InertLines(strings.TrimSuffix(line, "\n"))))
		}
		fmt.Fprintln(out)
	}
	notes := plan.Notes
	if plan.LibpamRuns > 0 {
		const checked = "Checked for every combination of module results, and in %d runs of libpam."
		notes = append([]string{fmt.Sprintf(checked, plan.LibpamRuns)}, notes...)
	}
	for _, note := range notes {
		fmt.Fprintln(out, screen.Fill(note, 0, 0))
	}
}

var diffColours = map[byte]string{'+': "32", '-': "31", '@': "36"}

// planReport is what enable and disable print with --json.
type planReport struct {
	// Changed says whether a file was changed or, in a dry run, would be.
	Changed  bool       `json:"changed"`
	DryRun   bool       `json:"dry_run"`
	Services []string   `json:"services"`
	Files    []fileDiff `json:"files"`
	RevertAt time.Time  `json:"revert_at,omitzero"`
	Notes    []string   `json:"notes"`
}

type fileDiff struct {
	Path string `json:"path"`
	Diff string `json:"diff"`
}

// report prints the JSON report, if one was asked for.
func (r *planReview) report(plan install.Plan, revertAt time.Time) error {
	if !r.asJSON {
		return nil
	}
	report := planReport{
		Changed:  len(plan.Changes) > 0 || r.recovered,
		DryRun:   r.dryRun,
		RevertAt: revertAt,
		Services: append([]string{}, plan.Scope.Services...),
		Files:    []fileDiff{},
		Notes:    append([]string{}, r.notes...),
	}
	for _, change := range plan.Changes {
		report.Files = append(report.Files, fileDiff{change.Path, change.Diff()})
	}
	return printJSON(report)
}

// agreed puts a question to someone at a terminal. A script has no one to ask,
// so it must say with --yes that it means it.
func agreed(question string) error {
	if !isTerminal(os.Stdin) {
		return errors.New("nothing was changed; add --yes, or run this at a terminal")
	}
	if answer := answerTo(question + " [y/N] "); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}

// declined asks a question whose default answer is yes, and reports whether the answer was a plain no.
func declined(question string) bool {
	answer := answerTo(question + " [Y/n] ")
	return answer == "n" || answer == "no"
}

func answerTo(prompt string) string {
	fmt.Fprint(os.Stderr, prompt)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return strings.ToLower(strings.TrimSpace(answer))
}
