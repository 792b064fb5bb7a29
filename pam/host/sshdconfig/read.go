// Package sshdconfig reads the OpenSSH server's config files and command line as
// sshd does. It checks no setting: that is left to "sshd -t".
package sshdconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Path is the config that sshd reads unless its command line names another.
const Path = "/etc/ssh/sshd_config"

// maxIncludeDepth is sshd's own limit.
const maxIncludeDepth = 16

// Setting is one line of a config, or one -o option.
type Setting struct {
	// Keyword is in lower case, as sshd -T prints it.
	Keyword, Value string
	// Scope holds the criteria of the Match lines around the setting. There are
	// several if a block includes a file, and none outside any block.
	Scope []string
	// File and Line, which counts from 1, are not set for an option.
	File string
	Line int
}

// Files is the tree in which the config lies.
type Files interface {
	// Text returns a file's content, or an error that wraps fs.ErrNotExist.
	Text(file string) (string, error)
	// List returns the sorted paths of the files in a directory.
	List(dir string) ([]string, error)
}

// Config is a config file with all that it includes.
type Config struct {
	// Settings are in the order in which sshd reads them.
	Settings []Setting
	// Files are the paths of the files that were read.
	Files []string
}

// Read follows a config through its Include lines, whose relative paths start
// from dir. It reads on past a fault, and returns the first.
func Read(files Files, dir, file string) (Config, error) {
	r := reader{files: files, dir: dir}
	r.readFile(file, nil, nil)
	return r.config, r.err
}

type reader struct {
	files  Files
	dir    string
	config Config
	err    error
}

func (r *reader) readFile(file string, outer, includers []string) {
	text, err := r.files.Text(file)
	switch {
	case len(includers) > maxIncludeDepth || slices.Contains(includers, file):
		err = errors.New("its Include lines are nested too deep; remove the loop")
	case errors.Is(err, fs.ErrNotExist) && len(includers) == 0:
		err = errors.New("there is no such file; give sshd a config, by its absolute path")
	case errors.Is(err, fs.ErrNotExist): // A pattern has matched a link that leads nowhere.
		return
	}
	if err != nil {
		if r.err == nil {
			r.err = fmt.Errorf("%s: %w", file, err)
		}
		return
	}
	r.config.Files = append(r.config.Files, file)
	scope := outer
	for i, line := range strings.Split(text, "\n") {
		switch keyword, value := SplitLine(line); keyword {
		case "":
		case "match":
			scope = append(slices.Clone(outer), value)
		case "include":
			for _, included := range Glob(r.files, Patterns(r.dir, value)...) {
				r.readFile(included, scope, append(slices.Clone(includers), file))
			}
		default:
			r.config.Settings = append(r.config.Settings, Setting{keyword, value, scope, file, i + 1})
		}
	}
}

// SplitLine returns a line's keyword, in lower case and in its current spelling,
// and the rest of the line without its comment.
func SplitLine(line string) (keyword, value string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", ""
	}
	keyword = strings.ToLower(strings.Trim(line[:end], `"`))
	if keyword == "challengeresponseauthentication" || keyword == "skeyauthentication" {
		keyword = "kbdinteractiveauthentication"
	}
	value, _, _ = strings.Cut(strings.ReplaceAll(line[end:], "\t", " "), " #")
	return keyword, strings.Trim(value, " =")
}

// Words splits a value at the spaces outside quotes, and drops the quotes.
func Words(value string) []string {
	quoted := false
	list := strings.FieldsFunc(value, func(r rune) bool {
		quoted = quoted != (r == '"' || r == '\'')
		return r == ' ' && !quoted
	})
	for i := range list {
		list[i] = strings.Trim(list[i], `"'`)
	}
	return list
}

// Patterns returns the patterns in the value of an Include line, as absolute paths.
func Patterns(dir, value string) []string {
	list := Words(value)
	for i, pattern := range list {
		if !filepath.IsAbs(pattern) {
			list[i] = filepath.Join(dir, pattern)
		}
	}
	return list
}

// Glob returns the files that match the patterns under glob(3), which sshd uses.
// Unlike Go's, it negates a class with "!", and its wildcards pass over hidden
// files. As in sshd, a bad pattern or a missing directory matches nothing.
func Glob(files Files, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		pattern = filepath.Clean(strings.ReplaceAll(pattern, "[!", "[^"))
		dirs := []string{filepath.Dir(pattern)}
		if strings.ContainsAny(dirs[0], `*?[\`) {
			dirs, _ = filepath.Glob(dirs[0])
		}
		for _, dir := range dirs {
			listed, _ := files.List(dir)
			found = append(found, slices.DeleteFunc(listed, func(file string) bool {
				matches, _ := filepath.Match(pattern, file)
				return !matches || strings.Count(file, "/.") > strings.Count(pattern, "/.")
			})...)
		}
	}
	return found
}
