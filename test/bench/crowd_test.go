package bench

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/recovery"
	"keyprint/account/store"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

const firstUID = 20000

func crowdName(i int) string { return fmt.Sprint("user", firstUID+i) }

// crowd gives a store so many enforced users, each with one model and three
// places, and returns their lines for /etc/passwd.
func crowd(disk store.Disk, model store.Export, users int) (string, error) {
	var passwd strings.Builder
	for i := range users {
		who := account.Owner{UID: uint32(firstUID + i), Name: crowdName(i), Home: "/"}
		fmt.Fprintf(&passwd, "%s:x:%d:100::/:/bin/sh\n", who.Name, who.UID)
		held := recovery.NewSheet(recovery.Count).ForRoot()
		action, brought := model.Import(account.Import{Phase: account.Enforced, Force: true, Held: held})
		if _, err := (&store.Keeper{Home: disk, Who: who, Brought: brought}).Apply(action); err != nil {
			return "", err
		}
	}
	return passwd.String(), nil
}

const oneDay = 24 * time.Hour

// history spreads so many records over these users and the latest days. It has the
// store write the oldest day, and repeats that file for the others, which is quicker.
func history(disk store.Disk, users, records, days int) error {
	start := time.Now().Truncate(oneDay).Add(time.Duration(1-days) * oneDay)
	path := func(day time.Time) string { return disk.Dir + "/history/" + day.UTC().Format(time.DateOnly) }
	if err := dayOfLogins(disk, users, records/days, start); err != nil {
		return err
	}
	first, err := os.ReadFile(path(start))
	for i := 1; i < days && err == nil; i++ {
		later, text := time.Duration(i)*oneDay, make([]byte, 0, len(first))
		for line := range bytes.Lines(first) {
			tab := bytes.IndexByte(line, '\t')
			when, _ := strconv.ParseInt(string(line[:tab]), 10, 64)
			text = append(strconv.AppendInt(text, when+later.Milliseconds(), 10), line[tab:]...)
		}
		err = os.WriteFile(path(start.Add(later)), text, 0o600)
	}
	return err
}

// dayOfLogins begins with a login of the first user.
func dayOfLogins(disk store.Disk, users, records int, start time.Time) error {
	random := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < records; i++ {
		address := netip.AddrFrom4([4]byte{10, byte(random.Uint32()), byte(random.Uint32()), 7})
		r := account.Record{
			ID: string(store.NewID()) + "-0", Login: store.NewID(), User: crowdName(min(i, 1) * random.IntN(users)),
			When: start.Add(oneDay / time.Duration(records) * time.Duration(i)), Kind: account.FirstTry,
			Service: []string{"sshd", "sudo"}[i%2], Place: account.NetworkPlace(address), Address: address.String(),
		}
		login := []account.Record{r}
		if random.IntN(5) == 0 { // One login in five has a retype.
			refused, explained := r, r
			refused.Kind, explained.Kind, r.Kind = account.Refused, account.Explained, account.Retried
			refused.Reason, explained.Reason = account.ByRhythm, account.ByRhythm
			login, i = []account.Record{refused, explained, r}, i+2
		}
		if err := disk.Append(login); err != nil {
			return err
		}
	}
	return nil
}

// The store takes 10 GB, and is in memory, as a busy machine's cache would have it.
// The history is of 90 days. KEYPRINT_CROWD sets another number of users, with 100
// records for each.
func BenchmarkHundredThousandUsers(b *testing.B) {
	users, err := strconv.Atoi(os.Getenv("KEYPRINT_CROWD"))
	if err != nil {
		users = 100_000
	}
	s := rig.New(b, rig.Options{})
	s.CopyIn("/usr/bin/time", "/usr/bin/time")
	s.Sh(`mount -t tmpfs -o mode=700,size=12g,nr_inodes=1m store /var/lib/keyprint`)
	addCrowd(b, s, users)
	must(b, s.Do(func() error { return history(store.System, users, 100*users, 90) }))
	for _, c := range []struct{ name, command string }{
		{"status", "status"}, {"status-json", "status --json"}, {"doctor", "doctor"}, {"metrics", "metrics"},
		{"report", "report"}, {"report-json", "report --json"},
		{"log-week", "log " + crowdName(0)}, {"log-all-days", "log --since 91d " + crowdName(0)},
	} {
		var peak float64
		var cpu samples
		report(b, medianMs(3, func() {
			var kib, user, system float64
			used := s.Sh(`ulimit -v 2000000; /usr/bin/time -f '%M %U %S' keyprint ` + c.command + ` 2>&1 >/dev/null`)
			if _, err := fmt.Sscan(used, &kib, &user, &system); err != nil {
				must(b, errors.New(used))
			}
			peak, cpu = max(peak, kib/1000), append(cpu, time.Duration((user+system)*float64(time.Second)))
		}), c.name+"-ms")
		report(b, cpu.medianMs(), c.name+"-cpu-ms")
		report(b, peak, c.name+"-MB")
	}
}

func addCrowd(b *testing.B, s *rig.System, users int) {
	s.AddUser("pattern", password)
	s.Seed("pattern", password, typist.New(2, password).Take(fullProfile), account.DevicePlace(strings.Repeat("a", 26)))
	model, err := store.ReadExport(strings.NewReader(s.Sh("keyprint export pattern")))
	must(b, err)
	var passwd string
	must(b, s.Do(func() (err error) {
		passwd, err = crowd(store.System, model, users)
		return err
	}))
	s.Must(rig.Shell("cat >>/etc/passwd").WithStdin(passwd))
}
