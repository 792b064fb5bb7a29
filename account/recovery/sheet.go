package recovery

import (
	"crypto/rand"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
)

// Count is how many paper codes are issued at a time.
const Count = 10

// A code has 80 bits, which are too many to guess, online or from a fast hash.
const codeBytes, codeLength = 10, 16

// Crockford's alphabet has no letters that could be taken for digits.
var alphabet = base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ")

// Sheet is a set of new paper codes, to be shown once.
type Sheet struct {
	codes []string
	salt  string
}

// NewSheet returns count new codes.
func NewSheet(count int) Sheet {
	sheet := Sheet{codes: make([]string, count), salt: rand.Text()}
	for i := range sheet.codes {
		var secret [codeBytes]byte
		_, _ = rand.Read(secret[:]) // It never fails.
		s := alphabet.EncodeToString(secret[:])
		sheet.codes[i] = s[:4] + "-" + s[4:8] + "-" + s[8:12] + "-" + s[12:]
	}
	return sheet
}

// Codes returns the codes as their owner is to type them.
func (s Sheet) Codes() []string { return slices.Clone(s.codes) }

// TypedBack reports whether typed is one of the codes, which stays unused.
func (s Sheet) TypedBack(typed string) (Held, bool) {
	if _, known := s.ForRoot().Codes().Find(typed); !known {
		return Held{}, false
	}
	return Held{sheet: s}, true
}

// ForRoot leaves it to root to hand the codes on.
func (s Sheet) ForRoot() Held { return Held{sheet: s} }

// Layout sets the codes out to be copied, under an inert "user on machine".
func (s Sheet) Layout(whose string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "keyprint recovery codes for %s\n"+
		"Each lets you in once when your rhythm does not. They will not be shown again.\n"+
		"Keep them away from this machine.\n", whose)
	for pair := range slices.Chunk(s.codes, 2) {
		text.WriteString("\n    " + strings.Join(pair, "    "))
	}
	return text.String() + "\n"
}
