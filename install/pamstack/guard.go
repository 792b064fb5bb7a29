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

// The shapes are listed in order of preference. A substack stays guarded if a shared file gains a
// "sufficient" line later; moving lines always works, but hides them.
const (
	substacked shape = iota // Includes become substacks.
	inPlace                 // The lines stay as they are.
	moved                   // The lines move to one substack file.
)

// Guard edits the file of a service that has no keyprint lines. It tries the
// least intrusive edits first, and keeps the first that passes Check.
func Guard(d *draft.Draft, service string, o Options) error {
	before, err := LoadService(d, service, "auth")
	if err != nil {
		return err
	}
	file, _, _ := Find(d, service)
	if !before.TakesPassword() {
		return noPassword(cmp.Or(file, path.Join(Dir, service)), before)
	}
	if own, _ := Load(d, service, "auth"); file != "" && len(own) == 0 {
		return fmt.Errorf(`%s has no auth line, so libpam turns to the service %q; `+
			`add the line "auth include %s" to it`, file, Other, Other)
	}
	bases, err := bases(d, service)
	if err != nil {
		return err
	}
	var reason error
	for _, base := range bases {
		g := guarding{draft: d.Clone(), file: path.Join(Dir, service), before: before, options: o}
		reason = g.locate(g.search(base))
		if reason == nil {
			*d = *g.draft
			break
		}
	}
	return reason
}

func noPassword(file string, s Stack) error {
	const reason = "the auth stack has no module that is known to check a password"
	if len(s) == 0 {
		return fmt.Errorf("%s: %s; make it include the password stack, or leave the service out", file, reason)
	}
	blamed := s[max(0, slices.IndexFunc(s, func(line StackedLine) bool { return line.role() == factor }))]
	return Refusal{Line: blamed.Line, Reason: reason,
		Cure: "add one, such as pam_unix.so or pam_sss.so, or leave the service out"}
}

// bases returns the texts from which a service's file in /etc/pam.d can start.
// A vendor's file, or Other's for a service that has none, is included, so that
// later changes to it apply, or else copied.
func bases(d *draft.Draft, service string) ([]string, error) {
	file, text, err := Find(d, service)
	if file == "" {
		file, text, err = Find(d, Other)
	} else if path.Dir(file) == Dir {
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
	return []string{madeLine(stub.String()) + "\n" + stub.String(), madeLine(text) + "\n" + text}, err
}

// guarding is the search for one service's guard.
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
	check := slices.IndexFunc(stack, func(s StackedLine) bool { return s.role() == password })
	first := slices.IndexFunc(lines, func(l Line) bool { return l.First == stack[check].Top })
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
			if refusal, _ := errors.AsType[Refusal](err); refusal.final {
				return err
			}
		}
		// Moving the lines removes the most obstacles, so its error is nearest to the cause.
		reason = cmp.Or(reason, err)
	}
	return cmp.Or[error](reason, Refusal{Line: stack[check].Line,
		Reason: "the fallback module comes before the password", Cure: "move that module below this line"})
}

// locate points a refusal at the line as it stands in today's files. For one
// of keyprint's own, which is not there yet, that is the password's line.
func (g *guarding) locate(err error) error {
	refusal, ok := errors.AsType[Refusal](err)
	if !ok {
		return err
	}
	blamed := refusal.Line
	for _, match := range []func(StackedLine) bool{
		func(s StackedLine) bool { return s.Text == blamed.Text && s.Where() == blamed.Where() },
		func(s StackedLine) bool { return s.Text == blamed.Text },
		func(s StackedLine) bool { return s.role() == password },
	} {
		if i := slices.IndexFunc(g.before, match); i >= 0 {
			refusal.Line = g.before[i].Line
			break
		}
	}
	return refusal
}

// guardedLines returns the file's auth lines that must come before verify.
func (g *guarding) guardedLines(base string, stack Stack) ([]Line, error) {
	lines := slices.DeleteFunc(Parse(g.file, base), func(l Line) bool {
		return l.Type != "auth" && !slices.ContainsFunc(stack, func(s StackedLine) bool { return s.Top == l.First })
	})
	if g.options.Fallback == "" {
		return lines, nil
	}
	fallback, err := g.options.FallbackLine()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(stack, func(s StackedLine) bool { return s.Kind == Module && s.name() == fallback.name() })
	switch {
	case i < 0 && g.options.Waive:
		return nil, fmt.Errorf("it does not use %s, so --waive has nothing to skip; leave --waive out", fallback.Target)
	case i < 0:
		return lines, nil
	case !g.options.Waive:
		return nil, Refusal{Line: stack[i].Line, Reason: "the stack uses " + fallback.Target + " already",
			Cure: "leave out --fallback to demand the rhythm as well, " +
				"or add --waive to let a passed rhythm skip that module"}
	case stack[i].Path != g.file:
		return nil, Refusal{Line: stack[i].Line,
			Reason: fallback.Target + " is in a shared file, where it cannot be skipped",
			Cure:   "move it to " + g.file}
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
	if err := MendSupport(d); err != nil {
		return err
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
		was, _ := LoadService(original, path.Base(g.file), t)
		if now, _ := LoadService(edited, g.file, t); !now.Same(was) {
			return g.mixedInclude(was, t)
		}
	}
	undone := edited.Clone()
	if err := Unguard(undone, g.file); err != nil {
		return err
	}
	was, _ := original.Read(g.file)
	if now, _ := undone.Read(g.file); now != was {
		return fmt.Errorf("%s: a jump would count keyprint's lines; put the lines that it jumps over in a substack",
			g.countingJump(edited))
	}
	return nil
}

// mixedInclude blames a file that the auth stack shares with a stack of another type.
func (g *guarding) mixedInclude(other Stack, stackType string) error {
	shared := func(s StackedLine) bool { return s.Path != g.file && other.Reads(s.Path) }
	blamed := g.before[max(0, slices.IndexFunc(g.before, shared))]
	return Refusal{Line: blamed.Line, Reason: "an @include brings in both this line and " + stackType + " lines",
		Cure: "include each type on a line of its own"}
}

// countingJump returns the place, in today's files, of a jump that counts a line of the guard.
func (g *guarding) countingJump(edited *draft.Draft) string {
	ofThisGuard := func(s StackedLine) bool { return s.own() && s.Path == g.file }
	for _, stack := range everyStack(edited) {
		for i, s := range stack {
			end, _ := stack.jump(i, max(0, int(slices.Max(s.Control[:]))))
			if s.own() || !slices.ContainsFunc(stack[i+1:end], ofThisGuard) {
				continue
			}
			same := slices.IndexFunc(g.before, func(was StackedLine) bool { return was.Text == s.Text })
			if same >= 0 && s.Path == g.file {
				return g.before[same].Where()
			}
			return s.Where()
		}
	}
	return g.before[0].Where()
}
