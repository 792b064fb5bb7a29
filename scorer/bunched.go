package scorer

import (
	"math"
	"slices"
)

// Bunched reports whether t's keys were held back on their way and delivered together, so that its times are the
// network's and not the typist's. Ask it before Usable, which takes a heavily bunched typing for a paste.
//
// Mosh does this on a slow link. It waits half of a round trip between packets, up to 250 ms, and a packet carries
// every key typed since the last. So some keys arrive together, and many others one or two waits apart. Fingers also
// strike two keys at once, but they do not then keep such exact time. A typing whose keys were only delayed, and
// never delivered together, cannot be told from an even typist's.
func (t Typing) Bunched() bool {
	// Both are in seconds. The first is well over a tick of OpenSSH's, which leaves a rhythm usable.
	const shortestWait, networkJitter = 0.050, 0.003
	const fewestSigns = 4
	intervals := t.appendIntervals(nil)
	gaps := slices.DeleteFunc(slices.Clone(intervals), func(gap float64) bool { return gap < instant.Seconds() })
	together := len(intervals) - len(gaps)
	if together == 0 || t.Signal() == Full {
		return false
	}
	return slices.ContainsFunc(gaps, func(wait float64) bool {
		waits := 0
		for _, gap := range gaps {
			if min(math.Abs(gap-wait), math.Abs(gap-2*wait)) <= networkJitter {
				waits++
			}
		}
		signs := together + waits
		return wait >= shortestWait && waits > 1 && signs >= fewestSigns && 2*signs >= len(intervals)
	})
}
