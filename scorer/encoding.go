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
// a count of typings, and the typings, oldest first. Since version 2 they are
// followed by a byte for each, which is 1 if it opened a sitting after the first,
// and by the time of the latest.
const (
	modelVersion = 2
	timeBytes    = 8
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
	for i, sitting := range m.sittings {
		b = append(b, 0)
		if sitting != m.sittings[max(i-1, 0)] {
			b[len(b)-1] = 1
		}
	}
	return binary.BigEndian.AppendUint64(b, uint64(m.latest)), nil //nolint:gosec // read back as it was
}

// UnmarshalBinary decodes what MarshalBinary writes or once wrote, and nothing else.
func (m *Model) UnmarshalBinary(b []byte) error {
	damaged := errors.New("model is damaged: enrol again")
	if len(b) < 2 {
		return damaged
	}
	version, n, b := b[0], int(b[1]), b[2:]
	var opens []byte
	var latest int64
	switch {
	case version == 1:
		opens = guessSittings(n)
	case version != modelVersion:
		return fmt.Errorf("model has version %d and this keyprint reads up to version %d: "+
			"upgrade keyprint or enrol again", version, modelVersion)
	case len(b) < n+timeBytes:
		return damaged
	default:
		b, opens = b[:len(b)-n-timeBytes], b[len(b)-n-timeBytes:]
		latest = int64(binary.BigEndian.Uint64(opens[n:])) //nolint:gosec // as it was written
	}
	if n > capacity || (n == 0) != (len(b) == 0) || len(b)%max(n, 1) != 0 {
		return damaged
	}
	read := Model{typings: make([]Typing, n), sittings: make([]int, n), latest: latest}
	for i := range n {
		size := len(b) / n
		err := read.typings[i].UnmarshalBinary(b[i*size : (i+1)*size])
		if err != nil || !read.typings[i].Usable() || int(opens[i]) > min(i, 1) {
			return damaged
		}
		read.sitting += int(opens[i])
		read.sittings[i] = read.sitting
	}
	*m = read.refitted()
	return nil
}

// guessSittings makes up the sittings that version 1 did not record. It takes the first
// typings for an enrolment, and every two after that for a day's logins.
func guessSittings(typings int) []byte {
	opens := make([]byte, typings)
	for i := OrdinaryEnrolment; i < typings; i += 2 {
		opens[i] = 1
	}
	return opens
}
