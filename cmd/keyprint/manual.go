package main

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manualPage is keyprint(8) without its commands, which come from their help.
//
//go:embed manual.roff
var manualPage string

func init() {
	root.AddCommand(&cobra.Command{
		Use:    "manual",
		Short:  "Print the man page, for the build",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Print(strings.Replace(manualPage, "@COMMANDS@\n", roffCommands(root), 1))
			return err
		},
	})
}

func roffCommands(parent *cobra.Command) string {
	var page strings.Builder
	for _, cmd := range parent.Commands() {
		// cobra's own help for completion is about installing it by hand.
		if !cmd.IsAvailableCommand() || cmd.Name() == "completion" {
			continue
		}
		fmt.Fprintf(&page, ".SS %s\n", roffText(strings.TrimSuffix(cmd.UseLine(), " [flags]")))
		if cmd.Long == "" {
			page.WriteString(roffText(cmd.Short) + ".\n")
		} else {
			page.WriteString(roffParagraphs(cmd.Long))
		}
		cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) { page.WriteString(roffFlag(flag)) })
		if cmd.Example != "" {
			page.WriteString(".PP\nExamples:\n" + roffVerbatim(cmd.Example))
		}
		page.WriteString(roffCommands(cmd))
	}
	return page.String()
}

// roffParagraphs refills prose, and keeps the layout of a paragraph with an indented line.
func roffParagraphs(text string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if strings.Contains("\n"+paragraph, "\n ") {
			paragraphs = append(paragraphs, roffVerbatim(paragraph))
		} else {
			paragraphs = append(paragraphs, roffText(paragraph)+"\n")
		}
	}
	return strings.Join(paragraphs, ".PP\n")
}

func roffFlag(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(flag)
	switch flag.DefValue {
	case "", "false", "0", "0s", "[]":
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	if value != "" {
		value = ` \fI` + roffText(value) + `\fR`
	}
	return fmt.Sprintf(".TP\n\\fB%s\\fR%s\n%s\n", roffText(names), value, roffText(usage))
}

func roffVerbatim(text string) string {
	return ".EX\n" + roffText(strings.Trim(text, "\n")) + "\n.EE\n"
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "\n.", "\n\\&.")

// roffText escapes text, so that no line of it is read as a request.
func roffText(text string) string { return roffEscapes.Replace("\n" + text)[1:] }
