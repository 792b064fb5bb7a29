package capture

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// BenchmarkIntervalError types 100 keys a turn on a pty, 20 ms apart, and
// compares the intervals that Read saw with those that were sent.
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
	d, password := newDesk(b), strings.Repeat("x", 100)
	pause := unix.NsecToTimespec(int64(20 * ms))
	var misses []time.Duration
	for b.Loop() {
		result := d.read(b.Context(), "")
		d.until(testPrompt)
		var sent []time.Duration
		relax := hurry()
		for _, key := range keysOf(password + "\r") {
			_ = unix.Nanosleep(&pause, nil) // the time is taken afterwards
			sent = append(sent, now())
			d.send(key)
		}
		relax()
		for i, key := range d.checkPassword(result, password).Typing[1:] {
			misses = append(misses, (key.Interval - (sent[i+1] - sent[i])).Abs())
		}
	}
	slices.Sort(misses)
	for unit, percent := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(float64(misses[(len(misses)-1)*percent/100])/float64(ms), unit)
	}
	b.ReportMetric(0, "ns/op")
}
