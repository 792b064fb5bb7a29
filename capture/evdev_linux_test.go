package capture

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

const keyRepeat = 2

func keyEventAt(at time.Duration, code uint16, value int32) inputEvent {
	return inputEvent{Time: unix.NsecToTimeval(int64(at)), Type: unix.EV_KEY, Code: code, Value: value}
}

func (k *keyLog) arriveAt(at time.Duration) *stroke {
	s := pressedAt(at)
	k.arrivals = append(k.arrivals, arrival{at, s})
	return s
}

// The typing comes back exactly, whatever the reader's lag, with modifiers and
// dead keys in between, and from two keyboards that are read one after the other.
func TestEvdevGivesBackTheTyping(t *testing.T) {
	usual := usualRoles()
	rapid.Check(t, func(t *rapid.T) {
		const deadKey, leftShift, firstCode = 13, 42, 128
		var (
			log       keyLog
			keyboards [2][]inputEvent
		)
		want, line := drawTyping(t), newEditor(usual)
		keyboards[0] = append(keyboards[0], keyEventAt(0, firstCode+'\r', keyUp)) // This Enter ended the user name.
		for _, m := range motionsOf(want) {
			events := &keyboards[m.char%2]
			if !m.down {
				*events = append(*events, keyEventAt(m.at, firstCode+uint16(m.char), keyUp))
				continue
			}
			if rapid.Bool().Draw(t, "dead key") {
				*events = append(*events, keyEventAt(m.at-5*ms, deadKey, keyDown), keyEventAt(m.at-ms, deadKey, keyUp))
			}
			*events = append(*events, keyEventAt(m.at, firstCode+uint16(m.char), keyDown),
				keyEventAt(m.at+ms, leftShift, keyDown))
			line.feed(m.char, log.arriveAt(m.at+time.Duration(rapid.IntRange(-1, 15).Draw(t, "lag"))*ms))
		}
		for keyboard, events := range keyboards {
			for _, e := range events {
				log.record(keyboard, e)
			}
		}
		log.copyTimes(log.causes())
		if got := line.entry().Typing; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEvdevMatching(t *testing.T) {
	const a, b = 30, 48
	dropped := inputEvent{Type: unix.EV_SYN, Code: synDropped}
	for name, c := range map[string]struct {
		events   []inputEvent
		arrivals []time.Duration
		want     []stroke
	}{
		"keys rolled together and read late": {
			[]inputEvent{keyEventAt(0, a, keyDown), keyEventAt(ms, b, keyDown), keyEventAt(50*ms, b, keyUp),
				keyEventAt(60*ms, a, keyUp)},
			[]time.Duration{9 * ms, 9 * ms},
			[]stroke{{0, 60 * ms, false}, {ms, 50 * ms, false}},
		},
		"autorepeat": {
			[]inputEvent{keyEventAt(0, a, keyDown), keyEventAt(250*ms, a, keyRepeat), keyEventAt(260*ms, a, keyUp)},
			[]time.Duration{ms, 251 * ms},
			[]stroke{{0, 260 * ms, false}, {250 * ms, none, false}},
		},
		"a byte that no keyboard sent": {
			[]inputEvent{keyEventAt(0, a, keyDown)},
			[]time.Duration{ms, 300 * ms},
			[]stroke{{0, none, true}, {300 * ms, none, false}},
		},
		"lost events": {
			[]inputEvent{keyEventAt(0, a, keyDown), dropped, keyEventAt(900*ms, a, keyUp)},
			[]time.Duration{ms},
			[]stroke{{0, none, false}},
		},
	} {
		var log keyLog
		for _, e := range c.events {
			log.record(0, e)
		}
		for _, at := range c.arrivals {
			log.arriveAt(at)
		}
		log.copyTimes(log.causes())
		for i, got := range log.arrivals {
			if *got.stroke != c.want[i] {
				t.Errorf("%s: key %d is %v, want %v", name, i, *got.stroke, c.want[i])
			}
		}
	}
}
