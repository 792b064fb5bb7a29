package admin

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Period is a length of time as people write it, which may be in days or weeks.
type Period time.Duration

// Day is the longest unit in which a period is shown.
const Day = Period(24 * time.Hour)

// ErrNoPeriod is for text that is no length of time.
var ErrNoPeriod = errors.New("give a length of time, such as 30m, 12h, 7d or 2w")

// ParsePeriod reads a period such as "12h", "3d" or "2w". It accepts "0", but no negative period.
func ParsePeriod(text string) (Period, error) {
	const mostUnits = 10000
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	length, err := time.ParseDuration(text)
	for suffix, unit := range map[string]Period{"d": Day, "w": 7 * Day} {
		if number, found := strings.CutSuffix(text, suffix); found {
			var count float64
			count, err = strconv.ParseFloat(number, 64)
			if count < 0 || math.IsNaN(count) {
				return 0, ErrNoPeriod
			}
			length = time.Duration(min(count, mostUnits) * float64(unit))
		}
	}
	if err != nil || length < 0 {
		return 0, ErrNoPeriod
	}
	return Period(length), nil
}

func (p Period) String() string {
	const hour, minute = Period(time.Hour), Period(time.Minute)
	switch {
	case p == 0:
		return "0"
	case p%Day == 0:
		return strconv.FormatInt(int64(p/Day), 10) + "d"
	case p%hour == 0:
		return strconv.FormatInt(int64(p/hour), 10) + "h"
	case p%minute == 0:
		return strconv.FormatInt(int64(p/minute), 10) + "m"
	}
	return time.Duration(p).String()
}

// MarshalText gives JSON the period as a flag would take it.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText undoes MarshalText.
func (p *Period) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePeriod(string(text))
	return err
}
