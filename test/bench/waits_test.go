package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"keyprint/test/rig"
)

// With release times, the verdict can come no sooner than the later of Enter's
// release and pam_unix's answer. This reports how long after that it comes.
func BenchmarkReleases(b *testing.B) {
	s := newSystem(b)
	owner := enforce(s, password)
	typing := owner.Usual()
	enter := &typing[len(typing)-1]
	stock := way{cmd: rig.Pamtester("stock", "alice"), password: password, typing: owner.Usual, verdict: authenticated}
	for _, hold := range []time.Duration{15 * time.Millisecond, enter.Hold} {
		enter.Hold = hold
		var afterRelease samples
		for range loginRuns {
			stock.run(s)
			term := s.Terminal().SpeakKitty().Start(rig.Pamtester("guarded", "alice").WithEnv("TERM=xterm-kitty"))
			term.Expect("Password: ")
			term.Type(password, typing) // Type returns as Enter comes up.
			afterRelease.time(func() { term.Expect(authenticated) })
			term.Wait()
			term.HangUp()
		}
		held := hold.Seconds() * 1000
		report(
			b,
			held+afterRelease.medianMs()-max(held, stock.took.medianMs()),
			fmt.Sprintf("ms-late-at-%.0fms-hold", held),
		)
	}
}

// From the Enter of a recovery code to the verdict.
func BenchmarkFallback(b *testing.B) {
	s := newSystem(b)
	enforce(s, password)
	var took samples
	for range 4 {
		for _, code := range rig.Codes(s.Sh("keyprint recovery --yes alice"))[:5] {
			term := s.Spawn(rig.Pamtester("guarded", "alice"))
			term.Expect("Password: ")
			term.Paste(password)
			term.Match(`(?i)code[^\n]*: \z`)
			term.Send(code)
			time.Sleep(100 * time.Millisecond) // A person would pause before Enter too.
			took.time(func() {
				term.Send(rig.Enter)
				term.Expect(authenticated)
			})
			term.Wait()
		}
	}
	report(b, took.medianMs(), "ms")
}

// One user leaves 100 prompts for the owner's password open, with a key typed at each.
func BenchmarkOpenPrompts(b *testing.B) {
	const prompts, watch = 100, 12 * time.Second
	s := newSystem(b)
	owner := enforce(s, password)
	s.Guard("su")
	login := func() float64 {
		w := way{
			cmd:      rig.Pamtester("guarded", "alice"),
			password: password,
			typing:   owner.Usual,
			verdict:  authenticated,
		}
		for range 9 {
			w.run(s)
		}
		return w.took.medianMs()
	}
	// sum adds up one number from each of the files of hosts, launchers and workers.
	sum := func(script string) (total float64) {
		numbers := s.Sh(`for pid in $(pgrep '^(su|keyprint-.*)$'); do cd /proc/$pid; ` + script + `; done`)
		for field := range strings.FieldsSeq(numbers) {
			n, err := strconv.ParseFloat(field, 64)
			must(b, err)
			total += n
		}
		return total
	}
	const nanosecondsRun = `cut -d' ' -f1 task/*/schedstat`

	alone := login()
	for range prompts {
		term := s.Spawn(rig.Command("su", "alice").As("nobody"))
		term.Expect("Password: ")
		term.Send("x")
	}
	before, start := sum(nanosecondsRun), time.Now()
	time.Sleep(watch)
	report(b, 100*(sum(nanosecondsRun)-before)/float64(time.Since(start)), "%-of-a-core")
	report(b, sum(`sed -n 's/^Pss:\(.*\)kB/\1/p' smaps_rollup`)/1024/prompts, "MiB-each")
	report(
		b,
		sum(`! grep -q worker comm || sed -n 's/^Rss:\(.*\)kB/\1/p' smaps_rollup`)/1024/prompts,
		"worker-resident-MiB",
	)
	report(b, login()/alone, "owner-slowdown")
}
