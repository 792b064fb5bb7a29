package fleet

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"
)

func TestAMessageKeepsAbsentModelsApartFromNone(t *testing.T) {
	var stream bytes.Buffer
	kinds := [][][]byte{nil, {}, {[]byte("one\n"), {}, []byte("{")}}
	for _, models := range kinds {
		if err := Send(&stream, &Reply{Number: 7, Row: Row{Name: "alice", Models: models}}); err != nil {
			t.Fatal(err)
		}
	}
	in := bufio.NewReader(&stream)
	for _, models := range kinds {
		var got Reply
		if err := Receive(in, &got); err != nil || got.Number != 7 || !reflect.DeepEqual(got.Row.Models, models) {
			t.Errorf("the models %q arrived as %+v: %v", models, got, err)
		}
	}
}

// Whatever can be received can be decoded without a panic, and sent again.
func FuzzReceive(f *testing.F) {
	f.Add([]byte(`{"message":{"name":"a","serial":1,"document":{"timings":{"models":[{}]}}},"sizes":[2]}` + "\nab"))
	f.Add([]byte(`{"message":null,"sizes":[-1,99999999999]}` + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var row, again Row
		if Receive(bufio.NewReader(bytes.NewReader(text)), &row) != nil {
			return
		}
		if p, err := row.Profile(); err != nil && p.Account.Exists() {
			t.Errorf("a damaged row has an account: %v", err)
		}
		sent, err := Encode(&row)
		if err == nil {
			err = Receive(bufio.NewReader(bytes.NewReader(sent)), &again)
		}
		if err != nil || !reflect.DeepEqual(row.Models, again.Models) {
			t.Errorf("%q came back as %q: %v", row.Models, again.Models, err)
		}
	})
}
