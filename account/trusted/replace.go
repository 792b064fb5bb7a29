package trusted

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Replace puts content at path atomically: a reader, or the next boot, finds
// the whole old file or the whole new one. Once it returns nil, the new file
// survives a power cut. The file belongs to the caller and has exactly the
// given mode, whatever the umask. A link at path is replaced, not followed.
// The directory must exist.
func Replace(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, mode, commit)
}

// ReplaceUnsynced is Replace for a caller that writes many files, and then syncs
// their file system once. Until then a power cut may leave the file empty.
func ReplaceUnsynced(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, mode, func(pending *renameio.PendingFile) error {
		if err := os.Rename(pending.Name(), path); err != nil {
			return err
		}
		return pending.Close()
	})
}

// Edit is Replace for a file that belongs to the system or the admin. If the
// file exists, it keeps its owner, mode, ACL and SELinux label. Otherwise it
// gets the given mode.
func Edit(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, 0o600, func(pending *renameio.PendingFile) error {
		if err := copyAccess(pending.File, path, mode); err != nil {
			return err
		}
		return commit(pending)
	})
}

// replace writes a temporary file beside path, and has finish put it in place.
func replace(path string, content []byte, mode fs.FileMode, finish func(*renameio.PendingFile) error) error {
	// This sets the mode only if the umask has spoilt it, so it works in the worker's cage too.
	withMode := renameio.WithStaticPermissions(mode)
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), withMode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if _, err = pending.Write(content); err == nil {
		err = finish(pending)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), pending.Cleanup())
	}
	return nil
}

func commit(pending *renameio.PendingFile) error {
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(pending.Name()))
}

// copyAccess gives file the owner, the mode and the labels of the file at path. If there is none, it sets mode.
func copyAccess(file *os.File, path string, mode fs.FileMode) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file.Chmod(mode)
	} else if err != nil {
		return err
	}
	owner := old.Sys().(*syscall.Stat_t)
	return errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(old.Mode()), copyLabels(file, path))
}

// copyLabels gives file the ACL and the SELinux label of the file at path, where that has them.
func copyLabels(file *os.File, path string) (err error) {
	value := make([]byte, 64<<10) // The kernel allows no larger attribute.
	for _, name := range []string{"security.selinux", "system.posix_acl_access"} {
		if size, absent := unix.Getxattr(path, name, value); absent == nil {
			err = errors.Join(err, unix.Fsetxattr(int(file.Fd()), name, value[:size], 0))
		}
	}
	return err
}

// SyncDir makes the names that were added to dir, or removed from it, survive a power cut.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// pendingName matches renameio's temporary files: a dot, the file's name and a random 63-bit number.
var pendingName = regexp.MustCompile(`^\..+[0-9]{12}$`)

// RemovePending removes the temporary files that a killed Replace or Edit has
// left in dir. The caller must know that none is under way there. A file that
// cannot be removed harms nothing, so it is left for the next call.
func RemovePending(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && pendingName.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
