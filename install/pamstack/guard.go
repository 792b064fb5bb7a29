package pamstack

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"keyprint/install/draft"
)

// Options choose a guard's fallback.
type Options struct {
	// Fallback is a PAM module with its arguments, or "" for recovery codes.
	Fallback string
	// Waive lets a passed rhythm stand in for that module where the service
	// demands it of everyone.
	Waive bool
}

// FallbackLine checks the options, and returns the fallback module's line.
func (o Options) FallbackLine() (Line, error) {
	lines := Parse("", "auth required "+o.Fallback)
	if strings.ContainsAny(o.Fallback, "#\n\r\\") || lines[0].Fault != nil {
		return Line{}, fmt.Errorf("%q is not a PAM module followed by its arguments", o.Fallback)
	}
	l := lines[0]
	switch {
	case l.role() != factor:
		return Line{}, fmt.Errorf("%s cannot be the fallback: it asks for nothing that a thief "+
			"with the password lacks; name a second factor, such as pam_oath.so", l.Target)
	case l.has("nouserok"):
		return Line{}, errors.New("with nouserok, some versions of the module pass users who have no key; leave it out")
	}
	return l, nil
}

// shape is a way to keep the site's lines from ending the stack before verify.
type shape uint8

// In order of preference. A substack stays guarded if a shared file gains a
// "sufficient" line later; moving lines always works, but hides them.
const (
	substacked shape = iota // includes become substacks
	inPlace                 // the lines stay as they are
	moved                   // the lines move to one substack file
)

// Guard edits the file of a service that has no keyprint lines. It tries the
// least intrusive edits first, and keeps the first that passes Check.
func Guard(d *draft.Draft, service string, o Options) error {
	before, err := Load(d, service, "auth")
	if err != nil {
		return err
	}
	if !before.TakesPassword() {
		return errors.New("its auth stack has no module that is known to check a password")
	}
	bases, err := bases(d, service)
	if err != nil {
		return err
	}
	var reason error
	for _, base := range bases {
		g := guarding{draft: d.Clone(), file: path.Join(Dir, service), before: before, options: o}
		if reason = g.search(base); reason == nil {
			*d = *g.draft
			break
		}
	}
	return reason
}

// bases returns the texts from which a service's file in /etc/pam.d can start.
// A vendor's file is included, so that its upgrades apply, or else copied.
func bases(d *draft.Draft, service string) ([]string, error) {
	file, text, err := Find(d, service)
	if err != nil || path.Dir(file) == Dir {
		if link := d.Resolve(file); link != file {
			return nil, fmt.Errorf("%s is a link to %s, which other services may share; "+
				"replace the link with a file that includes it", file, link)
		}
		return []string{text}, err
	}
	var stub strings.Builder
	for _, t := range Types {
		fmt.Fprintf(&stub, "%s include %s\n", t, file)
	}
	return []string{madeLine(stub.String()) + "\n" + stub.String(), madeLine(text) + "\n" + text}, nil
}

type guarding struct {
	draft   *draft.Draft
	file    string
	before  Stack
	options Options
}

// search tries each place for capture, from the password backwards, in each shape.
func (g *guarding) search(base string) error {
	original := g.draft.Clone()
	if err := g.draft.Set(g.file, draft.Text(base)); err != nil {
		return err
	}
	stack, err := Load(g.draft, g.file, "auth")
	if err != nil {
		return err
	}
	lines, err := g.guardedLines(base, stack)
	if err != nil {
		return err
	}
	top := stack[slices.IndexFunc(stack, func(s Step) bool { return s.role() == password })].Top
	first := slices.IndexFunc(lines, func(l Line) bool { return l.First == top })
	var reason error
	for start := first; start >= 0; start-- {
		for _, s := range []shape{substacked, inPlace, moved} {
			d := g.draft.Clone()
			if err = g.write(d, base, lines[start:], s); err == nil {
				err = g.check(original, d)
			}
			if err == nil {
				g.draft = d
				return nil
			}
			if errors.As(err, new(OtherProofError)) {
				return g.locate(err)
			}
		}
		reason = cmp.Or(reason, err)
	}
	return cmp.Or(reason, errors.New("the fallback module comes before the password; move it after"))
}

// locate points an OtherProofError at the line as it stands in today's file.
func (g *guarding) locate(err error) error {
	proof, _ := errors.AsType[OtherProofError](err)
	for _, s := range g.before {
		if s.Text == proof.Line.Text {
			return OtherProofError{s.Line}
		}
	}
	return err
}

