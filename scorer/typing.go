// Package scorer turns typings into scores. It is pure: no I/O, no clock and
// no unseeded randomness.
package scorer

import "time"

// MaxKeys is the longest password that is timed, not counting its Enter.
const MaxKeys = 128

// Unknown marks a time that was not measured.
const Unknown time.Duration = -1

// Key is the timing of one character of the password, or of the closing Enter.
type Key struct {
	// Interval runs from the previous key's press to this one's. It is Unknown
	// for the first key and across a correction.
	Interval time.Duration
	// Hold runs from press to release. It is Unknown without release times.
	Hold time.Duration
}

// Typing is one entry of a password, key by key. A nil Typing means that there
// were no timings, as with a pipe or a paste.
type Typing []Key

// Signal says which times a typing carries.
type Signal string

// The signals.
const (
	Press Signal = "press" // press-to-press intervals alone
	Full  Signal = "full"  // presses and releases
)
