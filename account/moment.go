package account

import "time"

const day = 24 * time.Hour

// Moment is a time by two clocks, since the wall clock can jump.
type Moment struct {
	Wall   time.Time     `json:"wall"`
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

// Since is the time from an earlier moment. It trusts the wall clock only
// across a reboot, or between machines.
func (m Moment) Since(earlier Moment) time.Duration {
	if m.Boot != "" && m.Boot == earlier.Boot {
		return m.Uptime - earlier.Uptime
	}
	return m.Wall.Sub(earlier.Wall)
}

// longestSince is Since by whichever clock says more. It is for waits that root
// may cut short, and for limits that a clock set back must not stretch.
func (m Moment) longestSince(earlier Moment) time.Duration {
	return max(m.Since(earlier), m.Wall.Sub(earlier.Wall))
}

// window is a stretch of time in which something is allowed.
type window struct {
	From   Moment        `json:"from"`
	Length time.Duration `json:"length"`
}

func (w window) holds(now Moment) bool { return w.Length > 0 && now.longestSince(w.From) < w.Length }
func (w window) end() time.Time        { return w.From.Wall.Add(w.Length) }

// stamp puts the changes of an account in order, so that of two copies the later
// can be told. It is the time in microseconds, but never runs backwards.
type stamp int64

func (s stamp) next(now Moment) stamp { return max(s+1, stamp(now.Wall.UnixMicro())) }