// guardedLines returns the file's auth lines that must come before verify.
func (g *guarding) guardedLines(base string, stack Stack) ([]Line, error) {
	lines := slices.DeleteFunc(Parse(g.file, base), func(l Line) bool {
		return l.Type != "auth" && !slices.ContainsFunc(stack, func(s Step) bool { return s.Top == l.First })
	})
	if g.options.Fallback == "" {
		return lines, nil
	}
	fallback, err := g.options.FallbackLine()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(stack, func(s Step) bool { return s.Kind == Module && s.name() == fallback.name() })
	switch {
	case i < 0 && g.options.Waive:
		return nil, fmt.Errorf("it does not use %s, so --waive has nothing to skip; leave --waive out", fallback.Target)
	case i < 0:
		return lines, nil
	case !g.options.Waive:
		return nil, fmt.Errorf("it uses %s already (%s). Leave out --fallback to demand the rhythm as well, "+
			"or add --waive to let a passed rhythm skip that module", fallback.Target, stack[i].Where())
	case stack[i].Path != g.file:
		return nil, fmt.Errorf("%s is in a shared file (%s), where it cannot be skipped; move it to %s",
			fallback.Target, stack[i].Where(), g.file)
	}
	return slices.DeleteFunc(lines, func(l Line) bool { return l.First >= stack[i].First }), nil
}

// write puts capture before the lines and verify after them.
func (g *guarding) write(d *draft.Draft, base string, lines []Line, s shape) error {
	e := newEditor(base)
	last := lines[len(lines)-1]
	switch s {
	case substacked:
		for _, l := range lines {
			if included, _ := Load(d, l.Target, "auth"); l.Kind == Include && included.TakesPassword() {
				e.save(l)
				e.insertAfter(l, asSubstack(l))
			}
		}
	case moved:
		text := movedHeader
		for _, l := range lines {
			e.save(l)
			text += strings.Join(e.physical(l), "\n") + "\n"
		}
		e.insertAfter(last, "auth substack "+movedFile(g.file))
		if c, err := d.Read(movedFile(g.file)); c.Exists || err != nil {
			return cmp.Or(err, fmt.Errorf("%s is in the way; move it", movedFile(g.file)))
		}
		if err := d.Set(movedFile(g.file), draft.Text(text)); err != nil {
			return err
		}
	case inPlace:
	}
	e.insertBefore(lines[0], captureLine)
	e.insertAfter(last, verifyLines(path.Base(g.file), g.options)...)
	for _, f := range support {
		if err := d.Set(f.path, draft.Text(f.text)); err != nil {
			return err
		}
	}
	return d.Set(g.file, draft.Text(e.String()))
}

// check proves an edit sound, confined to the auth stack, and reversible.
func (g *guarding) check(original, edited *draft.Draft) error {
	after, err := Load(edited, g.file, "auth")
	if err != nil {
		return err
	}
	if _, err := (Comparison{Before: g.before, After: after, Waived: g.options.Waive}).Check(); err != nil {
		return err
	}
	for _, t := range Types[1:] {
		was, _ := Load(original, path.Base(g.file), t)
		if now, _ := Load(edited, g.file, t); len(now) != len(was) {
			return fmt.Errorf("an @include brings in both auth and %s lines; include each type on a line of its own", t)
		}
	}
	undone := edited.Clone()
	if err := Unguard(undone, g.file); err != nil {
		return err
	}
	was, _ := original.Read(g.file)
	if now, _ := undone.Read(g.file); now != was {
		return errors.New("a jump, here or in a service that includes this one, would count keyprint's lines")
	}
	return nil
}

// AddNotice makes passwd tell enrolled users what a new password means for them.
func AddNotice(d *draft.Draft) error {
	stack, _ := Load(d, "passwd", "password")
	if len(stack) == 0 || stack.NamesKeyprint() {
		return nil // a first line of ours would hide the service "other"
	}
	bases, err := bases(d, "passwd")
	if err != nil {
		return err
	}
	file := path.Join(Dir, "passwd")
	if err := d.Set(file, draft.Text(bases[0])); err != nil {
		return err
	}
	if stack, err = Load(d, file, "password"); err != nil {
		return err
	}
	e := newEditor(bases[0])
	for _, l := range Parse(file, bases[0]) {
		if l.First == stack[len(stack)-1].Top {
			e.insertAfter(l, noticeLine)
		}
	}
	return d.Set(file, draft.Text(e.String()))
}
