package plot

import (
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot/plotter"
)

const bins = 60

// Scores draws histograms of the first detector's genuine and impostor scores,
// pooled over subjects. Scores of different detectors share no scale.
func Scores(path, title string, series []Series) error {
	var genuine, impostor []float64
	for _, s := range series[0].Subjects {
		genuine = append(genuine, s.Sample.Genuine...)
		impostor = append(impostor, s.Sample.Impostor...)
	}
	from, binWidth := binning(slices.Concat(genuine, impostor))
	axis := "Score from " + series[0].Detector + " (the last bar holds all higher scores)"
	f := newFigure("Scores: "+title, axis, "Share of typings (%)")
	f.addHistogram("genuine", 0, genuine, from, binWidth)
	f.addHistogram("impostor", 1, impostor, from, binWidth)
	return f.save(path)
}

// binning leaves out the far tail, since one long pause would otherwise squeeze
// every other score into the first bar.
func binning(scores []float64) (from, binWidth float64) {
	// Only a typing with no rhythm gets so large a score.
	scores = slices.DeleteFunc(scores, func(s float64) bool { return s > 1e100 })
	if len(scores) == 0 {
		return 0, 1
	}
	slices.Sort(scores)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, scores, nil) }
	from = scores[0]
	to := min(quantile(0.99), from+3*(quantile(0.75)-from))
	if to == from {
		return from, 1
	}
	return from, (to - from) / (bins - 1)
}

func (f *figure) addHistogram(label string, colour int, scores []float64, from, binWidth float64) {
	fill := palette[colour]
	fill.A = 140
	h := &plotter.Histogram{Bins: make([]plotter.HistogramBin, bins), Width: binWidth, FillColor: fill}
	for i := range h.Bins {
		h.Bins[i].Min, h.Bins[i].Max = from+float64(i)*binWidth, from+float64(i+1)*binWidth
	}
	for _, s := range scores {
		h.Bins[int(min((s-from)/binWidth, bins-1))].Weight += 100 / float64(len(scores))
	}
	f.Add(h)
	f.legend.Add(label, h)
}
