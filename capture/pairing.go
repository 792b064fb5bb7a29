package capture

import (
	"cmp"
	"slices"
	"time"
)

// longestHold is how long before a stray release its press is looked for.
const longestHold = time.Second

// pairing finds the press of each release in the kitty protocol.
//
// The protocol promises one code for both, but xterm.js, which is VS Code's
// terminal, names a key by the character that it has at that moment. If Shift or
// AltGr moves while a key is down, "_" goes down and "-" comes up. Such a
// release is a stray. With no layout to consult, it goes to a key that was down
// while a modifier moved. Where there are several, it waits until the others'
// own releases have ruled them out; any that remain go in the order of their presses.
type pairing struct {
	held   held
	strays []time.Duration
	// composed is the last character that came as text with no press, as the
	// result of a dead key does. Its last key's release is a stray too.
	composed *stroke
}

// noKey is the code under which a composed character is held.
const noKey = 0

// follow takes an event, which arrived with s.
func (p *pairing) follow(e kittyEvent, s *stroke) {
	p.holdComposed()
	shifted := e.modifiers&shift != 0
	switch {
	case e.action == repeated, e.isShift():
	case e.isModifier():
		// AltGr has no bit among an event's modifiers, so only its own event shows it.
		p.markRecoded(func(heldKey) bool { return true })
	case e.action == pressed && e.code == noKey && e.final == 'u':
		p.composed = s
	case e.action == pressed:
		if k := p.held.press(e.physical(), s); k != nil {
			k.character, k.shifted = e.isCharacter(), shifted
		}
	case !p.held.release(e.physical(), s.press) && e.isCharacter():
		p.markRecoded(func(k heldKey) bool { return k.shifted != shifted })
		p.strays = append(p.strays, s.press)
	}
	p.assignStrays()
}

func (p *pairing) holdComposed() {
	if p.composed == nil {
		return
	}
	if k := p.held.press(noKey, p.composed); k != nil {
		k.character, k.mayBeRecoded = true, true
		k.stroke.down = false // It may have no release at all, so none is waited for.
	}
	p.composed = nil
}

// markRecoded marks the held characters that may come up under another code.
func (p *pairing) markRecoded(moved func(heldKey) bool) {
	for i, k := range p.held {
		p.held[i].mayBeRecoded = k.mayBeRecoded || k.character && moved(k)
	}
}

// assignStrays hands the strays out, once there is one for each key that may be recoded.
func (p *pairing) assignStrays() {
	p.strays = slices.DeleteFunc(p.strays, func(at time.Duration) bool { return len(p.downAt(at, false)) == 0 })
	if len(p.strays) == 0 {
		return
	}
	candidates := len(p.downAt(p.strays[len(p.strays)-1], true))
	if candidates > len(p.strays) || candidates == 0 && len(p.strays) < len(p.held) {
		return
	}
	for _, at := range p.strays {
		if keys := p.downAt(at, true); len(keys) > 0 {
			p.held.release(keys[0].code, at)
		}
	}
	p.strays = nil
}

// downAt returns the held characters that a release can belong to, oldest first.
func (p *pairing) downAt(at time.Duration, onlyRecoded bool) (keys []*heldKey) {
	for i, k := range p.held {
		if k.character && (k.mayBeRecoded || !onlyRecoded) && k.stroke.press <= at && at-k.stroke.press <= longestHold {
			keys = append(keys, &p.held[i])
		}
	}
	slices.SortFunc(keys, func(a, b *heldKey) int { return cmp.Compare(a.stroke.press, b.stroke.press) })
	return keys
}
