package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object")
}

// printJSON writes a command's report as one JSON object.
func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// printJSONWithUsers is printJSON for a report whose "users" were set to nil. It
// puts them back one at a time, since they can be too many to encode at once.
func printJSONWithUsers[Report, User any](report Report, users []User) error {
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	before, after, _ := strings.Cut(string(text), "\n  \"users\": null")
	out := bufio.NewWriter(os.Stdout)
	_, _ = out.WriteString(before + "\n  \"users\": [") // If a write fails, Flush reports it.
	for i := range users {
		if text, err = json.MarshalIndent(&users[i], "    ", "  "); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%s\n    %s", ","[:min(i, 1)], text)
	}
	_, _ = out.WriteString("\n  ]" + after + "\n")
	return out.Flush()
}
