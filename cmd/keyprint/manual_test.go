package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestManualDescribesCommands(t *testing.T) {
	run := func(*cobra.Command, []string) {}
	cmd := &cobra.Command{
		Use:     "try USER",
		Long:    "A \"text\" with C:\\dir,\n.so lines and\n'quotes'.\n\n  kept   apart",
		Example: "  tool try --samples 3 alice",
		Run:     run,
	}
	cmd.Flags().IntP("samples", "n", 20, "ask for `N` typings")
	cmd.Flags().Bool("yes", false, "do not ask")
	tool := &cobra.Command{Use: "tool"}
	tool.AddCommand(cmd, &cobra.Command{Use: "brief", Short: "Say little", Run: run},
		&cobra.Command{Use: "secret", Hidden: true, Run: run})

	const want = `
.SS tool brief
Say little.
.SS tool try USER
A \(dqtext\(dq with C:\edir,
\&.so lines and
\(aqquotes\(aq.
.PP
.EX
  kept   apart
.EE
.TP
\fB\-n, \-\-samples\fR \fIN\fR
ask for N typings (default 20)
.TP
\fB\-\-yes\fR
do not ask
.PP
Examples:
.EX
  tool try \-\-samples 3 alice
.EE
`
	if got := roffCommands(tool); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got:\n%s\nwant:%s", got, want)
	}
}
