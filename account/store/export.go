package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/scorer"
)

// exportFormat is the version of an export, which has not changed with the store's.
const exportFormat = 2

// Export is a sealed model on its way to another machine, with the places where
// it is scored. Codes, budget and state are each machine's own, and stay behind.
type Export struct {
	Format  int                     `json:"keyprint_export"`
	User    string                  `json:"user"`
	Salt    []byte                  `json:"salt"`
	Check   []byte                  `json:"check"`
	Summary account.Summary         `json:"summary"`
	Model   []byte                  `json:"model"`
	Places  []account.FamiliarPlace `json:"places,omitempty"`
	// Digest catches damage in transit, which would otherwise show only when
	// the user next logs in.
	Digest string `json:"sha256"`
}

// Export returns a user's model, still sealed.
func (p Profile) Export(who account.Owner, now account.Moment) (Export, error) {
	rhythm, err := p.Account.Exportable(who)
	if err != nil {
		return Export{}, err
	}
	m := p.Timings.Model(rhythm.ID)
	e := Export{
		Format: exportFormat, User: who.Name, Salt: p.Timings.Salt, Check: m.Check, Summary: rhythm.Summary,
		Model: m.Data, Places: p.Account.Places(now),
	}
	e.Digest = e.digest()
	return e, m.Fault
}

func (e Export) digest() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x %x", e.Salt, e.Check, e.Model))
	return hex.EncodeToString(sum[:])
}

// ReadExport reads what Export wrote as JSON.
func ReadExport(in io.Reader) (Export, error) {
	text, err := io.ReadAll(io.LimitReader(in, seal.MaxModel+1))
	if err != nil {
		return Export{}, err
	}
	var e Export
	switch {
	case len(text) > seal.MaxModel:
		return e, errors.New("is larger than the limit of 1 MiB")
	case json.Unmarshal(text, &e) != nil || e.Format < 1:
		return e, errors.New(`is not the whole output of "keyprint export"`)
	case e.Format > exportFormat:
		return e, ErrNewer
	case e.Digest != e.digest() || len(e.Salt) != seal.SaltSize || !seal.ModelSize(len(e.Model)):
		return e, errors.New("is damaged: export it again")
	case slices.ContainsFunc(e.Places, impossiblePlace) || len(e.Check) > longestName:
		return e, errors.New("has been edited: export it again")
	}
	return e, nil
}

func impossiblePlace(p account.FamiliarPlace) bool {
	return len(p.Place) > longestName || !slices.Contains([]scorer.Signal{"", scorer.Press, scorer.Full}, p.Signal)
}

// Import fills in what an import takes from the export, and returns the sealed
// model that its keeper must have as [Keeper.Brought].
func (e Export) Import(i account.Import) (account.Import, seal.Timings) {
	id := account.ID("import-" + e.digest()[:12])
	i.From, i.Digest, i.Places = e.User, e.Digest, e.Places
	i.Rhythm = account.Rhythm{ID: id, Summary: e.Summary}
	return i, seal.Timings{Salt: e.Salt, Models: []seal.Model{{ID: id, Data: e.Model, Check: e.Check}}}
}
