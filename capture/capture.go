// Package capture reads a password from a terminal and times its keys.
//
// The password always comes from the terminal, and is the one that a stock
// prompt would have read: a pure line editor puts it together. Release times come
// from the terminal's key events (the kitty keyboard protocol or
// win32-input-mode), from a Windows console, or from the keyboards of a Linux
// text console or desktop. Elsewhere there are presses alone.
//
// Bytes go through three steps. A listener stamps each with the time at which it
// woke for it; the decoder turns key events back into bytes, and pairs releases
// with presses; the editor applies them to the line, and remembers the stroke
// behind each character that stays.
//
// A waiting prompt sleeps, at ordinary priority. On busy cores a key can then be
// stamped a few milliseconds late, which is small beside a typist's own spread.
package capture

import (
	"errors"
	"syscall"
	"time"

	"keyprint/scorer"
)

// Entry is what was typed at one prompt.
type Entry struct {
	// Password is the line without its Enter. The caller clears it after use.
	Password []byte
	// Typing has one key for each rune of Password, and one for Enter. It is
	// nil unless it is usable.
	Typing scorer.Typing
	// Retype says that Typing is nil for a reason that typing the password again
	// will cure, such as too many corrections, and not because of a paste or a pipe.
	Retype bool
	// Bunched says that the keys arrived in bunches, as they do inside mosh on a slow
	// link. Then Typing does not have the typist's rhythm, even if it is not nil.
	Bunched bool
	// Client says that the entry is an answer from keyprint-ssh, with or without
	// a device key. Anyone can claim this, so it may only choose what to say.
	Client bool
	// Device is the [Fingerprint] of the key that signed this answer. It is ""
	// unless the signature is right.
	Device string
}

// Stars says whether a prompt shows a star for each character that is typed.
type Stars int

// These are the ways to show stars.
const (
	NoStars Stars = iota
	AlwaysStars
	// StarsUntilTab is as in sudo-rs: the first Tab hides the stars, and is no part of the line.
	StarsUntilTab
)

var (
	// ErrEOF reports Ctrl-D on an empty line.
	ErrEOF = errors.New("no password was typed")
	// ErrHangup reports that the terminal went away.
	ErrHangup = errors.New("the terminal hung up")
)

// signalDelay is how long Ask leaves for a signal that it raised to act, which
// happens on another thread.
const signalDelay = 250 * time.Millisecond

// Signalled reports the signal that a stock prompt would have got: Ctrl-C,
// Ctrl-\ or Ctrl-Z was typed, or the prompt is in the background (SIGTTOU).
type Signalled struct{ Signal syscall.Signal }

func (s Signalled) Error() string {
	return "the prompt was stopped by a signal: " + s.Signal.String()
}
