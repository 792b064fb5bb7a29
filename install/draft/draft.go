// Package draft holds edits to configuration files in memory, so that they can
// be checked and shown before any of them takes effect.
package draft

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// MaxSize is the largest file that a Draft reads.
const MaxSize = 1 << 20

const maxLinks = 40 // This is the kernel's limit too.

// Content is the text of a file, or its absence.
type Content struct {
	Text   string `json:"text"`
	Exists bool   `json:"exists"`
}

// Text returns the content of a file that holds text.
func Text(text string) Content { return Content{Text: text, Exists: true} }

// Change is one file's edit.
type Change struct {
	Path   string  `json:"path"`
	Before Content `json:"before"`
	After  Content `json:"after"`
}

// Draft is a file tree with edits laid over it. Its paths are absolute.
type Draft struct {
	base  fs.FS
	edits []Change // edits are in the order in which the files were first edited.
}

// New returns a draft of the tree whose root is base.
func New(base fs.FS) *Draft { return &Draft{base: base} }

// Clone returns a draft whose further edits do not reach d.
func (d *Draft) Clone() *Draft { return &Draft{base: d.base, edits: slices.Clone(d.edits)} }

// Read returns a file's content, edits included.
func (d *Draft) Read(file string) (Content, error) {
	file = d.Resolve(file)
	if i := d.index(file); i >= 0 {
		return d.edits[i].After, nil
	}
	info, err := fs.Stat(d.base, relative(file))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Content{}, nil
	case err != nil:
		return Content{}, err
	case !info.Mode().IsRegular():
		return Content{}, fmt.Errorf("%s is not a regular file", file)
	case info.Size() > MaxSize:
		return Content{}, fmt.Errorf("%s is larger than the limit of 1 MiB", file)
	}
	data, err := fs.ReadFile(d.base, relative(file))
	return Text(string(data)), err
}

// Has says whether there is a file at a path, however large or unreadable.
func (d *Draft) Has(file string) bool {
	file = d.Resolve(file)
	if i := d.index(file); i >= 0 {
		return d.edits[i].After.Exists
	}
	_, err := fs.Stat(d.base, relative(file))
	return err == nil
}

// Set replaces a file's content. The zero Content removes the file.
func (d *Draft) Set(file string, c Content) error {
	file = d.Resolve(file)
	if i := d.index(file); i >= 0 {
		d.edits[i].After = c
		return nil
	}
	before, err := d.Read(file)
	if err != nil {
		return err
	}
	d.edits = append(d.edits, Change{Path: file, Before: before, After: c})
	return nil
}

// Resolve returns the file that a symbolic link leads to, and any other path
// as it is. Edits go to that file, so that links stay links.
func (d *Draft) Resolve(file string) string {
	for range maxLinks {
		target, err := fs.ReadLink(d.base, relative(file))
		if err != nil {
			break
		}
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(file), target)
		}
		file = path.Clean(target)
	}
	return file
}

// List returns the sorted paths of the files in dir, which need not exist.
func (d *Draft) List(dir string) ([]string, error) {
	entries, err := fs.ReadDir(d.base, relative(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[string]bool{}
	for _, e := range entries {
		files[path.Join(dir, e.Name())] = !e.IsDir()
	}
	for _, c := range d.edits {
		if path.Dir(c.Path) == dir {
			files[c.Path] = c.After.Exists
		}
	}
	maps.DeleteFunc(files, func(_ string, isFile bool) bool { return !isFile })
	return slices.Sorted(maps.Keys(files)), nil
}

// Changes returns the edits that change something.
func (d *Draft) Changes() []Change {
	return slices.DeleteFunc(slices.Clone(d.edits), func(c Change) bool { return c.Before == c.After })
}

func (d *Draft) index(file string) int {
	return slices.IndexFunc(d.edits, func(c Change) bool { return c.Path == file })
}

func relative(file string) string { return strings.TrimPrefix(path.Clean(file), "/") }
