package scorer

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"
)

func encoded(tb testing.TB, m Model) []byte {
	tb.Helper()
	b, err := m.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return b
}

// Profiles on users' machines hold these formats.
func TestVersionsAreFixed(t *testing.T) {
	const stored = "02" + "ffffffff00013880" + "00030d40ffffffff"
	typings := []Typing{{{Unknown, 80 * ms}, {200*ms + time.Nanosecond, Unknown}}}
	got := hex.EncodeToString(encoded(t, Train(typings).At(time.Unix(1<<16, 0)).Learn(typings)))
	if want := "0202" + stored + stored + "0001" + "0000000000010000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var m Model
	one, _ := hex.DecodeString("011e" + strings.Repeat(stored, 30))
	err := m.UnmarshalBinary(one)
	if err != nil || m.Len() != 30 || !slices.Equal(m.typings[29], typings[0].stored()) || m.sitting != 5 {
		t.Errorf("version 1 opens with %d typings and %d breaks: %v", m.Len(), m.sitting, err)
	}
}

func TestDamagedModelsAreRefused(t *testing.T) {
	p := newTypist(1, 8)
	good := encoded(t, Train(p.take(6)))
	with := func(at int, b byte) []byte { return slices.Concat(good[:at], []byte{b}, good[at+1:]) }
	bad := map[string][]byte{
		"trailing byte": append(slices.Clone(good), 0),
		"wrong count":   with(1, 3),
		"no count":      with(1, 0),
		"wrong sitting": with(len(good)-1-timeBytes, 2),
		"wrong keys":    with(2, 9),
		"a paste":       sketch("00000").appendTo([]byte{1, 1}),
		"too many":      slices.Concat([]byte{1, capacity + 1}, bytes.Repeat(p.usual.appendTo(nil), capacity+1)),
	}
	for n := range good {
		bad["cut to "+hex.EncodeToString([]byte{byte(n >> 8), byte(n)})] = good[:n]
	}
	for name, b := range bad {
		m := Train(p.take(1))
		if err := m.UnmarshalBinary(b); err == nil || m.Len() != 1 {
			t.Errorf("%s: got %v and %d typings, want an error and the model as it was", name, err, m.Len())
		}
	}
	if err := new(Model).UnmarshalBinary(with(0, 3)); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("a later version gives %v", err)
	}
}

func TestSizesAreBounded(t *testing.T) {
	if size := len(encoded(t, Train(newTypist(1, MaxKeys+1).take(300)))); size > 100<<10 {
		t.Errorf("the largest model takes %d bytes", size)
	}
	if _, err := make(Typing, MaxKeys+2).MarshalBinary(); err == nil {
		t.Error("an overlong typing was encoded")
	}
}

func FuzzTyping(f *testing.F) {
	f.Add(newTypist(1, 5).usual.appendTo(nil))
	f.Add([]byte{0})
	f.Fuzz(func(t *testing.T, b []byte) {
		var typing Typing
		if typing.UnmarshalBinary(b) != nil {
			return
		}
		if again, err := typing.MarshalBinary(); err != nil || !bytes.Equal(again, b) {
			t.Fatalf("encodes again as %x, %v", again, err)
		}
	})
}

func FuzzModel(f *testing.F) {
	f.Add(encoded(f, Model{}))
	f.Add(encoded(f, Train(newTypist(1, 2).take(3))))
	f.Add(encoded(f, Train(slices.Concat(newTypist(2, 4).take(5), as(Press, newTypist(2, 4).take(1)...)))))
	f.Fuzz(func(t *testing.T, b []byte) {
		var m Model
		if m.UnmarshalBinary(b) != nil {
			return
		}
		again := encoded(t, m)
		if b[0] == modelVersion && !bytes.Equal(again, b) || !bytes.HasPrefix(again[1:], b[1:]) {
			t.Fatalf("encodes again as %x", again)
		}
		for _, typing := range m.typings {
			checkSane(t, m, typing, m.typings[:1])
		}
	})
}
