package seal

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"keyprint/account"
)

// MaxModel is the largest sealed model, in bytes.
const MaxModel = 1 << 20

var (
	// ErrDamaged marks data that is not what was written, and so is beyond mending.
	ErrDamaged = errors.New("is damaged")
	// ErrNotCached marks a fleet's model that this machine does not have and cannot fetch.
	ErrNotCached = errors.New("the model is not on this machine")
)

// Timings are an account's models, sealed.
type Timings struct {
	// Salt serves all of the account's passwords, so that one key finds its model.
	Salt   []byte  `json:"salt"`
	Models []Model `json:"models,omitempty"`
}

// Model is the sealed model of the rhythm with this ID.
type Model struct {
	ID   account.ID `json:"id"`
	Data []byte     `json:"data,omitempty"`
	// Check opens under the model's key, and so tells a changed password from a
	// damaged model.
	Check []byte `json:"check"`
	// Fault is why the home has no Data. Unless it is ErrDamaged, the model may
	// be sound and only out of reach.
	Fault error `json:"-"`
}

// ModelSize reports whether a sealed model can have this size.
func ModelSize(size int) bool {
	padded := size - chacha20poly1305.NonceSizeX - chacha20poly1305.Overhead
	return padded > 0 && padded%forModel.block == 0 && size <= MaxModel
}

// Model returns the model of a rhythm. It is zero if there is none.
func (t Timings) Model(id account.ID) Model {
	if i := slices.IndexFunc(t.Models, func(m Model) bool { return m.ID == id }); i >= 0 {
		return t.Models[i]
	}
	return Model{}
}

// Open unseals the model that was sealed under key. The error goes with the secrets' Fault.
func (t Timings) Open(key Key) (s account.Secrets, fault error) {
	s.Password = key.password
	for _, m := range t.Models {
		if _, err := key.open(forCheck, m.Check); err != nil {
			continue
		}
		s.Rhythm, fault = m.ID, m.Fault
		if fault == nil {
			if s.Model, fault = key.openModel(m.Data); fault != nil {
				fault = fmt.Errorf("the model %w: %w", ErrDamaged, fault)
			}
		}
	}
	switch {
	case errors.Is(fault, ErrDamaged):
		s.Fault = account.ModelDamaged
	case errors.Is(fault, ErrNotCached):
		s.Fault = account.FleetUnreachable
	case fault != nil:
		s.Fault = account.ModelUnreadable
	}
	return s, fault
}

// Pruned returns the models that the account still needs.
func (t Timings) Pruned(a account.Account) Timings {
	t.Models = slices.DeleteFunc(slices.Clone(t.Models), func(m Model) bool { return !a.HasRhythm(m.ID) })
	return t
}

// With returns the models of an account whose secrets were those opened, and have
// perhaps changed. What has not changed keeps its seal, byte for byte, and then
// no key is asked for.
func (t Timings) With(a account.Account, opened account.Secrets, keyFor func(salt []byte) Key) (Timings, error) {
	t, now := t.Pruned(a), a.Secrets()
	if !a.HasRhythm(now.Rhythm) || now.Fault != "" {
		return t, nil
	}
	plain, err := now.Model.MarshalBinary()
	old, oldErr := opened.Model.MarshalBinary()
	if err = errors.Join(err, oldErr); err != nil || now.Rhythm == opened.Rhythm && bytes.Equal(plain, old) {
		return t, err
	}
	key := keyFor(t.Salt)
	others := slices.DeleteFunc(t.Models, func(m Model) bool { return m.ID == now.Rhythm })
	t.Models = append(others, Model{ID: now.Rhythm, Data: key.seal(forModel, plain), Check: key.seal(forCheck, nil)})
	return t, nil
}

// KeyOf returns a function that derives a password's key, once for each salt in turn.
func KeyOf(password []byte) func(salt []byte) Key {
	var key Key
	var madeFor []byte
	return func(salt []byte) Key {
		if madeFor == nil || !bytes.Equal(madeFor, salt) {
			key, madeFor = DeriveKey(password, salt), salt
		}
		return key
	}
}
