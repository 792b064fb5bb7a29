package pamstack

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxLine is the length past which libpam before 1.6 reads one line as two.
const maxLine = 1022

// Kind tells what a line names.
type Kind uint8

// A line runs a module, or reads another file as part of this stack or as a substack.
const (
	Module Kind = iota
	Include
	Substack
)

// Types are the four stacks of a service.
var Types = []string{"auth", "account", "password", "session"}

// Line is one rule of a PAM file, continuations joined.
type Line struct {
	Path        string
	First, Last int    // First and Last are the physical lines that it covers, from 0.
	Text        string // Text leaves out the comment.
	Comment     string
	Type        string // Type is one of Types, or "" for a line of every stack, such as @include.
	Kind        Kind
	ControlText string // ControlText leaves out the brackets.
	Control     Control
	Target      string // Target is the module or the included file.
	Args        []string
	// Fault is set if libpam rejects the line or its versions read it differently.
	Fault error

	// neverSucceeds is set by Load, for a module whose own config lets no one pass.
	neverSucceeds bool
}

// Where names the line's place for a message.
func (l Line) Where() string { return fmt.Sprintf("%s:%d", l.Path, l.First+1) }

func (l Line) belongsTo(stackType string) bool { return l.Type == stackType || l.Type == "" }

// Parse returns a file's rules. It never fails, so that keyprint can be taken
// out of a broken file too.
func Parse(path, text string) []Line {
	var lines []Line
	physical := strings.Split(text, "\n")
	for i := 0; i < len(physical); i++ {
		l := join(physical, i)
		l.Path, i = path, l.Last
		if l.Text == "" && l.Fault == nil {
			continue
		}
		if err := l.parseFields(); l.Fault == nil {
			l.Fault = err
		}
		lines = append(lines, l)
	}
	return lines
}

// join reads the logical line that starts at physical[first].
func join(physical []string, first int) Line {
	l := Line{First: first}
	var parts []string
	size := 0
	for l.Last = first; ; l.Last++ {
		raw := physical[l.Last]
		size += len(raw) + 1
		if size > maxLine || strings.Contains(raw, "\x00") {
			l.Fault = fmt.Errorf("the line holds a NUL or is longer than the limit of %d bytes", maxLine)
		}
		part, comment, commented := strings.Cut(raw, "#")
		part, l.Comment = strings.TrimFunc(part, isBlank), strings.TrimSpace(comment)
		if part == "" && l.Last > first {
			l.Fault = errors.New("a backslash is followed by no text")
		}
		continued := !commented && strings.HasSuffix(part, `\`)
		if continued {
			part = strings.TrimSuffix(part, `\`)
		}
		parts = append(parts, part)
		if !continued {
			break
		}
		if l.Last == len(physical)-1 {
			l.Fault = errors.New("the file ends in a backslash")
			break
		}
	}
	l.Text = strings.TrimFunc(strings.Join(parts, " "), isBlank)
	return l
}

func (l *Line) parseFields() error {
	fields := split(l.Text)
	if len(fields) == 0 {
		return errors.New("the line is empty")
	}
	word := strings.ToLower(strings.TrimPrefix(fields[0], "-"))
	if word == "@include" && len(fields) > 1 {
		l.Kind, l.Target = Include, fields[1]
		return nil
	}
	if !slices.Contains(Types, word) {
		return fmt.Errorf("%q is not a type", fields[0])
	}
	l.Type = word
	if len(fields) < 3 || fields[2] == "" {
		return errors.New("the line lacks a control or a module")
	}
	l.ControlText, l.Target, l.Args = fields[1], fields[2], fields[3:]
	var err error
	switch strings.ToLower(l.ControlText) {
	case "include":
		l.Kind = Include
	case "substack":
		l.Kind = Substack
	default:
		l.Control, err = parseControl(l.ControlText)
	}
	return err
}

// split cuts a line at blanks. "[...]" is one field, in which "\]" stands for "]".
func split(text string) []string {
	var fields []string
	for {
		text = strings.TrimLeftFunc(text, isBlank)
		if text == "" {
			return fields
		}
		if text[0] != '[' {
			end := strings.IndexFunc(text, isBlank)
			if end < 0 {
				end = len(text)
			}
			fields, text = append(fields, text[:end]), text[end:]
			continue
		}
		end := 1
		for end < len(text) && (text[end] != ']' || text[end-1] == '\\') {
			end++
		}
		fields = append(fields, strings.ReplaceAll(text[1:end], `\]`, "]"))
		text = text[min(end+1, len(text)):]
	}
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' }
