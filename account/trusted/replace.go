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
	return replace(path, content, func(file *os.File) error { return file.Chmod(mode) })
}

// Edit is Replace for a file that belongs to the system or the admin. If the
// file exists, it keeps its owner, mode, ACL and SELinux label. Otherwise it
// gets the given mode.
func Edit(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, func(file *os.File) error {
		old, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return file.Chmod(mode)
		} else if err != nil {
			return err
		}
		owner := old.Sys().(*syscall.Stat_t)
		return errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(old.Mode()), copyLabels(file, path))
	})
}

func replace(path string, content []byte, setAccess func(*os.File) error) error {
	dir := filepath.Dir(path)
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	_, err = pending.Write(content)
	if err = errors.Join(err, setAccess(pending.File)); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), pending.Cleanup())
	}
	return SyncDir(dir)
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
