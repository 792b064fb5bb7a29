package capture

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	// readingPause is left between reads of the keyboards, so that the wake-ups
	// that /proc counts do not follow the keys. The kernel holds ten keys at least.
	readingPause = 250 * time.Millisecond
	// seatDelay is how long logind may take to put a greeter in front.
	seatDelay = 5 * time.Second
	// maxAnswerDelay is how long after its Enter an answer may come. A line that
	// is older was typed for someone else.
	maxAnswerDelay = 2 * time.Second
)

// Overhear times a password that a greeter reads for itself. It listens to the
// seat's keyboards while ask waits for the answer, and fits their keys to it.
// The greeter may hold an answer back for as long as heldBack.
func Overhear(seat Seat, heldBack time.Duration, ask func() ([]byte, error)) (Entry, error) {
	var answered [2]int
	if err := unix.Pipe2(answered[:], unix.O_CLOEXEC); err != nil {
		return Entry{}, err
	}
	defer unix.Close(answered[0])
	k := openKeyboards(seat)
	defer k.close()
	listened := make(chan struct{})
	go func() {
		defer close(listened)
		k.listenUntil(answered[0])
	}()
	password, err := ask()
	_ = unix.Close(answered[1])
	<-listened
	if err != nil {
		return Entry{}, err
	}
	return k.entryFor(password, now()-heldBack), nil
}

// listenUntil takes in keys until the descriptor answered is readable.
func (k *keyboards) listenUntil(answered int) {
	for switched := now(); ; {
		var w waitSet
		w.add(&w.readable, answered)
		k.watch(&w)
		timeout := time.Hour
		awaitsSeat := !k.listening() && now()-switched < seatDelay
		if k.listening() || awaitsSeat {
			timeout = readingPause
		}
		at, err := w.wait(timeout)
		if err != nil {
			k.close()
			return
		}
		if k.consoleSwitch >= 0 && w.urgent.IsSet(k.consoleSwitch) {
			switched = at
		} else if awaitsSeat {
			k.openDevices()
		}
		k.update(&w)
		if w.readable.IsSet(answered) {
			return
		}
	}
}

// entryFor times an answer that was given at the moment answered, or later.
func (k *keyboards) entryFor(password []byte, answered time.Duration) Entry {
	if k.seat == nil || !k.seat.InFront() {
		return Entry{Password: password}
	}
	line := k.matchPassword(password, answered)
	if line == nil {
		// The keys were typed before the prompt, or on a keyboard that was
		// plugged in after it, or the line was edited in some other way.
		k.closeDevices()
		k.openDevices()
		return Entry{Password: password, Retype: len(password) > 0 && k.listening()}
	}
	defer line.wipe()
	for deadline := now() + releaseWait; line.keyDown() && now() < deadline; {
		var w waitSet
		k.watchDevices(&w)
		if _, err := w.wait(deadline - now()); err != nil {
			break
		}
		k.update(&w)
	}
	entry := line.entry()
	clear(entry.Password)
	entry.Password = password
	return entry
}

// fieldKey is a press whose character may still be in the greeter's field.
type fieldKey struct {
	keyPress
	corrected bool // Something was erased just before it.
}

// lastLine returns the presses that made the last line entered, with its Enter.
// After a key whose effect it cannot know, it starts again.
func (k *keyLog) lastLine() (entered []fieldKey) {
	var (
		field  []fieldKey
		erased bool
	)
	for _, p := range k.presses {
		switch {
		case p.press < k.lostBefore:
		case p.repeat && p.kind != backspaceKey: // The kernel's repeats start sooner than a desktop's.
		case p.kind == letterKey, p.kind == signKey:
			field, erased = append(field, fieldKey{p, erased}), false
		case p.kind == backspaceKey && !p.repeat:
			field, erased = field[:max(0, len(field)-1)], true
		case p.kind == enterKey && len(field) > 0:
			entered, field = append(field, fieldKey{p, erased}), nil
		default:
			field = nil
		}
	}
	return entered
}

// matchPassword returns the password as a line with the times of the last keys entered,
// or nil if they cannot have made it. It works back from Enter. Keys left over
// at the start woke the screen, or were erased at one go.
func (k *keyLog) matchPassword(password []byte, answered time.Duration) *editor {
	keys := k.lastLine()
	// A PAM answer has no NUL, so one can stand for Enter.
	characters := append(bytes.Split(password, nil), []byte{0})
	if len(keys) < len(characters) || answered-keys[len(keys)-1].press > maxAnswerDelay {
		return nil
	}
	for i, last := len(characters)-1, len(keys)-1; i >= 0; i, last = i-1, last-1 {
		// As at a terminal, an accented letter has the times of its last key.
		hasSpareKey := last > i
		if hasSpareKey && mayBeComposed(characters[i]) &&
			keys[last].kind == letterKey && keys[last-1].kind == signKey {
			keys[last].corrected = keys[last].corrected || keys[last-1].corrected
			keys = slices.Delete(keys, last-1, last)
			last--
		}
	}
	keys = keys[len(keys)-len(characters):]
	line := newEditor(roles{0: enter})
	for i, character := range characters {
		line.erased = keys[i].corrected
		for _, b := range character {
			line.feed(b, keys[i].stroke)
		}
	}
	return line
}

// mayBeComposed reports whether some layout types a character with a dead key.
func mayBeComposed(character []byte) bool {
	return character[0] >= utf8.RuneSelf || bytes.ContainsAny(character, "^`~'\"")
}
