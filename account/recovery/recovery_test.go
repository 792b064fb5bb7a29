package recovery

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestACodeWorksOnceHoweverItIsTypedOrPasted(t *testing.T) {
	const code = "7KQ2-M0XD-4TRB-W1HC"
	sheet := NewSheet(Count)
	sheet.codes = append(sheet.codes, code)
	codes := sheet.ForRoot().Codes()
	for _, typed := range []string{
		code, "7kq2m0xd4trbw1hc", " 7KQ2 M0XD\t4TRB W1HC ", "7KQ2–MOXD—4TRB-WlHC", code + "\r\n", "“" + code + "”.",
		"`" + code + "`", "\ufeff7KQ2\u2011M0XD\u00a04TRB\u200bW1HC\u200e",
		"７ＫＱ２ーＭ０ＸＤー４ＴＲＢーＷ１ＨＣ",
		"    " + code + "    AAAA-AAAA-AAAA-AAAA", "AAAA-AAAA-AAAA-AAAA    " + code,
	} {
		hash, known := codes.Find(typed)
		after := codes.Without(hash)
		if _, again := after.Find(code); !known || again || after.Left() != Count {
			t.Errorf("%q: accepted %v, again %v, %d left", typed, known, again, after.Left())
		}
	}
	for _, typed := range []string{"", "-", code[:18], code + "0", codes.Hashes[0], "\xff" + code[1:]} {
		if _, known := codes.Find(typed); known {
			t.Errorf("%q was accepted", typed)
		}
		if _, held := sheet.TypedBack(typed); held {
			t.Errorf("%q counted as typed back", typed)
		}
	}
}

func TestCodesAreDistinctAndStoredHashed(t *testing.T) {
	sheet := NewSheet(Count)
	twin := Sheet{codes: sheet.codes, salt: NewSheet(0).salt}
	a, b := sheet.ForRoot().Codes(), twin.ForRoot().Codes()
	if len(slices.Compact(slices.Sorted(slices.Values(sheet.Codes())))) != Count {
		t.Errorf("repeats in %v", sheet.Codes())
	}
	if a.Hashes[0] == b.Hashes[0] || strings.Contains(strings.Join(a.Hashes, ""), sheet.codes[0]) {
		t.Errorf("unsalted or in the clear: %v", a)
	}
}

func FuzzTypedCode(f *testing.F) {
	f.Add("7KQ2–MOXD—4TRB-WlHC")
	f.Add("٠٨١ ٨٠٤")
	f.Fuzz(func(t *testing.T, typed string) {
		if code := canonical(typed); canonical(code) != code && FromApp(typed) {
			t.Errorf("%q is read as %q, and that as %q", typed, code, canonical(code))
		}
	})
}

func TestAnAppsCodeHoldsForOneStepEitherWay(t *testing.T) {
	// RFC 6238's secret, and its code for the step that holds this time.
	app, at := App{"GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"}, time.Unix(1111111109, 0)
	for off, want := range map[time.Duration]bool{-60: false, -30: true, 0: true, 30: true, 60: false} {
		held, right := app.TypedBack("081 804", at.Add(off*time.Second))
		if _, step := held.App(); right != want || right && step != at.Unix()/period {
			t.Errorf("%d s off: accepted %v, at step %d", off, right, step)
		}
	}
	if _, match := MatchApp(app.secret, "081804", at.Add(2*time.Minute)); match != OffClock {
		t.Errorf("two minutes off, the match is %d", match)
	}
	for _, typed := range []string{"081804", " 081-804", "081\u202f804\n", "０８１８０４", "٠٨١٨٠٤", "O8l8O4"} {
		if _, right := app.TypedBack(typed, at); !right || !FromApp(typed) {
			t.Errorf("%q is not taken", typed)
		}
	}
	for _, typed := range []string{"81804", "08180x", "0x1804", "081804 081804", ""} {
		if FromApp(typed) {
			t.Errorf("%q is taken for an app's code", typed)
		}
	}
}

func TestANameStaysTextInTheAddress(t *testing.T) {
	app := NewApp()
	address, err := url.Parse(app.URI(`a?secret=B&x#:/é`, "host"))
	if err != nil || address.Query().Get("secret") != app.Secret() || address.Path != "/a?secret=B&x#_/é@host" {
		t.Errorf("%v: %v", address, err)
	}
}
