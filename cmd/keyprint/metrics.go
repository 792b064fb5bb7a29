package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"keyprint/account"
	"keyprint/admin"
	"keyprint/install"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "metrics",
		Short: "Print figures for Prometheus",
		Long: `Print gauges of users, logins and faults in Prometheus's text format, as for the
textfile collector of its node exporter. A fault is counted in keyprint_faults,
and does not make this command fail.`,
		Example: "  keyprint metrics > keyprint.new && mv keyprint.new keyprint.prom",
		Args:    cobra.NoArgs,
		PreRunE: needRoot,
		RunE: func(*cobra.Command, []string) error {
			gauges := gatherMetrics()
			if asJSON {
				return printJSON(struct {
					Metrics []admin.Gauge `json:"metrics"`
				}{gauges})
			}
			_, err := os.Stdout.WriteString(formatGauges(gauges))
			return err
		},
	}
	addJSONFlag(cmd, &asJSON)
	root.AddCommand(cmd)
}

func gatherMetrics() (gauges []admin.Gauge) {
	faults := 1
	if ad, err := accounts(); err != nil {
		printError(fmt.Errorf("warning: %w", err))
	} else {
		gauges, faults = ad.Metrics()
		const help = "Whether the config enforces on every guarded service."
		c := settings()
		gauges = append(gauges, admin.Truth("keyprint_enforcing", help,
			ad.Policy.Audit == account.NoAudit && len(c.AuditServices) == 0))
	}
	faults += install.DoctorWithoutAccounts().Faults
	const help = `Faults on this machine, which "keyprint doctor" names.`
	return append(gauges, admin.Single("keyprint_faults", help, faults))
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func formatGauges(gauges []admin.Gauge) string {
	var text strings.Builder
	for _, g := range gauges {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.Name, g.Help)
		for _, sample := range g.Samples {
			label := ""
			if g.Label != "" {
				label = fmt.Sprintf(`{%s="%s"}`, g.Label, labelEscapes.Replace(strings.ToValidUTF8(sample.Label, "?")))
			}
			fmt.Fprintf(&text, "%s%s %d\n", g.Name, label, sample.Value)
		}
	}
	return text.String()
}
