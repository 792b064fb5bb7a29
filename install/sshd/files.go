package sshd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/pam/host/sshdconfig"
)

// These are the names of keyprint's own files.
const (
	gateFile = "00-keyprint-gate.conf"
	// oldPromptsFile is where release 0.1.0 switched keyboard-interactive on. Enable and Disable remove it.
	oldPromptsFile = "00-keyprint.conf"
)

func isOwn(file string) bool {
	name := filepath.Base(file)
	return name == oldPromptsFile || name == gateFile
}

func includeLine(file string) string { return `Include "` + file + "\"\n" }

// places returns where one of keyprint's files may be: beside the main config,
// or in its directory of drop-ins.
func (s Server) places(name string) (beside, dropIn string) {
	return filepath.Join(filepath.Dir(s.Config), name), filepath.Join(s.Config+".d", name)
}

// ownText returns one of keyprint's files from either of its places, or "".
func (s Server) ownText(d *draft.Draft, name string) string {
	beside, dropIn := s.places(name)
	content, _ := d.Read(beside)
	if !content.Exists {
		content, _ = d.Read(dropIn)
	}
	return content.Text
}

// place makes sshd read content before anything of the admin's, since the first
// value wins. Content gets a file of its own: a Match block ends with its file,
// but would run on in the main one.
func (s Server) place(d *draft.Draft, name, content string) error {
	file, reached := s.locate(d, name)
	if err := d.Set(file, draft.Text(content)); err != nil || reached {
		return err
	}
	if err := s.dropInclude(d, name); err != nil { // An earlier Include has slipped down the file.
		return err
	}
	_, dropIn := s.places(name)
	return errors.Join(d.Set(dropIn, draft.Content{}), s.prepend(d, includeLine(file)))
}

// prepend puts lines at the top of the main config.
func (s Server) prepend(d *draft.Draft, lines string) error {
	return edit(d, s.Config, func(text string) string { return lines + text })
}

// locate chooses where one of keyprint's files goes, and reports whether the
// main config already reaches it before any setting of the admin's.
func (s Server) locate(d *draft.Draft, name string) (file string, reached bool) {
	beside, dropIn := s.places(name)
	main, _ := d.Read(s.Config)
	for line := range strings.Lines(main.Text) {
		keyword, value := sshdconfig.SplitLine(line)
		if keyword == "" || keyword == keyUsePAM || keyword == keyPrompts { // Enable may put these first.
			continue
		}
		patterns := sshdconfig.Patterns(filepath.Dir(s.Config), value)
		if keyword != "include" || len(patterns) == 0 {
			break
		}
		if patterns[0] == beside {
			return beside, true
		}
		if isOwn(patterns[0]) {
			continue
		}
		matches, _ := filepath.Match(patterns[0], dropIn)
		_, noDir := os.Stat(filepath.Dir(dropIn))
		others := slices.DeleteFunc(glob(d, patterns...), isOwn)
		if matches && noDir == nil && (len(others) == 0 || others[0] > dropIn) {
			return dropIn, true
		}
		break
	}
	return beside, false
}

// remove removes one of keyprint's files, and the line that includes it.
func (s Server) remove(d *draft.Draft, name string) error {
	beside, dropIn := s.places(name)
	return errors.Join(s.dropInclude(d, name), d.Set(beside, draft.Content{}), d.Set(dropIn, draft.Content{}))
}

func (s Server) dropInclude(d *draft.Draft, name string) error {
	beside, dropIn := s.places(name)
	return edit(d, s.Config, func(text string) string {
		return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
			keyword, value := sshdconfig.SplitLine(line)
			return keyword == "include" && slices.Contains([]string{beside, dropIn}, strings.Trim(value, `"`))
		}), "")
	})
}

// edit rewrites a file's text, if the file exists.
func edit(d *draft.Draft, file string, rewrite func(string) string) error {
	content, err := d.Read(file)
	if err != nil || !content.Exists {
		return err
	}
	if text := rewrite(content.Text); text != content.Text {
		return d.Set(file, draft.Text(text))
	}
	return nil
}
