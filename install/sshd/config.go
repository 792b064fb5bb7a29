package sshd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxIncludeDepth is sshd's own limit.
const maxIncludeDepth = 16

// Keywords in lower case, as sshd -T prints them.
const (
	keyPrompts  = "kbdinteractiveauthentication"
	keyPassword = "passwordauthentication"
	keyMethods  = "authenticationmethods"
	keyUsePAM   = "usepam"
	keyCommand  = "forcecommand"
	keyEnv      = "acceptenv"
)

// directive is one setting in the admin's config.
type directive struct {
	keyword string // in lower case
	value   string
	match   string // the criteria under which it applies; "" for everyone
	where   string // file:line
}

// config holds the admin's directives in the order in which sshd reads them.
// keyprint's own files are left out, so that a plan does not depend on whether
// it has been applied.
type config []directive

func (s Server) readConfig() (config, error) { return s.readFile(s.Config, "", 0) }

func (s Server) readFile(path, outer string, depth int) (config, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s: Include is nested more than %d deep; remove the loop", path, maxIncludeDepth)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read sshd's config: %w", err)
	}
	var c config
	match := outer
	for i, line := range strings.Split(string(text), "\n") {
		keyword, value := splitLine(line)
		switch keyword {
		case "":
		case "match":
			match = both(outer, value)
		case "include":
			for _, included := range s.included(value) {
				more, err := s.readFile(included, match, depth+1)
				if err != nil {
					return nil, err
				}
				c = append(c, more...)
			}
		default:
			c = append(c, directive{keyword, value, match, fmt.Sprintf("%s:%d", path, i+1)})
		}
	}
	return c, nil
}

// splitLine returns a line's keyword, in its current spelling, and the rest
// without its comment.
func splitLine(line string) (keyword, value string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", ""
	}
	keyword = strings.ToLower(strings.Trim(line[:end], `"`))
	if keyword == "challengeresponseauthentication" || keyword == "skeyauthentication" {
		keyword = keyPrompts
	}
	value, _, _ = strings.Cut(strings.ReplaceAll(line[end:], "\t", " "), " #")
	return keyword, strings.Trim(value, " =")
}

// both joins the criteria of a Match in an included file to those around the Include.
func both(outer, inner string) string {
	switch {
	case outer == "" || strings.EqualFold(outer, "all"):
		return inner
	case strings.EqualFold(inner, "all"):
		return outer
	}
	return outer + " " + inner
}

// words splits a value at spaces outside quotes, and drops the quotes.
func words(value string) []string {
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

// patterns returns the absolute patterns of an Include.
func (s Server) patterns(value string) []string {
	list := words(value)
	for i, pattern := range list {
		if !filepath.IsAbs(pattern) {
			list[i] = filepath.Join(filepath.Dir(s.Config), pattern)
		}
	}
	return list
}

// included returns the admin's files that an Include names.
func (s Server) included(value string) []string {
	var paths []string
	for _, pattern := range s.patterns(value) {
		paths = append(paths, slices.DeleteFunc(glob(pattern), s.owns)...)
	}
	return paths
}

// glob is glob(3), which sshd uses. Unlike Go's, it negates a class with "!",
// and its wildcards pass over hidden files.
func glob(pattern string) []string {
	found, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^")) // to sshd too, a bad pattern matches nothing
	return slices.DeleteFunc(found, func(path string) bool {
		return strings.Count(path, "/.") > strings.Count(filepath.Clean(pattern), "/.")
	})
}

// all returns the directives with a keyword.
func (c config) all(keyword string) config {
	return slices.DeleteFunc(slices.Clone(c), func(d directive) bool { return d.keyword != keyword })
}

// on returns a yes/no setting outside any Match, where the first value wins.
func (c config) on(keyword string, byDefault bool) bool {
	for _, d := range c.all(keyword) {
		if d.match == "" {
			return d.yes()
		}
	}
	return byDefault
}

func (d directive) yes() bool { return strings.EqualFold(strings.Trim(d.value, `"'`), "yes") }
