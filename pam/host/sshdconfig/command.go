package sshdconfig

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// GraceKeyword names the time that sshd allows for a login.
const GraceKeyword = "logingracetime"

// Command is a command line of sshd's.
type Command struct {
	// Name is argv[0] without its directory.
	Name string
	// Config is the file that -f names, or "".
	Config string
	// Options come before the config's settings, and the first of a keyword wins.
	Options []Setting
	// Truncated says that the end of the command line could not be read.
	Truncated bool
}

// ParseCommand reads a command line as sshd's getopt does. A process's title has
// lost its quotes, but sshd takes no operands, so a value runs to the next option.
func ParseCommand(argv []string) Command {
	const takesValue = "CEbcfghkopu"
	c := Command{Name: filepath.Base(argv[0])}
	for i := 1; i < len(argv); i++ {
		at := strings.IndexAny(argv[i], takesValue)
		if !strings.HasPrefix(argv[i], "-") || at < 0 {
			continue
		}
		flag, value := argv[i][at], argv[i][at+1:]
		for i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-") {
			i++
			value += " " + argv[i]
		}
		value = strings.TrimSpace(value)
		switch flag {
		case 'f':
			c.Config = filepath.Clean(value)
		case 'g': // This overrules whatever came before it.
			c.Options = slices.Insert(c.Options, 0, Setting{Keyword: GraceKeyword, Value: value})
		case 'o':
			keyword, setting := SplitLine(strings.NewReplacer(`"`, "", "'", "").Replace(value))
			c.Options = append(c.Options, Setting{Keyword: keyword, Value: setting})
		}
	}
	return c
}

// ParseTitle reads what a listening sshd, since release 8.2, writes over its
// command line and environment. If those leave too little room, the title is cut
// short. Any user can give a process any title, so the caller must know the
// process to be sshd.
func ParseTitle(title string) (c Command, isListener bool) {
	m := regexp.MustCompile(`^([^ :]+): (/[^\x00]*?)(?:( \[).*|\x00.*)?$`).FindStringSubmatch(title)
	if m == nil {
		return Command{}, false
	}
	c = ParseCommand(strings.Fields(m[2]))
	c.Name, c.Truncated = m[1], m[3] == ""
	return c, true
}
