package capture

import (
	"strings"
	"unicode/utf8"
)

const (
	esc = 0x1b
	csi = "\x1b["

	pasteStart = csi + "200~"
	pasteEnd   = csi + "201~"

	// deviceQuery goes only to a terminal that has sent key events. Its reply
	// comes after the last of them.
	deviceQuery = csi + "c"
)

// commonTerm is the TERM of VS Code, Windows Terminal, iTerm2 and Konsole, which
// have key events, and of as many terminals that have none.
const commonTerm = "xterm-256color"

// eventRequests returns what turns key events on and off in a terminal of this
// type, or nothing if it is not worth asking. Neither has a reply, so a terminal
// that lacks key events costs no wait and has nothing to send late.
func eventRequests(term string) (on, off string) {
	switch strings.TrimSuffix(strings.TrimSuffix(term, "-direct"), "-extra") {
	case commonTerm, "wezterm": // A terminal that knows both protocols picks one.
		return kittyPush + win32On, win32Off + kittyPop
	case "xterm-kitty", "kitty", "foot", "alacritty", "xterm-ghostty", "ghostty", "rio":
		return kittyPush, kittyPop
	}
	return "", ""
}

// decoder stands between a terminal's bytes and the editor. It takes out the
// marks around a paste and, if events is set, turns key events back into the
// bytes that the keys would have sent. Every other escape sequence goes into
// the line, as at a stock prompt. It does no I/O and reads no clock.
type decoder struct {
	line   *editor
	events bool // Key events were asked for.

	direct   sequence // This one comes straight from the terminal.
	wrapped  sequence // This one comes inside win32 events, a character in each.
	nonASCII bool     // The last byte was not ASCII.
	pasting  bool

	keys      pairing
	surrogate rune // A win32 event gave this first half of a character.

	gotEvent      bool // A key event has come.
	gotRelease    bool // A release has come.
	lastWasText   bool // The last thing to come was a byte of text, not an event.
	typedPastEnd  bool // A key was typed after the line ended.
	queryAnswered bool // A query was answered after the line ended.
}

// sequence is an escape sequence so far.
type sequence struct {
	buffer [1024]byte
	length int
	start  *stroke // Its first byte came with this stroke.
}

// extendedBy reports whether b can be the next byte of a control sequence.
func (q *sequence) extendedBy(b byte) bool {
	if q.length < len(csi) {
		return b == csi[q.length]
	}
	return ' ' <= b && b <= '~' && q.length < len(q.buffer)
}

func (q *sequence) bytes() []byte { return q.buffer[:q.length] }

func (q *sequence) reset() {
	clear(q.bytes())
	q.length = 0
}

// startsKey reports whether b, if it came next, would be a key's first byte.
func (d *decoder) startsKey(b byte) bool {
	return d.direct.length == 0 && (utf8.RuneStart(b) || !d.nonASCII)
}

// awaitsRelease reports whether a key of the finished line is worth waiting for.
func (d *decoder) awaitsRelease() bool { return d.gotRelease && !d.typedPastEnd && d.line.keyDown() }

// feed takes the terminal's next byte, which arrived with s.
func (d *decoder) feed(b byte, s *stroke) {
	d.scan(&d.direct, b, s)
	d.nonASCII = b >= utf8.RuneSelf
}

func (d *decoder) scan(q *sequence, b byte, s *stroke) {
	if q.length > 0 && !q.extendedBy(b) {
		d.emitAsText(q)
	}
	if q.length == 0 {
		d.lastWasText = b != esc && q == &d.direct
		if b != esc {
			if utf8.RuneStart(b) {
				d.keys.composed = s
			}
			d.emit([]byte{b}, s)
			return
		}
		q.start = s
	}
	q.buffer[q.length] = b
	q.length++
	if final := q.length > len(csi) && b >= '@'; final {
		d.control(q)
		q.reset()
	}
}

// emitAsText puts the start of a sequence into the line as it is.
func (d *decoder) emitAsText(q *sequence) {
	d.emit(q.bytes(), q.start)
	q.reset()
}

// control acts on a whole sequence.
func (d *decoder) control(q *sequence) {
	switch text := q.bytes(); {
	case string(text) == pasteStart:
		d.pasting = true
	case string(text) == pasteEnd:
		d.pasting = false
	case !d.events:
		d.emit(text, q.start)
	case text[len(csi)] == '?':
		d.queryAnswered = d.line.done
	default:
		if event, ok := parseKittyEvent(text); ok {
			d.kittyKey(event, q.start)
		} else if event, ok := parseWin32Event(text); ok && q == &d.direct {
			d.win32Key(event, q.start)
		} else {
			d.emit(text, q.start)
		}
	}
}

func (d *decoder) kittyKey(e kittyEvent, s *stroke) {
	d.gotEvent = true
	d.keys.follow(e, s)
	if e.action == released {
		d.gotRelease = true
		return
	}
	var buffer [len(d.direct.buffer)]byte // No event's text is longer than the event.
	defer clear(buffer[:])
	d.emit(e.appendBytes(buffer[:0]), s)
}

// win32Key takes an event from a terminal, or straight from a Windows console.
func (d *decoder) win32Key(e win32Event, s *stroke) {
	d.gotEvent = true
	var buffer [16]byte
	defer clear(buffer[:])
	text := e.appendBytes(buffer[:0], &d.surrogate)
	switch {
	case e.virtualKey == 0:
		// No key sent it: it may be part of a paste's mark or of a reply.
		for _, b := range text {
			d.scan(&d.wrapped, b, s)
		}
		return
	case !e.down:
		d.gotRelease = true
		d.keys.held.release(e.physical(), s.press)
	case len(text) > 0:
		d.emitAsText(&d.wrapped)
		d.keys.held.press(e.physical(), s)
	}
	for range e.count {
		d.emit(text, s)
	}
}

func (d *decoder) emit(text []byte, s *stroke) {
	if d.pasting {
		s = nil
	}
	for _, b := range text {
		d.typedPastEnd = d.line.done
		d.line.feed(b, s)
	}
}

// wipe leaves no key in memory.
func (d *decoder) wipe() {
	d.direct.reset()
	d.wrapped.reset()
	d.keys.held.forget()
	d.surrogate = 0
	d.line.wipe()
}
