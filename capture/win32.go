package capture

import (
	"bytes"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// In win32-input-mode a terminal sends the key records of a Windows console.
const (
	win32On  = csi + "?9001h"
	win32Off = csi + "?9001l"
)

// win32Event is a KEY_EVENT_RECORD. On the wire it is CSI, its fields in this
// order, and an underscore.
type win32Event struct {
	virtualKey, scanCode uint16
	unit                 uint16 // This is a unit of UTF-16, or 0 if the key has no text.
	down                 bool
	state                uint32
	count                uint16 // A key that repeats has a count above 1.
}

// These are the bits of win32Event.state.
const (
	eitherAlt   = 0x01 | 0x02
	eitherCtrl  = 0x04 | 0x08
	eitherShift = 0x10
	enhancedKey = 0x100 // The key shares its scan code with an older one.
)

// These are codes of virtual keys.
const (
	vkBackspace = 0x08
	vkTab       = 0x09
	vkAlt       = 0x12
	vkSpace     = 0x20
)

// cursorKeys names the arrow, editing and function keys as the kitty protocol does.
var cursorKeys = [...]struct {
	code  rune
	final byte
}{
	0x21: {5, '~'}, {6, '~'}, {1, 'F'}, {1, 'H'}, {1, 'D'}, {1, 'A'}, {1, 'C'}, {1, 'B'},
	0x2d: {2, '~'}, {3, '~'},
	0x70: {1, 'P'}, {1, 'Q'}, {1, 'R'}, {1, 'S'}, {15, '~'}, {17, '~'},
	{18, '~'}, {19, '~'}, {20, '~'}, {21, '~'}, {23, '~'}, {24, '~'},
}

// parseWin32Event takes a whole control sequence. A field that is left out is
// 0, but for the count, which is 1.
func parseWin32Event(sequence []byte) (e win32Event, ok bool) {
	var numbers [6]rune
	fields, ok := bytes.CutSuffix(sequence[len(csi):], []byte("_"))
	if !ok || len(bytes.Trim(fields, "0123456789;")) > 0 || bytes.Count(fields, []byte(";")) >= len(numbers) {
		return e, false
	}
	for i := range numbers {
		var field []byte
		field, fields, _ = bytes.Cut(fields, []byte(";"))
		numbers[i] = takeNumber(&field)
		if numbers[i] > math.MaxUint16 {
			return e, false
		}
	}
	return win32Event{
		virtualKey: uint16(numbers[0]), scanCode: uint16(numbers[1]), unit: uint16(numbers[2]),
		down: numbers[3] != 0, state: uint32(numbers[4]), count: uint16(min(max(1, numbers[5]), maxLine)),
	}, true
}

// physical names the key itself, whatever the modifiers. It is negative, so as
// never to be a kitty event's. Some terminals have no scan codes to send.
func (e win32Event) physical() int {
	if e.scanCode == 0 {
		return -int(e.virtualKey) << 17
	}
	return -(int(e.scanCode)<<1 | int(e.state&enhancedKey/enhancedKey))
}

// appendBytes appends what the key would have sent without the mode. A character
// that takes two events waits in surrogate for the second.
func (e win32Event) appendBytes(to []byte, surrogate *rune) []byte {
	// A character entered by its number, with Alt held, comes with Alt's release.
	if !e.down && e.virtualKey != vkAlt {
		return to
	}
	r, modifiers := rune(e.unit), e.modifiers()
	switch {
	case r == 0 && int(e.virtualKey) < len(cursorKeys) && cursorKeys[e.virtualKey].final != 0:
		if modifiers == alt && e.state&enhancedKey == 0 {
			return to // This is a digit of such a number, on the keypad.
		}
		key := cursorKeys[e.virtualKey]
		return kittyEvent{code: key.code, final: key.final, modifiers: modifiers}.appendCursorKey(to)
	case r == 0: // This is a modifier or a dead key.
		return to
	case utf16.IsSurrogate(r):
		r, *surrogate = utf16.DecodeRune(*surrogate, r), r
		if r == utf8.RuneError {
			return to
		}
		*surrogate = 0
	case e.virtualKey == vkBackspace:
		r ^= '\b' ^ 0x7f // Windows has these two the other way round, with and without Ctrl.
	case e.virtualKey == vkTab && modifiers == shift:
		return append(to, backTab...)
	case e.virtualKey == vkSpace && modifiers == ctrl:
		r = 0
	}
	if e.down && modifiers&(ctrl|alt) == alt { // Ctrl with Alt is AltGr.
		to = append(to, esc)
	}
	return utf8.AppendRune(to, r)
}

// modifiers returns the state as the bits of a kitty event.
func (e win32Event) modifiers() (bits int) {
	for _, m := range [...]struct{ state, bit int }{{eitherShift, shift}, {eitherAlt, alt}, {eitherCtrl, ctrl}} {
		if int(e.state)&m.state != 0 {
			bits |= m.bit
		}
	}
	return bits
}
