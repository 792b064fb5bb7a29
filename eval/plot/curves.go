package plot

import (
	"fmt"
	"image/color"

	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"keyprint/eval"
)

// ROC draws each detector's share of genuine typings accepted against its share
// of impostors' accepted.
func ROC(path, title string, series []Series) error {
	f := newFigure("ROC: "+title, "Impostor typings accepted (%)", "Genuine typings accepted (%)")
	err := f.addCurves(series, func(p eval.Point) plotter.XY {
		return plotter.XY{X: 100 * p.FAR, Y: 100 * (1 - p.FRR)}
	})
	if err != nil {
		return err
	}
	f.frame(0, 100, percentTicks(func(rate float64) float64 { return 100 * rate }, 0, 20, 40, 60, 80, 100))
	return f.save(path)
}

// DET draws each detector's two errors on normal-deviate axes, which spread out
// the small rates.
func DET(path, title string, series []Series) error {
	// Rates of 0 and 1 lie at infinity, so they are drawn just outside the frame.
	deviate := func(rate float64) float64 { return distuv.UnitNormal.Quantile(min(max(rate, 1e-6), 1-1e-6)) }
	f := newFigure("DET: "+title, "Impostor typings accepted (%)", "Genuine typings rejected (%)")
	err := f.addCurves(series, func(p eval.Point) plotter.XY {
		return plotter.XY{X: deviate(p.FAR), Y: deviate(p.FRR)}
	})
	if err != nil {
		return err
	}
	f.frame(deviate(0.001), deviate(0.8), percentTicks(deviate, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80))
	return f.save(path)
}

// addCurves draws the line of equal errors and each series' mean curve.
func (f *figure) addCurves(series []Series, place func(eval.Point) plotter.XY) error {
	add := func(label string, curve eval.Curve, colour color.Color, dashes ...vg.Length) error {
		points := make(plotter.XYs, len(curve))
		for i, p := range curve {
			points[i] = place(p)
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.Color, line.Dashes, line.Width = colour, dashes, 1.3
		f.Add(line)
		f.legend.Add(label, line)
		return nil
	}
	for i, s := range series {
		var dashes []vg.Length
		if i >= len(palette) {
			dashes = []vg.Length{5, 2}
		}
		eer := 0.0
		for _, subject := range s.Subjects {
			eer += subject.EER / float64(len(s.Subjects))
		}
		label := fmt.Sprintf("%s, EER %.1f%%", s.Detector, 100*eer)
		if err := add(label, eval.MeanCurve(s.Subjects), palette[i%len(palette)], dashes...); err != nil {
			return err
		}
	}
	return add("equal errors", eval.Curve{{FAR: 0, FRR: 0}, {FAR: 1, FRR: 1}}, color.Gray{Y: 150}, 1, 3)
}

// frame gives both axes the same range and ticks.
func (f *figure) frame(from, to float64, ticks plot.ConstantTicks) {
	for _, axis := range []*plot.Axis{&f.X, &f.Y} {
		axis.Min, axis.Max, axis.Tick.Marker = from, to, ticks
	}
}

func percentTicks(place func(rate float64) float64, percents ...float64) plot.ConstantTicks {
	ticks := make(plot.ConstantTicks, len(percents))
	for i, percent := range percents {
		ticks[i] = plot.Tick{Value: place(percent / 100), Label: fmt.Sprint(percent)}
	}
	return ticks
}
