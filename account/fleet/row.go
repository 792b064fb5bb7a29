package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/store"
)

// Row is a profile as the database has it.
type Row struct {
	Name string `json:"name"`
	// Serial changes with every write. It is 0 if the fleet has never had the name.
	Serial int64 `json:"serial"`
	// Document is the profile, but for its models' data.
	Document json.RawMessage `json:"document,omitempty"`
	// Models is the sealed data, in the document's order. It is nil where it has been left out.
	Models [][]byte `json:"-"`
	// ModelsSerial is the serial of the last write that changed the models.
	ModelsSerial int64 `json:"models_serial"`

	// Receipts are the database's word that an admin has removed accounts of this
	// name. With them a machine may remove those again after a restore.
	Receipts []string `json:"receipts,omitempty"`
	// RenamedTo is set in the row that a renamed account has left behind.
	RenamedTo string `json:"renamed_to,omitempty"`
}

type document struct {
	Account account.Account `json:"account"`
	Timings seal.Timings    `json:"timings"`
}

// Profile decodes a row, which any machine of the fleet may have written.
func (r Row) Profile() (store.Profile, error) {
	p := store.Profile{Key: r.Name, Serial: r.Serial}
	if r.Serial == 0 {
		return p, nil
	}
	var d document
	err := json.Unmarshal(r.Document, &d)
	if err != nil || d.Account.Phase() == account.NoAccount ||
		d.Account.Exists() && len(d.Timings.Salt) != seal.SaltSize {
		return store.Profile{}, errors.Join(fmt.Errorf("the fleet's profile of %q %w", r.Name, seal.ErrDamaged), err)
	}
	for i := range d.Timings.Models {
		switch m := &d.Timings.Models[i]; {
		case r.Models == nil:
			m.Data, m.Fault = nil, seal.ErrNotCached
		case i < len(r.Models) && seal.ModelSize(len(r.Models[i])):
			m.Data = r.Models[i]
		default:
			m.Data, m.Fault = nil, fmt.Errorf("the fleet's model %w", seal.ErrDamaged)
		}
	}
	p.Account, p.Timings = d.Account, d.Timings
	return p, nil
}

// Change returns what the database needs in order to replace was with next. It
// leaves out the local owner, and the models unless they have changed.
func Change(was, next store.Profile) (Row, error) {
	r := Row{Name: was.Key, Serial: was.Serial}
	d := document{Account: next.Account.HeldBy(account.Owner{Name: was.Key})}
	if next.Account.Exists() {
		d.Timings.Salt = next.Timings.Salt
	}
	models, absent := [][]byte{}, false
	for _, m := range next.Timings.Models {
		d.Timings.Models = append(d.Timings.Models, seal.Model{ID: m.ID, Check: m.Check})
		models, absent = append(models, append([]byte{}, m.Data...)), absent || errors.Is(m.Fault, seal.ErrNotCached)
	}
	same := func(x, y seal.Model) bool {
		return x.ID == y.ID && bytes.Equal(x.Check, y.Check) && bytes.Equal(x.Data, y.Data)
	}
	if !slices.EqualFunc(was.Timings.Models, next.Timings.Models, same) || !was.Account.Exists() {
		r.Models = models
		if absent {
			return Row{}, seal.ErrNotCached
		}
	}
	var err error
	r.Document, err = json.Marshal(d)
	return r, err
}
