package main

import (
	"time"

	"keyprint/admin"
)

// period is a flag's length of time, which must be more than 0.
type period struct{ admin.Period }

func (p *period) Set(text string) (err error) {
	if p.Period, err = admin.ParsePeriod(text); err == nil && p.Period == 0 {
		return admin.ErrNoPeriod
	}
	return err
}

func (period) Type() string { return "TIME" }

func (p period) length() time.Duration { return time.Duration(p.Period) }

// periodOrNone is a flag's length of time, which may be 0.
type periodOrNone struct{ period }

func (p *periodOrNone) Set(text string) error { return p.UnmarshalText([]byte(text)) }

func clockTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
