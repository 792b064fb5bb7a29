package store

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// longestName is the most bytes of a name that the store keeps.
const longestName = 200

// FileName returns the start of the name of a user's marker. pam/module/user.c does the same.
func FileName(user string) string {
	return strings.ReplaceAll(user[:min(len(user), longestName)], "/", "%")
}

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// touch makes an empty file, which takes no space.
func touch(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// removeIfThere is os.Remove, but a file that is missing is no fault.
func removeIfThere(path string) error {
	// A read-only disk fails even for a file that is missing.
	if err := os.Remove(path); err != nil && !isAbsent(err) && exists(path) {
		return err
	}
	return nil
}

// namesIn lists a directory, which need not exist.
func namesIn(path string) ([]string, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// numbersIn returns those names in a directory that are uids or gids, in order.
func numbersIn(path string) ([]uint32, error) {
	names, err := namesIn(path)
	var ids []uint32
	for _, name := range names {
		if id, ok := parseID(name); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil && decimal(uint32(id)) == text
}

func readIn(dir *os.File, name string, scratch []byte) ([]byte, error) {
	file, err := trusted.OpenIn(dir, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return trusted.ReadAll(file, seal.MaxModel, scratch)
}

// writeNewIn makes a new file in the place of any other, and syncs it.
func writeNewIn(dir *os.File, name string, data []byte) error {
	_ = unix.Unlinkat(int(dir.Fd()), name, 0) // If the file stays, O_EXCL says so.
	file, err := trusted.OpenIn(dir, name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}
