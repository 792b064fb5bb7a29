package plot

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"keyprint/eval"
)

func TestPlots(t *testing.T) {
	const title = `<script>&$\x$`
	for name, scores := range map[string]eval.Scores{
		"overlapping": {Genuine: []float64{1, 2, 4}, Impostor: []float64{3, 5, 900}},
		"all equal":   {Genuine: []float64{1}, Impostor: []float64{1}},
		"no rhythm":   {Genuine: []float64{math.MaxFloat64}, Impostor: []float64{math.MaxFloat64}},
	} {
		series := []Series{{"svm", []eval.BenchmarkSubject{{Sample: scores}}}}
		plots := map[string]func(string, string, []Series) error{"ROC": ROC, "DET": DET, "Scores": Scores}
		for kind, draw := range plots {
			t.Run(name+" "+kind, func(t *testing.T) {
				render := func(file string) []byte {
					path := filepath.Join(t.TempDir(), file)
					if err := draw(path, title, series); err != nil {
						t.Fatal(err)
					}
					data, err := os.ReadFile(path)
					if err != nil {
						t.Fatal(err)
					}
					return data
				}
				if _, err := png.Decode(bytes.NewReader(render("plot.PNG"))); err != nil {
					t.Error(err)
				}
				var svg struct {
					Texts []string `xml:"g>text"`
				}
				err := xml.Unmarshal(render("plot.svg"), &svg)
				if err != nil || !slices.Contains(svg.Texts, kind+": "+title) {
					t.Errorf("the SVG's texts are %q: %v", svg.Texts, err)
				}
			})
		}
	}
}

func TestOnePauseDoesNotWidenTheBins(t *testing.T) {
	if from, binWidth := binning([]float64{1, 2, 3, 4, 1e6}); from != 1 || binWidth > 1 {
		t.Errorf("bins of %v from %v", binWidth, from)
	}
}
