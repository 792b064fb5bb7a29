// Package trusted opens the files that steer a login, and refuses any that
// someone other than root could have written.
package trusted

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Open opens a regular file, or with O_DIRECTORY a directory. It follows links,
// since the admin chooses these paths.
func Open(path string, flags int) (*os.File, error) {
	return open(unix.AT_FDCWD, path, path, flags)
}

// OpenIn is like Open for a name in dir, and follows no link.
func OpenIn(dir *os.File, name string, flags int) (*os.File, error) {
	return open(int(dir.Fd()), name, dir.Name()+"/"+name, flags|unix.O_NOFOLLOW)
}

func open(dir int, name, path string, flags int) (*os.File, error) {
	if flags&unix.O_DIRECTORY == 0 {
		flags |= unix.O_NONBLOCK // A FIFO in the file's place must not hang the login.
	}
	fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if err := check(fd, path, flags); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func check(fd int, path string, flags int) error {
	var stat unix.Stat_t
	switch err := unix.Fstat(fd, &stat); {
	case err != nil:
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	case flags&unix.O_DIRECTORY == 0 && stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return fmt.Errorf("%s is not a regular file", path)
	case stat.Uid != 0 && int(stat.Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to uid %d: chown it to root", path, stat.Uid)
	case stat.Mode&0o022 != 0:
		return fmt.Errorf("%s can be written by others: chmod go-w it", path)
	}
	return nil
}

// ReadAll reads a file of at most limit bytes, a whole number of KiB. It uses
// the space of scratch, which may be nil, if that is enough.
func ReadAll(file *os.File, limit int64, scratch []byte) ([]byte, error) {
	data := bytes.NewBuffer(scratch[:0])
	if scratch == nil {
		if info, err := file.Stat(); err == nil {
			data.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
		}
	}
	_, err := data.ReadFrom(io.LimitReader(file, limit+1))
	if int64(data.Len()) <= limit {
		return data.Bytes(), err
	}
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return nil, fmt.Errorf("%s is larger than the limit of %s", file.Name(), size)
}
