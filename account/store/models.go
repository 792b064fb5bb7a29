package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// A new model goes to a file that the record does not name, so that writing the
// record commits both at once. All of an account's models may be new at once.
var modelNames = [2 * account.MaxRhythms]string{"model.a", "model.b", "model.c", "model.d", "model.e", "model.f"}

// modelFile is the record's note of a model.
type modelFile struct {
	ID    account.ID `json:"id"`
	Check []byte     `json:"check"`
	Name  string     `json:"file"`
	// Sum lets damage be found without the password. Format 1 had none.
	Sum *uint32 `json:"crc32,omitempty"`
}

func (r record) names(file string) bool {
	return slices.ContainsFunc(r.Models, func(m modelFile) bool { return m.Name == file })
}

// uses reports whether a file holds one of the models, or is space set aside for the next.
func (r record) uses(file string) bool { return r.names(file) || file == r.Spare }

func (f *folder) readModel(file modelFile, scratch []byte) seal.Model {
	m := seal.Model{ID: file.ID, Check: file.Check}
	data, err := readIn(f.dir, file.Name, scratch)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		m.Fault = fmt.Errorf("%s %w: %w", f.path(file.Name), seal.ErrDamaged, err)
	case err != nil:
		m.Fault = err
	case !seal.ModelSize(len(data)) || file.Sum != nil && *file.Sum != crc32.ChecksumIEEE(data):
		m.Fault = fmt.Errorf("%s %w", f.path(file.Name), seal.ErrDamaged)
	default:
		m.Data = data
	}
	return m
}

// writeModels notes the models in next, and writes those that are new. A model
// that has only learned leaves its old file as the spare.
func (f *folder) writeModels(models []seal.Model, next *record) error {
	next.Spare = f.Spare
	for _, m := range models {
		i := slices.IndexFunc(f.Models, func(old modelFile) bool { return old.ID == m.ID })
		if i >= 0 && (m.Fault != nil || bytes.Equal(f.readModel(f.Models[i], nil).Data, m.Data)) {
			kept := f.Models[i]
			if m.Fault == nil && kept.Sum == nil {
				kept.Sum = new(crc32.ChecksumIEEE(m.Data))
			}
			next.Models = append(next.Models, kept)
			continue
		}
		name := next.Spare
		if name == "" || f.names(name) {
			free := func(name string) bool { return !f.names(name) && !next.names(name) }
			name = modelNames[slices.IndexFunc(modelNames[:], free)]
		}
		if err := errors.Join(m.Fault, f.writeModel(name, m.Data)); err != nil {
			return err
		}
		next.Models = append(next.Models, modelFile{m.ID, m.Check, name, new(crc32.ChecksumIEEE(m.Data))})
		next.Spare = ""
		if i >= 0 {
			next.Spare = f.Models[i].Name
		}
	}
	for _, old := range f.Models {
		if !next.Account.HasRhythm(old.ID) {
			next.Spare = "" // The spare may hold an earlier state of that model.
		}
	}
	return nil
}

// writeModel overwrites the spare file if it is sound, which needs no new space.
func (f *folder) writeModel(name string, data []byte) error {
	file, err := trusted.OpenIn(f.dir, name, os.O_WRONLY)
	if err == nil {
		defer file.Close()
		var stat unix.Stat_t
		if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 1 && stat.Size == int64(len(data)) {
			if _, err := file.Write(data); err != nil {
				return err
			}
			return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
		}
	} else if !f.draft {
		_ = os.RemoveAll(f.path(name)) // Something that cannot be opened may be in the way.
	}
	return errors.Join(writeNewIn(f.dir, name, data), f.dir.Sync())
}
