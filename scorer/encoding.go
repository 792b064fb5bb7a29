package scorer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

// A typing is stored as a count of keys, then each key's interval and hold in
// microseconds, as big-endian 32-bit numbers. A model is stored as a version,
// a count of typings, and the typings, oldest first.
const (
	modelVersion = 1
	keyBytes     = 8
	unknownTime  = math.MaxUint32
)

func encodeTime(d time.Duration) uint32 {
	if d < 0 {
		return unknownTime
	}
	return uint32(min(d.Microseconds(), unknownTime-1)) //nolint:gosec // clamped
}

func decodeTime(v uint32) time.Duration {
	if v == unknownTime {
		return Unknown
	}
	return time.Duration(v) * time.Microsecond
}

// stored returns a copy of t as it reads back from storage, so that a model
// judges alike before and after it is saved.
func (t Typing) stored() Typing {
	out := make(Typing, len(t))
	for i, k := range t {
		out[i] = Key{decodeTime(encodeTime(k.Interval)), decodeTime(encodeTime(k.Hold))}
	}
	return out
}

func (t Typing) appendTo(b []byte) []byte {
	b = append(b, byte(len(t)))
	for _, k := range t {
		b = binary.BigEndian.AppendUint32(b, encodeTime(k.Interval))
		b = binary.BigEndian.AppendUint32(b, encodeTime(k.Hold))
	}
	return b
}

// MarshalBinary encodes t to the microsecond, in one byte plus eight a key.
func (t Typing) MarshalBinary() ([]byte, error) {
	if len(t) > MaxKeys+1 {
		return nil, fmt.Errorf("typing is longer than the limit of %d keys", MaxKeys)
	}
	return t.appendTo(nil), nil
}

// UnmarshalBinary decodes what MarshalBinary wrote, and nothing else.
func (t *Typing) UnmarshalBinary(b []byte) error {
	if len(b) == 0 || b[0] > MaxKeys+1 || len(b) != 1+keyBytes*int(b[0]) {
		return errors.New("typing is damaged: its size does not match its count of keys")
	}
	var out Typing
	for b = b[1:]; len(b) > 0; b = b[keyBytes:] {
		out = append(out, Key{decodeTime(binary.BigEndian.Uint32(b)), decodeTime(binary.BigEndian.Uint32(b[4:]))})
	}
	*t = out
	return nil
}

// MarshalBinary encodes the model.
func (m Model) MarshalBinary() ([]byte, error) {
	b := []byte{modelVersion, byte(len(m.typings))}
	for _, t := range m.typings {
		b = t.appendTo(b)
	}
	return b, nil
}

// UnmarshalBinary decodes what MarshalBinary wrote, and nothing else.
func (m *Model) UnmarshalBinary(b []byte) error {
	damaged := errors.New("model is damaged: enrol again")
	if len(b) < 2 {
		return damaged
	}
	if b[0] != modelVersion {
		return fmt.Errorf("model has version %d and this keyprint reads version %d: upgrade keyprint or enrol again", b[0], modelVersion)
	}
	n, b := int(b[1]), b[2:]
	if n > capacity || (n == 0) != (len(b) == 0) || len(b)%max(n, 1) != 0 {
		return damaged
	}
	typings := make([]Typing, n)
	for i := range typings {
		size := len(b) / n
		if typings[i].UnmarshalBinary(b[i*size:(i+1)*size]) != nil || !typings[i].Usable() {
			return damaged
		}
	}
	*m = newModel(typings)
	return nil
}
