package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"keyprint/scorer"
)

const (
	head  = "subject,sessionIndex,rep,H.a,DD.a.Shift.b,UD.a.Shift.b,H.Shift.b,DD.Shift.b.c,UD.Shift.b.c,H.c\n"
	first = "ann,1,1,0.1,0.25,0.15,0.08,0.05,-0.03,0.07\n"
	other = "bob,1,1,0.2,0.5,0.3,0.1,1.5,1.4,0\n"
	later = "ann,2,1,0.11,0.2,0.09,0.09,0.06,-0.03,0.06\n"
	plain = head + first + other + later
)

func typing(ms ...time.Duration) scorer.Typing {
	t := scorer.Typing{{Interval: scorer.Unknown, Hold: ms[0] * time.Millisecond}}
	for i := 1; i < len(ms); i += 2 {
		t = append(t, scorer.Key{Interval: ms[i] * time.Millisecond, Hold: ms[i+1] * time.Millisecond})
	}
	return t
}

var plainSubjects = []Subject{
	{Name: "ann", Typings: []scorer.Typing{typing(100, 250, 80, 50, 70), typing(110, 200, 90, 60, 60)}},
	{Name: "bob", Typings: []scorer.Typing{typing(200, 500, 100, 1500, 0)}},
}

// readText leaves out the password and the sessions, which have a test of their own.
func readText(text string) ([]Subject, error) {
	subjects, err := read(strings.NewReader(text), MaxBytes)
	for i, s := range subjects {
		subjects[i] = Subject{Name: s.Name, Typings: s.Typings}
	}
	return subjects, err
}

