package capture

import (
	"bytes"
	"slices"
	"syscall"
	"time"
	"unicode/utf8"

	"keyprint/scorer"
)

const (
	// maxLine is the longest line of a Linux terminal, and so of a stock prompt.
	maxLine = 4095
	// maxCorrections is how many typos may be corrected in a timed line. Each
	// hides an interval from the scorer.
	maxCorrections = 1
	// shortestHold is less than a finger takes to lift from a key.
	shortestHold = 5 * time.Millisecond
)

// role is what a byte does to the line.
type role uint8

const (
	literal role = iota
	enter
	endOfFile
	eraseRune
	eraseWord
	eraseLine
	quoteNext
	hideStars
	flowControl
	interrupt
	quit
	suspend
)

// roles holds the role of every byte, as the terminal's settings give them.
type roles [256]role

// origin says how one byte of the line came to be there.
type origin struct {
	stroke    *stroke // It is nil if the byte was pasted.
	corrected bool    // Something was erased just before it.
}

// editor edits a line as a terminal in canonical mode does, and keeps track of
// the stroke behind each byte. It does no I/O and reads no clock.
type editor struct {
	roles   roles
	text    []byte
	origins []origin // There is one for each byte of text, and then one for Enter.
	erased  bool     // Something was erased since the last byte was kept.
	quoted  bool     // The next byte is literal.
	hidden  bool     // The typist has hidden the stars.
	done    bool
	err     error // It says why the line ended without a password.
}

func newEditor(r roles) *editor {
	// The text never outgrows its array, so wipe reaches every copy.
	return &editor{roles: r, text: make([]byte, 0, maxLine)}
}

// feed applies one byte, unless the line has ended.
func (e *editor) feed(b byte, s *stroke) {
	if e.done {
		return
	}
	r := e.roles[b]
	if e.quoted {
		r, e.quoted = literal, false
	}
	switch r {
	case literal:
		if len(e.text) < maxLine {
			e.text = append(e.text, b)
			e.note(s)
		}
	case enter, endOfFile:
		e.note(s)
		e.done = true
		if r == endOfFile && len(e.text) == 0 {
			e.err = ErrEOF
		}
	case eraseRune:
		e.cut(lastRune(e.text))
	case eraseWord:
		e.cut(lastWord(e.text))
	case eraseLine:
		e.cut(0)
	case quoteNext:
		e.quoted = true
	case hideStars:
		// The time that this key took is no part of the rhythm, as with a correction.
		e.hidden, e.erased, e.roles[b] = true, true, literal
	case flowControl:
	case interrupt:
		e.done, e.err = true, Signalled{syscall.SIGINT}
	case quit:
		e.done, e.err = true, Signalled{syscall.SIGQUIT}
	case suspend:
		e.done, e.err = true, Signalled{suspendSignal}
	}
}

func (e *editor) note(s *stroke) {
	e.origins = append(e.origins, origin{stroke: s, corrected: e.erased})
	e.erased = false
}

func (e *editor) cut(length int) {
	clear(e.text[length:])
	e.text, e.origins, e.erased = e.text[:length], e.origins[:length], true
}

func (e *editor) wipe() { clear(e.text) }

// characters counts the line's characters, each from its first byte on.
func (e *editor) characters() (n int) {
	for _, b := range e.text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// keyDown reports whether a key of the line has yet to be released.
func (e *editor) keyDown() bool {
	return slices.ContainsFunc(e.origins, func(o origin) bool { return o.stroke != nil && o.stroke.down })
}

// lastRune returns where the last character of text starts.
func lastRune(text []byte) int {
	_, size := utf8.DecodeLastRune(text)
	return len(text) - size
}

// lastWord returns where the last word of text starts.
func lastWord(text []byte) int {
	for _, wanted := range [...]bool{false, true} {
		for len(text) > 0 && inWord(text[lastRune(text)]) == wanted {
			text = text[:lastRune(text)]
		}
	}
	return len(text)
}

// inWord is Linux's rule, which reads a character's first byte as Latin-1.
func inWord(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' ||
		b >= 'À' && b != '×' && b != '÷'
}

// password returns a copy of the line, once it is done and has no error.
func (e *editor) password() []byte {
	// PAM takes a C string, so it would not see what follows a NUL.
	password, _, _ := bytes.Cut(e.text, []byte{0})
	return bytes.Clone(password)
}

// entry returns the password with the times of its keys.
func (e *editor) entry() Entry {
	entry := Entry{Password: e.password()}
	typing, corrections := e.typing()
	entry.Bunched = typing.Bunched()
	if corrections <= maxCorrections && typing.Usable() {
		entry.Typing = typing
	} else {
		entry.Retype = corrections > 0
	}
	return entry
}

// typing returns the times of the line's keys, and in how many places it was
// corrected. It returns neither if the line is too long, has a NUL or was pasted.
func (e *editor) typing() (scorer.Typing, int) {
	if utf8.RuneCount(e.text) > scorer.MaxKeys || bytes.Contains(e.text, []byte{0}) {
		return nil, 0
	}
	var (
		typing      scorer.Typing
		previous    *stroke
		corrections int
	)
	for i := 0; i < len(e.origins); {
		o := e.origins[i]
		if o.stroke == nil {
			return nil, 0
		}
		key := scorer.Key{Interval: scorer.Unknown, Hold: scorer.Unknown}
		if o.stroke.release != scorer.Unknown {
			key.Hold = o.stroke.release - o.stroke.press
		}
		switch {
		case previous == nil: // Whatever was erased before the first key is forgotten.
		case o.corrected:
			corrections++
		default:
			key.Interval = max(0, o.stroke.press-previous.press)
		}
		typing, previous = append(typing, key), o.stroke
		_, size := utf8.DecodeRune(e.text[i:])
		i += max(1, size) // Enter has no text.
	}
	dropFakeHolds(typing)
	return typing, corrections
}

// dropFakeHolds takes every hold out if most are too short to be a finger's. A
// Windows console that is fed plain text, as under VS Code or an older Windows
// Terminal, makes up a release at the moment of each press.
func dropFakeHolds(typing scorer.Typing) {
	var holds, fakes int
	for _, key := range typing {
		if key.Hold != scorer.Unknown {
			holds++
			if key.Hold < shortestHold {
				fakes++
			}
		}
	}
	if 2*fakes > holds {
		for i := range typing {
			typing[i].Hold = scorer.Unknown
		}
	}
}
