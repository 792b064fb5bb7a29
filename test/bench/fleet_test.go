package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"keyprint/account"
	"keyprint/account/fleet"
	"keyprint/account/fleet/agent"
	"keyprint/account/fleet/postgres"
	"keyprint/account/registry"
	"keyprint/admin"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
	"keyprint/test/site"
)

// benchFleet has Debian's default settings for PostgreSQL, TLS, its data on disk,
// and one machine that is a millisecond away. Alice has a full profile.
type benchFleet struct {
	b     *testing.B
	db    *site.Database
	web1  *site.Machine
	owner *typist.Typist
}

func newFleet(b *testing.B, settings ...string) benchFleet {
	f := benchFleet{b: b, db: site.NewDatabase(b, append(settings, "ssl = on")...)}
	f.db.ToDisk()
	f.web1 = f.db.Attach("web1", newSystem(b))
	f.web1.Sh(`mkdir -m 700 "$1"`, fleet.System.Dir)
	site.OnDisk(b, f.web1.System, fleet.System.Dir)
	f.web1.Link.Slow(time.Millisecond)
	f.owner = enforce(f.web1.System, password)
	f.web1.Must(site.JoinWith(withTLS(f.web1.Add())))
	return f
}

// withTLS has the cost of TLS paid, although the server is on loopback.
func withTLS(url string) string { return url + "?sslmode=require" }

// populate gives the fleet more users, each with a copy of alice's account, and with her models or none.
func (f benchFleet) populate(users int, models bool) {
	f.db.SQL(fmt.Sprintf(`INSERT INTO keyprint.accounts (name, serial, document, models, models_serial)
		SELECT 'user' || n, serial, replace(document::text, '"alice"', '"user' || n || '"')::jsonb,
			CASE WHEN %t THEN models ELSE '{}' END, models_serial
		FROM keyprint.accounts, generate_series(1, %d) n WHERE name = 'alice'; VACUUM ANALYZE; CHECKPOINT`,
		models, users))
}

// machines makes so many roles, and a connection of the benchmark's own for each.
func (f benchFleet) machines(count int) (connections []*postgres.DB) {
	owner, err := postgres.Open(withTLS(site.AdminURLAt(f.db.Outside().Address())))
	must(f.b, err)
	defer owner.Close()
	for i := range count {
		url, err := owner.Add(fmt.Sprint("machine", i), false, false)
		must(f.b, err)
		connection, err := postgres.Open(url)
		must(f.b, err)
		f.b.Cleanup(connection.Close)
		_, err = connection.Caller()
		must(f.b, err)
		connections = append(connections, connection)
	}
	return connections
}

// cpu is the processor time of a system's processes of one name, and of their children that have ended.
func cpu(b *testing.B, s *rig.System, program string) time.Duration {
	const script = `cat /proc/[0-9]*/stat 2>/dev/null |
		awk -v name="($1)" '$2 == name {sum += $14 + $15 + $16 + $17} END {print sum + 0}'`
	ticks, err := strconv.Atoi(strings.TrimSpace(s.Sh(script, program)))
	must(b, err)
	return time.Duration(ticks) * 10 * time.Millisecond
}

func (f benchFleet) login(service string) way {
	return way{cmd: rig.Pamtester(service, "alice"), password: password, typing: f.owner.Usual, verdict: authenticated}
}

func (f benchFleet) checkNoOutage() {
	if log := f.web1.Log(); strings.Contains(log, "fleet-unreachable") {
		f.b.Errorf("some logins did without the database:\n%s", log)
	}
}

func BenchmarkFleetLogin(b *testing.B) {
	f := newFleet(b)
	compare(b, f.web1.System, headlineRuns, f.login("stock"), f.login("guarded"))
	f.checkNoOutage()
}

func BenchmarkFleetLoginFarAway(b *testing.B) {
	const roundTrip, runs = 70 * time.Millisecond, 15
	f := newFleet(b)
	near, far := f.login("guarded"), f.login("guarded")
	for range runs {
		f.web1.Link.Slow(0)
		near.run(f.web1.System)
		f.web1.Link.Slow(roundTrip)
		far.run(f.web1.System)
	}
	added := far.took.medianMs() - near.took.medianMs()
	report(b, added, "added-ms")
	report(b, added/float64(roundTrip.Milliseconds()), "round-trips")
	f.checkNoOutage()
}

