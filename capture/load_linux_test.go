package capture

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/scorer"
)

// BenchmarkIntervalError types 100 keys a turn on a pty, 20 ms apart, and
// compares the intervals that another process read with those that were sent.
func BenchmarkIntervalError(b *testing.B) {
	b.Run("idle", measureIntervalError)
	for range 2 * runtime.NumCPU() {
		spin := exec.CommandContext(b.Context(), "sh", "-c", "while :; do :; done")
		spin.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
		if err := spin.Start(); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = spin.Wait() })
	}
	b.Run("busy", measureIntervalError)
}

func measureIntervalError(b *testing.B) {
	password := strings.Repeat("x", 100)
	pause := unix.NsecToTimespec(int64(20 * ms))
	var misses []time.Duration
	for b.Loop() {
		d := newDesk(b)
		d.shell(`"$0"`)
		d.until(testPrompt)
		var sent []time.Duration
		for _, key := range keysOf(password + "\r") {
			_ = unix.Nanosleep(&pause, nil) // The time is taken afterwards.
			sent = append(sent, now())
			d.send(key)
		}
		d.until("timed ")
		var typing scorer.Typing
		if err := json.Unmarshal([]byte(strings.TrimSuffix(d.until("."), ".")), &typing); err != nil {
			b.Fatal(err)
		}
		for i, key := range typing[1:] {
			misses = append(misses, (key.Interval - (sent[i+1] - sent[i])).Abs())
		}
	}
	slices.Sort(misses)
	for unit, percent := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(float64(misses[(len(misses)-1)*percent/100])/float64(ms), unit)
	}
	b.ReportMetric(0, "ns/op")
}
