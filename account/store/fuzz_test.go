package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"keyprint/account"
	"keyprint/account/seal"
)

func FuzzReadExport(f *testing.F) {
	f.Add(exported(f))
	f.Add([]byte(`{"keyprint_export":1,"salt":"","model":"AA=="}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if e, err := ReadExport(bytes.NewReader(text)); err == nil && !seal.ModelSize(len(e.Model)) {
			t.Errorf("accepted a model of %d bytes", len(e.Model))
		}
	})
}

// sampleRecords returns the first copy of a record of each format.
func sampleRecords(f *testing.F) (copies [][]byte) {
	for _, folder := range []string{"format1/profile", "format2/store/1000", "format3/store/1000"} {
		whole, err := os.ReadFile(filepath.Join("testdata", folder, recordName))
		must(f, err)
		copies = append(copies, bytes.TrimRight(whole[:copySize], "\x00"))
	}
	return copies
}

func FuzzReadRecord(f *testing.F) {
	for _, whole := range sampleRecords(f) {
		f.Add(whole, whole)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		file := make([]byte, 2*copySize)
		copy(file, first)
		copy(file[copySize:], second)
		r, v, err := readRecord(bytes.NewReader(file))
		if next := v.next(); err == nil && (!r.valid() || next.serial <= v.serial || next.copy == v.copy) {
			t.Errorf("accepted %+v at %v, and the next is %v", r, v, next)
		}
	})
}

// This one goes behind the checksum, which stops nearly all of FuzzReadRecord's inputs.
func FuzzDecodeRecord(f *testing.F) {
	for format, whole := range sampleRecords(f) {
		f.Add(uint8(format), bytes.TrimSpace(whole[headerSize:]))
	}
	f.Fuzz(func(t *testing.T, format uint8, body []byte) {
		r, err := decodeRecord(1+uint64(format)%Format, body)
		if err != nil || !r.valid() {
			return
		}
		m := account.Memory{Account: r.Account, Who: r.Account.Owner(), Policy: policy}
		if e := m.Do(account.Moment{}, typed(usual)); e.Verdict == account.Pass {
			t.Error("a typing passed without a model")
		}
		if body, err = r.encode(); err == nil {
			_, err = decodeRecord(Format, body)
			must(t, err)
		}
	})
}

func FuzzJournal(f *testing.F) {
	sample := copyOf(f, "testdata/format3")
	p, waiting, err := ReadWithJournal(sample, alice)
	must(f, err)
	for _, path := range waiting.paths {
		text, err := os.ReadFile(path)
		must(f, err)
		f.Add(text, true)
	}
	codes := func(a account.Account) int {
		return a.Standing(alice, account.Coverage{}, account.Moment{}, policy).CodesLeft
	}
	f.Fuzz(func(t *testing.T, text []byte, ofCode bool) {
		name := map[bool]string{true: "code-abc", false: "entry-abc"}[ofCode]
		file, whole := decodeJournalFile(name, text)
		if !whole && ofCode {
			t.Fatal("the name of a used code was ignored")
		}
		w := Waiting{files: []journalFile{file}}
		once := w.Over(p.Account, true)
		first, _ := once.MarshalJSON()
		second, _ := w.Over(once, true).MarshalJSON()
		if once.Phase() != account.Enforced || codes(once) > codes(p.Account) || !bytes.Equal(first, second) {
			t.Errorf("the entry has made %s, and then %s", first, second)
		}
	})
}
