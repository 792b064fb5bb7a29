package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errors.New("nothing was changed; add --yes, or run this at a terminal")
	}
	err := agreed("Make these changes?")
	return err == nil, err
}

var diffColours = map[byte]string{'+': "32", '-': "31", '@': "36"}

// tint colours text for a terminal that wants it.
func tint(colour, text string) string {
	if colour == "" || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// inert keeps text from a file from acting on the terminal.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, text)
}

func printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Println(fill(note, 0, 0))
	}
}

// wrapError fits an error to the screen, after main's "keyprint: ".
func wrapError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(fill(err.Error(), len("keyprint: "), 2))
}

// unbroken is a word, or a command in quotes that the admin may want to copy.
var unbroken = regexp.MustCompile(`"[^"\n]{1,60}"\S*|\S+|\n`)

// fill wraps text at 80 columns. Its first line starts at column start, and the others are indented.
func fill(text string, start, indent int) string {
	var out strings.Builder
	column, gap := start, ""
	for _, word := range unbroken.FindAllString(text, -1) {
		width := utf8.RuneCountInString(word)
		if word == "\n" || gap != "" && column+1+width > 80 {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column, gap = indent, ""
		}
		if word != "\n" {
			out.WriteString(gap + inert(word))
			column, gap = column+len(gap)+width, " "
		}
	}
	return out.String()
}
