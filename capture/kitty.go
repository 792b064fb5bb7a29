package capture

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The kitty keyboard protocol is described at https://sw.kovidgoyal.net/kitty/keyboard-protocol/
const (
	// kittyPush asks for every key as an event, with its release, its text and
	// its place on the keyboard. kittyPop brings back the mode that it found.
	kittyPush = csi + ">31u"
	kittyPop  = csi + "<u"

	backTab = csi + "Z"
)

type action int

const (
	pressed  action = 1
	repeated action = 2
	released action = 3
)

// These are the bits of kittyEvent.modifiers.
const (
	shift    = 1
	alt      = 2
	ctrl     = 4
	capsLock = 64
	numLock  = 128
)

const (
	// Keys that have no character take codes from this range.
	firstFunctional, lastFunctional = 57344, 63743
	// keypad holds the characters of the keys from keypadZero on.
	keypad     = "0123456789./*-+\r=,"
	keypadZero = 57399

	capsLockKey                 = 57358
	leftShiftKey, rightShiftKey = 57441, 57447
	firstModifier, lastModifier = leftShiftKey, 57454
)

// kittyEvent is CSI code:shifted:base ; modifiers:action ; text final.
type kittyEvent struct {
	code, shifted rune
	base          rune // This is the same key's code on a US keyboard, if that differs.
	modifiers     int
	action        action
	text          []byte // It holds code points in decimal, with colons between them.
	final         byte
}

// parseKittyEvent takes a whole control sequence.
func parseKittyEvent(sequence []byte) (e kittyEvent, ok bool) {
	e.final = sequence[len(sequence)-1]
	fields := sequence[len(csi) : len(sequence)-1]
	if strings.IndexByte("u~ABCDEFHPQRS", e.final) < 0 || len(bytes.Trim(fields, "0123456789:;")) > 0 {
		return e, false
	}
	codes, fields, _ := bytes.Cut(fields, []byte(";"))
	state, fields, _ := bytes.Cut(fields, []byte(";"))
	e.text, _, _ = bytes.Cut(fields, []byte(";"))
	e.code, e.shifted, e.base = takeNumber(&codes), takeNumber(&codes), takeNumber(&codes)
	e.modifiers = int(max(1, takeNumber(&state)) - 1)
	e.action = action(max(1, takeNumber(&state)))
	return e, e.action <= released
}

// takeNumber removes the first of a field's numbers. An absent one is 0.
func takeNumber(field *[]byte) (n rune) {
	var digits []byte
	digits, *field, _ = bytes.Cut(*field, []byte(":"))
	for _, digit := range digits {
		n = min(10*n+rune(digit-'0'), unicode.MaxRune+1)
	}
	return n
}

// physical names the key itself, as well as the event allows. Its code alone
// will not do: in kitty that changes when AltGr is let go first, and xterm.js
// gives a capital the code of its key on a US keyboard.
func (e kittyEvent) physical() int {
	code := e.code
	if e.base != 0 {
		code = e.base
	} else if unicode.IsUpper(e.shifted) {
		code = unicode.ToLower(e.shifted)
	}
	return int(max(1, code))<<8 | int(e.final)
}

func (e kittyEvent) isShift() bool { return e.code == leftShiftKey || e.code == rightShiftKey }

func (e kittyEvent) isModifier() bool {
	return firstModifier <= e.code && e.code <= lastModifier || e.code == capsLockKey
}

// isCharacter reports a key whose meaning depends on the layout and the modifiers.
func (e kittyEvent) isCharacter() bool { return e.final == 'u' && unicode.IsGraphic(e.code) }

// appendBytes appends what the key would have sent without the protocol.
func (e kittyEvent) appendBytes(to []byte) []byte {
	if e.final != 'u' {
		return e.appendCursorKey(to)
	}
	// Some terminals give Ctrl-C the text "c". Ctrl with Alt can be AltGr.
	if text := e.text; len(text) > 0 && e.modifiers&(ctrl|alt) != ctrl {
		for len(text) > 0 {
			to = utf8.AppendRune(to, takeNumber(&text))
		}
		return to
	}
	r := e.character()
	if r == 0 || e.modifiers&^(shift|alt|ctrl|capsLock|numLock) != 0 {
		return to
	}
	if e.modifiers&alt != 0 {
		to = append(to, esc)
	}
	if r == '\t' && e.modifiers&shift != 0 {
		return append(to, backTab...)
	}
	if e.modifiers&ctrl != 0 {
		if r >= utf8.RuneSelf && e.base != 0 {
			r = e.base // Ctrl-C must work on a Cyrillic layout too.
		}
		r = withCtrl(r)
	}
	return utf8.AppendRune(to, r)
}

// character works out what a key without text stands for, or 0 if nothing.
// Enter and Backspace never have text, and kitty 0.26 leaves out all text that
// is not ASCII.
func (e kittyEvent) character() rune {
	r := e.code
	switch {
	case keypadZero <= r && int(r) < keypadZero+len(keypad):
		return rune(keypad[r-keypadZero])
	case firstFunctional <= r && r <= lastFunctional:
		return 0
	case e.modifiers&shift != 0 && e.shifted != 0 && !unicode.IsUpper(r):
		r = e.shifted // A capital in e.code was composed, and so is shifted already.
	}
	switch e.modifiers & (shift | capsLock) {
	case capsLock:
		return unicode.ToUpper(r)
	case capsLock | shift:
		return unicode.ToLower(r)
	}
	return r
}

func withCtrl(r rune) rune {
	switch {
	case '@' <= r && r <= '_', 'a' <= r && r <= 'z', r == ' ', r == '~':
		return r & 0x1f
	case '3' <= r && r <= '7':
		return r - '3' + esc
	case r == '2':
		return 0
	case r == '/':
		return 0x1f
	case r == '8', r == '?':
		return 0x7f
	case r == 0x7f:
		return '\b'
	}
	return r
}

// appendCursorKey appends the sequence of an arrow, editing or function key.
func (e kittyEvent) appendCursorKey(to []byte) []byte {
	const f3 = 13
	if e.final == '~' && e.code == f3 {
		e.code, e.final = 1, 'R'
	}
	switch modifiers := e.modifiers &^ (capsLock | numLock); {
	case modifiers != 0:
		return fmt.Appendf(to, csi+"%d;%d%c", max(1, e.code), modifiers+1, e.final)
	case e.final == '~':
		return fmt.Appendf(to, csi+"%d~", e.code)
	case e.final >= 'P':
		return append(to, esc, 'O', e.final)
	default:
		return append(to, esc, '[', e.final)
	}
}
