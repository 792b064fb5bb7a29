// Package recovery makes and checks the two built-in fallbacks: one-use codes on
// paper, and an authenticator app.
package recovery

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
)

// Few is how many paper codes are left when their owner is warned.
const Few = 3

// Held is a fallback that someone is known to have. There are two ways to get
// one: its owner types a code back, or root takes it into their own hands.
type Held struct {
	sheet  Sheet
	secret string
	step   int64
}

// Empty reports whether nothing is held.
func (h Held) Empty() bool { return len(h.sheet.codes) == 0 && h.secret == "" }

// Codes returns the paper codes that are held, which may be none.
func (h Held) Codes() Codes {
	c := Codes{Salt: h.sheet.salt}
	for _, code := range h.sheet.codes {
		c.Hashes = append(c.Hashes, c.hash(canonical(code)))
	}
	return c
}

// App returns the secret of an app that is held, and the last time step used.
func (h Held) App() (secret string, step int64) { return h.secret, h.step }

// Beside adds paper codes that were shown to someone who holds an app. They are
// the last resort, and nothing rests on their having been copied.
func (h Held) Beside(sheet Sheet) Held {
	if h.secret != "" {
		h.sheet = sheet
	}
	return h
}

// Codes are the unused codes of one sheet, as salted hashes.
type Codes struct {
	Salt   string   `json:"salt,omitempty"`
	Hashes []string `json:"hashes,omitempty"`
}

// Find returns the hash of a typed code, and whether it is one of c. Of a whole
// row that was pasted from the sheet, it takes the first code that is unused.
func (c Codes) Find(typed string) (hash string, found bool) {
	text := canonical(typed)
	candidates := []string{text}
	if len(text) == 2*codeLength {
		candidates = []string{text[:codeLength], text[codeLength:]}
	}
	for _, code := range candidates {
		hash = c.hash(code)
		if c.Without(hash).Left() < c.Left() {
			return hash, true
		}
	}
	return "", false
}

// Without returns c without the code that has this hash.
func (c Codes) Without(hash string) Codes {
	return c.keeping(func(kept string) bool { return subtle.ConstantTimeCompare([]byte(kept), []byte(hash)) == 0 })
}

// Common returns the codes that neither c nor another copy of its sheet has used.
func (c Codes) Common(other Codes) Codes {
	return c.keeping(func(hash string) bool { return slices.Contains(other.Hashes, hash) })
}

func (c Codes) keeping(keep func(hash string) bool) Codes {
	kept := Codes{Salt: c.Salt}
	for _, hash := range c.Hashes {
		if keep(hash) {
			kept.Hashes = append(kept.Hashes, hash)
		}
	}
	return kept
}

// Left is the number of unused codes.
func (c Codes) Left() int { return len(c.Hashes) }

func (c Codes) hash(code string) string {
	sum := sha256.Sum256([]byte(c.Salt + code))
	return hex.EncodeToString(sum[:])
}
