package pamstack

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"keyprint/install/draft"
)

// Dir holds the admin's PAM files. A file there hides the vendor's of that name.
const Dir = "/etc/pam.d"

// dirs are searched in libpam's order. The last is openSUSE's.
var dirs = []string{Dir, "/usr/lib/pam.d", "/usr/etc/pam.d"}

const (
	maxDepth = 16  // This is libpam's own limit on nesting.
	maxLines = 500 // This limits one stack, with all that it includes.
)

// StackedLine is a line in its place in a stack.
type StackedLine struct {
	Line
	Depth int // Depth counts the substacks that enclose the line.
	Top   int // Top is where the outermost file's line that leads here starts, as in Line.First.
}

// Stack is the list that libpam walks. An include is replaced by its lines; a
// substack line is followed by its lines, one level deeper.
type Stack []StackedLine

// Find returns the path and text of the file that libpam reads for a service
// or an include. The path is "" if there is none.
func Find(d *draft.Draft, name string) (file, text string, err error) {
	for _, dir := range dirs {
		file = path.Join(dir, name)
		if path.IsAbs(name) {
			file = name
		}
		if c, err := d.Read(file); c.Exists || err != nil {
			return file, c.Text, err
		}
	}
	return "", "", nil
}

// Files returns the path of every file in libpam's directories, hidden ones too.
func Files(d *draft.Draft) ([]string, error) {
	var all []string
	for _, dir := range dirs {
		files, err := d.List(dir)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// Load returns one stack of a service, or of a file given by its path. It is
// empty if libpam would turn to the service "other". With an error comes as
// much of the stack as could be read, a faulty line counting as one StackedLine.
func Load(d *draft.Draft, name, stackType string) (Stack, error) {
	return newReader(d).load(name, stackType)
}

// reader parses each file once, however many stacks include it. It must not outlast an edit of its draft.
type reader struct {
	draft  *draft.Draft
	parsed map[string][]Line // The key is the name of a service or an include.
}

func newReader(d *draft.Draft) reader { return reader{draft: d, parsed: map[string][]Line{}} }

func (r reader) load(name, stackType string) (Stack, error) {
	l := loader{reader: r, stackType: stackType}
	l.err = errors.Join(l.read(name, 0, 0, 0), l.err)
	return l.stack, l.err
}

func (r reader) linesOf(name string) ([]Line, error) {
	if lines, found := r.parsed[name]; found {
		return lines, nil
	}
	file, text, err := Find(r.draft, name)
	if err != nil {
		return nil, err
	}
	if file == "" {
		return nil, fmt.Errorf("there is no PAM file %q", name)
	}
	r.parsed[name] = Parse(r.draft.Resolve(file), text)
	return r.parsed[name], nil
}

type loader struct {
	reader
	stackType string
	stack     Stack
	lines     int
	err       error // err is the first fault.
}

func (l *loader) read(name string, nesting, depth, top int) error {
	if nesting >= maxDepth {
		return fmt.Errorf("includes are nested deeper than the limit of %d", maxDepth-1)
	}
	lines, err := l.linesOf(name)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if !line.belongsTo(l.stackType) {
			continue
		}
		l.lines++
		if l.lines > maxLines {
			return fmt.Errorf("the stack is longer than the limit of %d lines", maxLines)
		}
		if nesting == 0 {
			top = line.First
		}
		line.neverSucceeds = line.permitsNobody(l.draft)
		l.add(StackedLine{Line: line, Depth: depth, Top: top}, nesting)
	}
	return nil
}

func (l *loader) add(s StackedLine, nesting int) {
	if s.Kind != Include {
		l.stack = append(l.stack, s)
	}
	if s.Fault == nil && s.Kind != Module {
		depth := s.Depth
		if s.Kind == Substack {
			depth++
		}
		if s.Fault = l.read(s.Target, nesting+1, depth, s.Top); s.Fault != nil {
			s.Kind = Module
			l.stack = append(l.stack, s)
		}
	}
	if s.Fault != nil && l.err == nil {
		l.err = Refusal{Line: s.Line, Reason: s.Fault.Error(), Cure: "mend that line, or take it out"}
	}
}

// Other is the service that libpam turns to when another has no file, or no line of a type.
const Other = "other"

// LoadService returns the stack that libpam runs for a service: its own, or else Other's.
func LoadService(d *draft.Draft, service, stackType string) (Stack, error) {
	if file, _, err := Find(d, service); file != "" {
		if err != nil {
			return nil, err
		}
		if stack, err := Load(d, service, stackType); len(stack) > 0 || err != nil {
			return stack, err
		}
	}
	if file, _, _ := Find(d, Other); file == "" {
		return nil, nil
	}
	return Load(d, Other, stackType)
}

// Same says whether two stacks are made of the same lines.
func (s Stack) Same(other Stack) bool {
	return slices.EqualFunc(s, other, func(a, b StackedLine) bool { return a.Text == b.Text })
}

// Reads says whether any line of the stack comes from file.
func (s Stack) Reads(file string) bool {
	return slices.ContainsFunc(s, func(line StackedLine) bool { return line.Path == file })
}
