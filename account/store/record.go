package store

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"keyprint/account"
	"keyprint/account/seal"
	"keyprint/account/trusted"
)

// Format is the version of the files that this release writes.
const Format = 3

// record is a profile, but for its models, which have files of their own.
type record struct {
	Account account.Account `json:"-"`
	Salt    []byte          `json:"salt"`
	Models  []modelFile     `json:"models,omitempty"`
	// Spare is a model's file that is kept, so that learning needs no new space.
	Spare string `json:"spare,omitempty"`
	// FleetSerial is set in a record of format 2 that was a copy of a fleet's account.
	FleetSerial int64 `json:"fleet_serial,omitempty"`
}

// The record's file has a fixed size and is rewritten in place, so that a try
// can be charged on a full disk. It holds two copies, each a header line and two
// lines of JSON. One copy is on disk before the other is touched, so a crash
// leaves the old record or the new, and damage to one copy loses nothing.
const (
	recordName = "account"
	copySize   = 24 << 10
	magic      = "keyprint-account"
	headerSize = 64
)

// version is where a record stands in its history.
type version struct {
	serial uint64
	// copy is one that holds it for certain.
	copy   int64
	format uint64
}

// turn is 0 for the copy that a save writes first, and 1 for the other.
func (v version) turn() int64 { return v.copy ^ int64(v.serial%2) }

// header precedes each copy: magic, format, serial, size, checksum.
type header struct {
	version
	size int
	sum  uint32
}

func checksum(serial uint64, body []byte) uint32 {
	return crc32.Update(uint32(serial), crc32.IEEETable, body)
}

func encodeCopy(body []byte, serial uint64) ([]byte, error) {
	if headerSize+len(body) >= copySize {
		return nil, errors.New("the record has outgrown its space")
	}
	line := fmt.Sprintf("%s %d %d %d %d", magic, Format, serial, len(body), checksum(serial, body))
	// Filling the copy's space wipes what a longer record left there.
	return fmt.Appendf(make([]byte, 0, copySize), "%-*s\n%s\n", headerSize-1, line, body)[:copySize], nil
}

func readHeader(file io.ReaderAt, place int64) (header, error) {
	line := make([]byte, headerSize)
	if _, err := file.ReadAt(line, place*copySize); err != nil {
		return header{}, fmt.Errorf("%w (%w)", seal.ErrDamaged, err)
	}
	words := strings.Fields(string(line))
	if len(words) != 5 || words[0] != magic {
		return header{}, seal.ErrDamaged
	}
	var numbers [4]uint64
	for i, word := range words[1:] {
		var err error
		if numbers[i], err = strconv.ParseUint(word, 10, 63); err != nil {
			return header{}, seal.ErrDamaged
		}
	}
	format, serial, size, sum := numbers[0], numbers[1], numbers[2], numbers[3]
	if format > Format {
		return header{}, ErrNewer
	}
	if format < 1 || size > copySize-headerSize {
		return header{}, seal.ErrDamaged
	}
	return header{version{serial, place, format}, int(size), uint32(sum)}, nil
}

// readRecord returns the newest whole copy.
func readRecord(file io.ReaderAt) (record, version, error) {
	var headers []header
	fault := seal.ErrDamaged
	for place := range int64(2) {
		if h, err := readHeader(file, place); err == nil {
			headers = append(headers, h)
		} else {
			fault = err
		}
	}
	// Of two equal copies, the one that a save writes first was synced.
	slices.SortFunc(headers, func(a, b header) int {
		return cmp.Or(cmp.Compare(b.serial, a.serial), cmp.Compare(a.turn(), b.turn()))
	})
	for _, h := range headers {
		body := make([]byte, h.size)
		if _, err := file.ReadAt(body, h.copy*copySize+headerSize); err != nil || checksum(h.serial, body) != h.sum {
			continue
		}
		if r, err := decodeRecord(h.format, body); err == nil && r.valid() {
			return r, h.version, nil
		}
	}
	return record{}, version{}, fault
}

func decodeRecord(format uint64, body []byte) (r record, err error) {
	if packed, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
		if body, err = io.ReadAll(io.LimitReader(packed, seal.MaxModel)); err != nil {
			return record{}, err
		}
	}
	first, second, _ := bytes.Cut(body, []byte("\n"))
	switch format {
	case 1:
		return decodeFormat1(body)
	case 2:
		r.Account, err = account.FromFormat2(first)
	default:
		err = r.Account.UnmarshalJSON(first)
	}
	if err == nil {
		err = json.Unmarshal(second, &r)
	}
	return r, err
}

// encode gives the account a line of its own, since nested it takes twice as long
// to read. A record that has all of its lists full of long names fits only compressed.
func (r record) encode() ([]byte, error) {
	first, errFirst := r.Account.MarshalJSON()
	second, errSecond := json.Marshal(r)
	body := slices.Concat(first, []byte("\n"), second)
	if err := errors.Join(errFirst, errSecond); err != nil || headerSize+len(body) < copySize {
		return body, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(body)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

func (r record) valid() bool {
	strange := func(name string) bool { return !slices.Contains(modelNames[:], name) }
	return r.Account.Exists() && len(r.Salt) == seal.SaltSize && len(r.Models) <= account.MaxRhythms &&
		(r.Spare == "" || !strange(r.Spare)) &&
		!slices.ContainsFunc(r.Models, func(m modelFile) bool { return strange(m.Name) })
}

func readRecordIn(dir *os.File, name string) (record, version, error) {
	file, err := trusted.OpenIn(dir, name, os.O_RDONLY)
	if err != nil {
		return record{}, version{}, err
	}
	defer file.Close()
	if size, err := file.Seek(0, io.SeekEnd); err == nil && size > seal.MaxModel {
		return record{}, version{}, fmt.Errorf("%s is larger than the limit of 1 MiB", file.Name())
	}
	r, v, err := readRecord(file)
	if err != nil {
		err = fmt.Errorf("%s %w", file.Name(), err)
	}
	return r, v, err
}

// next is the version after v: in the other copy, which its serial's parity names.
func (v version) next() version {
	n := version{serial: v.serial + 1, copy: 1 - v.copy, format: Format}
	if n.turn() != 0 {
		n.serial++
	}
	return n
}

// writeRecord makes a record durable as version v.
func writeRecord(dir *os.File, r record, v version) error {
	body, err := r.encode()
	if err != nil {
		return err
	}
	data, err := encodeCopy(body, v.serial)
	if err != nil {
		return err
	}
	file, err := trusted.OpenIn(dir, recordName, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(data, v.copy*copySize); err != nil {
		return err
	}
	if err := unix.Fdatasync(int(file.Fd())); err != nil {
		return &os.PathError{Op: "sync", Path: file.Name(), Err: err}
	}
	_, _ = file.WriteAt(data, (1-v.copy)*copySize) // This copy is a spare, since the record already stands.
	return nil
}

// reserveRecord writes out a record's whole space, which a sparse file would not claim.
func reserveRecord(dir *os.File) error {
	file, err := trusted.OpenIn(dir, recordName, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(make([]byte, 2*copySize), 0)
	return errors.Join(err, file.Close())
}
