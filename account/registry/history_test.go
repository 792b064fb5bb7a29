package registry

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/store"
)

var historyNoon = time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)

func historyDisk(t *testing.T) Disk {
	dir := t.TempDir()
	warn := func(err error) { t.Error(err) }
	return Disk{store.Disk{Dir: dir + "/lib", Run: dir + "/run", Etc: dir + "/etc", Warn: warn}}
}

func appendRecords(t *testing.T, d Disk, records ...account.Record) {
	t.Helper()
	if err := d.Append(records); err != nil {
		t.Fatal(err)
	}
}

func readHistory(t *testing.T, d Disk, q Query) (all []Tally) {
	t.Helper()
	if err := d.Records(q, func(tally Tally) error { all = append(all, tally); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func eventsIn(tallies []Tally) (sum int) {
	for _, tally := range tallies {
		sum += tally.Count
	}
	return sum
}

func loginAt(user string, when time.Time) account.Record {
	return account.Record{ID: string(store.NewID()), When: when, User: user, Kind: account.FirstTry, Service: "sudo"}
}

func FuzzHistoryLine(f *testing.F) {
	f.Add("alice", "sudo", "1\tbob\tfirst-try")
	f.Add("\"a\tb\n", "\xff", `"`)
	f.Fuzz(func(t *testing.T, user, service, other string) {
		parseLine(other)
		parseFormat2History(other)
		r := reader{needles: [][]byte{[]byte("\t" + store.HistoryField(user) + "\t")}}
		r.eachLine([]byte(other+"\n"), func(line []byte) { r.counted(line, map[string]Tally{}) })
		want := Tally{account.Record{When: time.UnixMilli(7), User: user, Service: service, Detail: other}, 1}
		line := string(store.AppendLine(nil, want.Record, 1))
		got, whole := parseLine(strings.TrimSuffix(line, "\n"))
		if strings.Count(line, "\n") != 1 || !whole || len(user+service+other) <= 1024 && got != want {
			t.Errorf("%+v came back from %q as %+v", want, line, got)
		}
	})
}

func TestAQueryFindsExactlyItsRecordsInOrder(t *testing.T) {
	d, random := historyDisk(t), rand.New(rand.NewPCG(1, 1))
	names := []string{"al", "alice", "malice", "sudo", "first-try", "a\tb", "1"}
	var all []account.Record
	// This many records fill more than one of the reader's buffers for each day.
	for range 8000 {
		when := historyNoon.Add(time.Duration(random.IntN(40*3600)) * time.Second)
		all = append(all, loginAt(names[random.IntN(len(names))], when))
	}
	appendRecords(t, d, all...)
	slices.SortStableFunc(all, func(x, y account.Record) int { return x.When.Compare(y.When) })
	for i := range names {
		q := Query{Users: names[i : i+min(i%3, len(names)-i)], Since: historyNoon.Add(time.Duration(5*i) * time.Hour)}
		want := slices.DeleteFunc(slices.Clone(all), func(r account.Record) bool {
			return r.When.Before(q.Since) || len(q.Users) > 0 && !slices.Contains(q.Users, r.User)
		})
		same := func(x Tally, y account.Record) bool { return x.When.Equal(y.When) }
		var byUser, byDay int
		err := d.Count(q, func(x Tally) { byUser += x.Count }, func(x Tally) { byDay += x.Count })
		got := readHistory(t, d, q)
		if !slices.EqualFunc(got, want, same) || err != nil || byUser != len(want) || byDay != len(want) {
			t.Errorf("%q: found %d, counted %d and %d, want %d: %v", q.Users, len(got), byUser, byDay, len(want), err)
		}
	}
}

func TestALineThatWasCutShortCostsNoOther(t *testing.T) {
	d := historyDisk(t)
	appendRecords(t, d, loginAt("alice", historyNoon), loginAt("alice", historyNoon))
	path := d.HistoryPath(store.DayName(historyNoon))
	if info, err := os.Stat(path); err != nil || os.Truncate(path, info.Size()-25) != nil {
		t.Fatal(err)
	}
	appendRecords(t, d, loginAt("bob", historyNoon))
	if got := readHistory(t, d, Query{}); len(got) != 2 || got[1].User != "bob" {
		t.Errorf("the history is %+v", got)
	}
}

func TestAFloodIsBoundedAndHidesNothingElse(t *testing.T) {
	d := historyDisk(t)
	appendRecords(t, d, loginAt("alice", historyNoon.AddDate(0, 0, -1)))
	flood := account.Record{When: historyNoon, User: "alice", Kind: account.Refused, Detail: strings.Repeat("x", 900)}
	appendRecords(t, d, slices.Repeat([]account.Record{flood}, 6000)...)
	other, change := flood, flood
	other.User, change.Kind = "bob", account.Changed
	appendRecords(t, d, loginAt("alice", historyNoon), other, change, flood)

	if info, err := os.Stat(d.HistoryPath(store.DayName(historyNoon))); err != nil || info.Size() > 4<<20+8<<10 {
		t.Errorf("the day's file has %d bytes: %v", info.Size(), err)
	}
	rest := slices.DeleteFunc(readHistory(t, d, Query{}), func(x Tally) bool {
		return x.User == "alice" && x.Kind == account.Refused
	})
	var kinds []account.Kind
	for _, tally := range rest {
		kinds = append(kinds, tally.Kind)
	}
	want := []account.Kind{account.FirstTry, store.LeftOut, account.FirstTry, account.Refused, account.Changed}
	if !slices.Equal(kinds, want) {
		t.Errorf("besides the flood, the history has %q, want %q", kinds, want)
	}
}

func TestTheHistoryKeepsItsDaysWhateverTheClockDoes(t *testing.T) {
	d := historyDisk(t)
	for day := range store.HistoryDays + 2 {
		appendRecords(t, d, loginAt("alice", historyNoon.AddDate(0, 0, day)))
	}
	appendRecords(t, d, loginAt("alice", historyNoon.AddDate(30, 0, 0)))
	got := readHistory(t, d, Query{})
	if len(got) != store.HistoryDays || !got[0].When.Equal(historyNoon.AddDate(0, 0, 3)) {
		t.Errorf("%d days are left, from %s", len(got), got[0].When)
	}
}

func TestTheHistoryFollowsARename(t *testing.T) {
	d := historyDisk(t)
	at := func(hour int) time.Time { return historyNoon.Add(time.Duration(hour) * time.Hour) }
	rename := func(from, to string, hour int) account.Record {
		return account.Record{When: at(hour), User: from, Kind: account.Changed, Reason: account.Renamed, Detail: to}
	}
	appendRecords(t, d, loginAt("a", at(0)), rename("a", "b", 1), loginAt("b", at(2)), rename("b", "c", 3),
		loginAt("a", at(4)), rename("c", "c", 5), loginAt("c", at(6)))
	for user, want := range map[string]int{"a": 1, "b": 0, "c": 6} {
		if got := readHistory(t, d, Query{Users: []string{user}}); len(got) != want {
			t.Errorf("%s has %d records, want %d: %+v", user, len(got), want, got)
		}
	}
}

func TestFollowingVisitsEachRecordOnce(t *testing.T) {
	d := historyDisk(t)
	appendRecords(t, d, loginAt("alice", historyNoon))
	ctx, stop := context.WithCancel(t.Context())
	var days []int
	err := d.Follow(ctx, Query{}, func(tally Tally) error {
		days = append(days, tally.When.UTC().Day())
		if len(days) < 3 {
			appendRecords(t, d, loginAt("alice", historyNoon.AddDate(0, 0, len(days)-1)))
		} else {
			stop()
		}
		return nil
	})
	stop()
	if err != nil || !slices.Equal(days, []int{10, 10, 11}) {
		t.Errorf("the days visited were %d: %v", days, err)
	}
}

func TestAHistoryOfFormat2IsCarriedOverWholeAndOnce(t *testing.T) {
	alice := account.Owner{UID: 1000, Name: "alice"}
	for name, lose := range map[string]func(Disk) error{
		"tidy": Disk.Tidy,
		"removed": func(d Disk) error {
			_, err := (&store.Keeper{Home: d, Who: alice}).Apply(account.Remove{})
			return err
		},
		"replaced": func(d Disk) error {
			carol := account.Owner{UID: 1000, Name: "carol", Home: "/home/carol"}
			start := account.Start{Terms: account.Terms{Phase: account.Learning}}
			_, err := (&store.Keeper{Home: d, Who: carol}).Apply(start)
			return err
		},
		"damaged": func(d Disk) error {
			_ = os.Rename(d.Etc+"/enforced/alice.known", d.Etc+"/enforced/alice.uid")
			_ = os.Truncate(d.Dir+"/1000/account", 0)
			return d.Tidy()
		},
		"killed while converting": func(d Disk) error {
			if err := d.Tidy(); err != nil {
				return err
			}
			half := store.AppendLine(nil, loginAt("alice", historyNoon), 40)
			_ = os.WriteFile(d.HistoryPath(store.DayName(historyNoon)+".batch-1"), half, 0o600)
			return os.Rename(d.HistoryPath(store.ReleasedHistories), d.HistoryPath("batch-1"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := historyDisk(t)
			start := account.Start{Terms: account.Terms{Phase: account.Learning}}
			if _, err := (&store.Keeper{Home: d, Who: alice}).Apply(start); err != nil {
				t.Fatal(err)
			}
			old := fmt.Sprintf("%d 40 first-try  \"su do\"\n%d 1 fallback rhythm \"sshd\"\n17",
				historyNoon.Unix(), historyNoon.AddDate(-3, 0, 0).Unix())
			if err := os.WriteFile(d.Dir+"/1000/history", []byte(old), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := lose(d); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				got := slices.DeleteFunc(readHistory(t, d, Query{Users: []string{"alice"}}), func(x Tally) bool {
					return x.Kind == account.Changed
				})
				if eventsIn(got) != 41 || got[0].Reason != account.ByRhythm || got[1].Service != "su do" {
					t.Fatalf("the history is %+v", got)
				}
				_ = d.Tidy()
			}
		})
	}
}
