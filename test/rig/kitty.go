package rig

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
)

// The kitty keyboard protocol's flags.
const (
	kittyEvents  = 2
	kittyAllKeys = 8
	kittyText    = 16
)

// kitty is the terminal's side of the kitty keyboard protocol.
type kitty struct {
	enabled atomic.Bool
	flags   *int32 // flags is accessed atomically. It is allocated separately because C reads it.
	stack   []int32
	pending string // pending is output that may hold the start of a request.
}

// SpeakKitty makes the terminal answer to the kitty keyboard protocol, so that
// [Terminal.Type] sends releases to a program that asks. Call it before Start.
func (t *Terminal) SpeakKitty() *Terminal {
	t.kitty.enabled.Store(true)
	return t
}

// KittyFlags returns the keyboard mode that programs have asked for; 0 is the usual one.
func (t *Terminal) KittyFlags() int {
	t.output.snapshot()
	return int(atomic.LoadInt32(t.kitty.flags))
}

var kittyRequest = regexp.MustCompile(`\x1b\[(?:([<>?])(\d*)u|0?c)`)

// answer follows the requests in a program's output and returns the replies.
func (k *kitty) answer(output []byte) string {
	if !k.enabled.Load() {
		return ""
	}
	k.pending += string(output)
	var reply strings.Builder
	for _, request := range kittyRequest.FindAllStringSubmatch(k.pending, -1) {
		_, k.pending, _ = strings.Cut(k.pending, request[0])
		n, _ := strconv.Atoi(request[2]) // A missing number counts as 0.
		switch request[1] {
		case ">":
			k.stack = append(k.stack, atomic.SwapInt32(k.flags, int32(n)))
		case "<":
			if keep := max(len(k.stack)-max(n, 1), 0); keep < len(k.stack) {
				atomic.StoreInt32(k.flags, k.stack[keep])
				k.stack = k.stack[:keep]
			}
		case "?":
			fmt.Fprintf(&reply, "\x1b[?%du", atomic.LoadInt32(k.flags))
		default:
			reply.WriteString("\x1b[?62;c")
		}
	}
	return reply.String()
}

// kittyKey encodes a character's press and release under these flags. A capital
// is its small letter with Shift; any other character has a key of its own.
func kittyKey(char rune, flags int) (press, release string) {
	if flags&kittyAllKeys == 0 {
		return string(char), ""
	}
	code, modifiers := unicode.ToLower(char), 1
	if code != char {
		modifiers = 2
	}
	press = fmt.Sprintf("\x1b[%d;%du", code, modifiers)
	if flags&kittyText != 0 && !unicode.IsControl(char) {
		press = fmt.Sprintf("\x1b[%d;%d;%du", code, modifiers, char)
	}
	if flags&kittyEvents != 0 {
		release = fmt.Sprintf("\x1b[%d;%d:3u", code, modifiers)
	}
	return press, release
}
