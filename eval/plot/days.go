package plot

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"keyprint/eval"
)

// Days draws a bar for the owners' fallbacks, and one for each thief's break-ins at the owner's place, and one
// for the best thief's from elsewhere.
func Days(path, title string, r eval.DaysRates) error {
	f := newFigure(title, "Share of logins (%)", "")
	f.height = 9 * vg.Centimeter
	var names []string
	var figures plotter.XYLabels
	add := func(name, kind string, colour int, rate float64) error {
		bar, err := plotter.NewBarChart(plotter.Values{100 * rate}, 6*vg.Millimeter)
		if err != nil {
			return err
		}
		bar.Horizontal, bar.XMin, bar.Color, bar.LineStyle.Width = true, float64(len(names)), palette[colour], 0
		f.Add(bar)
		if len(names) == 0 || colour == 0 {
			f.legend.Add(kind, bar)
		}
		figures.XYs = append(figures.XYs, plotter.XY{X: 100 * rate, Y: bar.XMin})
		figures.Labels = append(figures.Labels, fmt.Sprintf("%.1f", 100*rate))
		names = append(names, name)
		return nil
	}
	// The axis runs upward, so the lowest bar comes first.
	const breakin = "a thief with the password gets in"
	if err := add("any, from elsewhere", breakin, 1, r.Unfamiliar); err != nil {
		return err
	}
	for _, thief := range slices.Backward(eval.Thieves) {
		if rate, ran := r.Breakin(thief); ran {
			if err := add(string(thief), breakin, 1, rate); err != nil {
				return err
			}
		}
	}
	if err := add("owner", "the owner needs the fallback", 0, r.Lockout); err != nil {
		return err
	}
	labels, err := plotter.NewLabels(figures)
	if err != nil {
		return err
	}
	labels.Offset = vg.Point{X: vg.Millimeter, Y: -vg.Millimeter}
	f.Add(labels)
	f.NominalY(names...)
	f.X.Min, f.X.Max = 0, max(1.1*f.X.Max, 1)
	return f.save(path)
}
