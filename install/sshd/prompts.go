package sshd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/pam/host/sshdconfig"
)

// switchOnPrompts edits the config so that PAM and keyboard-interactive are on
// for those who may log in by password today, and for nobody else. The config
// must hold no edit of keyprint's, and written is what it says.
func (s Server) switchOnPrompts(d *draft.Draft, main instance, written config) error {
	if !written.needsPrompts() {
		return nil
	}
	// Without PAM, the admin's word on keyboard-interactive has no effect, and it must gain none.
	withoutPAM := !written.usesPAM()
	passwords := written.outsideBlocks().on(keyPassword, nil)
	toHide := slices.DeleteFunc(written.all(keyPrompts), func(line directive) bool {
		return !withoutPAM && (!passwords || line.scoped() || line.yes())
	})
	err := rewriteLines(d, toHide, func(_ directive, text string) string { return hidden(text) })
	if withoutPAM {
		err = errors.Join(err, s.prepend(d, added("UsePAM yes")))
	}
	return errors.Join(err, s.mirrorPasswords(d, main))
}

// mirrorPasswords gives keyboard-interactive the value of PasswordAuthentication,
// in each block and outside all blocks, unless it has a line of its own there.
func (s Server) mirrorPasswords(d *draft.Draft, main instance) error {
	c, err := s.authentication(d, main)
	if err != nil {
		return err
	}
	global := c.outsideBlocks().setting(keyPassword, nil)
	toMirror := slices.DeleteFunc(c.all(keyPassword), func(line directive) bool {
		// Outside blocks only the first line counts, and "yes" is the default of both settings.
		return c.setsPrompts(line.scope) || !line.scoped() && (line.where() != global.where() || line.yes())
	})
	err = rewriteLines(d, toMirror, func(line directive, text string) string {
		return added(promptsSetting(line.yes())) + text
	})
	if slices.ContainsFunc(toMirror, func(line directive) bool { return line.line == 0 }) {
		err = errors.Join(err, s.prepend(d, added(promptsSetting(false)))) // The "no" is on the command line.
	}
	return err
}

// FollowPasswords brings keyprint's edits, in d, in line with what the admin has
// since done to PasswordAuthentication. It changes only lines that keyprint added,
// and nothing at all in a config that keyprint has not edited.
func (s Server) FollowPasswords(d *draft.Draft) error {
	_, files, _ := s.read(d, s.Config)
	files = slices.DeleteFunc(files, func(file string) bool {
		content, _ := d.Read(file)
		return !isMarked(content.Text)
	})
	if len(files) == 0 {
		return nil
	}
	main, edited, unedited := s.mainInstance(d), d.Clone(), d.Clone()
	var errs []error
	for _, file := range files {
		errs = append(errs, edit(edited, file, dropMirrors), edit(unedited, file, unmark))
	}
	now, err := s.authentication(edited, main)
	written, _ := s.authentication(unedited, main)
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	if !written.outsideBlocks().prompts(nil) && !now.reliesOnDefaultPrompts() {
		if err := s.mirrorPasswords(edited, main); err != nil {
			return err
		}
		*d = *edited
	}
	return nil
}

// reliesOnDefaultPrompts says whether an AuthenticationMethods line needs
// keyboard-interactive where no line sets it. The admin then means it to be on,
// and switching it off could leave no way to log in.
func (c config) reliesOnDefaultPrompts() bool {
	return slices.ContainsFunc(c.all(keyMethods), func(line directive) bool {
		return strings.Contains(line.value, "keyboard-interactive") && !c.setsPrompts(line.scope) && !c.setsPrompts(nil)
	})
}

