// Package seal encrypts an account's timings under a key made from the password.
// Stores, and whatever carries their contents, see only what it has sealed.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding"
	"encoding/binary"
	"errors"
	"sync"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/chacha20poly1305"

	"keyprint/scorer"
)

// Keys come from Argon2id at these costs, which stored profiles depend on.
const (
	// KeyMemory is the memory, in bytes, that deriving a key takes.
	KeyMemory = 19 << 20
	keyPasses = 2
	// SaltSize is the length of a salt.
	SaltSize = 16
)

// A purpose is bound into each sealed box, so that none can stand in for
// another. Boxes are padded to a multiple of block, since the size of timings
// would tell the password's length.
type purpose struct {
	label string
	block int
}

var (
	forCheck = purpose{"keyprint 1 check", sizeField}
	forModel = purpose{"keyprint 1 model", 32 << 10}
)

const sizeField = 4

var errSeal = errors.New("its seal is broken")

// Key seals a profile's timings.
type Key struct {
	password []byte
	aead     cipher.AEAD
	last     *openedModel
}

// openedModel is the last model that a key opened. A login opens one at each
// step, and working out how to score with it takes milliseconds.
type openedModel struct {
	sync.Mutex
	box   []byte
	model scorer.Model
}

func (k Key) openModel(box []byte) (scorer.Model, error) {
	k.last.Lock()
	defer k.last.Unlock()
	if box == nil || !bytes.Equal(box, k.last.box) {
		var model scorer.Model
		if err := k.openValue(forModel, box, &model); err != nil {
			return scorer.Model{}, err
		}
		k.last.box, k.last.model = box, model.For(string(k.password))
	}
	return k.last.model, nil
}

// NewSalt returns the salt for a new profile's key.
func NewSalt() []byte {
	salt := make([]byte, SaltSize)
	_, _ = rand.Read(salt) // It never fails.
	return salt
}

// DeriveKey is slow by design.
func DeriveKey(password, salt []byte) Key {
	secret := argon2.IDKey(password, salt, keyPasses, KeyMemory>>10, 1, chacha20poly1305.KeySize)
	defer clear(secret)
	aead, err := chacha20poly1305.NewX(secret)
	if err != nil {
		panic(err) // Only a key of the wrong size can cause this.
	}
	return Key{password: password, aead: aead, last: &openedModel{}}
}

func (k Key) seal(p purpose, plain []byte) []byte {
	padded := make([]byte, (sizeField+len(plain)+p.block-1)/p.block*p.block)
	binary.BigEndian.PutUint32(padded, uint32(len(plain)))
	copy(padded[sizeField:], plain)
	nonce := make([]byte, k.aead.NonceSize())
	_, _ = rand.Read(nonce) // It never fails.
	return k.aead.Seal(nonce, nonce, padded, []byte(p.label))
}

func (k Key) open(p purpose, box []byte) ([]byte, error) {
	n := k.aead.NonceSize()
	if len(box) < n {
		return nil, errSeal
	}
	padded, err := k.aead.Open(nil, box[:n], box[n:], []byte(p.label))
	if err != nil || len(padded) < sizeField {
		return nil, errSeal
	}
	size, plain := binary.BigEndian.Uint32(padded), padded[sizeField:]
	if uint64(size) > uint64(len(plain)) {
		return nil, errSeal
	}
	return plain[:size], nil
}

func (k Key) openValue(p purpose, box []byte, value encoding.BinaryUnmarshaler) error {
	plain, err := k.open(p, box)
	if err != nil {
		return err
	}
	return value.UnmarshalBinary(plain)
}
