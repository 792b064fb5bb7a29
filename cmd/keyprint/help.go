package main

import (
	"fmt"
	"slices"
	"strings"

	"keyprint/capture/screen"

	"github.com/spf13/cobra"
)

// helpGroups sorts the commands under headings. The rest are listed last.
var helpGroups = []struct {
	title    string
	commands []string
}{
	{"Users:", []string{
		"audit", "clear", "enforce", "enroll", "export", "forget", "import", "lock", "recovery", "remove", "rename",
		"rescue", "revoke", "test", "unlock",
	}},
	{"Watching:", []string{"log", "metrics", "report", "status"}},
	{"Yourself:", []string{"me"}},
	{"The machine:", []string{"confirm", "disable", "doctor", "enable", "fleet", "revert"}},
}

// arrangeHelp fits cobra's help to the screen, and to the exit statuses.
func arrangeHelp() {
	wrapped := fmt.Sprint(".FlagUsagesWrapped ", screen.Width)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", wrapped))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, group := range helpGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(group.commands, cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
	// cobra's own commands would answer an unknown name with help, and succeed.
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			cmd.RunE = func(*cobra.Command, []string) error {
				return usageError("name a shell, such as bash, zsh or fish")
			}
		}
	}
}
