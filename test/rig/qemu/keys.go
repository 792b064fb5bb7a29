package qemu

import (
	"cmp"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keyprint/scorer"
)

// Code is a key's place on the keyboard, as Linux numbers it.
type Code int

// The keys that type no character.
const (
	Escape      Code = 1
	Backspace   Code = 14
	Enter       Code = 28
	LeftCtrl    Code = 29
	LeftShift   Code = 42
	CapsLock    Code = 58
	KeypadEnter Code = 96
	AltGr       Code = 100
)

// US returns the key that has this character on a US keyboard.
func US(char rune) Code {
	rows := map[Code]string{2: "1234567890-=\b\tqwertyuiop[]\r", 30: "asdfghjkl;'", 44: "zxcvbnm,./", 57: " "}
	for first, row := range rows {
		if i := strings.IndexRune(row, char); i >= 0 {
			return first + Code(i)
		}
	}
	panic("no key for " + string(char))
}

// Tap is one key, with the modifier that is held for it, if any.
type Tap struct {
	Key, With Code
	Timing    scorer.Key
	// Keyboard is 1 for the one on qemu's display "second".
	Keyboard int
	Silent   bool // A silent tap adds no character.
}

// Chord taps a key at a steady pace, with a modifier unless that is 0.
func Chord(with, key Code) Tap {
	return Tap{Key: key, With: with, Timing: scorer.Key{Interval: 150 * time.Millisecond, Hold: 70 * time.Millisecond}}
}

// Taps types text on a US keyboard, at a steady pace if typing is nil.
func Taps(text string, typing scorer.Typing) (all []Tap) {
	for i, char := range strings.ToLower(text) {
		t := Chord(0, US(char))
		if char != rune(text[i]) {
			t.With = LeftShift
		}
		if typing != nil {
			t.Timing = typing[i]
		}
		all = append(all, t)
	}
	return all
}

// Motion is a key going down or up.
type Motion struct {
	At       time.Duration
	Key      Code
	Down     bool
	Keyboard int
}

// MotionsOf returns the motions that make these taps.
func MotionsOf(taps []Tap) (all []Motion) {
	// A modifier goes down this long before its key does, and comes up this long after the key went down.
	const lead = 10 * time.Millisecond
	at := lead
	for _, t := range taps {
		at += max(0, t.Timing.Interval)
		all = append(all, Motion{at, t.Key, true, t.Keyboard}, Motion{at + t.Timing.Hold, t.Key, false, t.Keyboard})
		if t.With != 0 {
			all = append(all, Motion{at - lead, t.With, true, t.Keyboard}, Motion{at + lead, t.With, false, t.Keyboard})
		}
	}
	return InOrder(all)
}

// InOrder sorts motions by their time.
func InOrder(motions []Motion) []Motion {
	slices.SortStableFunc(motions, func(a, b Motion) int { return cmp.Compare(a.At, b.At) })
	return motions
}

// Play moves the keys.
func (g *Guest) Play(t *testing.T, motions []Motion) {
	t.Helper()
	g.PlayOnTime(t, motions, math.MaxInt64)
}

// PlayOnTime is Play for a line that ends in Enter. If a busy machine makes an
// earlier key later than maxLate, it leaves Enter out and returns false.
func (g *Guest) PlayOnTime(t *testing.T, motions []Motion, maxLate time.Duration) bool {
	t.Helper()
	// On busy cores only real-time threads are punctual, qemu's and this one.
	g.schedule(t, "--rr", "1")
	defer g.schedule(t, "--other", "0")
	// Its main thread takes the keys, and must not wait behind a busy guest.
	check(t, unix.SchedSetAttr(g.pid, &unix.SchedAttr{Policy: unix.SCHED_RR, Priority: 2}, 0))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 10}, 0))
	defer func() { check(t, unix.SchedSetAttr(0, &unix.SchedAttr{}, 0)) }()

	began, onTime, entered := time.Now(), true, false
	for _, m := range motions {
		entered = entered || m.Key == Enter && onTime
		if m.Key == Enter && !entered {
			continue
		}
		for wait := m.At - time.Since(began); wait > 0; wait = m.At - time.Since(began) {
			// If a signal interrupts the sleep, the loop sleeps for the rest of the time.
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil)
		}
		number, device := int(m.Key), ""
		switch m.Key { // qemu numbers keys by their PC scan codes.
		case KeypadEnter:
			number = 0x9c
		case AltGr:
			number = 0xb8
		}
		if m.Keyboard > 0 {
			device = `"device": "second", `
		}
		g.Execute(t, "input-send-event", fmt.Sprintf(
			`{%s"events": [{"type": "key", "data": {"down": %t, "key": {"type": "number", "data": %d}}}]}`,
			device, m.Down, number))
		onTime = onTime && time.Since(began)-m.At <= maxLate
	}
	return entered
}

func (g *Guest) schedule(t *testing.T, policy, priority string) {
	t.Helper()
	// chrt fails if one of qemu's threads for the disk ends meanwhile.
	var err error
	for range 5 {
		if err = exec.Command("chrt", "--all-tasks", policy, "--pid", priority, strconv.Itoa(g.pid)).Run(); err == nil {
			return
		}
	}
	t.Fatalf("chrt %s: %v", policy, err)
}
