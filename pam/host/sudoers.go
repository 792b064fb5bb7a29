package host

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// sudoDefaults are the sudoers settings that shape the prompt.
type sudoDefaults struct {
	prompt  string
	stars   bool
	timeout time.Duration
}

// sudoers holds what bears on the prompt. The host has accepted the files
// already, so nothing is checked, and sudo-rs has no tool that would read them.
type sudoers struct {
	defaults []defaultsLine
	aliases  map[alias][]string
	files    int // Files are counted as they are read, since includes can form a loop.
}

// A binding is the character after "Defaults", or 0 for a line that holds for all.
type binding byte

const (
	toHost    binding = '@'
	toUser    binding = ':'
	toTarget  binding = '>'
	toCommand binding = '!'
)

type defaultsLine struct {
	binding  binding
	members  []string
	settings []string
}

type alias struct {
	binding binding
	name    string
}

const (
	maxSudoersFiles = 4096
	maxSudoersSize  = 16 << 20

	quotedOrEscaped = `"(?:\\.|[^"\\])*"|\\.`
	member          = `(?:!\s*)*(?:` + quotedOrEscaped + `|[^\s,"\\])+`
)

var (
	aliasKinds = map[string]binding{
		"Host_Alias": toHost, "User_Alias": toUser, "Runas_Alias": toTarget,
		"Cmnd_Alias": toCommand, "Cmd_Alias": toCommand,
	}
	// The patterns are compiled on first use, since most hosts are not sudo.
	boundList = lazy(`^\s*` + member + `(?:\s*,\s*` + member + `)*`)
	listItem  = lazy(`(?:` + quotedOrEscaped + `|[^,"\\])+`)
	// A # before a digit is an id, and starts no comment.
	uncommented = lazy(`^(?:` + quotedOrEscaped + `|#\d|[^#"\\])*`)
	aliasEnd    = lazy(`(?:^|:)\s*([A-Z][A-Z0-9_]*)\s*=`)
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// readSudoers applies to d the Defaults that hold for one run of sudo.
func readSudoers(path string, in scope, d sudoDefaults) sudoDefaults {
	s := sudoers{aliases: map[alias][]string{}}
	s.readFile(path, in.machine)
	return s.apply(in, d)
}

func (s *sudoers) readFile(path, machine string) {
	s.files++
	if s.files > maxSudoersFiles {
		return
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	text, _ := io.ReadAll(io.LimitReader(file, maxSudoersSize))
	file.Close()
	short, _, _ := strings.Cut(machine, ".")
	s.parse(string(text), func(name string, isDir bool) {
		name = strings.ReplaceAll(name, "%h", short)
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		if !isDir {
			s.readFile(name, machine)
			return
		}
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			if !strings.Contains(entry.Name(), ".") && !strings.HasSuffix(entry.Name(), "~") {
				s.readFile(filepath.Join(name, entry.Name()), machine)
			}
		}
	})
}

func (s *sudoers) parse(text string, include func(name string, isDir bool)) {
	var line string
	for part := range strings.Lines(text) {
		line += strings.TrimSpace(part)
		if start, goesOn := strings.CutSuffix(line, `\`); goesOn && !strings.HasPrefix(line, "#") {
			line = start
			continue
		}
		word, rest := line, ""
		if i := strings.IndexAny(line, " \t"); i >= 0 {
			word, rest = line[:i], line[i:]
		}
		switch kind, isAlias := aliasKinds[word]; {
		case word == "@include", word == "#include", word == "@includedir", word == "#includedir":
			include(unquote(rest), strings.HasSuffix(word, "dir"))
		case isAlias:
			s.parseAliases(kind, rest)
		case strings.HasPrefix(word, "Defaults") && shapesPrompt(line):
			s.parseDefaults(uncommented().FindString(line)[len("Defaults"):])
		}
		line = ""
	}
}

// shapesPrompt spares the other lines, whose groups would cost look-ups.
func shapesPrompt(line string) bool {
	return strings.Contains(line, "passprompt") || strings.Contains(line, "passwd_timeout") ||
		strings.Contains(line, "pwfeedback")
}

func (s *sudoers) parseAliases(kind binding, text string) {
	text = uncommented().FindString(text)
	lists := aliasEnd().Split(text, -1)
	for i, name := range aliasEnd().FindAllStringSubmatch(text, -1) {
		s.aliases[alias{kind, name[1]}] = splitList(lists[i+1])
	}
}

func (s *sudoers) parseDefaults(text string) {
	var line defaultsLine
	if strings.IndexAny(text, "@:>!") == 0 {
		list := boundList().FindString(text[1:])
		line.binding, line.members, text = binding(text[0]), splitList(list), text[1+len(list):]
	}
	line.settings = splitList(text)
	s.defaults = append(s.defaults, line)
}

func splitList(text string) []string { return listItem().FindAllString(text, -1) }

func unquote(text string) string {
	var plain strings.Builder
	escaped := false
	for _, c := range []byte(strings.TrimSpace(text)) {
		if escaped || c != '"' && c != '\\' {
			plain.WriteByte(c)
		}
		escaped = !escaped && c == '\\'
	}
	return plain.String()
}

// apply takes the lines in order, and those bound to a command last, as sudo does.
func (s *sudoers) apply(in scope, d sudoDefaults) sudoDefaults {
	for _, forCommand := range []bool{false, true} {
		for _, line := range s.defaults {
			if (line.binding == toCommand) != forCommand ||
				line.binding != 0 && s.match(in, line.binding, line.members) != included {
				continue
			}
			for _, setting := range line.settings {
				d.set(setting)
			}
		}
	}
	return d
}

func (d *sudoDefaults) set(setting string) {
	name, value, _ := strings.Cut(setting, "=")
	name, negated := cutNegation(name)
	switch name {
	case "passprompt":
		d.prompt = unquote(value)
	case "pwfeedback":
		d.stars = !negated
	case "passwd_timeout":
		timeout, _ := time.ParseDuration(unquote(value) + "m") // A negated setting gives 0.
		d.timeout = max(timeout, 0)
	}
}

func cutNegation(text string) (rest string, negated bool) {
	rest = strings.TrimLeft(text, "! \t")
	return strings.TrimSpace(rest), strings.Count(text[:len(text)-len(rest)], "!")%2 == 1
}
