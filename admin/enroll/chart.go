package enroll

import (
	"fmt"
	"math"
	"strings"

	"keyprint/scorer"
)

const (
	// chartHalf is the number of columns on each side of a bar's axis.
	chartHalf = 12
	// chartPerUnit is the number of columns that stand for the user's usual spread.
	chartPerUnit = 3
)

// Chart draws how far each key was from the user's rhythm. Keys go by number,
// to keep the password off the screen.
func Chart(keys []scorer.KeyDeviation, signal scorer.Signal) string {
	var chart strings.Builder
	row := func(label, interval, hold string) {
		if signal != scorer.Full {
			hold = ""
		}
		line := fmt.Sprintf("%5s  %-*s  %s", label, 2*chartHalf+3, interval, hold)
		chart.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	row("", "       time to reach it", "          time held")
	row("key", "       early | late", "       short | long")
	for i, key := range keys {
		label := fmt.Sprint(i + 1)
		if i == len(keys)-1 {
			label = "Enter"
		}
		row(label, bar(key.Interval), bar(key.Hold))
	}
	const legend = "%d marks are the user's usual spread; < and > run off the chart.\n"
	return chart.String() + fmt.Sprintf(legend, chartPerUnit)
}

func bar(deviation float64) string {
	if math.IsNaN(deviation) {
		return fmt.Sprintf("%*s", chartHalf+2, ".")
	}
	size := math.Round(math.Abs(deviation) * chartPerUnit)
	marks := strings.Repeat("=", int(min(size, chartHalf)))
	left, right := "", marks
	if deviation < 0 {
		left, right = marks, ""
	}
	if size > chartHalf && deviation < 0 {
		left = "<" + left
	} else if size > chartHalf {
		right += ">"
	}
	return fmt.Sprintf("%*s|%s", chartHalf+1, left, right)
}