// Hashing passwords would use up a small machine long before the database did, so
// this makes only an agent's calls for a passing login. The clients share the server's cores.
func BenchmarkFleetLoginsPerSecond(b *testing.B) {
	const clients, logins = 16, 4000
	f := newFleet(b)
	f.populate(logins, true)
	var started atomic.Int64
	var all sync.WaitGroup
	connections := f.machines(clients)
	start, before := time.Now(), cpu(b, f.db.System, "postgres")
	for _, db := range connections {
		all.Go(func() {
			for n := started.Add(1); n <= logins; n = started.Add(1) {
				if err := callsOfALogin(b.Context(), db, fmt.Sprint("user", n)); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	report(b, logins/time.Since(start).Seconds(), "logins/s")
	report(b, (cpu(b, f.db.System, "postgres")-before).Seconds()*1000/logins, "server-cpu-ms/login")
}

func callsOfALogin(ctx context.Context, db *postgres.DB, name string) error {
	rows, err := db.Fetch(ctx, []fleet.Row{{Name: name}})
	if err != nil {
		return err
	}
	row := rows[0]
	// The charge leaves the model as it is, and the verdict brings a new one.
	for _, models := range [][][]byte{nil, row.Models} {
		row.Models = models
		if row, err = db.Put(ctx, row, false); err != nil {
			return err
		}
	}
	r := account.Record{ID: rand.Text(), User: name, When: time.Now(), Service: "sudo", Kind: account.FirstTry}
	return db.Append(ctx, []registry.Tally{{Record: r, Count: 1}})
}

// A sync by command also counts the accounts and writes a report, which the agent's own does not.
func BenchmarkFleetHundredThousandUsers(b *testing.B) {
	const users, polls = 100_000, 12
	f := newFleet(b)
	f.web1.Link.Cut()
	f.populate(users, false)
	f.web1.Link.Mend()
	report(b, medianMs(1, f.web1.Sync), "first-sync-ms")
	report(b, medianMs(9, f.web1.Sync), "sync-command-ms")
	agentBefore, serverBefore := cpu(b, f.web1.System, fleet.AgentName), cpu(b, f.db.System, "postgres")
	time.Sleep(polls * agent.PollEvery)
	report(b, (cpu(b, f.web1.System, fleet.AgentName)-agentBefore).Seconds()*1000/polls, "agent-cpu-ms/sync")
	report(b, (cpu(b, f.db.System, "postgres")-serverBefore).Seconds()*1000/polls, "server-cpu-ms/sync")
	var done fleet.Synced
	must(b, json.Unmarshal([]byte(f.web1.Sh("keyprint fleet sync --json")), &done))
	if done.Accounts != users+1 {
		b.Errorf("the cache has %d accounts", done.Accounts)
	}
}

// Each agent is simulated by its calls, on a connection and under a role of its own.
// PgBouncer has a pool for each role, so with fewer connections it must open one for nearly every poll.
func BenchmarkFleetThousandIdleAgents(b *testing.B) {
	const agents, polls = 1000, 12
	for _, connections := range []int{1100, 80} {
		b.Run(fmt.Sprint("max_db_connections=", connections), func(b *testing.B) {
			f := newFleet(b, fmt.Sprint("max_connections = ", connections+20))
			f.db.Pool(fmt.Sprint("max_db_connections = ", connections))
			machines, cursors := f.machines(agents), make([]string, agents)
			var failed atomic.Int64
			// Each agent reports once in a minute's polls.
			run := func(rounds int) {
				var all sync.WaitGroup
				start := time.Now()
				for i, db := range machines {
					all.Go(func() {
						for round := range rounds {
							time.Sleep(time.Until(start.Add(agent.PollEvery * time.Duration(round*agents+i) / agents)))
							news, err := db.Poll(b.Context(), cursors[i])
							cursors[i] = news.Cursor
							if err == nil && round == i%rounds {
								err = db.Report(b.Context(), agent.Report{Mode: "audit", Instance: "only"}, nil)
							}
							if err != nil {
								failed.Add(1)
							}
						}
					})
				}
				all.Wait()
			}
			run(2)
			start, server, pooler := time.Now(), cpu(b, f.db.System, "postgres"), cpu(b, f.db.System, "pgbouncer")
			run(polls)
			percent := func(used time.Duration) float64 { return 100 * used.Seconds() / time.Since(start).Seconds() }
			report(b, percent(cpu(b, f.db.System, "postgres")-server), "server-%-of-a-core")
			report(b, percent(cpu(b, f.db.System, "pgbouncer")-pooler), "pooler-%-of-a-core")
			report(b, float64(failed.Load()), "failed-polls")
		})
	}
}

// history gives each user so many logins, evenly spaced back from now, on three of 40 machines.
func (f benchFleet) history(users, each int, every time.Duration) {
	f.db.SQL(fmt.Sprintf(`INSERT INTO keyprint.history (machine, id, name, at, service, kind, reason, count)
		SELECT 'web' || (n + i %% 3) %% 40, i || '-' || n, 'user' || n, now() - i * interval '%d seconds',
			(ARRAY['sshd', 'sudo'])[i %% 2 + 1], 'first-try', '', 1
		FROM generate_series(%d, 1, -1) i, generate_series(1, %d) n; VACUUM ANALYZE; CHECKPOINT`,
		int(every.Seconds()), each, users))
}

const weekly, betweenLogins = 35, 280 * time.Minute

func BenchmarkFleetTenThousandUsers(b *testing.B) {
	const users = 10_000
	f := newFleet(b)
	f.populate(users, false)
	f.history(users, weekly, betweenLogins)
	m := f.web1
	m.Sync()
	report(b, medianMs(5, func() { m.Sh("keyprint status >/dev/null") }), "status-ms")
	report(b, medianMs(5, func() { m.Sh("keyprint report --since 7d >/dev/null") }), "report-ms")

	var week admin.Report
	must(b, json.Unmarshal([]byte(m.Sh("keyprint report --since 7d --json")), &week))
	if week.Total.Logins != weekly*users {
		b.Errorf("the report has %d logins", week.Total.Logins)
	}
}

func BenchmarkFleetTenMillionRecords(b *testing.B) {
	f := newFleet(b, "max_wal_size = 8GB")
	f.populate(1, false)
	f.history(100_000, 100, betweenLogins)
	var log string
	report(b, medianMs(5, func() { log = f.web1.Sh("keyprint log user1 --since 7d --json") }), "one-users-week-ms")
	if lines := strings.Count(log, "\n"); lines < weekly {
		b.Errorf("the log has %d lines", lines)
	}
}
