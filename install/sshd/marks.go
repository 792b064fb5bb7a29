package sshd

import (
	"strings"

	"keyprint/pam/host/sshdconfig"
)

// Each of keyprint's edits to the admin's files comes after a comment that marks
// it, so that it can be undone with no record. A comment at the end of the line
// would not do: sshd before 8.7 rejects it.
const (
	hiddenMark = "# keyprint commented out the next line. To turn passwords off, restore it too.\n"
	addedMark  = "# keyprint added the next line: "
)

func hidden(line string) string { return hiddenMark + "#" + line }

func added(setting string) string { return addedMark + setting + "\n" + setting + "\n" }

func isMarked(text string) bool {
	return strings.Contains(text, hiddenMark) || strings.Contains(text, addedMark)
}

// dropMirrors removes the settings of keyboard-interactive that keyprint added, and leaves its other edits.
func dropMirrors(text string) string {
	return strings.NewReplacer(added(promptsSetting(true)), "", added(promptsSetting(false)), "").Replace(text)
}

// unmark undoes the marked edits. A line that the admin has changed since is
// theirs, and stays.
func unmark(text string) string {
	var restored strings.Builder
	mark := ""
	for line := range strings.Lines(text) {
		before := mark
		mark = ""
		switch {
		case line == hiddenMark || strings.HasPrefix(line, addedMark):
			mark = line
		case before == addedMark+line:
		case before == hiddenMark && isHiddenPrompts(line):
			restored.WriteString(line[1:])
		default:
			restored.WriteString(line)
		}
	}
	return restored.String()
}

func isHiddenPrompts(line string) bool {
	setting, commented := strings.CutPrefix(line, "#")
	keyword, _ := sshdconfig.SplitLine(setting)
	return commented && keyword == keyPrompts
}
