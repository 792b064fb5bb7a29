package sshd

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"keyprint/install/draft"
	"keyprint/pam/host/sshdconfig"
)

// These keywords are in lower case, as sshd -T prints them.
const (
	keyPrompts  = "kbdinteractiveauthentication"
	keyPassword = "passwordauthentication"
	keyKerberos = "kerberosauthentication"
	keyGSSAPI   = "gssapiauthentication"
	keyMethods  = "authenticationmethods"
	keyUsePAM   = "usepam"
	keyService  = "pamservicename"
	keyCommand  = "forcecommand"
	keyEnv      = "acceptenv"
)

// directive is one setting.
type directive struct {
	keyword string // keyword is in lower case.
	value   string
	// scope holds the criteria of the Match lines around it, of which there are
	// several if a block includes a file. It is empty outside any block.
	scope []string
	file  string // For an option, file says where the command line comes from.
	line  int    // line counts from 1, and is 0 for an option or a default.
}

func (d directive) where() string {
	if d.line == 0 {
		return d.file
	}
	return fmt.Sprintf("%s:%d", d.file, d.line)
}

func (d directive) word() string { return strings.Trim(d.value, `"'`) }
func (d directive) yes() bool    { return strings.EqualFold(d.word(), "yes") }
func (d directive) scoped() bool { return len(d.scope) > 0 }

// match returns the scope as the criteria of one Match line, "" for everyone.
func (d directive) match() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(d.scope), matchesAll), " ")
}

func matchesAll(criteria string) bool { return strings.EqualFold(criteria, "all") }

// config holds directives in the order in which sshd reads them.
type config []directive

// all returns the directives with any of the keywords.
func (c config) all(keywords ...string) config {
	return slices.DeleteFunc(slices.Clone(c), func(d directive) bool { return !slices.Contains(keywords, d.keyword) })
}

// read returns the settings of a config and of all that it includes, and the
// files that hold them. It reads on past a fault, and returns the first.
func (s Server) read(d *draft.Draft, file string) (c config, files []string, err error) {
	all, err := sshdconfig.Read(draftFiles{d}, filepath.Dir(s.Config), file)
	for _, setting := range all.Settings {
		c = append(c, directive{setting.Keyword, setting.Value, setting.Scope, setting.File, setting.Line})
	}
	return c, all.Files, err
}

// draftFiles lets package sshdconfig read a draft.
type draftFiles struct{ *draft.Draft }

func (d draftFiles) Text(file string) (string, error) {
	content, err := d.Read(file)
	if err == nil && !content.Exists {
		err = fs.ErrNotExist
	}
	return content.Text, err
}

// glob returns the files that match the patterns, as sshd would find them.
func glob(d *draft.Draft, patterns ...string) []string {
	return sshdconfig.Glob(draftFiles{d}, patterns...)
}
