package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"keyprint/account"
)

// Append is [Home]'s. A user's history is apart from their folder, so that it
// outlasts their account.
func (d Disk) Append(records []account.Record) (failures error) {
	dir := filepath.Join(d.Dir, "history")
	_ = os.Mkdir(dir, 0o700) // the file's own error says why it cannot be made
	for _, r := range records {
		const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE | unix.O_NOFOLLOW
		file, err := os.OpenFile(filepath.Join(dir, FileName(r.User)+".log"), flags, 0o600)
		if err == nil {
			err = errors.Join(json.NewEncoder(file).Encode(r), file.Close())
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