// rewriteLines replaces the text of each directive's line. Options have none, and are passed over.
func rewriteLines(d *draft.Draft, directives config, rewrite func(line directive, text string) string) (err error) {
	byFile := map[string]map[int]directive{} // A file that is included twice is rewritten once.
	for _, line := range directives {
		if line.line == 0 {
			continue
		}
		file := d.Resolve(line.file)
		if byFile[file] == nil {
			byFile[file] = map[int]directive{}
		}
		byFile[file][line.line] = line
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		err = errors.Join(err, edit(d, file, func(text string) string {
			lines := slices.Collect(strings.Lines(text))
			for number, line := range byFile[file] {
				lines[number-1] = rewrite(line, lines[number-1])
			}
			return strings.Join(lines, "")
		}))
	}
	return err
}

// needsPrompts reports whether someone may use a password but not keyboard-interactive.
func (c config) needsPrompts() bool {
	return slices.ContainsFunc(c.connections(), func(conn connection) bool { return c.lacksPrompts(conn) })
}

// lacksPrompts reports whether a connection may use a password but not keyboard-interactive. It passes
// over a block that turns keyboard-interactive off itself.
func (c config) lacksPrompts(conn connection) bool {
	return c.on(keyPassword, conn) && !c.prompts(conn) && (!c.usesPAM() || !c.setting(keyPrompts, conn).scoped())
}

func (c config) outsideBlocks() config { return slices.DeleteFunc(slices.Clone(c), directive.scoped) }

func (c config) setsPrompts(scope []string) bool {
	return slices.ContainsFunc(c, func(d directive) bool {
		return d.keyword == keyPrompts && slices.Equal(d.scope, scope)
	})
}

func promptsSetting(on bool) string {
	if on {
		return "KbdInteractiveAuthentication yes"
	}
	return "KbdInteractiveAuthentication no"
}

// checkPrompts compares a config with what the admin wrote, which is the same
// without keyprint's edits. They must open no login and close none, and let
// timings through wherever a password goes.
func (c config) checkPrompts(written config) error {
	for _, conn := range slices.Concat(written, c).all(keyPrompts, keyPassword).connections() {
		switch {
		case c.prompts(conn) && !written.takesPassword(conn):
			return fmt.Errorf("%s turns passwords off, but they still get in by keyboard-interactive, "+
				`which keyprint switched on; run "keyprint enable sshd", `+
				`or put "KbdInteractiveAuthentication no" beside that line`, written.setting(keyPassword, conn).where())
		case written.prompts(conn) && !c.prompts(conn):
			return fmt.Errorf("%s turns the password method off, and %s turns keyboard-interactive on, "+
				"perhaps for the same login; set KbdInteractiveAuthentication in the first block too",
				written.setting(keyPassword, conn).where(), written.setting(keyPrompts, conn).where())
		case c.usesPAM() && c.lacksPrompts(conn):
			return fmt.Errorf("%s: keyboard-interactive is off, so enforced users cannot log in by password; "+
				`set "KbdInteractiveAuthentication yes" there`, c.setting(keyPrompts, conn).where())
		}
	}
	return nil
}

// checkMethods refuses an AuthenticationMethods that would shut enforced users
// out, or let more people in once keyboard-interactive opens.
func (c config) checkMethods() error {
	var errs []error
	opens := c.needsPrompts()
	for _, d := range c.all(keyMethods) {
		lists := sshdconfig.Words(d.value)
		for _, list := range lists {
			timed := strings.ReplaceAll(list, "password", "keyboard-interactive")
			switch {
			case !slices.Contains(lists, timed):
				errs = append(errs, fmt.Errorf("%s: AuthenticationMethods %s cannot carry timings; "+
					"make it %s, with KbdInteractiveAuthentication yes and UsePAM yes", d.where(), list, timed))
			case opens && strings.Contains(list, "keyboard-interactive") && !c.prompts(d.scope):
				errs = append(errs, fmt.Errorf("%s: AuthenticationMethods %s is dormant, and would become a way in; "+
					"remove it, or set KbdInteractiveAuthentication yes and UsePAM yes yourself", d.where(), list))
			}
		}
	}
	return errors.Join(errs...)
}