// columns rebuilds plain from the columns given. A negative one has its cells emptied.
func columns(order ...int) string {
	var out strings.Builder
	for line := range strings.Lines(plain) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		for _, i := range order {
			if i >= 0 || line == head {
				out.WriteString(cells[max(i, -i)])
			}
			out.WriteByte(',')
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func forms(tb testing.TB) map[string]string {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return map[string]string{
		"plain":             plain,
		"no last newline":   strings.TrimSpace(plain),
		"CRLF":              swap("\n", "\r\n"),
		"CR":                swap("\n", "\r"),
		"BOM":               "\ufeff" + plain,
		"UTF-16 with tabs":  utf16,
		"decimal commas":    swap(",", ";", "0.", "0,", "1.", "1,", "-", "\u2212"),
		"quoted":            `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\n\"", "0.", "0,"), `"`),
		"padded":            swap(",", " , "),
		"runs of spaces":    "  " + swap(",", "   ", "\n", " \n "),
		"blank rows":        swap("\n", "\n\n,,,,,,,,,\n \n"),
		"title":             "Typing study, \"pilot; by subject, with H.key times\n\n" + plain,
		"two files joined":  head + first + other + head + later,
		"rows out of order": head + later + other + first,
		"capitals":          swap("subject", "Subject"),
		"a column of notes": swap("subject,", "note,subject,", "ann,", "\"tired, ill\",ann,", "bob,", ",bob,"),
		"no session or rep": columns(0, 3, 4, 5, 6, 7, 8, 9),
		"no UD":             columns(0, 1, 2, 3, 4, 6, 7, 9),
		"no DD":             columns(0, 1, 2, 3, 5, 6, 8, 9),
		"columns by kind":   columns(0, 1, 2, 3, 6, 9, 4, 7, 5, 8),
		"columns reversed":  columns(9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
		"a repeated key": "subject,sessionIndex,rep,H.l,DD.l.l,UD.l.l,H.l.1,DD.l.l.1,UD.l.l.1,H.l.2\n" +
			first + other + later,
	}
}

func TestForms(t *testing.T) {
	for name, text := range forms(t) {
		t.Run(name, func(t *testing.T) {
			if got, err := readText(text); err != nil || !reflect.DeepEqual(got, plainSubjects) {
				t.Errorf("got %v, %v from\n%s", got, err, text)
			}
		})
	}
}

func TestWithoutHolds(t *testing.T) {
	for _, text := range []string{columns(0, 4, 7), columns(0, 1, 2, -3, 4, -5, -6, 7, -8, -9)} {
		got, err := readText(text)
		if err != nil || !reflect.DeepEqual(got, PressOnly(plainSubjects)) || Signal(got) != scorer.Press {
			t.Errorf("got %v, %v from\n%s", got, err, text)
		}
	}
	if Signal(plainSubjects) != scorer.Full {
		t.Error("PressOnly changed its argument")
	}
}

// wide returns a file of so many keys, the last of them named.
func wide(keys int, last string) string {
	return "subject" + strings.Repeat(",DD.k.k", keys-2) + ",DD.k." + last + "\nann" + strings.Repeat(",0.1", keys-1)
}

func TestRefusals(t *testing.T) {
	cell := func(bad string) string { return head + "\n" + strings.Replace(first, "0.25", bad, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "no header"},
		{strings.Repeat("prose\n", headerWithin) + plain, "no header in lines 1 to 100"},
		{head, "no typings"},
		{columns(3, 4, 6), `line 1: the header has no "subject"`},
		{columns(0, 3, 6, 9), "line 1: the header has no intervals"},
		{columns(0, 3, 4, 6, 7), "line 1: the header has 2 holds and 2 intervals"},
		{"subject,H.a,DD.a.b,H.c\n", `line 1: column "DD.a.b" does not lead from "H.a" to "H.c"`},
		{"subject,H.a,H.a,H.b,DD.a.b,DD.b.a\n", "in the order of the keys"},
		{cell("fast"), `line 3: column "DD.a.Shift.b" holds "fast", which is not a number`},
		{cell("\x1b[2J"), `holds "\x1b[2J"`},
		{cell("NaN"), "not a number"},
		{cell("Inf"), "not a number"},
		{cell(""), `line 3: column "DD.a.Shift.b" is empty`},
		{cell("-0.25"), "swapped"},
		{"subject,DD.a.b\nann,-0.25\n", "negative"},
		{cell("1e300"), "more seconds than a day"},
		{cell("0,25"), "line 3: 11 cells under a header of 10"},
		{plain + "ann,3,1,0.1,0.2", `line 5: column "DD.Shift.b.c" is empty`},
		{plain + "The end", `line 5: "The end" is not a row`},
		{head + first[3:], "line 2: the subject is empty"},
		{plain + strings.Replace(first, "0.08", "NA", 1), `line 5: column "H.Shift.b" is empty, but`},
		{head + strings.Replace(first, "0.1,", ",", 1), `line 2: column "H.Shift.b" has a time, but`},
		{head + "ann,1,1,100,250,150,80,50,-30,70\n", "divide milliseconds by 1000"},
		{plain + strings.Repeat("x", maxLine), "line 5: longer than the limit of 1 MiB"},
		{wide(129, "k"), "129 keys, over the limit of 128"},
		{wide(130, "Return"), "129 keys, over the limit of 128"},
	} {
		if _, err := readText(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q, from\n%.300s", err, c.want, c.text)
		}
	}
}

func TestLongestPassword(t *testing.T) {
	for keys, last := range map[int]string{128: "k", 129: "Return"} {
		if got, err := readText(wide(keys, last)); err != nil || len(got[0].Typings[0]) != keys {
			t.Errorf("%d keys: %v", keys, err)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.csv")
	if err := errors.Join(os.WriteFile(path, []byte(plain), 0o600), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); !errors.Is(err, errTooLarge) {
		t.Errorf("a file: %v", err)
	}
	size := int64(len(plain))
	if _, err := read(strings.NewReader(plain), size-1); !errors.Is(err, errTooLarge) {
		t.Errorf("a stream past the limit: %v", err)
	}
	if _, err := read(strings.NewReader(plain), size); err != nil {
		t.Errorf("a stream at the limit: %v", err)
	}
}

func TestAnyColumnOrderReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type column struct{ name, cell string }
		table := []column{{"subject", "ann"}}
		want := make(scorer.Typing, rapid.IntRange(2, 20).Draw(t, "keys"))
		draw := func(name string) time.Duration {
			d := time.Duration(rapid.Int64Range(0, 5e6).Draw(t, name)) * time.Microsecond
			table = append(table, column{name, fmt.Sprint(d.Seconds())})
			return d
		}
		for i := range want {
			want[i] = scorer.Key{Interval: scorer.Unknown, Hold: draw(fmt.Sprintf("H.k%d", i))}
			if i > 0 {
				want[i].Interval = draw(fmt.Sprintf("DD.k%d.k%d", i-1, i))
			}
		}
		var names, cells []string
		for _, c := range rapid.Permutation(table).Draw(t, "columns") {
			names, cells = append(names, c.name), append(cells, c.cell)
		}
		separator := rapid.SampledFrom([]string{",", ";", "\t", "|", " "}).Draw(t, "separator")
		got, err := readText(strings.Join(names, separator) + "\n" + strings.Join(cells, separator))
		if err != nil || !reflect.DeepEqual(got[0].Typings[0], want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}

// FuzzRead checks the promises of Subject, which detectors rely on.
func FuzzRead(f *testing.F) {
	for _, text := range forms(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		subjects, err := readText(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\r\n") {
				t.Fatalf("the error holds a control character: %q", err)
			}
			return
		}
		keys, full := len(subjects[0].Typings[0]), Signal(subjects) == scorer.Full
		for _, s := range subjects {
			for _, typing := range s.Typings {
				if len(typing) != keys || keys < 2 || keys > scorer.MaxKeys+1 {
					t.Fatalf("%d keys, and %d in the first typing", len(typing), keys)
				}
				for i, key := range typing {
					if (key.Interval >= 0) != (i > 0) || (key.Hold >= 0) != full {
						t.Fatalf("key %d is %v", i, key)
					}
				}
			}
		}
	})
}
