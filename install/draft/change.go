package draft

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"keyprint/account/trusted"
)

// Diff returns the change as a unified diff.
func (c Change) Diff() string {
	label := func(content Content) string {
		if !content.Exists {
			return os.DevNull
		}
		return c.Path
	}
	return udiff.Unified(label(c.Before), label(c.After), c.Before.Text, c.After.Text)
}

// Reversed returns the change that undoes c.
func (c Change) Reversed() Change { return Change{Path: c.Path, Before: c.After, After: c.Before} }

// Apply makes the change in the tree under root, atomically and so that it
// survives a power cut. It refuses if someone else has edited the file since it
// was read. Applying a change twice does no harm.
func (c Change) Apply(root string) error {
	now, err := New(os.DirFS(root)).Read(c.Path)
	file := filepath.Join(root, c.Path)
	switch {
	case err != nil:
		return err
	case now == c.After:
		return nil
	case now != c.Before:
		return fmt.Errorf("%s was edited meanwhile; run the command again", c.Path)
	case !c.After.Exists:
		if err := os.Remove(file); err != nil {
			return err
		}
		return trusted.SyncDir(filepath.Dir(file))
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return trusted.Edit(file, []byte(c.After.Text), 0o644)
}
